// The contract's distance from a row to all centroids at once. Unit rows need it: one that shares
// no column with any centroid is equally far from all, so that rounding decides.
#pragma once

#include "centroids.h"

namespace kmeans_fast::sparse {

class Ties {
  public:
    explicit Ties(const Centroids& centroids) : centroids_(centroids) {}

    // The cycles for one row.
    double cost(const Line& row) const {
        if (centroids_.entries > most_entries) return HUGE_VAL;
        return 1.5 * double(centroids_.entries) + double(row.count * centroids_.count()) / 2;
    }

    // Each distance still takes its terms in column order, but none waits for another's.
    void measure(const Line& row, double* totals, double* shared) {
        if (!is_ready_) list_terms();
        const Index count = centroids_.count();
        const Term* term = terms_.data();
        const auto add_before = [&](std::int32_t column) {
            for (; term->column < column; ++term)
                totals[term->cluster] += term->value * term->value;
        };
        std::fill_n(totals, count, 0.0);
        for (Index at = 0; at < row.count; ++at) {
            add_before(row.columns[at]);
            const double value = row.values[at];
            const Term* first = term;
            for (; term->column == row.columns[at]; ++term)
                shared[term - first] =
                    totals[term->cluster] + (value - term->value) * (value - term->value);
            for (Index cluster = 0; cluster < count; ++cluster) totals[cluster] += value * value;
            for (const Term* each = first; each < term; ++each)
                totals[each->cluster] = shared[each - first];
        }
        add_before(INT32_MAX);
    }

  private:
    // Beyond it, the list would take much memory and miss the cache.
    static constexpr Index most_entries = 1 << 19;

    struct Term {
        std::int32_t column, cluster;
        double value;
    };

    // Most rounds have no ties, so the first thread to meet one does this.
    void list_terms() {
        const std::lock_guard<std::mutex> lock(mutex_);
        if (is_ready_) return;
        terms_.reserve(centroids_.entries + 1);
        for (std::int32_t cluster = 0; cluster < centroids_.count(); ++cluster) {
            const Line& line = centroids_.lines[cluster];
            for (Index at = 0; at < line.count; ++at)
                terms_.push_back({line.columns[at], cluster, line.values[at]});
        }
        std::sort(terms_.begin(), terms_.end(),
                  [](const Term& one, const Term& other) { return one.column < other.column; });
        terms_.push_back({INT32_MAX, 0, 0});
        is_ready_ = true;
    }

    const Centroids& centroids_;
    std::vector<Term> terms_;
    std::mutex mutex_;
    std::atomic<bool> is_ready_{false};
};

}  // namespace kmeans_fast::sparse
