// A sparse row's nearest centroids, by the contract's distance. The filter rules most out,
// products in float64 nearly all others, and the contract decides the rest. See
// docs/internals/proofs.md.
#pragma once

#include <optional>

#include "filter.h"
#include "ties.h"

namespace kmeans_fast::sparse {

struct Candidate {
    double low, high;  // about the contract's distance
    std::int32_t cluster;
};

// Rows that are filtered together. More share the steps between them; fewer stay in the cache.
constexpr Index batch_rows = 64;

// What one thread works in.
struct alignas(128) Workspace {
    Index count = 0;  // of the rows in the batch
    Index rows[batch_rows];
    Length lengths[batch_rows];
    RoundedLine entries[batch_rows];
    Filter::Workspace space;
    Space<std::int16_t> rounded;
    Space<std::uint64_t> loosens;
    double gain = 0;  // in cycles, from loosening the slacks of its latest runs
    Index rest = 0;   // runs until it tries that again
    Space<double> totals;
    std::vector<Candidate> candidates;
};

struct Verdict {
    std::int32_t label;
    double slack;  // No other centroid's squared distance is within this of the label's.
};

// Threads may share one, between calls of `prepare`.
class Nearest {
  public:
    explicit Nearest(const Centroids& centroids) : centroids_(centroids), filter_(centroids) {}

    // Call it whenever the centroids were read.
    void prepare(const Workers& workers) {
        filter_.prepare(workers);
        const std::vector<double>& squares = centroids_.squares;
        nearest_origin_ =
            std::int32_t(std::min_element(squares.begin(), squares.end()) - squares.begin());
        ties_.emplace(centroids_);
    }

    // Calls visit(first, stop, workspace) for runs of rows that fit in a batch, which is then
    // empty.
    template <class Visit>
    void each_run(const CsrRows& rows, const Workers& workers, Visit visit) const {
        std::vector<Workspace> workspaces(workers.size());
        // Any row may be tied, and Ctrl-C waits for a task.
        const double row_cost =
            rows.count > many_rows ? costly_row : 100 + double(centroids_.count());
        const double cost =
            row_cost * double(rows.count) + filter_.value_cost() * double(rows.nonzeros());
        const Index step = std::clamp<Index>(rows.count / least_runs, 1, batch_rows);
        workers.each((rows.count + step - 1) / step, cost, [&](Index run, int worker) {
            workspaces[worker].count = 0;
            visit(run * step, std::min(rows.count, (run + 1) * step), workspaces[worker]);
        });
    }

    // The cycles of filtering.
    double cost(Index rows, Index nonzeros) const {
        return (80 + double(centroids_.count()) / 2) * double(rows) +
               filter_.value_cost() * double(nonzeros);
    }

    // Adds a row to the batch. `rounded` must last as long as that.
    void enter(const CsrRows& rows, Index row, const std::int16_t* rounded, Length length,
               Workspace& workspace) const {
        const Index at = workspace.count++;
        workspace.rows[at] = row;
        workspace.lengths[at] = length;
        workspace.entries[at] = filter_.entry(rows.line(row), rounded, length);
    }

    // Calls tell(row, verdict) for each row of the batch.
    template <class Tell>
    void judge(const CsrRows& rows, Workspace& workspace, Tell tell) {
        TwoLeast leaders[batch_rows];
        filter_.score(workspace.entries, workspace.count, workspace.space, leaders);
        const Index last = centroids_.count() - 1;
        for (Index at = 0; at < workspace.count; ++at) {
            const Index row = workspace.rows[at], best = std::min<Index>(leaders[at].cluster, last);
            const RoundedLine& entry = workspace.entries[at];
            const double high = filter_.high(entry, workspace.lengths[at], leaders[at].least, best);
            const double low = filter_.low(workspace.lengths[at], leaders[at].second);
            if (entry.count > 0 && high < low) {
                tell(row, Verdict{std::int32_t(best), low - high});
            } else if (rows.line(row).count == 0) {
                tell(row, Verdict{nearest_origin_, -HUGE_VAL});
            } else {
                check_exactly(rows, at, 1, workspace);
                tell(row, Verdict{workspace.candidates[0].cluster, -HUGE_VAL});
            }
        }
    }

    // For each row of the batch, writes the labels of the `count` nearest, in order.
    void rank(const CsrRows& rows, Index count, std::int32_t* labels, Workspace& workspace) {
        for (Index at = 0; at < workspace.count; ++at) {
            check_exactly(rows, at, count, workspace);
            for (Index place = 0; place < count; ++place)
                labels[workspace.rows[at] * count + place] = workspace.candidates[place].cluster;
        }
    }

