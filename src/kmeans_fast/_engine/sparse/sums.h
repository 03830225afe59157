// Exact sums of sparse rows. A cluster has digits only for the columns that its rows use, and one
// thread at a time works on it, so no thread needs a table of its own.
#pragma once

#include <optional>

#include "column_set.h"
#include "moves.h"

namespace kmeans_fast::sparse {

// As the fields of Grid.
struct Digits {
    int bits, exponent, digits, weight_exponent, weight_digits;
};

class Sums {
  public:
    // Writes the mean of a row of digits, using `marks` and `units` as a Divider does.
    using Divide = int (*)(void* context, const std::int64_t* row, Index width, double* mean,
                           std::uint64_t* marks, double* units);
    enum Outcome { no_mean, has_mean, undecided };

    struct Cluster {
        explicit Cluster(Index width) : set(width) {}

        std::vector<std::int32_t> columns;
        ColumnSet set;                  // the same
        std::vector<std::int64_t> row;  // the digits of its weight, then [digit][column]
        std::vector<double> mean;       // for each column
        bool has_news = false;    // Its centroid was moved to that mean since the last record.
        Index zeros = 0;          // of its last mean, unless it is touched
        bool is_touched = false;  // since the last update
        bool is_placed = false;   // Its centroid is zero outside its columns.
    };

    Sums(const Digits& grid, Index count, Index width)
        : clusters(count, Cluster(width)),
          grid_(grid),
          width_(width),
          sum_digits_(grid.digits + grid.weight_digits - 1) {
        for (Cluster& cluster : clusters) cluster.row.resize(grid.weight_digits);
        for (int digit = 0; digit < grid.digits; ++digit)
            rounders_.push_back(std::ldexp(1.5, 52 + grid.exponent + digit * grid.bits));
    }

    // Moves each row from its `earlier` cluster, if those are given, to its label's. -1 is none.
    void record(const CsrRows& rows, const double* weights, const std::int32_t* labels,
                const std::int32_t* earlier, const Workers& all) {
        for (Cluster& cluster : clusters) cluster.has_news = false;
        std::vector<std::vector<Index>> moves(clusters.size());  // A row that leaves is inverted.
        std::vector<double> costs(clusters.size());
        const auto note = [&](std::int32_t cluster, Index move, double cost) {
            if (std::size_t(cluster) >= moves.size()) return;
            moves[cluster].push_back(move);
            costs[cluster] += cost;
        };
        for (Index row = 0; row < rows.count; ++row) {
            const std::int32_t from = earlier ? earlier[row] : -1, to = labels[row];
            if (from == to || (weights && weights[row] == 0)) continue;
            const double cost = 50 + 12 * double(rows.starts[row + 1] - rows.starts[row]);
            note(from, ~row, cost);
            note(to, row, cost);
        }
        for (std::size_t at = 0; at < moves.size(); ++at)
            if (!moves[at].empty())
                costs[at] += 3 * double(clusters[at].columns.size()) + double(width_) / 4;
        nonzeros_ = std::max(nonzeros_, rows.nonzeros());
        const Workers workers = limited(all);
        workspaces_.resize(std::max<std::size_t>(workspaces_.size(), workers.size()));
        each_by_cost(workers, costs, [&](Index at, int worker) {
            Cluster& cluster = clusters[at];
            Workspace& workspace = workspaces_[worker];
            Moves& taken = workspace.moves;
            cluster.is_touched = true;
            narrow(cluster);
            for (const Index *next = moves[at].data(), *end = next + moves[at].size();
                 next < end;) {
                // Each piece costs a pass over the cluster, which is to be the lesser part.
                const Index enough = least_piece + Index(cluster.columns.size()) / 2 + width_ / 16;
                next = taken.take(rows, weights, next, end, enough, *workers.kernels);
                cluster.set.add_and_rank(taken.columns.data(), taken.count, workspace.added,
                                         workspace.words, *workers.kernels);
                widen(cluster, workspace, *workers.kernels);
                Index first = 0;
                for (const Moves::Run& run : taken.runs)
                    add(cluster, taken, std::exchange(first, run.stop), run);
            }
        });
    }

