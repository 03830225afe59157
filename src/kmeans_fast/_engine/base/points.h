// Rows for work in C++: as float64 one at a time and, if they are wide, as bytes.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "base/workers.h"
#include "base/space.h"

namespace kmeans_fast {

// Some rows of a matrix, in an order that does not depend on the matrix's own, with their weights.
struct Input {
    Rows matrix;
    // Null if the matrix is dense. Else its values are float64, and these are its CSR indices.
    const std::int64_t* starts;
    const std::int32_t* columns;
    bool is_thin;  // Such CSR rows are never made dense.
    const std::int64_t* rows;
    const double* weights;  // above zero, with a total of about 1; null for limits on sizes
    std::ptrdiff_t count;
    bool spherical;
    std::uint64_t seed;
};

// Rows as 8-bit integers, each on a scale of its own.
class Bytes {
  public:
    void allocate(Index count, Index width) {
        const Index stride = round_up(width, 16);
        rows_ = {bytes_.at_least(count * stride), digests_.at_least(count), stride};
    }
    void pack(const Kernels& kernels, Index at, const double* row, const double* origin,
              Index width, bool is_point) {
        kernels.search.pack_bytes(row, origin, width, is_point, bytes_.data() + at * rows_.stride,
                                  digests_.data() + at);
    }
    const ByteRows& rows() const { return rows_; }

  private:
    Space<char> bytes_;
    Space<Digest> digests_;
    ByteRows rows_{};
};

class Points {
  public:
    Points(const Input& input, const Workers& workers)
        : kernels(*workers.kernels),
          count(input.count),
          width(input.matrix.width),
          weights(input.weights),
          spherical(input.spherical),
          input_(input) {
        std::vector<double> first(weights, weights + (weights ? std::min(count, probed_rows) : 0));
        usual_weight = weights ? median(first) : 1;
        if (is_cached() || width <= most_copied_width) copy(workers);
        if (least_packed_width <= width && width <= most_packed_width && count >= least_packed_rows)
            pack(workers);
    }

    // In place if the row is there as float64, else in `space`.
    const double* read(Index row, double* space) const {
        return copy_.data() ? copy_.data() + row * width : read_stored(row, space);
    }

    // `roughly`: as the row's bytes have it, which lie in a quarter of the memory or less.
    const double* read(Index row, double* space, bool roughly) const {
        if (!roughly) return read(row, space);
        const ByteRows& rows = bytes.rows();
        kernels.search.unpack_bytes(rows.bytes + row * rows.stride, rows.digests[row].step,
                                    origin.data(), width, space);
        return space;
    }

    void fetch(Index row, bool roughly) const {
        const ByteRows& rows = bytes.rows();
        if (roughly) {
            kernels.prefetch_bytes(rows.bytes + row * rows.stride, rows.stride);
            kernels.prefetch_bytes(reinterpret_cast<const char*>(rows.digests + row), 1);
        } else if (!copy_.data()) {
            fetch_stored(row);
        } else {
            kernels.prefetch_bytes(reinterpret_cast<const char*>(copy_.data() + row * width),
                                   8 * width);
        }
    }

    bool has_bytes() const { return !origin.empty(); }

    // These spare narrow rows a call, and add in the kernels' order.
    double square(const double* row, const double* mean) const {
        if (width > narrow_width) return kernels.search.square_between(row, mean, width);
        double total = 0;
        for (Index at = 0; at < width; ++at) total += (row[at] - mean[at]) * (row[at] - mean[at]);
        return total;
    }

    double project(const double* row, const double* mean, const double* axis) const {
        if (width > narrow_width) return kernels.search.project(row, mean, axis, width);
        double total = 0;
        for (Index at = 0; at < width; ++at) total += (row[at] - mean[at]) * axis[at];
        return total;
    }

    double add_gap(const double* row, const double* mean, double factor, double* total) const {
        if (width > narrow_width) return kernels.search.add_gap(row, mean, factor, width, total);
        for (Index at = 0; at < width; ++at) total[at] += (row[at] - mean[at]) * factor;
        return square(row, mean);
    }

