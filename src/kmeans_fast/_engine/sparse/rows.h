// Sparse rows that the engine owns, and the passes that need nothing else.
#pragma once

#include <array>
#include <utility>

#include "base/points.h"

namespace kmeans_fast::sparse {

// Above the error of any distance that underflow can cause.
constexpr double least_square = 1e-300;

// Above the relative error of a sum of this many squared gaps, eight times over.
inline double rounding_share(Index terms) { return double(terms + 8) * 0x1p-50; }

// In CSR form, with rising columns. The starts need not begin at 0.
struct CsrRows {
    const std::int64_t* starts;
    const std::int32_t* columns;
    const double* values;
    Index count, width;

    // Memory is asked for this many nonzeros ahead. More hide a longer wait, but crowd the cache.
    static constexpr Index lookahead = 24, far_lookahead = 256, least_fetched = 16;

    Line line(Index row) const {
        const std::int64_t first = starts[row], stop = starts[row + 1];
        return {columns + first, values + first, Index(stop - first),
                stop + lookahead <= starts[count] ? lookahead : 0};
    }
    Index nonzeros() const { return Index(starts[count] - starts[0]); }

    // In a pass over the rows in order, asks for as many values as this row has, further on. The
    // CPU's own guesses stop at each page, and while it works on the row.
    void fetch_after(Index row, const Kernels& kernels) const {
        const std::int64_t first = starts[row] + far_lookahead,
                           stop = starts[row + 1] + far_lookahead;
        if (stop - first >= least_fetched && stop <= starts[count])
            kernels.prefetch_bytes(reinterpret_cast<const char*>(values + first),
                                   8 * std::min<Index>(stop - first, far_lookahead));
    }
};

// Calls visit(row, worker). `row_cost` and `value_cost` are the cycles for a row and for a nonzero.
template <class Visit>
void each_row(const Workers& workers, const CsrRows& rows, double row_cost, double value_cost,
              Visit visit) {
    const double cost = row_cost * double(rows.count) + value_cost * double(rows.nonzeros());
    workers.each(rows.count, cost, visit);
}

// Calls visit(item, worker) for those that have a cost, in cycles. The costliest go first, as one
// cluster may be much of the work, and no thread should begin it when the others are nearly done.
template <class Visit>
void each_by_cost(const Workers& workers, const std::vector<double>& costs, Visit visit) {
    std::vector<Index> order;
    double total = 0;
    for (std::size_t item = 0; item < costs.size(); total += costs[item++])
        if (costs[item] > 0) order.push_back(Index(item));
    std::sort(order.begin(), order.end(),
              [&](Index one, Index other) { return costs[one] > costs[other]; });
    std::atomic<std::size_t> next{0};
    workers.each(Index(order.size()), total,
                 [&](Index, int worker) { visit(order[next++], worker); });
}

// For work whose memory follows the threads. It gets as many as `room` bytes allow, and at least 2.
inline Workers within_memory(Workers workers, double room, double thread_bytes) {
    const double most = std::max(2.0, room / (thread_bytes + 1));
    workers.limit = int(std::min(double(workers.limit), most));
    return workers;
}

// For lists that grow a little from round to round. Doubling would waste too much.
template <class Value>
void make_room(std::vector<Value>& list, std::size_t count) {
    if (count > list.capacity()) list.reserve(count + count / 8);
}

// Added up in column order, as the contract's distance from the origin is. Inlined, GCC may keep
// the total on the stack, which takes three times as long.
#if defined(__GNUC__)
__attribute__((noinline))
#endif
inline double square_of(const Line& line) {
    double total = 0;
    for (Index at = 0; at < line.count; ++at) total += line.values[at] * line.values[at];
    return total;
}

inline double product_with(const Line& line, const double* dense) {
    double total = 0;
    for (Index at = 0; at < line.count; ++at) total += line.values[at] * dense[line.columns[at]];
    return total;
}

// The contract's distance: a column in which both are zero adds exactly nothing.
inline double distance(const Line& one, const Line& other) {
    double total = 0;
    const auto add = [&](double gap) { total += gap * gap; };
    Index next = 0;
    for (Index at = 0; at < one.count; ++at) {
        while (next < other.count && other.columns[next] < one.columns[at])
            add(other.values[next++]);
        const bool is_shared = next < other.count && other.columns[next] == one.columns[at];
        add(one.values[at] - (is_shared ? other.values[next++] : 0));
    }
    while (next < other.count) add(other.values[next++]);
    return total;
}

// As hash_rows gives them for the dense form.
inline void hash_lines(const CsrRows& rows, std::uint64_t key, std::uint64_t* hashes,
                       const Workers& workers) {
    const auto key_of = [key](Index column) {
        return scramble(key + std::uint64_t(column + 1) * 0x9E3779B97F4A7C15ULL);
    };
    std::uint64_t of_zeros = 0;
    for (Index column = 0; column < rows.width; ++column) of_zeros += scramble(key_of(column));
    each_row(workers, rows, 20, 10, [&](Index row, int) {
        const Line line = rows.line(row);
        std::uint64_t total = of_zeros, bits;
        for (Index at = 0; at < line.count; ++at) {
            const double value = line.values[at] + 0.0;
            std::memcpy(&bits, &value, 8);
            const std::uint64_t own = key_of(line.columns[at]);
            total += scramble(bits ^ own) - scramble(own);
        }
        hashes[row] = scramble(total);
    });
}

}  // namespace kmeans_fast::sparse
