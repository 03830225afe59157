// The nonzeros of dense centroids, with how far each has drifted since they were last read.
#pragma once

#include <mutex>
#include <numeric>

#include "rows.h"

namespace kmeans_fast::sparse {

// Above the error of any distance that underflow can cause.
constexpr double least_square = 1e-300;

// Above the relative error of a sum of so many squared gaps, eight times over.
inline double rounding_share(Index terms) { return double(terms + 8) * 0x1p-50; }

class Centroids {
  public:
    // `nonzeros` are those of the rows that will meet them. `dense` must outlive their use.
    void read(const double* dense, Index count, Index columns, Index nonzeros,
              const Caller& caller) {
        dense_ = dense;
        width = columns;
        own_.resize(count);
        lines.resize(count);
        squares.resize(count);
        drifts.resize(count);
        const Index most = std::max(width / listed_share, nonzeros / count);
        Crew crew(within_memory(caller, double(count * width + 2 * nonzeros),
                                12 * double(std::min(width, most))));
        crew.each(count, double(count * width),
                  [&](Index cluster, int) { read_one(cluster, most, *caller.kernels); });
        total_up();
    }

    // Takes sparse rows for centroids. They have no dense form.
    void read(const Rows& rows) {
        width = rows.width;
        for (Index row = 0; row < rows.count; ++row) {
            lines.push_back(rows.line(row));
            squares.push_back(square_of(lines.back()));
        }
        total_up();
    }

    Index count() const { return Index(lines.size()); }
    const double* dense(Index cluster) const { return dense_ + cluster * width; }

    Index width = 0, entries = 0;
    double largest_square = 0;
    std::vector<Line> lines;
    std::vector<double> squares;
    std::vector<double> drifts;  // never too low, and 0 only if nothing changed

  private:
    // A centroid with more than one nonzero in so many is read where it lies, zeros and all.
    static constexpr Index listed_share = 4;
    static constexpr Index scanned_values = 2048;

    struct Copy {
        std::vector<std::int32_t> columns;
        std::vector<double> values;
        bool is_valid = false;

        Line line() const { return {columns.data(), values.data(), Index(columns.size())}; }
    };

    void read_one(Index cluster, Index most, const Kernels& kernels) {
        const double* row = dense(cluster);
        Copy copy, &old = own_[cluster];
        copy.columns.reserve(old.columns.size() + old.columns.size() / 8);
        std::int32_t found[scanned_values + 16];
        for (Index first = 0; first < width && Index(copy.columns.size()) <= most;
             first += scanned_values) {
            std::int32_t* end = kernels.sparse.list_nonzeros(
                row + first, std::min(scanned_values, width - first), std::int32_t(first), found);
            copy.columns.insert(copy.columns.end(), found, end);
        }
        drifts[cluster] = HUGE_VAL;
        if (Index(copy.columns.size()) > most) {
            old = {};
            lines[cluster] = {all_columns(), row, width};
        } else {
            copy.is_valid = true;
            copy.values.resize(copy.columns.size());
            for (std::size_t at = 0; at < copy.columns.size(); ++at)
                copy.values[at] = row[copy.columns[at]];
            if (old.is_valid && old.columns == copy.columns && old.values == copy.values) {
                drifts[cluster] = 0;
                return;
            }
            if (old.is_valid)
                drifts[cluster] = std::sqrt(distance(old.line(), copy.line()) + least_square) *
                                  (1 + 2 * rounding_share(width));
            old = std::move(copy);
            lines[cluster] = old.line();
        }
        squares[cluster] = square_of(lines[cluster]);
    }

    const std::int32_t* all_columns() {
        const std::lock_guard<std::mutex> lock(mutex_);
        if (all_columns_.empty()) {
            all_columns_.resize(width);
            std::iota(all_columns_.begin(), all_columns_.end(), 0);
        }
        return all_columns_.data();
    }

    void total_up() {
        entries = 0;
        for (const Line& line : lines) entries += line.count;
        largest_square = *std::max_element(squares.begin(), squares.end());
    }

    const double* dense_ = nullptr;
    std::vector<Copy> own_;
    std::vector<std::int32_t> all_columns_;
    std::mutex mutex_;
};

}  // namespace kmeans_fast::sparse
