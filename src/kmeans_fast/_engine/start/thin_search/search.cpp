// The search on thin rows, whose time follows their nonzeros. docs/internals/sparse.md describes
// the method.
#include "start/search/search.h"
#include "swaps.h"
#include "sweeps.h"

namespace kmeans_fast::sparse {
namespace {

using search::Effort;

// When sweeps end: once they gain less than a share of the stake, or after this many over all rows.
struct Stop {
    double tolerance;
    int most;
};

// Slow gains are left until the swaps have put the clusters where they belong.
constexpr Stop quick_stop{1e-2, 2}, first_stop{1e-2, 10}, last_stop{1e-3, 10};
// The swaps may take as long as this many sweeps, or this many cycles if that is more.
constexpr double swap_sweeps = 25, least_swap_work = 2e8;
// They end after this many failures in a row. A thorough search goes on with a multiple of both.
constexpr double usual_patience = 4;
// As shares of the stake of the clusters that it splits: a swap that gains less than the first has
// failed, and one that gains more than the second has mended a fault, and costs no budget.
constexpr double worthwhile_share = 0.01, mending_share = 0.3;
// Swaps that promise to mend a fault are made at every effort. A smaller promise is enough while
// the search has taken fewer cycles than this, or if the square of the sum of all rows is below
// this multiple of the clusters' own squares. Otherwise real text would take as long as at normal
// effort.
constexpr double cheap_work = 1.5e8, disjoint_ratio = 2;
// Sweeps between splitting and merging show which clusters are then of least use.
constexpr int middle_sweeps = 3, closing_sweeps = 6;
// After the swaps, this many tries at most to split a cluster and scatter one half.
constexpr double scatterings = 4;

// How many clusters the first swap splits. Many clusters have many faults to mend.
Index first_depth(Index count) { return std::min(count, std::max<Index>(3, count / 8)); }

class Work final : public search::Search {
  public:
    Work(const Input& input, const Workers& workers, Listener listener)
        : sample_(input),
          workers_(workers, listener),
          bisecting_(within_memory(workers, 8 * double(sample_.rows.nonzeros()),
                                   16 * double(input.matrix.width)),
                     listener),
          clusters_(sample_, *workers.kernels),
          sweeps_(clusters_, workers_),
          swaps_(clusters_, workers_, bisecting_, input.seed) {
        std::vector<double> sum(input.matrix.width);
        Tally whole;
        for (Index row = 0; row < input.count; ++row) {
            const Line line = sample_.rows.line(row);
            const double weight = sample_.weights[row];
            whole = whole.with(sample_.tally(row), weight * product_with(line, sum.data()));
            for (Index at = 0; at < line.count; ++at)
                sum[line.columns[at]] += weight * line.values[at];
            most_merit_ += weight * sample_.squares[row];
        }
        least_merit_ = sample_.metric.term(whole);
        whole_square_ = whole.square;
    }

    Index find(Index wanted, Effort effort, double* means) override {
        const Index count = std::min(wanted, sample_.rows.count), before = clusters_.count();
        const bool is_quick = !effort.makes_swaps;
        workers_.begin(Phase::seeding, wanted);
        clusters_.rebuild(std::max(clusters_.slots(), count + first_depth(count)));
        if (before == 0) {
            for (std::int32_t row = 0; row < count; ++row) clusters_.move(row, row);
            sweeps_.admit(count);
        }
        while (clusters_.count() < count && swaps_.split(count - clusters_.count(), false))
            workers_.report(clusters_.count(), wanted);
        workers_.begin(Phase::searching, 0);
        if (count > 1) descend(is_quick ? quick_stop : first_stop);
        if (count > 1 && is_quick) mend_plain_faults();
        if (count > 1 && !is_quick) {
            // The clusters of an earlier call have had their swaps, so only the new ones get a
            // budget.
            const double new_share = double(count - before) / double(count);
            const double work =
                new_share * std::max(swap_sweeps * clusters_.pass_cost(), least_swap_work);
            swap(work, usual_patience);
            mend_plain_faults();
            const double ratio = 1 + effort.extra_swaps;
            if (ratio > 1) swap(ratio * work, ratio * usual_patience);
            scatter(new_share * scatterings * ratio);
            descend(last_stop);
        }
        // A search that grows would only wait for the same pages again.
        if (before == 0) clusters_.drop_sums();
        clusters_.write_means(means);
        return clusters_.count();
    }

    // Thin rows are all about as far from a mean, so a distance shows no group that is missing.
    double largest_square() override { return HUGE_VAL; }

    Index mend(Index wanted, double work, std::int32_t* labels, double* means) override {
        std::copy_n(labels, sample_.rows.count, clusters_.labels.begin());
        clusters_.rebuild(wanted + first_depth(wanted));
        while (clusters_.count() < wanted)
            if (swaps_.split(wanted - clusters_.count(), false) == 0) break;
        if (clusters_.count() > 1) {
            descend(quick_stop);
            swap(work, usual_patience);
            mend_plain_faults();
        }
        clusters_.write_means(means);
        std::int32_t place = 0;
        for (const std::vector<std::int32_t>& rows : clusters_.members()) {
            for (const std::int32_t row : rows) labels[row] = place;
            place += !rows.empty();
        }
        return place;
    }

