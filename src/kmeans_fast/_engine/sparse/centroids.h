// The nonzeros of dense centroids.
#pragma once

#include <mutex>
#include <numeric>
#include <optional>

#include "drift.h"

namespace kmeans_fast::sparse {

class Centroids {
  public:
    // `nonzeros` are those of the rows that will meet them. `dense` must outlive their use.
    // `drift` hears how they differ from those of the last call.
    void read(const double* dense, Index count, Index columns, Index nonzeros, const Workers& all,
              Drift* drift = nullptr) {
        dense_ = dense;
        width = columns;
        own_.resize(count);
        lines.resize(count);
        squares.resize(count);
        nonzeros_ = nonzeros;
        std::atomic<Index> spare{nonzeros};
        const Workers workers = limited(all, drift);
        std::vector<Copy> fresh(workers.size());
        if (drift) drift->begin(count, width, workers.size());
        workers.each(count, double(count * width), [&](Index cluster, int worker) {
            const Line line = scan(cluster, *workers.kernels, fresh[worker]);
            if (line.count <= width / listed_share || spare.fetch_sub(line.count) >= line.count)
                return keep(cluster, line, drift, worker);
            own_[cluster] = {};
            lines[cluster] = {all_columns(), this->dense(cluster), width};
            squares[cluster] = square_of(lines[cluster]);
            if (drift) drift->note_unknown(cluster);
        });
        total_up();
    }

    // Reads them again without a look at their zeros. `news` has the present form of each that has
    // changed, and may hold zeros.
    void follow(const std::vector<std::optional<Line>>& news, const Workers& all, Drift& drift) {
        std::vector<double> costs;
        for (const auto& line : news) costs.push_back(line ? 100 + 8 * double(line->count) : 0);
        const Workers workers = limited(all, &drift);
        drift.begin(count(), width, workers.size());
        each_by_cost(workers, costs, [&](Index cluster, int worker) {
            keep(cluster, *news[cluster], &drift, worker);
        });
        total_up();
    }

    // Takes sparse rows for centroids. They have no dense form.
    void read(const CsrRows& rows) {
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

  private:
    // A centroid with more than one nonzero in this many is read where it lies, zeros and all, once
    // such centroids have as many nonzeros as the rows. Means never have.
    static constexpr Index listed_share = 4;
    static constexpr Index scanned_values = 2048;

    struct alignas(128) Copy {
        std::vector<std::int32_t> columns;
        std::vector<double> values;
        bool is_valid = false;

        Line line() const { return {columns.data(), values.data(), Index(columns.size())}; }

        void hold(Index count) {
            if (Index(columns.size()) >= count) return;
            columns.resize(count + count / 4);
            values.resize(count + count / 4);
        }
    };

    Index most_listed() const { return std::min(width, std::max(width / listed_share, nonzeros_)); }

    Workers limited(const Workers& workers, const Drift* drift) const {
        return within_memory(workers, double(count() * width + 2 * nonzeros_),
                             15 * double(most_listed()) + (drift ? 8 * double(width) : 0));
    }

    // The nonzeros, or some of them if they are more than could be kept.
    Line scan(Index cluster, const Kernels& kernels, Copy& fresh) const {
        const double* row = dense(cluster);
        Index count = 0;
        for (Index first = 0; first < width && count <= most_listed(); first += scanned_values) {
            const Index here = std::min(scanned_values, width - first);
            fresh.hold(count + here + 16);
            std::int32_t* columns = fresh.columns.data();
            const std::int32_t* end = kernels.sparse.list_nonzeros(
                row + first, here, std::int32_t(first), columns + count);
            for (; columns + count < end; ++count) fresh.values[count] = row[columns[count]];
        }
        return {fresh.columns.data(), fresh.values.data(), count};
    }

    void keep(Index cluster, const Line line, Drift* drift, int worker) {
        const Index count = line.count;
        const double square = square_of(line), old_square = squares[cluster];
        Copy& copy = own_[cluster];
        if (!copy.is_valid) {
            if (drift) drift->note_unknown(cluster);
        } else if (copy.line().count == count &&
                   std::equal(line.values, line.values + count, copy.values.data()) &&
                   std::equal(line.columns, line.columns + count, copy.columns.data())) {
            return;
        } else if (drift) {
            drift->note(cluster, copy.line(), old_square, line, square, worker);
        }
        copy.is_valid = true;
        copy.columns.clear();
        copy.values.clear();
        make_room(copy.columns, count);
        make_room(copy.values, count);
        copy.columns.assign(line.columns, line.columns + count);
        copy.values.assign(line.values, line.values + count);
        lines[cluster] = copy.line();
        squares[cluster] = square;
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
    Index nonzeros_ = 0;
    std::mutex mutex_;
};

}  // namespace kmeans_fast::sparse
