// A cluster's error follows from its weight and from the length of the sum of its weighted rows.
// So a move is priced by one product with each of two sums, at the cost of the row's nonzeros.
#pragma once

#include "sparse/rows.h"
#include "start/search/meter.h"
#include "start/search/random.h"

namespace kmeans_fast::sparse {

// A row, or a whole cluster.
struct Tally {
    double weight = 0;
    double square = 0;  // of the length of Σ weight × row
    Index size = 0;

    // `product` is that of the two sums.
    Tally with(const Tally& other, double product) const {
        return {weight + other.weight, std::max(square + 2 * product + other.square, 0.0),
                size + other.size};
    }
    Tally without(const Tally& part, double product) const {
        return {weight - part.weight, std::max(square - 2 * product + part.square, 0.0),
                size - part.size};
    }
};

struct Metric {
    bool spherical;

    // The error is a constant less the clusters' terms, or under the cosine metric twice them.
    double term(const Tally& tally) const {
        return spherical ? std::sqrt(tally.square) : tally.square / tally.weight;
    }

    // What the terms lose if two become one. In this form nothing cancels when one is far heavier.
    double joining(const Tally& one, const Tally& other, double product) const {
        if (spherical) {
            const double first = std::sqrt(one.square), second = std::sqrt(other.square);
            const double lengths = first + second + std::sqrt(one.with(other, product).square);
            return lengths > 0 ? 2 * (first * second - product) / lengths : 0;
        }
        const double ratio = one.weight / other.weight;
        return (one.square / ratio + other.square * ratio - 2 * product) /
               (one.weight + other.weight);
    }

    // What they regain if a row leaves its cluster, or less than any joining if it may not.
    double leaving(const Tally& cluster, const Tally& row, double product) const {
        if (cluster.size < 2 || cluster.weight - row.weight < least_rest_share * cluster.weight)
            return -HUGE_VAL;
        // A move must gain more than rounding could feign, or it might be undone for ever.
        return joining(cluster.without(row, product), row, product - row.square) * (1 - 1e-9);
    }
};

// The search's rows, in its own order, scaled so that no square of a sum overflows or vanishes.
class Sample {
  public:
    explicit Sample(const Input& input) : metric{input.spherical} {
        const CsrRows all{input.starts, input.columns,
                          reinterpret_cast<const double*>(input.matrix.data), 0,
                          input.matrix.width};
        starts_.reserve(input.count + 1);
        starts_.push_back(0);
        for (Index row = 0; row < input.count; ++row)
            starts_.push_back(starts_.back() + all.line(input.rows[row]).count);
        std::int32_t* columns = columns_.at_least(starts_.back() + 1);
        double *values = values_.at_least(starts_.back() + 1), largest = 1e-150;
        rows = {starts_.data(), columns, values, input.count, input.matrix.width};
        for (Index row = 0; row < input.count; ++row) {
            const Line line = all.line(input.rows[row]);
            for (Index at = 0; at < line.count; ++at) {
                columns[starts_[row] + at] = line.columns[at];
                largest = std::max(largest, std::abs(values[starts_[row] + at] = line.values[at]));
            }
        }
        int exponent = 0;
        if (!input.spherical) std::frexp(largest, &exponent);
        scale = std::ldexp(1.0, -exponent);
        for (Index at = 0; at < rows.nonzeros(); ++at) values[at] *= scale;
        weights.resize(input.count);
        squares.resize(input.count);
        for (Index row = 0; row < input.count; ++row) {
            weights[row] = std::max(input.weights[row], least_weight);
            squares[row] = square_of(rows.line(row));
        }
    }

    Tally tally(Index row) const {
        return {weights[row], weights[row] * weights[row] * squares[row], 1};
    }

    const Metric metric;
    CsrRows rows;
    double scale;
    std::vector<double> weights, squares;

  private:
    // Lighter rows are raised to this, as weights are squared.
    static constexpr double least_weight = 1e-100;

    std::vector<std::int64_t> starts_;
    Space<std::int32_t> columns_;
    Space<double> values_;
};

}  // namespace kmeans_fast::sparse
