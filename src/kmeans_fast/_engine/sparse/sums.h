// Exact sums of sparse rows. A cluster has digits only for the columns that its rows use, and one
// thread at a time works on it, so no thread needs a table of its own.
#pragma once

#include <numeric>

#include "intake.h"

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
        std::vector<std::int32_t> columns;
        std::vector<std::int64_t> row;  // the digits of its weight, then [digit][column]
        Index zeros = 0;  // of its last mean, unless it is touched
        bool is_touched = false;        // since the last update
        bool is_placed = false;         // Its centroid is zero outside its columns.
    };

    Sums(const Digits& grid, Index count, Index width)
        : clusters(count),
          grid_(grid),
          width_(width),
          sum_digits_(grid.digits + grid.weight_digits - 1) {
        for (Cluster& cluster : clusters) cluster.row.resize(grid.weight_digits);
        for (int digit = 0; digit < grid.digits; ++digit)
            rounders_.push_back(std::ldexp(1.5, 52 + grid.exponent + digit * grid.bits));
    }

    // Moves each row from its `earlier` cluster, if those are given, to its label's. -1 is none.
    void record(const Rows& rows, const double* weights, const std::int32_t* labels,
                const std::int32_t* earlier, const Caller& caller) {
        std::vector<std::vector<Index>> moves(clusters.size());  // A row that leaves is inverted.
        double cost = 0;
        for (Index row = 0; row < rows.count; ++row) {
            const std::int32_t from = earlier ? earlier[row] : -1, to = labels[row];
            if (from == to || (weights && weights[row] == 0)) continue;
            if (std::size_t(from) < moves.size()) moves[from].push_back(~row);
            if (std::size_t(to) < moves.size()) moves[to].push_back(row);
            cost += 20 * double(rows.line(row).count);
        }
        for (std::size_t at = 0; at < moves.size(); ++at)
            if (!moves[at].empty())
                cost += 10 * double(clusters[at].columns.size());
        nonzeros_ = std::max(nonzeros_, rows.nonzeros());
        Crew crew(limited(caller));
        ranks_.resize(std::max<std::size_t>(ranks_.size(), crew.size()));
        crew.each(Index(moves.size()), cost, [&](Index at, int worker) {
            if (moves[at].empty()) return;
            ranks_[worker].resize(width_, -1);
            std::int32_t* ranks = ranks_[worker].data();
            widen(clusters[at], rows, moves[at], ranks);
            for (const Index move : moves[at]) {
                const Index row = move < 0 ? ~move : move;
                add(clusters[at], rows.line(row), weights ? weights[row] : 1, move < 0 ? -1 : 1,
                    ranks);
            }
            for (const std::int32_t column : clusters[at].columns) ranks[column] = -1;
        });
    }

    // Moves the touched clusters' centroids to their means, or with `afresh` all. Returns whether
    // any changed. The undecided ones stay touched, for the caller to `place`.
    bool update(double* centroids, bool afresh, Divide divide, void* context,
                const Caller& caller) {
        double cost = 0;
        for (Cluster& cluster : clusters) {
            if (afresh) cluster.is_touched = true, cluster.is_placed = false;
            if (cluster.is_touched)
                cost +=
                    12 * double(cluster.columns.size()) + double(cluster.is_placed ? 0 : width_);
        }
        std::atomic<bool> is_changed{false};
        Crew(limited(caller)).each(Index(clusters.size()), cost, [&](Index at, int) {
            Cluster& cluster = clusters[at];
            if (!cluster.is_touched) return;
            const auto count = Index(cluster.columns.size());
            Space<double> values;
            Space<std::uint64_t> marks;
            double* mean = values.at_least(count + grid_.weight_digits + sum_digits_);
            const int outcome = divide(context, cluster.row.data(), count, mean,
                                       marks.at_least(count), mean + count);
            if (outcome != undecided && place(at, outcome == has_mean ? mean : nullptr, centroids))
                is_changed = true;
        });
        return is_changed;
    }

    // Returns whether the centroid changed. Without a mean, it stays.
    bool place(Index at, const double* mean, double* centroids) {
        Cluster& cluster = clusters[at];
        const bool was_placed = std::exchange(cluster.is_placed, mean != nullptr && !is_trial);
        cluster.is_touched = false;
        if (mean == nullptr) return false;
        double* centroid = centroids + at * width_;
        bool is_changed = false;
        if (!is_trial) cluster.zeros = std::count(mean, mean + cluster.columns.size(), 0.0);
        Index next = 0;
        for (const std::int32_t column : cluster.columns) {
            if (!was_placed) is_changed |= make_zero(centroid + next, centroid + column);
            is_changed |= centroid[column] != *mean;
            if (!is_trial) centroid[column] = *mean;
            ++mean;
            next = column + 1;
        }
        if (!was_placed) is_changed |= make_zero(centroid + next, centroid + width_);
        return is_changed;
    }

    std::vector<Cluster> clusters;
    bool is_trial = false;  // Centroids are only compared with the means, and stay as they are.

  private:
    // The most digits that the 53 bits of a weight can reach into.
    static constexpr int most_factors = 8;
    // A cluster keeps its columns of zeros until they are one in so many.
    static constexpr Index idle_share = 6;
    static constexpr std::int32_t marked = 0;

    // A thread holds ranks, and one cluster's digits a second time.
    Caller limited(const Caller& caller) const {
        const double room = 2 * double(clusters.size()) * double(width_) + 6 * double(nonzeros_);
        return within_memory(
            caller, room,
            (4 + 8 * sum_digits_) * double(std::min(width_, nonzeros_)) + 4 * double(width_));
    }

    static std::uint64_t bits_of(double value) {
        std::uint64_t bits;
        std::memcpy(&bits, &value, 8);
        return bits;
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
        std::vector<std::int32_t> kept(before);
        Index after = 0;
        for (Index at = 0; at < before; ++at) {
            std::int64_t any = 0;
            for (int digit = 0; digit < sum_digits_; ++digit) any |= sums[digit * before + at];
            kept[after] = std::int32_t(at);
            after += any != 0;
        }
        for (Index at = 0; at < after; ++at) cluster.columns[at] = cluster.columns[kept[at]];
        for (int digit = 0; digit < sum_digits_; ++digit)
            for (Index at = 0; at < after; ++at) sums[digit * after + at] = sums[digit * before + kept[at]];
        cluster.columns.resize(after);
    }

    // The moving rows' columns that have no rank yet, in rising order.
    std::vector<std::int32_t> new_columns(const Rows& rows, const std::vector<Index>& moves, std::int32_t* ranks) const {
        std::vector<std::int32_t> found;
        Index count = 0;
        for (const Index move : moves) {
            const Line line = rows.line(move < 0 ? ~move : move);
            if (Index(found.size()) <= count + line.count) found.resize(2 * (count + line.count) + 1);
            for (Index at = 0; at < line.count; ++at) {
                found[count] = line.columns[at];
                count += std::exchange(ranks[line.columns[at]], marked) == -1;
            }
        }
        found.resize(count);
        std::vector<double> none(count);
        RowSorter(width_).sort(found.data(), none.data(), count);
        return found;
    }

    // Gives the cluster the columns of the moving rows, and leaves the ranks of all its columns.
    void widen(Cluster& cluster, const Rows& rows, const std::vector<Index>& moves, std::int32_t* ranks) const {
        cluster.is_touched = true;
        narrow(cluster);
        for (const std::int32_t column : cluster.columns) ranks[column] = marked;
        const std::vector<std::int32_t> fresh = new_columns(rows, moves, ranks);
        const auto before = Index(cluster.columns.size()), after = before + Index(fresh.size());
        // An old column moves up by the count of new ones before it.
        std::vector<std::int32_t> columns(after), shifts(before + 1);
        Index below = 0;
        for (Index at = 0; at < Index(fresh.size()); ++at) {
            while (below < before && cluster.columns[below] < fresh[at]) ++below;
            columns[below + at] = fresh[at];
            ++shifts[below];
        }
        std::partial_sum(shifts.begin(), shifts.end(), shifts.begin());
        for (Index at = 0; at < before; ++at) columns[at + shifts[at]] = cluster.columns[at];
        for (Index at = 0; at < after; ++at) ranks[columns[at]] = std::int32_t(at);
        std::vector<std::int64_t> row(grid_.weight_digits + sum_digits_ * after);
        std::int64_t* sums = std::copy_n(cluster.row.data(), grid_.weight_digits, row.data());
        const std::int64_t* old = cluster.row.data() + grid_.weight_digits;
        for (int digit = 0; digit < sum_digits_; ++digit, sums += after, old += before)
            for (Index at = 0; at < before; ++at) sums[at + shifts[at]] = old[at];
        cluster.columns = std::move(columns);
        cluster.row = std::move(row);
    }

    // The long multiplication of the weight's digits by each value's.
    void add(Cluster& cluster, const Line line, double weight, int sign, const std::int32_t* ranks) const {
        std::int64_t factors[most_factors] = {};
        int lowest = 0, count = 1;
        if (grid_.weight_digits == 1 && grid_.weight_exponent == 0) {
            factors[0] = sign * std::int64_t(weight);
        } else {
            int top;
            std::frexp(weight, &top);
            lowest = std::max(top - 53 - grid_.weight_exponent, 0) / grid_.bits;
            count = (top - 1 - grid_.weight_exponent) / grid_.bits + 1 - lowest;
            weight = std::ldexp(weight, -grid_.weight_exponent - lowest * grid_.bits);
            for (int at = count - 1; at >= 0; --at) {
                const double digit = std::floor(std::ldexp(weight, -at * grid_.bits));
                weight -= std::ldexp(digit, at * grid_.bits);
                factors[at] = sign * std::int64_t(digit);
            }
        }
        for (int at = 0; at < count; ++at) cluster.row[lowest + at] += factors[at];
        const auto stride = Index(cluster.columns.size());
        std::int64_t* sums = cluster.row.data() + grid_.weight_digits + lowest * stride;
        const double* rounders = rounders_.data();
        const auto add_values = [=](auto digit_count, auto factor_count) {
            for (Index at = 0; at < line.count; ++at) {
                std::int64_t* sum = sums + ranks[line.columns[at]];
                double rest = line.values[at];
                for (int digit = digit_count - 1; digit >= 0; --digit) {
                    const double rounder = rounders[digit], lifted = rest + rounder;
                    const auto piece = std::int64_t(bits_of(lifted) - bits_of(rounder));
                    rest -= lifted - rounder;
                    for (int factor = 0; factor < factor_count; ++factor)
                        sum[(digit + factor) * stride] += piece * factors[factor];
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
    std::vector<std::vector<std::int32_t>> ranks_;  // a thread's: of each column in a cluster, or -1
};

}  // namespace kmeans_fast::sparse
