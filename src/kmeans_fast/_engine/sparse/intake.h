// Copies the caller's CSR rows, and sorts each by column. An index is read once, and checked.
#pragma once

#include "rows.h"

namespace kmeans_fast::sparse {

struct Foreign {
    const char* indices;
    Index index_size;  // 4 or 8
    Rows values;       // as one column
};

// What a copy found. Its rows are of no use after an index out of range or a repeated column.
enum Flaw { index_out_of_range = 1, repeated_column = 2, stored_zero = 4 };

// One thread's.
class alignas(128) RowCopier {
  public:
    // Returns the row's flaws.
    template <class Stored, class Value>
    int copy(const Stored* indices, const Value* from, Index count, Index width,
             const Kernels& kernels, std::int32_t* columns, double* values) {
        std::int32_t* own = own_.at_least(count + 16);
        if (count >= CsrRows::least_fetched) {  // They arrive while the columns are sorted.
            const Index fetched = std::min(count, CsrRows::far_lookahead);
            kernels.prefetch_bytes(reinterpret_cast<const char*>(from), fetched * sizeof(Value));
            kernels.prefetch_bytes(reinterpret_cast<const char*>(values), fetched * 8);
            kernels.prefetch_bytes(reinterpret_cast<const char*>(columns), fetched * 4);
        }
        int is_out_of_range = 0, is_unsorted = 0;
        for (Index at = 0; at < count; ++at) {
            const Stored index = indices[at];
            is_out_of_range |= (index < 0) | (index >= Stored(width));
            own[at] = std::int32_t(index);
        }
        if (is_out_of_range) return index_out_of_range;
        for (Index at = 1; at < count; ++at) is_unsorted |= own[at - 1] >= own[at];

        std::uint64_t zeros = 0;
        const auto put = [&](Index place, Index at) {
            const double value = from[at];
            columns[place] = own[at];
            values[place] = value;
            zeros += value == 0;
        };
        if (!is_unsorted) {
            for (Index at = 0; at < count; ++at) put(at, at);
        } else if (count <= kernels.sparse.most_ranked) {
            std::int32_t* ranks = ranks_.at_least(count + 16);
            kernels.sparse.rank_columns(own, count, ranks);
            Index total = 0;
            for (Index at = 0; at < count; ++at) total += ranks[at], put(ranks[at], at);
            if (2 * total < count * (count - 1)) return repeated_column;  // They share a rank.
        } else {
            if (count > width) return repeated_column;
            const std::uint64_t* keys = sorted_keys(own, count, width);
            for (Index at = 0; at < count; ++at) put(at, Index(keys[at] >> 32));
            if (std::adjacent_find(columns, columns + count) < columns + count)
                return repeated_column;
        }
        return zeros ? stored_zero : 0;
    }

  private:
    // Each has a column below its place in the row. They are sorted by each byte in turn.
    const std::uint64_t* sorted_keys(const std::int32_t* columns, Index count, Index width) {
        std::uint64_t *keys = keys_.at_least(2 * count), *next = keys + count;
        for (Index at = 0; at < count; ++at)
            keys[at] = std::uint64_t(at) << 32 | std::uint32_t(columns[at]);
        for (int shift = 0; std::int64_t(width - 1) >> shift; shift += 8, std::swap(keys, next)) {
            std::array<std::uint32_t, 256> places{};
            for (Index at = 0; at < count; ++at) ++places[keys[at] >> shift & 255];
            std::uint32_t total = 0;
            for (std::uint32_t& place : places) total += std::exchange(place, total);
            for (Index at = 0; at < count; ++at) next[places[keys[at] >> shift & 255]++] = keys[at];
        }
        return keys;
    }

    Space<std::int32_t> own_, ranks_;
    Space<std::uint64_t> keys_;
};

template <class Stored, class Value>
int take_typed_rows(const Stored* indices, const Value* from, const CsrRows& rows,
                    std::int32_t* columns, double* values, const Workers& workers) {
    std::vector<RowCopier> copiers(workers.size());
    std::atomic<int> flaws{0};
    each_row(workers, rows, 50, 15, [&](Index row, int worker) {
        const Index first = Index(rows.starts[row]);
        const int found =
            copiers[worker].copy(indices + first, from + first, rows.line(row).count, rows.width,
                                 *workers.kernels, columns + first, values + first);
        if (found & ~flaws.load(std::memory_order_relaxed)) flaws |= found;
    });
    return flaws;
}

// `rows` has its starts, and the addresses of `columns` and `values`. Returns the flaws.
inline int take_rows(const Foreign& from, const CsrRows& rows, std::int32_t* columns,
                     double* values, const Workers& workers) {
    return visit_values(from.values, [&](auto* stored) {
        const auto take = [&](auto* indices) {
            return take_typed_rows(indices, stored, rows, columns, values, workers);
        };
        return from.index_size == 4 ? take(reinterpret_cast<const std::int32_t*>(from.indices))
                                    : take(reinterpret_cast<const std::int64_t*>(from.indices));
    });
}

}  // namespace kmeans_fast::sparse