    // Transposes the listed rows into a whole tile. Spare lanes repeat the last.
    void gather(const std::int32_t* rows, int used, double* tile) const {
        Index listed[tile_points];
        for (int lane = 0; lane < tile_points; ++lane) {
            const Index row = rows[std::min(lane, used - 1)];
            listed[lane] = copy_.data() ? row : Index(input_.rows[row]);
        }
        if (copy_.data() || !input_.starts) {
            const Rows source =
                copy_.data() ? rows_over(copy_.data(), count, width) : input_.matrix;
            return kernels.gather_tile(&source, listed, tile_points, tile);
        }
        std::fill_n(tile, width * tile_points, 0.0);
        for (int lane = 0; lane < tile_points; ++lane)
            scatter(listed[lane], tile + lane, tile_points);
    }

    bool is_cached() const { return count * width <= most_cached_values; }

    // The cycles of one pass over a row.
    double row_cost() const { return 8 + double(width) / 3; }

    const Kernels& kernels;
    const Index count, width;
    const double* const weights;
    const bool spherical;
    double usual_weight;
    std::vector<double> origin;
    Bytes bytes;

  private:
    // A copy as float64 is quicker to read while it stays in the cache, or if rows are narrow.
    static constexpr Index most_cached_values = 1 << 18, narrow_width = 8;
    static constexpr Index most_copied_width = 16;
    // Bytes pay from this width and count on. Beyond the most, their products could overflow.
    static constexpr Index least_packed_width = 24, most_packed_width = 1 << 17,
                           least_packed_rows = 64;
    // More rows give a truer median; one thread finds it.
    static constexpr Index probed_rows = 63;

    void copy(const Workers& workers) {
        double* table = copy_.at_least(count * width);
        workers.each(count, double(count) * (20 + double(width)), [&](Index row, int) {
            if (row + 8 < count) fetch_stored(row + 8);
            double* target = table + row * width;
            if (const double* values = read_stored(row, target); values != target)
                std::copy_n(values, width, target);
        });
    }

    // Packs the rows about their median, which no outlier can pull away from the bulk.
    void pack(const Workers& workers) {
        const Index probed = std::min(count, probed_rows);
        std::vector<double> rows(std::size_t(probed * width)), column(std::size_t(probed), 0.0);
        for (Index row = 0; row < probed; ++row)
            std::memmove(&rows[row * width], read(row, &rows[row * width]), 8 * width);
        for (Index at = 0; at < width; ++at) {
            for (Index row = 0; row < probed; ++row) column[row] = rows[row * width + at];
            origin.push_back(median(column));
        }
        bytes.allocate(count, width);
        std::vector<Space<double>> spaces(workers.size());
        workers.each(count, 2.0 * double(count * width), [&](Index row, int worker) {
            if (row + 2 < count) fetch(row + 2, false);
            const double* values = read(row, spaces[worker].at_least(width));
            bytes.pack(kernels, row, values, origin.data(), width, true);
        });
    }

    static double median(std::vector<double>& values) {
        for (double& value : values)  // The caller may have changed a row since it was checked.
            value = std::isnan(value) ? 0 : value + 0.0;
        const auto middle = values.begin() + Index(values.size() / 2);
        std::nth_element(values.begin(), middle, values.end());
        return *middle;
    }

    const char* stored(Index row) const { return row_address(input_.matrix, input_.rows[row]); }

    void fetch_stored(Index row) const {
        if (!input_.starts)
            kernels.prefetch_bytes(stored(row),
                                   std::min<Index>(width * value_bytes(input_.matrix), 4096));
    }

    // Writes the nonzeros of a row of the CSR matrix, with `step` places between columns.
    void scatter(Index row, double* target, Index step) const {
        const auto* values = reinterpret_cast<const double*>(input_.matrix.data);
        for (auto at = input_.starts[row]; at < input_.starts[row + 1]; ++at)
            target[input_.columns[at] * step] = values[at];
    }

    const double* read_stored(Index row, double* space) const {
        const auto own = Index(input_.rows[row]);
        if (input_.starts) {
            std::fill_n(space, width, 0.0);
            scatter(own, space, 1);
        } else if (input_.matrix.kind == ValueKind::float64) {
            return reinterpret_cast<const double*>(stored(row));
        } else {
            kernels.widen_values(&input_.matrix, own * width, (own + 1) * width, space);
        }
        return space;
    }

    const Input input_;
    Space<double> copy_;
};

}  // namespace kmeans_fast