    // Moves the touched clusters' centroids to their means, or with `afresh` all. Returns whether
    // any changed. The undecided ones stay touched, for the caller to `place`.
    bool update(double* centroids, bool afresh, Divide divide, void* context, const Workers& all) {
        std::vector<double> costs;
        for (Cluster& cluster : clusters) {
            if (afresh) cluster.is_touched = true, cluster.is_placed = false;
            const Index steps =
                12 * Index(cluster.columns.size()) + (cluster.is_placed ? 0 : width_);
            costs.push_back(cluster.is_touched ? 100 + double(steps) : 0);
        }
        std::atomic<bool> is_changed{false};
        const Workers workers = limited(all);
        each_by_cost(workers, costs, [&](Index at, int) {
            Cluster& cluster = clusters[at];
            const auto count = Index(cluster.columns.size());
            Space<double> units;
            Space<std::uint64_t> marks;
            make_room(cluster.mean, count + 1);
            cluster.mean.resize(count + 1);
            const int outcome =
                divide(context, cluster.row.data(), count, cluster.mean.data(),
                       marks.at_least(count), units.at_least(grid_.weight_digits + sum_digits_));
            if (outcome != undecided && place(at, outcome == has_mean, centroids))
                is_changed = true;
        });
        return is_changed;
    }

    // Returns whether the centroid changed. Without a mean, it stays.
    bool place(Index at, bool is_known, double* centroids) {
        Cluster& cluster = clusters[at];
        const bool was_placed = std::exchange(cluster.is_placed, is_known && !is_trial);
        cluster.is_touched = false;
        if (!is_known) return false;
        const double* mean = cluster.mean.data();
        double* centroid = centroids + at * width_;
        bool is_changed = false;
        const std::int32_t* columns = cluster.columns.data();
        const auto count = Index(cluster.columns.size());
        if (!was_placed) {
            Index next = 0;
            for (Index at = 0; at < count; next = columns[at++] + 1)
                is_changed |= make_zero(centroid + next, centroid + columns[at]);
            is_changed |= make_zero(centroid + next, centroid + width_);
        }
        for (Index at = 0; at < count && !is_changed; ++at)
            is_changed = centroid[columns[at]] != mean[at];
        if (is_trial) return is_changed;
        Index zeros = 0;
        for (Index at = 0; at < count; ++at) {
            zeros += bits_of(mean[at]) == 0;
            centroid[columns[at]] = mean[at];
        }
        cluster.zeros = zeros;
        cluster.has_news = true;
        return is_changed;
    }

    // The centroids that were moved since the last record.
    std::vector<std::optional<Line>> news() const {
        std::vector<std::optional<Line>> lines(clusters.size());
        for (std::size_t at = 0; at < clusters.size(); ++at)
            if (const Cluster& each = clusters[at]; each.has_news)
                lines[at] = Line{each.columns.data(), each.mean.data(), Index(each.columns.size())};
        return lines;
    }

    std::vector<Cluster> clusters;
    bool is_trial = false;  // Centroids are only compared with the means, and stay as they are.

  private:
    // A cluster keeps its columns of zeros until they are one in so many.
    static constexpr Index idle_share = 6;

    // Nonzeros that move at a time. Fewer stay in the cache; more share a pass over the cluster.
    static constexpr Index least_piece = 1 << 15;

    // With this many old columns for each new one, it is quicker to move them in stretches.
    static constexpr Index least_stretch = 32;

    // What one thread works in.
    struct alignas(128) Workspace {
        Moves moves;
        std::vector<SetWord> words;
        std::vector<std::int32_t> added, places, targets;
    };

    // A thread holds its workspace, and one cluster's digits a second time.
    Workers limited(const Workers& workers) const {
        const double room = 2 * double(clusters.size()) * double(width_) + 6 * double(nonzeros_);
        return within_memory(
            workers, room,
            (20 + 8 * sum_digits_) * double(std::min(width_, nonzeros_)) + 2 * double(width_));
    }

    // Returns whether any value was not zero. Pages that were never written stay so.
    bool make_zero(double* first, double* stop) const {
        std::uint64_t any = 0;
        for (const double* value = first; value < stop; ++value) any |= bits_of(*value);
        if (any && !is_trial) std::fill(first, stop, 0.0);
        return any << 1 != 0;
    }

    // Drops the columns whose sums an update has found to be zero, once that is worth a pass.
    void narrow(Cluster& cluster) const {
        const auto before = Index(cluster.columns.size());
        if (std::exchange(cluster.zeros, 0) * idle_share <= before) return;
        std::int64_t* sums = cluster.row.data() + grid_.weight_digits;
        // The kept columns from the front, and the others from the back.
        std::vector<std::int32_t> kept(before);
        Index after = 0;
        for (Index at = 0; at < before; ++at) {
            std::int64_t any = sums[at] | sums[(sum_digits_ - 1) * before + at];
            for (int digit = 1; digit < sum_digits_ - 1; ++digit) any |= sums[digit * before + at];
            kept[before - 1 - (at - after)] = kept[after] = std::int32_t(at);
            after += any != 0;
        }
        for (Index at = after; at < before; ++at) cluster.set.remove(cluster.columns[kept[at]]);
        for (Index at = 0; at < after; ++at) cluster.columns[at] = cluster.columns[kept[at]];
        for (int digit = 0; digit < sum_digits_; ++digit)
            for (Index at = 0; at < after; ++at)
                sums[digit * after + at] = sums[digit * before + kept[at]];
        cluster.columns.resize(after);
    }

