// A good way to split one cluster in two, and what it truly gains: Hartigan's moves between the two
// sides, which start as random halves or as the rows with and without one telling column.
#pragma once

#include <limits>

#include "tally.h"

namespace kmeans_fast::sparse {

struct Bisection {
    double gain = 0;                 // 0 if there is none
    std::vector<std::int32_t> rows;  // those of the smaller side
};

// One thread's.
class alignas(128) Bisector {
  public:
    explicit Bisector(const Sample& sample) : sample_(sample) {}

    // With `is_random`, the column is one of the more telling, not the most.
    Bisection bisect(const std::vector<std::int32_t>& members, std::uint64_t seed, bool is_random,
                     MeteredWorkers& workers) {
        Bisection best;
        if (members.size() < 2) return best;
        members_ = &members;
        sums_.resize(sample_.rows.width);
        sides_.resize(members.size());
        passes_ = 0;
        const std::int32_t column = telling_column(is_random ? seed : 0);
        for (std::size_t at = 0; at < members.size(); ++at) {
            const Line line = sample_.rows.line(members[at]);
            sides_[at] = std::binary_search(line.columns, line.columns + line.count, column);
        }
        improve(best);
        Random random(seed);
        for (std::size_t at = 0; at < members.size(); ++at)
            sides_[at] = (at < 2 ? at : random.next()) & 1;
        improve(best);
        workers.charge(double(passes_) * (4 * double(nonzeros_) + 60 * double(members.size())));
        return best;
    }

  private:
    // The moves end after this many passes, or after one that adds less than this share to the
    // gain.
    static constexpr int most_passes = 6;
    static constexpr double least_rise = 0.05;

    using Pair = std::array<double, 2>;

    // Calls visit(the column's sums, column, weighted value).
    template <class Visit>
    void each_value(std::int32_t row, Visit visit) {
        const Line line = sample_.rows.line(row);
        const double weight = sample_.weights[row];
        for (Index at = 0; at < line.count; ++at)
            visit(sums_[line.columns[at]], line.columns[at], weight * line.values[at]);
    }

    // The one whose own scatter falls most if the rows that have it part from the others.
    std::int32_t telling_column(std::uint64_t seed) {
        double total = 0, best = 0;
        nonzeros_ = 0;
        for (const std::int32_t row : *members_) {
            const double weight = sample_.weights[row];
            total += weight;
            nonzeros_ += sample_.rows.line(row).count;
            each_value(row, [&](Pair& sums, std::int32_t, double value) {
                sums[0] += value, sums[1] += weight;
            });
        }
        std::int32_t winner = 0;
        for (const std::int32_t row : *members_)
            each_value(row, [&](Pair& sums, std::int32_t column, double) {
                if (sums[1] == 0) return;
                double gain = sums[0] * sums[0] / sums[1] * (total - sums[1]);
                if (seed != 0) gain *= Random(seed + std::uint64_t(column)).uniform();
                if (gain > best) best = gain, winner = column;
                sums = {};
            });
        passes_ += 3;
        return winner;
    }

    // Adds the row to a side, or takes it out. Returns its product with that sum as it was.
    double add(std::int32_t row, int side, double sign) {
        double product = 0;
        each_value(row, [&](Pair& sums, std::int32_t, double value) {
            product += value * std::exchange(sums[side], sums[side] + sign * value);
        });
        return product;
    }

    void improve(Bisection& best) {
        const std::vector<std::int32_t>& members = *members_;
        const Metric& metric = sample_.metric;
        Tally tallies[2];
        double between = 0;  // the product of the two sums
        for (std::size_t at = 0; at < members.size(); ++at) {
            const int side = sides_[at];
            tallies[side] =
                tallies[side].with(sample_.tally(members[at]), add(members[at], side, 1));
        }
        double gain = 0;
        for (int pass = 0; pass < most_passes && tallies[0].size && tallies[1].size;
             ++pass, ++passes_) {
            double rise = 0;
            for (std::size_t at = 0; at < members.size(); ++at) {
                const int own = sides_[at], other = 1 - own;
                Pair products{};
                each_value(members[at], [&](Pair& sums, std::int32_t, double value) {
                    products[0] += value * sums[0], products[1] += value * sums[1];
                });
                const Tally row = sample_.tally(members[at]);
                const double saving = metric.leaving(tallies[own], row, products[own]) -
                                      metric.joining(tallies[other], row, products[other]);
                if (!(saving > 0)) continue;
                tallies[own] = tallies[own].without(row, add(members[at], own, -1));
                tallies[other] = tallies[other].with(row, add(members[at], other, 1));
                sides_[at] = char(other);
                rise += saving;
            }
            gain += rise;
            if (!(rise > least_rise * gain)) break;
        }
        for (const std::int32_t row : members)
            each_value(row, [&](Pair& sums, std::int32_t, double) {
                between += sums[0] * sums[1];
                sums = {};
            });
        passes_ += 2;
        if (!tallies[0].size || !tallies[1].size) return;
        // A gain that rounding hides is still a way to one more cluster.
        gain = std::max(std::numeric_limits<double>::min(),
                        metric.joining(tallies[0], tallies[1], between));
        if (!(gain > best.gain)) return;
        best = {gain, {}};
        for (std::size_t at = 0; at < members.size(); ++at)
            if (sides_[at] == (tallies[1].size < tallies[0].size)) best.rows.push_back(members[at]);
    }

    const Sample& sample_;
    const std::vector<std::int32_t>* members_ = nullptr;
    std::vector<Pair> sums_;  // for each column; all zero between uses
    std::vector<char> sides_;
    Index nonzeros_ = 0, passes_ = 0;
};

}  // namespace kmeans_fast::sparse
