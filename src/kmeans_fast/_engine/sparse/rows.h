// Sparse rows that the engine owns, and the passes that need nothing else.
#pragma once

#include <array>
#include <utility>

#include "base/points.h"

namespace kmeans_fast::sparse {

// In CSR form, with rising columns. The starts need not begin at 0.
struct Rows {
    const std::int64_t* starts;
    const std::int32_t* columns;
    const double* values;
    Index count, width;

    // Memory is asked for so many nonzeros ahead. More hide a longer wait, but crowd the cache.
    static constexpr Index lead = 24;

    Line line(Index row) const {
        const std::int64_t first = starts[row], stop = starts[row + 1];
        return {columns + first, values + first, Index(stop - first),
                stop + lead <= starts[count] ? lead : 0};
    }
    Index nonzeros() const { return Index(starts[count] - starts[0]); }
};

// Calls visit(row, worker). `row_cost` and `value_cost` are the cycles for a row and for a nonzero.
template <class Visit>
void each_row(Crew& crew, const Rows& rows, double row_cost, double value_cost, Visit visit) {
    const double cost = row_cost * double(rows.count) + value_cost * double(rows.nonzeros());
    crew.each(rows.count, cost, visit);
}

// For work whose memory follows the threads. It gets as many as `room` bytes allow, and at least 2.
inline Caller within_memory(Caller caller, double room, double thread_bytes) {
    const double most = std::max(2.0, room / (thread_bytes + 1));
    caller.thread_count = int(std::min(double(caller.thread_count), most));
    return caller;
}

// Added up in column order, as the contract's distance from the origin is.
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
inline void hash_lines(const Rows& rows, std::uint64_t key, std::uint64_t* hashes,
                       const Caller& caller) {
    const auto key_of = [key](Index column) {
        return scramble(key + std::uint64_t(column + 1) * 0x9E3779B97F4A7C15ULL);
    };
    std::uint64_t of_zeros = 0;
    for (Index column = 0; column < rows.width; ++column) of_zeros += scramble(key_of(column));
    Crew crew(caller);
    each_row(crew, rows, 20, 10, [&](Index row, int) {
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
