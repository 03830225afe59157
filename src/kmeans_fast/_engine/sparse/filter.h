// Bounds on the distances from a sparse row to all centroids, from products of 16-bit integers.
// See docs/internals/proofs.md.
#pragma once

#include "columns.h"

namespace kmeans_fast::sparse {

// A vector is rounded in steps of its length over this.
constexpr double length_steps = 32766;

// The length is never too low, even if the square has underflowed.
inline double step_for(double square) { return std::sqrt(square + least_square) / length_steps; }

inline std::int16_t nearest_whole(double value) {
    const double lifted = value + 0x1.8p52;
    std::uint64_t bits;
    std::memcpy(&bits, &lifted, 8);
    return std::int16_t(bits);
}

// What the filter needs to know of a row.
struct Length {
    double square, step;
};

// `rounded` gets a value for each nonzero.
inline Length round_line(const Line& line, std::int16_t* rounded, const Kernels& kernels) {
    const double square = kernels.sparse.rough_square(line.values, line.count);
    const double step = step_for(square);
    kernels.sparse.round_values(line.values, line.count, 1 / step, rounded);
    return {square, step};
}

// Threads may share one, between calls of `prepare`.
class Filter {
  public:
    // One thread's. It holds the scores of the last row that was filtered.
    struct Workspace {
        Space<float> scores;
        Space<std::int32_t> numbers;
        Space<std::int16_t> values;
    };

    explicit Filter(const Centroids& centroids) : centroids_(centroids) {}

    // Call it whenever the centroids were read.
    void prepare(const Workers& workers) {
        kernels_ = workers.kernels;
        const double largest = centroids_.largest_square;
        int exponent;
        std::frexp(std::sqrt(std::clamp(largest, 1e-280, most_square)), &exponent);
        scale_ = std::ldexp(1.0, -exponent);
        unit_ = std::ldexp(1.0, 2 * exponent);
        floor_ = 0x1p-120 * unit_ + least_square;
        share_ = 2 * rounding_share(centroids_.width);
        own_share_ = share_ + 0x1p-22;
        reach_ = largest < most_square ? std::min(most_square, 0x1p200 * unit_) : 0;

        const Index count = centroids_.count();
        std::vector<double> scales(count);
        steps_.resize(count);
        for (Index at = 0; at < count; ++at) {
            steps_[at] = step_for(centroids_.squares[at]);
            scales[at] = 1 / steps_[at];
        }
        columns_.fill(centroids_, workers, [scales = scales.data()](Index cluster, double value) {
            return nearest_whole(value * scales[cluster]);
        });
        scaled_squares_.assign(columns_.stride(), HUGE_VALF);
        scaled_steps_.assign(columns_.stride(), 0);
        for (Index at = 0; at < count && reach_ > 0; ++at) {
            scaled_squares_[at] = float(centroids_.squares[at] / unit_ * (1 - own_share_));
            scaled_steps_[at] = float(steps_[at] * scale_);
        }
    }

    // Whether no product could overflow.
    bool takes(Index count, Length length) const {
        return length.square < reach_ && count <= most_nonzeros;
    }

    // A row that it does not take is filtered as an empty one, to no purpose.
    RoundedLine entry(const Line& line, const std::int16_t* rounded, Length length) const {
        if (!takes(line.count, length)) return {line.columns, rounded, 0, 0, 0, 0};
        // How far a product of the integers may be from the true one, in their steps.
        const float count = float(line.count);
        const float doubt = float(length_steps) * std::sqrt(count) + count / 4 + float_doubt;
        return {line.columns,   rounded, line.count,
                line.lookahead, doubt,   float(2 * length.step * scale_)};
    }

    void score(const RoundedLine* rows, Index count, Workspace& own, TwoLeast* results) const {
        const Index stride = columns_.stride();
        Index longest = 0;
        for (Index at = 0; at < count && columns_.table()->places; ++at)
            longest = std::max(longest, rows[at].count);
        std::int32_t* numbers = own.numbers.at_least(stride + 2 * longest);
        const FilterSpace space{own.scores.at_least(stride), numbers, numbers + stride,
                                numbers + stride + longest, own.values.at_least(longest)};
        const RoundedCentroids centroids{*columns_.table(), scaled_squares_.data(),
                                         scaled_steps_.data()};
        kernels_->sparse.filter(&centroids, rows, count, &space, results);
    }

    // For any centroid of this score or more.
    double low(Length length, float score) const {
        return score * unit_ + length.square * (1 - share_) - floor_;
    }

    double high(const RoundedLine& row, Length length, float score, Index cluster) const {
        const double spread = 4 * row.doubt * length.step * steps_[cluster] +
                              2 * own_share_ * centroids_.squares[cluster];
        return score * unit_ + length.square * (1 + share_) + floor_ + spread;
    }

    double value_cost() const { return columns_.value_cost(); }

  private:
    static constexpr Index most_nonzeros = 1 << 24;
    static constexpr double most_square = 1e306;
    // Above what float32 does to a product of less than 2^31.
    static constexpr float float_doubt = 1024;

    const Centroids& centroids_;
    const Kernels* kernels_ = nullptr;
    Columns<std::int16_t> columns_;
    std::vector<double> steps_;
    std::vector<float> scaled_squares_, scaled_steps_;
    double scale_ = 1, unit_ = 1, floor_ = 0, share_ = 0, own_share_ = 0;
    double reach_ = 0;  // of a row's square
};

}  // namespace kmeans_fast::sparse
