// A sparse row against all centroids in 16-bit integers. docs/internals/proofs.md has the bound.
#pragma once

#include "sparse_products.h"
#include "sparse_rows.h"

// A lane of a strip holds two clusters, half a stride apart. Their totals stay in registers.
template <int vectors>
ALWAYS_INLINE void multiply_rounded(const int16_t* strips, ptrdiff_t stride, const RoundedLine& row,
                                    Ints* lower, Ints* upper) {
    const Ints zero = splat(int32_t(0));
    UNROLLED
    for (int vector = 0; vector < vectors; ++vector) lower[vector] = upper[vector] = zero;
    const int32_t *columns = row.columns, *later = columns + row.lookahead;
    for (ptrdiff_t at = 0; at < row.count; ++at) {
        const int16_t *strip = strips + columns[at] * stride, *ahead = strips + later[at] * stride;
        const Ints low = splat(int32_t(uint16_t(row.values[at]))), high = shift_left<16>(low);
        UNROLLED
        for (int line = 0; line < vectors * vector_bytes; line += 64)
            prefetch_near(ahead + line / 2);
        UNROLLED
        for (int vector = 0; vector < vectors; ++vector) {
            const Ints pairs = load_ints(strip + 2 * vector * lanes);
            if (vectors == 1) {  // Two totals would wait for their products.
                lower[vector] = add(lower[vector], dot16(zero, pairs, low));
                upper[vector] = add(upper[vector], dot16(zero, pairs, high));
            } else {
                lower[vector] = dot16(lower[vector], pairs, low);
                upper[vector] = dot16(upper[vector], pairs, high);
            }
        }
    }
}

template <int vectors>
ALWAYS_INLINE void store_rounded(const int16_t* strips, ptrdiff_t stride, const RoundedLine& row,
                                 int32_t* totals) {
    Ints lower[vectors], upper[vectors];
    multiply_rounded<vectors>(strips, stride, row, lower, upper);
    UNROLLED
    for (int vector = 0; vector < vectors; ++vector, totals += lanes) {
        store(totals, lower[vector]);
        store(totals + stride / 2, upper[vector]);
    }
}

// The row's columns are the numbers of strips.
ALWAYS_INLINE void multiply_strips(const ByColumn<int16_t>& table, const RoundedLine& row,
                                   int32_t* totals) {
    const ptrdiff_t half = table.stride / 2;
    for (ptrdiff_t at = 0; at < half; at += 4 * lanes) {
        const int16_t* strips = table.strips + 2 * at;
        switch ((half - at) / lanes) {
            case 1:
                store_rounded<1>(strips, table.stride, row, totals + at);
                break;
            case 2:
                store_rounded<2>(strips, table.stride, row, totals + at);
                break;
            case 3:
                store_rounded<3>(strips, table.stride, row, totals + at);
                break;
            default:
                store_rounded<4>(strips, table.stride, row, totals + at);
        }
    }
}

// Parts the nonzeros into those with strips and those with lists, since a branch on that would be
// hard to foresee.
ALWAYS_INLINE void multiply_places(const ByColumn<int16_t>& table, const RoundedLine& row,
                                   const FilterSpace& space) {
    prefetch_places(table, row.columns + row.lookahead, row.count);
    ptrdiff_t strips = 0, lists = 0;
    for (ptrdiff_t at = 0; at < row.count; ++at) {
        const Place place = table.places[row.columns[at]];
        space.strips[strips] = int32_t(place.first);
        space.values[strips] = row.values[at];
        space.listed[lists] = int32_t(at);
        strips += place.count < 0;
        lists += place.count > 0;
    }
    multiply_strips(table, {space.strips, space.values, strips, 0, 0, 0}, space.totals);
    for (ptrdiff_t at = 0; at < lists; ++at) {
        const Place place = table.places[row.columns[space.listed[at]]];
        const int32_t value = row.values[space.listed[at]];
        const Entry<int16_t>* entry = table.entries + place.first;
        for (const auto* end = entry + place.count; entry < end; ++entry)
            space.totals[entry->cluster] += value * entry->value;
    }
}

// In each lane, the two least scores of a row, and the first cluster of the vector with the least.
struct LaneLeaders {
    Floats best, second, firsts;

    ALWAYS_INLINE void clear() { best = second = splat(float(infinity)), firsts = splat(0.0f); }