    // Gives the cluster the columns that were added to its set.
    void widen(Cluster& cluster, Workspace& workspace, const Kernels& kernels) const {
        const std::vector<std::int32_t>& added = workspace.added;
        const auto fresh = Index(added.size()), before = Index(cluster.columns.size());
        const Index after = before + fresh;
        if (fresh == 0) return;
        make_room(cluster.columns, after);
        make_room(cluster.row, grid_.weight_digits + sum_digits_ * after);
        cluster.columns.resize(after);
        cluster.row.resize(grid_.weight_digits + sum_digits_ * after);
        // In place, so from the last digit down.
        std::vector<std::int32_t>& places = workspace.places = added;
        kernels.sparse.rank_in_set(workspace.words.data(), places.data(), fresh);
        std::int64_t* sums = cluster.row.data() + grid_.weight_digits;
        const auto spread_all = [&](auto spread) {
            for (int digit = sum_digits_ - 1; digit >= 0; --digit)
                spread(sums + digit * before, sums + digit * after);
            spread(cluster.columns.data(), cluster.columns.data());
        };
        if (fresh * least_stretch < before) {
            spread_all([&](auto* from, auto* to) { spread_stretches(from, before, places, to); });
        } else {
            workspace.targets.assign(cluster.columns.begin(), cluster.columns.begin() + before);
            const std::int32_t* targets = workspace.targets.data();
            kernels.sparse.rank_in_set(workspace.words.data(), workspace.targets.data(), before);
            spread_all([&](auto* from, auto* to) {
                for (Index at = before - 1; at >= 0; --at) to[targets[at]] = from[at];
                for (const std::int32_t place : places) to[place] = 0;
            });
        }
        for (Index at = 0; at < fresh; ++at) cluster.columns[places[at]] = added[at];
    }

    // Copies the values, with zeros put in at the rising `places`. `to` may overlap their end.
    template <class Value>
    static void spread_stretches(const Value* from, Index count,
                                 const std::vector<std::int32_t>& places, Value* to) {
        for (auto at = Index(places.size()) - 1; at >= 0; --at) {
            const Index first = places[at] - at;
            if (first < count)
                std::memmove(to + places[at] + 1, from + first, (count - first) * sizeof(Value));
            to[places[at]] = 0;
            count = first;
        }
        std::memmove(to, from, count * sizeof(Value));
    }

    // The long multiplication of the weight's digits by each value's. A negated value has the
    // negated digits, as ties round to even.
    void add(Cluster& cluster, const Moves& moves, Index first, const Moves::Run& run) const {
        const Weight weight =
            split_weight(run.weight, grid_.bits, grid_.weight_exponent, grid_.weight_digits);
        const int lowest = weight.lowest, count = weight.count;
        for (int at = 0; at < count; ++at)
            cluster.row[lowest + at] += run.balance * weight.factors[at];
        const auto stride = Index(cluster.columns.size());
        std::int64_t* sums = cluster.row.data() + grid_.weight_digits + lowest * stride;
        const double *rounders = rounders_.data(), *values = moves.values.data();
        const std::int32_t* ranks = moves.columns.data();
        const Index stop = run.stop;
        const auto add_values = [=](auto digit_count, auto factor_count) {
            for (Index at = first; at < stop; ++at) {
                std::int64_t* sum = sums + ranks[at];
                double rest = values[at];
                for (int digit = digit_count - 1; digit >= 0; --digit) {
                    const std::int64_t piece = take_digit(rest, rounders[digit]);
                    for (int factor = 0; factor < factor_count; ++factor)
                        sum[(digit + factor) * stride] += piece * weight.factors[factor];
                }
            }
        };
        if (grid_.digits == 2 && count == 1)  // The usual case gets loops that are unrolled.
            add_values(std::integral_constant<int, 2>(), std::integral_constant<int, 1>());
        else
            add_values(grid_.digits, count);
    }

    const Digits grid_;
    const Index width_;
    const int sum_digits_;
    Index nonzeros_ = 0;
    std::vector<double> rounders_;
    std::vector<Workspace> workspaces_;
};

}  // namespace kmeans_fast::sparse