  private:
    // What is at stake: the error that the clusters have removed or, if that is less, left.
    double stake() const {
        const double merit = clusters_.merit();
        return std::max(std::min(merit - least_merit_, most_merit_ - merit), 1e-12 * most_merit_);
    }

    void descend(Stop stop) { sweeps_.descend(stop.tolerance * stake(), stop.most); }

    // Splits up to `depth` clusters and merges as many pairs. Returns the merit, or minus infinity
    // if the count of clusters could not be kept. A gain below `worthwhile` ends the sweeps.
    double split_and_merge(Index depth, bool is_random, double worthwhile) {
        const Index added = swaps_.split(depth, is_random);
        if (added == 0) return -HUGE_VAL;
        sweeps_.sweep();
        sweeps_.descend_near(worthwhile, middle_sweeps);
        if (swaps_.merge(added, is_random) < added) return -HUGE_VAL;
        sweeps_.descend_near(worthwhile / closing_sweeps, closing_sweeps);
        return clusters_.merit();
    }

    // Whether the clusters share hardly any columns: their sums are then nearly at right angles.
    bool are_disjoint() const {
        double squares = 0;
        for (const Tally& tally : clusters_.tallies) squares += tally.square;
        return whole_square_ < disjoint_ratio * squares;
    }

    // Swaps for as long as a split gains more than a merge costs.
    void mend_plain_faults() {
        const Index count = clusters_.count();
        for (Index most = first_depth(count); most > 0;) {
            const bool takes_all = workers_.spent() < cheap_work || are_disjoint();
            const double margin = takes_all ? 0 : mending_share * stake() / double(count);
            const Index depth = std::min(most, swaps_.count_faults(margin));
            if (depth == 0) return;
            const std::vector<std::int32_t> saved = clusters_.labels;
            const double best = clusters_.merit();
            const double worthwhile = worthwhile_share * stake() * double(depth) / double(count);
            if (split_and_merge(depth, false, worthwhile) > best + worthwhile) continue;
            go_back(saved);
            most = depth / 2;
        }
    }

    // A swap that does not lower the error is taken back.
    void swap(double work, double patience) {
        const Index count = clusters_.count();
        Index depth = first_depth(count);
        for (double failures = 0; failures < patience && work > 0;) {
            const std::vector<std::int32_t> saved = clusters_.labels;
            const double best = clusters_.merit(), spent = workers_.spent();
            const double at_stake = stake() * double(depth) / double(count),
                         worthwhile = worthwhile_share * at_stake;
            const double found = split_and_merge(depth, failures > 0, worthwhile);
            if (!(found > best + mending_share * at_stake)) work -= workers_.spent() - spent;
            failures = found > best + worthwhile ? 0 : failures + 1;
            if (failures > 0) depth = std::max<Index>(1, depth / 2);
            if (!(found > best)) go_back(saved);
        }
    }

    // A cluster may hold, beside its own rows, some of every other that have only common words in
    // common. None gains by leaving alone, and no merge sends each its own way.
    void scatter(double most) {
        for (int tries = 0, failures = 0; tries < most && failures < 2; ++tries) {
            const std::vector<std::int32_t> saved = clusters_.labels;
            const double best = clusters_.merit();
            const double worthwhile = worthwhile_share * stake() / double(clusters_.count());
            if (swaps_.split(1, false) == 0) return;
            const bool is_whole = swaps_.scatter(failures == 0);
            if (is_whole) sweeps_.descend_near(worthwhile / closing_sweeps, closing_sweeps);
            const double found = is_whole ? clusters_.merit() : -HUGE_VAL;
            failures = found > best + worthwhile ? 0 : failures + 1;
            if (!(found > best)) go_back(saved);
        }
    }

    void go_back(const std::vector<std::int32_t>& labels) {
        for (Index row = 0; row < sample_.rows.count; ++row)
            if (clusters_.labels[row] != labels[row]) clusters_.move(row, labels[row]);
        clusters_.refresh();
    }

    const Sample sample_;
    MeteredWorkers workers_, bisecting_;
    Clusters clusters_;
    Sweeps sweeps_;
    Swaps swaps_;
    double least_merit_ = 0, most_merit_ = 0;  // of one cluster, and of one for each row
    double whole_square_ = 0;                  // of the sum of all weighted rows
};

}  // namespace
}  // namespace kmeans_fast::sparse

namespace kmeans_fast::search {

Search* new_thin_search(const Input& input, const Workers& workers, Listener listener) {
    return new sparse::Work(input, workers, listener);
}

}  // namespace kmeans_fast::search
