// Distances to report: the contract's, or reference.sparse_distance, which costs only the nonzeros
// of the row.
#pragma once

#include "columns.h"

namespace kmeans_fast::sparse {

// The contract's. `labels` and `results` have `count` for each row.
inline void measure_lines(const CsrRows& rows, const Centroids& centroids,
                          const std::int32_t* labels, Index count, double* results,
                          const Workers& workers) {
    const double steps = double(centroids.entries) / double(centroids.count());
    each_row(workers, rows, 3 * steps * double(count), 20 * double(count), [&](Index row, int) {
        for (Index at = row * count; at < (row + 1) * count; ++at)
            results[at] = distance(rows.line(row), centroids.lines[labels[at]]);
    });
}

// A sum without error, as doubles of rising magnitude that share no bit (Shewchuk 1997).
class Expansion {
  public:
    void add(double term) {
        std::size_t kept = 0;
        for (const double part : parts_)
            if (const double lost = add_exactly(term, part); std::abs(lost) > 0)
                parts_[kept++] = lost;
        parts_.resize(kept);
        parts_.push_back(term);
    }

    // Two running sums take nearly everything, without a branch that is hard to foresee.
    void add_squares(const Line& line) {
        double high = 0, low = 0;
        for (Index at = 0; at < line.count; ++at) {
            const double lost =
                add_exactly(low, add_exactly(high, line.values[at] * line.values[at]));
            if (std::abs(lost) > 0) add(lost);
        }
        add(low);
        add(high);
    }

    double rounded() const {
        double total = 0, lost = 0;
        std::size_t left = parts_.size();
        while (left > 0 && lost == 0) lost = add_exactly(total, parts_[--left]);
        // If that was a tie, the parts below decide it.
        const bool leans = left > 0 && (lost < 0) == (parts_[left - 1] < 0);
        const double other = total + 2 * lost;
        return leans && other - total == 2 * lost ? other : total;
    }

  private:
    // Returns what the rounding lost.
    static double add_exactly(double& total, double term) {
        const double before = std::exchange(total, total + term), taken = total - before;
        return (before - (total - taken)) + (term - taken);
    }

    std::vector<double> parts_;
};

// Threads may share one, once it is made.
class Distances {
  public:
    explicit Distances(const Centroids& centroids)
        : centroids_(centroids), exact_squares_(centroids.count()) {}

    // As measure_lines. The centroids have a dense form.
    void to_own(const CsrRows& rows, const std::int32_t* labels, Index count, double* results,
                const Workers& workers) const {
        each_row(workers, rows, 30 * double(count), 8 * double(count), [&](Index row, int) {
            rows.fetch_after(row, *workers.kernels);
            const Line line = rows.line(row);
            const double square = square_of(line);
            for (Index at = row * count; at < (row + 1) * count; ++at) {
                const double squares = square + centroids_.squares[labels[at]];
                const double quick = squares - 2 * product_with(line, centroids_.dense(labels[at]));
                results[at] = is_sound(quick, squares) ? quick : carefully(line, labels[at]);
            }
        });
    }

    void to_all(const CsrRows& rows, double* results, const Workers& workers) {
        const Index count = centroids_.count();
        if (!has_columns_)
            columns_.fill(centroids_, workers, [](Index, double value) { return value; });
        has_columns_ = true;
        std::vector<Space<double>> spaces(workers.size());
        each_row(workers, rows, 50 + 3 * double(count), columns_.value_cost(),
                 [&](Index row, int worker) {
                     rows.fetch_after(row, *workers.kernels);
                     const Line line = rows.line(row);
                     const double square = square_of(line), *own = centroids_.squares.data();
                     double *products = spaces[worker].at_least(columns_.stride()),
                            *found = results + row * count;
                     workers.kernels->sparse.products(columns_.table(), &line, products);
                     for (Index at = 0; at < count; ++at)
                         found[at] = (square + own[at]) - 2 * products[at];
                     for (Index at = 0; at < count; ++at)
                         if (!is_sound(found[at], square + own[at]))
                             found[at] = carefully(line, at);
                 });
    }

  private:
    struct ExactSquare {
        Expansion sum;
        std::mutex mutex;
        std::atomic<bool> is_ready{false};
    };

    static bool is_sound(double quick, double squares) {
        return (quick >= squares / 4) & (squares > 1e-290);
    }

    // Most calls need none, so the first thread that does adds it up.
    const Expansion& exact_square(Index cluster) const {
        ExactSquare& square = exact_squares_[cluster];
        if (!square.is_ready) {
            const std::lock_guard<std::mutex> lock(square.mutex);
            if (!square.is_ready) square.sum.add_squares(centroids_.lines[cluster]);
            square.is_ready = true;
        }
        return square.sum;
    }

    // The contract's terms, rounded once: the centroid's squares, mended in the row's columns.
    double carefully(const Line& line, Index cluster) const {
        const Line& centroid = centroids_.lines[cluster];
        const std::int32_t *next = centroid.columns, *end = next + centroid.count;
        Expansion total = exact_square(cluster);
        for (Index at = 0; at < line.count; ++at) {
            next = std::lower_bound(next, end, line.columns[at]);
            const bool is_shared = next < end && *next == line.columns[at];
            const double value = is_shared ? centroid.values[next - centroid.columns] : 0;
            const double gap = line.values[at] - value;
            total.add(-(value * value));
            total.add(gap * gap);
        }
        return total.rounded();
    }

    const Centroids& centroids_;
    mutable std::vector<ExactSquare> exact_squares_;
    Columns<double> columns_;
    bool has_columns_ = false;
};

}  // namespace kmeans_fast::sparse
