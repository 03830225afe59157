// Work within one sparse row.
#pragma once

#include "common.h"

// Nonzeros ahead at which a row's own memory is asked for.
constexpr ptrdiff_t stream_lookahead = 384;

// Counts, for each of this many vectors of columns, the row's columns that are lower.
template <int vectors>
ALWAYS_INLINE void count_lower(const int32_t* columns, ptrdiff_t count, const int32_t* own,
                               int32_t* ranks) {
    const Ints one = splat(int32_t(1));
    Ints some[vectors], lower[vectors];
    UNROLLED
    for (int vector = 0; vector < vectors; ++vector) {
        some[vector] = load_ints(own + vector * lanes);
        lower[vector] = splat(int32_t(0));
    }
    for (ptrdiff_t at = 0; at < count; ++at) {
        const Ints other = splat(columns[at]);
        UNROLLED
        for (int vector = 0; vector < vectors; ++vector)
            lower[vector] = pick_less(other, some[vector], add(lower[vector], one), lower[vector]);
    }
    UNROLLED
    for (int vector = 0; vector < vectors; ++vector) store(ranks + vector * lanes, lower[vector]);
}

void rank_columns(const int32_t* columns, ptrdiff_t count, int32_t* ranks) {
    for (ptrdiff_t at = 0; at < count; at += 4 * lanes) {
        switch ((count - at + lanes - 1) / lanes) {
            case 1:
                count_lower<1>(columns, count, columns + at, ranks + at);
                break;
            case 2:
                count_lower<2>(columns, count, columns + at, ranks + at);
                break;
            case 3:
                count_lower<3>(columns, count, columns + at, ranks + at);
                break;
            default:
                count_lower<4>(columns, count, columns + at, ranks + at);
        }
    }
}

double rough_square(const double* values, ptrdiff_t count) {
    double total = 0;
    ptrdiff_t at = 0;
    if (count >= 2 * double_lanes) {
        Doubles totals = splat(0.0);
        for (; at + double_lanes <= count; at += double_lanes)
            totals = add(totals, multiply(load(values + at), load(values + at)));
        total = sum_of_lanes<double>(totals);
    }
    for (; at < count; ++at) total += values[at] * values[at];
    return total;
}

void round_values(const double* __restrict values, ptrdiff_t count, double scale,
                  int16_t* __restrict rounded) {
    for (ptrdiff_t at = 0; at < count; ++at) {
        const double lifted = values[at] * scale + 0x1.8p52;
        uint64_t bits;
        memcpy(&bits, &lifted, 8);
        rounded[at] = int16_t(bits);
    }
}

void prefetch_line(const int32_t* columns, const double* values, ptrdiff_t count) {
    ptrdiff_t at = 0;
    do {
        prefetch(columns + at);
        prefetch(values + at);
        prefetch(values + least(at + 8, count));
    } while ((at += 16) < count);
    prefetch(columns + count);
    prefetch(values + count);
}

void add_up_drift(const int32_t* columns, const int16_t* rounded, ptrdiff_t count,
                  const uint16_t* ranges, uint64_t* totals) {
    constexpr int block = 32;
    uint64_t total = *totals++ = 0;
    const auto add_some = [&](ptrdiff_t first, int size) {
        uint32_t sizes[block];
        for (int at = 0; at < size; ++at) {
            const int32_t value = rounded[first + at];
            sizes[at] = uint32_t(greatest(value, -value) + 1);
        }
        UNROLLED
        for (int at = 0; at < size; ++at)
            totals[first + at] = total += sizes[at] * ranges[columns[first + at]];
    };
    ptrdiff_t first = 0;
    for (; first + block <= count; first += block) {
        prefetch(columns + first + stream_lookahead);
        prefetch(columns + first + stream_lookahead + 16);
        prefetch(rounded + first + stream_lookahead);
        add_some(first, block);
    }
    add_some(first, int(count - first));
}
