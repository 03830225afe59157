// The steps of a search, and how much work each effort gives them.
#include "search.h"

#include "growth.h"
#include "swaps.h"

namespace kmeans_fast::search {
namespace {

// The first sweeps. Slow gains are left until the swaps have put the clusters where they belong.
constexpr Stop quick_stop{4e-3, 8}, first_stop{2e-3, 20};
// With this many clusters, the splits alone come far, and each sweep is costly.
constexpr Index many_clusters = 2048;
constexpr Stop brief_stop{4e-3, 2};
// Before them, points may move at a loss of this many times their pull on a mean, up to a limit.
// With less than the least heat, that gains nothing.
constexpr double heat_per_pull = 12, most_heat = 0.1, least_heat = 0.02;
constexpr int hot_sweeps = 8;
// The swaps may take this many times the work up to then, within these counts of cycles.
constexpr double swap_ratio = 16, most_work = 3e8;
constexpr double least_work_per_cluster = 4.5e5, least_work_per_value = 600;
// Wide rows get more, as a pass over them costs more and the swaps gain more.
constexpr Index wide_columns = 128;
constexpr double most_wide_work = 8e8;
constexpr Index most_counted_clusters = 64, most_counted_columns = 32;
// A split that gains this many times what a merge costs shows two groups in one cluster. Such swaps
// are made at every effort, whatever the budget. A lower ratio spends time on data without groups.
constexpr double plain_ratio = 3;
// In many columns, noise makes even the halves of one group costly to merge. So a quick search
// takes any gain until it has spent this many cycles for each column.
constexpr double cheap_work_per_column = 2e5;
// This many clusters of wide rows are taken for the lists of an index.
constexpr Index least_evened_clusters = 128;
// The last sweeps spare the run on all points its slow rounds, and get this share of that work.
constexpr double last_tolerance = 1e-6, last_share = 0.3;
// An effort's extra swaps may pass through optima that are worse by this share of a cluster's
// error.
constexpr double extra_allowance = 0.05;
// A stream's search lists as few neighbours as the quick effort.
constexpr Index mending_neighbours = 2;

Stop first_sweeps(Index clusters, Effort effort) {
    if (effort.makes_swaps) return first_stop;
    return clusters < many_clusters ? quick_stop : brief_stop;
}

// More neighbours miss fewer moves, at a cost in each sweep. With more columns, more clusters
// touch.
Index neighbour_count(Index width, Index per_column) {
    return std::min<Index>(128, 8 + per_column * width);
}

// Swaps are first tried on some of the rows, where each costs less, if those are few of them.
Index trial_rows(Index clusters, Index count) {
    const Index rows = std::max<Index>(std::clamp(count / 4, 64 * clusters, 512 * clusters), 1024);
    return 2 * rows <= count ? rows : count;
}

double swap_work(Index clusters, const Points& points, double so_far) {
    const Index width = points.width;
    const double least = least_work_per_cluster * double(std::min(clusters, most_counted_clusters));
    const double wanted = std::max(
        swap_ratio * (so_far - least / 8),
        least_work_per_value * double(points.count * std::min(width, most_counted_columns)));
    const double most = width < wide_columns ? most_work : most_wide_work;
    return std::max(least, std::min(wanted, std::max(most, so_far / 4)));
}

class Work final : public Search {
  public:
    Work(const Input& input, const Workers& workers, Listener listener)
        : workers_(workers, listener),
          random_(input.seed),
          points_(input, workers_),
          partition_(points_, workers_),
          bisections_(partition_, random_),
          sweeps_(partition_),
          growth_(partition_, bisections_, sweeps_),
          swaps_(partition_, bisections_, sweeps_, random_) {}

    Index find(Index clusters, Effort effort, double* means) override {
        const double before = workers_.spent();
        // The clusters of an earlier call have had their swaps, so only the new ones get a budget.
        const double new_share = double(clusters - partition_.count()) / double(clusters);
        workers_.begin(Phase::seeding, clusters);
        partition_.reserve(clusters + Swaps::first_depth(clusters));
        sweeps_.set_neighbour_count(neighbour_count(points_.width, effort.neighbours_per_column));
        growth_.grow(clusters,
                     !effort.makes_swaps ? points_.count : trial_rows(clusters, points_.count));
        if (partition_.count() < clusters || clusters == 1) growth_.grow(clusters, points_.count);
        const Index found = partition_.count();
        found_labels.assign(points_.count, 0);
        const auto keep = [&] {
            partition_.write_means(means);
            partition_.write_labels(found_labels.data());
        };
        workers_.begin(Phase::searching, 0);
        if (found < clusters || clusters == 1) return keep(), found;
        const double heat = heat_per_pull * double(clusters) / double(points_.count);
        if (effort.makes_swaps && heat > least_heat)
            sweeps_.anneal(std::min(heat, most_heat), int(hot_sweeps * new_share));
        sweeps_.descend(first_sweeps(clusters, effort));
        if (!effort.makes_swaps) {
            const double limit = before + cheap_work_per_column * double(points_.width);
            swaps_.mend_faults(1, fair_care, limit);
            swaps_.mend_faults(plain_ratio, fair_care);
            return keep(), found;
        }

        const auto swap = [&] {
            const double work = new_share * swap_work(clusters, points_, workers_.spent() - before);
            const double limit = workers_.spent() + work;
            if (clusters >= least_evened_clusters && points_.has_bytes() && new_share > 0.5)
                swaps_.even_out(limit);
            swaps_.run({limit, 1, 0}, [] {});
            swaps_.mend_faults(plain_ratio, great_care);
            return work;
        };
        double work = swap();
        if (growth_.admit_all()) {
            sweeps_.descend(first_stop);
            work = swap();
        }
        const auto polish = [&] {
            sweeps_.descend({last_tolerance, 1000, 0, workers_.spent() + last_share * work});
            keep();
        };
        polish();
        if (effort.extra_swaps > 0)
            swaps_.run(
                {workers_.spent() + effort.extra_swaps * work, effort.extra_swaps, extra_allowance},
                polish);
        return found;
    }

    double largest_square() override {
        const auto live = partition_.live();
        std::vector<double> squares(live.size());
        workers_.each(Index(live.size()), partition_.pass_cost(live), [&](Index at, int worker) {
            double* space = partition_.workspaces[worker].row.at_least(points_.width);
            double largest = 0;
            partition_.visit_rows(
                partition_.clusters[live[at]], space, [&](Index, const double* row) {
                    largest = std::max(largest, points_.square(row, partition_.mean(live[at])));
                });
            squares[at] = largest;
        });
        return *std::max_element(squares.begin(), squares.end());
    }

    Index mend(Index clusters, double work, std::int32_t* labels, double* means) override {
        partition_.reserve(clusters + Swaps::first_depth(clusters));
        sweeps_.set_neighbour_count(neighbour_count(points_.width, mending_neighbours));
        growth_.resume(labels, clusters);
        if (partition_.count() == clusters && clusters > 1) {
            sweeps_.descend(first_stop);
            const double limit = workers_.spent() + work;
            swaps_.mend_faults(1, great_care);
            swaps_.run({limit, 1, 0}, [] {});
        }
        partition_.write_means(means);
        partition_.write_labels(labels);
        return partition_.count();
    }

  private:
    MeteredWorkers workers_;
    Random random_;
    Points points_;
    Partition partition_;
    Bisections bisections_;
    Sweeps sweeps_;
    Growth growth_;
    Swaps swaps_;
};

}  // namespace

Search* new_dense_search(const Input& input, const Workers& workers, Listener listener) {
    return new Work(input, workers, listener);
}

}  // namespace kmeans_fast::search
