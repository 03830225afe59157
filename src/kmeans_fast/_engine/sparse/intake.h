// Copies the caller's CSR rows, and sorts each by column. An index is read once, and checked.
#pragma once

#include "rows.h"

namespace kmeans_fast::sparse {

struct Foreign {
    const char *indices, *values;
    Index index_size, value_size;  // 4 or 8
};

// What a copy found. Its rows are of no use after a stray index.
enum Flaw { stray_index = 1, repeated_column = 2, stored_zero = 4 };

class RowSorter {
  public:
    explicit RowSorter(Index width) {
        int bits = 1;
        while ((width - 1) >> bits) ++bits;
        passes_ = (bits + 7) / 8;
    }

    // Equal columns keep their order.
    void sort(std::int32_t* columns, double* values, Index count) {
        if (std::is_sorted(columns, columns + count)) return;
        keys_.resize(2 * count);
        values_.assign(values, values + count);
        if (count <= most_ranked)
            rank(columns, values, count);
        else
            distribute(columns, values, count);
    }

  private:
    // Up to here, comparing all pairs is quicker than clearing counters. Neither has a branch.
    static constexpr int most_ranked = 24;

    void rank(std::int32_t* columns, double* values, Index count) {
        std::int32_t own[most_ranked];
        std::copy_n(columns, count, own);
        for (Index at = 0; at < count; ++at) {
            int place = 0;
            for (Index other = 0; other < count; ++other)
                place += own[other] - (other < at) < own[at];
            columns[place] = own[at];
            values[place] = values_[at];
        }
    }

    // By each byte in turn, from the lowest.
    void distribute(std::int32_t* columns, double* values, Index count) {
        std::uint64_t *keys = keys_.data(), *next = keys + count;
        for (Index at = 0; at < count; ++at)
            keys[at] = std::uint64_t(at) << 32 | std::uint32_t(columns[at]);
        for (int shift = 0; shift < 8 * passes_; shift += 8, std::swap(keys, next)) {
            std::array<std::uint32_t, 256> places{};
            for (Index at = 0; at < count; ++at) ++places[keys[at] >> shift & 255];
            std::uint32_t total = 0;
            for (std::uint32_t& place : places) total += std::exchange(place, total);
            for (Index at = 0; at < count; ++at) next[places[keys[at] >> shift & 255]++] = keys[at];
        }
        for (Index at = 0; at < count; ++at) {
            columns[at] = std::int32_t(keys[at]);
            values[at] = values_[keys[at] >> 32];
        }
    }

    int passes_;
    std::vector<std::uint64_t> keys_;
    std::vector<double> values_;
    [[maybe_unused]] char separation_[128];  // Keeps the threads' sorters on different cache lines.
};

template <class Stored>
bool copy_columns(const char* source, Index count, Index width, std::int32_t* columns) {
    bool are_within = true;
    for (Index at = 0; at < count; ++at) {
        const Stored index = reinterpret_cast<const Stored*>(source)[at];
        are_within &= (index >= 0) & (index < Stored(width));
        columns[at] = std::int32_t(index);
    }
    return are_within;
}

// `rows` has its starts, and the addresses of `columns` and `values`. Returns the flaws.
inline int take_rows(const Foreign& from, const Rows& rows, std::int32_t* columns, double* values,
                     const Caller& caller) {
    Crew crew(caller);
    std::vector<RowSorter> sorters(crew.size(), RowSorter(rows.width));
    std::atomic<int> flaws{0};
    each_row(crew, rows, 50, 15, [&](Index row, int worker) {
        const Index first = Index(rows.starts[row]), count = rows.line(row).count;
        const auto copy =
            from.index_size == 4 ? copy_columns<std::int32_t> : copy_columns<std::int64_t>;
        if (!copy(from.indices + first * from.index_size, count, rows.width, columns + first)) {
            flaws |= stray_index;
            return;
        }
        if (from.value_size == 4)
            std::copy_n(reinterpret_cast<const float*>(from.values) + first, count, values + first);
        else
            std::copy_n(reinterpret_cast<const double*>(from.values) + first, count,
                        values + first);
        sorters[worker].sort(columns + first, values + first, count);
        int found = 0;
        for (Index at = first + 1; at < first + count; ++at)
            found |= columns[at - 1] == columns[at] ? repeated_column : 0;
        for (Index at = first; at < first + count; ++at) found |= values[at] == 0 ? stored_zero : 0;
        if (found & ~flaws.load(std::memory_order_relaxed)) flaws |= found;
    });
    return flaws;
}

}  // namespace kmeans_fast::sparse