  private:
    static constexpr Index many_rows = 1024, least_runs = 128;
    static constexpr double costly_row = 1e4;
    // The cycles for a value of a dense centroid, and for a step through two lists of columns.
    static constexpr double lookup_cost = 8, merge_cost = 6;

    // Leaves the `count` nearest first among the workspace's candidates, in order.
    void check_exactly(const CsrRows& rows, Index member, Index count, Workspace& workspace) {
        const Line row = rows.line(workspace.rows[member]);
        const RoundedLine& entry = workspace.entries[member];
        const Length length = workspace.lengths[member];
        std::vector<Candidate>& list = workspace.candidates;
        list.clear();
        if (entry.count > 0) {
            TwoLeast two;
            filter_.score(&entry, 1, workspace.space, &two);
            const float* scores = workspace.space.scores.data();
            const Index best = std::min<Index>(two.cluster, centroids_.count() - 1);
            const double limit =
                count == 1 ? filter_.high(entry, length, two.least, best) : HUGE_VAL;
            list.resize(centroids_.count());
            Index kept = 0;
            for (std::int32_t at = 0; at < centroids_.count(); ++at) {
                list[kept] = {filter_.low(length, scores[at]),
                              filter_.high(entry, length, scores[at], at), at};
                kept += list[kept].low <= limit;
            }
            list.resize(kept);
            if (count > 1) rule_out(list, count);
        } else {
            for (std::int32_t at = 0; at < centroids_.count(); ++at)
                list.push_back({row.count == 0 ? centroids_.squares[at] : 0, HUGE_VAL, at});
        }
        if (row.count > 0) narrow(row, length.square, count, workspace);
        const auto is_nearer = [](const Candidate& one, const Candidate& other) {
            return (one.low < other.low) | ((one.low == other.low) & (one.cluster < other.cluster));
        };
        put_first(list, count, is_nearer);
    }

    // Until the candidates' lower bounds are in the order of their distances.
    void narrow(const Line& row, double square, Index count, Workspace& workspace) {
        std::vector<Candidate>& list = workspace.candidates;
        const double all_at_once = ties_->cost(row);
        if (lookup_cost * double(row.count) * double(list.size()) > all_at_once)
            return measure_all(row, workspace);
        for (Candidate& each : list) {
            const double squares = square + centroids_.squares[each.cluster];
            const double middle = squares - 2 * product_with(row, centroids_.dense(each.cluster));
            const double doubt =
                rounding_share(row.count + centroids_.lines[each.cluster].count) * squares +
                least_square;
            each = middle + doubt < HUGE_VAL
                       ? Candidate{middle - doubt, middle + doubt, each.cluster}
                       : Candidate{0, HUGE_VAL, each.cluster};
        }
        rule_out(list, count);
        std::sort(list.begin(), list.end(),
                  [](const Candidate& one, const Candidate& other) { return one.low < other.low; });
        double reach = -HUGE_VAL, steps = 0;
        for (std::size_t at = 0; at < list.size(); ++at) {
            Candidate& each = list[at];
            const bool overlaps =
                each.low <= reach || (at + 1 < list.size() && list[at + 1].low <= each.high);
            reach = std::max(reach, each.high);
            if (!overlaps) continue;
            each.high = HUGE_VAL;
            steps += double(row.count + centroids_.lines[each.cluster].count);
        }
        if (merge_cost * steps > all_at_once) return measure_all(row, workspace);
        for (Candidate& each : list)
            if (each.high == HUGE_VAL) each.low = distance(row, centroids_.lines[each.cluster]);
    }

    void measure_all(const Line& row, Workspace& workspace) {
        double* totals = workspace.totals.at_least(2 * centroids_.count());
        ties_->measure(row, totals, totals + centroids_.count());
        for (Candidate& each : workspace.candidates) each.low = totals[each.cluster];
    }

    template <class Order>
    static void put_first(std::vector<Candidate>& list, Index count, Order order) {
        if (count == 1)
            std::swap(list[0], *std::min_element(list.begin(), list.end(), order));
        else
            std::partial_sort(list.begin(), list.begin() + count, list.end(), order);
    }

    // Drops those that lie beyond `count` others for certain.
    static void rule_out(std::vector<Candidate>& list, Index count) {
        const auto is_lower = [](const Candidate& one, const Candidate& other) {
            return one.high < other.high;
        };
        put_first(list, count, is_lower);
        const double limit = list[count - 1].high;
        list.erase(std::remove_if(list.begin() + count, list.end(),
                                  [&](const Candidate& each) { return each.low > limit; }),
                   list.end());
    }

    const Centroids& centroids_;
    Filter filter_;
    std::optional<Ties> ties_;
    std::int32_t nearest_origin_ = 0;
};

}  // namespace kmeans_fast::sparse