    ALWAYS_INLINE void meet(const RoundedCentroids& centroids, const RoundedLine& row,
                            ptrdiff_t first, Ints products, float* scores) {
        const Floats most = add(to_floats(products), splat(row.doubt));
        const Floats twice =
            multiply(multiply(most, load(centroids.steps + first)), splat(row.factor));
        const Floats some = subtract(load(centroids.squares + first), twice);
        store(scores + first, some);
        second = minimum(second, maximum(best, some));
        firsts = pick_less(some, best, as_floats(splat(int32_t(first))), firsts);
        best = minimum(best, some);
    }
};

// `vectors` is the length of a strip, if every column has one and it fits in registers. Else 0.
template <int vectors>
ALWAYS_INLINE LaneLeaders score_row(const RoundedCentroids& centroids, const RoundedLine& row,
                                    const FilterSpace& space) {
    const ByColumn<int16_t>& table = centroids.table;
    LaneLeaders leaders;
    leaders.clear();
    if constexpr (vectors > 0) {
        Ints totals[2 * vectors];
        multiply_rounded<vectors>(table.strips, 2 * vectors * lanes, row, totals, totals + vectors);
        UNROLLED
        for (int vector = 0; vector < 2 * vectors; ++vector)
            leaders.meet(centroids, row, vector * lanes, totals[vector], space.scores);
    } else {
        if (table.places == nullptr)
            multiply_strips(table, row, space.totals);
        else
            multiply_places(table, row, space);
        for (ptrdiff_t at = 0; at < table.stride; at += lanes)
            leaders.meet(centroids, row, at, load_ints(space.totals + at), space.scores);
    }
    return leaders;
}

// Writes the least lane of each of as many vectors as there are lanes, and spoils them.
ALWAYS_INLINE void least_of_each(Floats* vectors, float* results) {
    UNROLLED
    for (int left = lanes / 2; left > 0; left /= 2) {
        UNROLLED
        for (int at = 0; at < left; ++at)
            vectors[at] = least_of_pairs(vectors[2 * at], vectors[2 * at + 1]);
    }
    store(results, vectors[0]);
}

// The lowest of up to 16 bits that is set, or any of 0 to 8 if none is.
inline int first_lane(unsigned bits) {
    const int skipped = (bits & 255) ? 0 : 8;
    return (skipped + set_bits.places[bits >> skipped & 255][0]) * (bits != 0);
}

// Rows share the steps across lanes, which would otherwise take a short row most of its time.
template <int vectors>
void filter_lines(const RoundedCentroids centroids, const RoundedLine* rows, ptrdiff_t count,
                  const FilterSpace space, TwoLeast* results) {
    for (ptrdiff_t first = 0; first < count; first += lanes) {
        const int here = int(least<ptrdiff_t>(lanes, count - first));
        LaneLeaders leaders[lanes];
        Floats some[lanes];
        for (int at = 0; at < here; ++at) {
            const RoundedLine row = rows[first + at];
            for (ptrdiff_t next = 0; next < row.count; next += 16) {
                prefetch(row.columns + next + stream_lookahead);
                prefetch(row.values + next + stream_lookahead);
            }
            leaders[at] = score_row<vectors>(centroids, row, space);
            some[at] = leaders[at].best;
        }
        for (int at = here; at < lanes; ++at) some[at] = splat(0.0f);
        float lowest[lanes], next[lanes];
        least_of_each(some, lowest);
        for (int at = 0; at < here; ++at) {
            const LaneLeaders& own = leaders[at];
            const Floats limit = splat(lowest[at]);
            const unsigned winners = at_most_bits(own.best, limit);
            some[at] =
                winners & (winners - 1) ? limit : pick_less(limit, own.best, own.best, own.second);
            const int lane = first_lane(winners);
            int32_t cluster;
            memcpy(&cluster, reinterpret_cast<const char*>(&own.firsts) + 4 * lane, 4);
            results[first + at].cluster = cluster + lane;
        }
        least_of_each(some, next);
        for (int at = 0; at < here; ++at) {
            results[first + at].least = lowest[at];
            results[first + at].second = next[at];
        }
    }
}

void sparse_filter(const RoundedCentroids* centroids, const RoundedLine* rows, ptrdiff_t count,
                   const FilterSpace* space, TwoLeast* results) {
    const ByColumn<int16_t>& table = centroids->table;
    switch (table.places == nullptr ? table.stride / (2 * lanes) : 0) {
        case 1:
            return filter_lines<1>(*centroids, rows, count, *space, results);
        case 2:
            return filter_lines<2>(*centroids, rows, count, *space, results);
        case 4:
            return filter_lines<4>(*centroids, rows, count, *space, results);
        default:
            return filter_lines<0>(*centroids, rows, count, *space, results);
    }
}
