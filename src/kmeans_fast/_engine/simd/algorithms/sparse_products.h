// A sparse row against all centroids: each nonzero is one pass over its column's strip or list.
#pragma once

#include "common.h"

int32_t* list_nonzeros(const double* values, ptrdiff_t count, int32_t base, int32_t* list) {
    const Doubles zero = splat(0.0);
    ptrdiff_t at = 0;
    for (; at + tile_points <= count; at += tile_points) {
        unsigned zeros = 0;
        for (int lane = 0; lane < tile_points; lane += double_lanes) {
            const Doubles some = load(values + at + lane);
            zeros |= (at_most_bits(some, zero) & at_most_bits(zero, some)) << lane;
        }
        list = append_lanes(list, ~zeros & all_lanes, base + int32_t(at));
    }
    for (; at < count; ++at) {
        *list = base + int32_t(at);
        list += values[at] != 0;
    }
    return list;
}

// Branches on the places are hard to foresee, and would let only one cache miss be under way.
template <class Value>
ALWAYS_INLINE void prefetch_places(const ByColumn<Value>& table, const int32_t* columns,
                                   ptrdiff_t count) {
    const void* starts[] = {table.entries, table.strips};
    const ptrdiff_t sizes[] = {sizeof(Entry<Value>), table.stride * ptrdiff_t(sizeof(Value))};
    for (ptrdiff_t at = 0; at < count; ++at) {
        const Place place = table.places[columns[at]];
        const bool is_strip = place.count < 0;
        prefetch(static_cast<const char*>(starts[is_strip]) + place.first * sizes[is_strip]);
    }
}

// For a table of strips alone, whose totals stay in this many registers.
template <int vectors>
ALWAYS_INLINE void multiply_block(const double* strips, ptrdiff_t stride, const Line& row,
                                  double* totals) {
    Doubles sums[vectors];
    UNROLLED
    for (int vector = 0; vector < vectors; ++vector) sums[vector] = splat(0.0);
    for (ptrdiff_t at = 0; at < row.count; ++at) {
        const double* strip = strips + row.columns[at] * stride;
        const double* ahead = strips + row.columns[at + row.lookahead] * stride;
        const Doubles value = splat(row.values[at]);
        UNROLLED
        for (int line = 0; line < vectors * vector_bytes; line += 64)
            prefetch_near(ahead + line / 8);
        UNROLLED
        for (int vector = 0; vector < vectors; ++vector)
            sums[vector] = add(sums[vector], multiply(value, load(strip + vector * double_lanes)));
    }
    UNROLLED
    for (int vector = 0; vector < vectors; ++vector)
        store(totals + vector * double_lanes, sums[vector]);
}

void sparse_products(const ByColumn<double>* columns, const Line* line, double* totals) {
    const ByColumn<double> table = *columns;
    const Line row = *line;
    const ptrdiff_t stride = table.stride;
    if (table.places == nullptr) {
        for (ptrdiff_t at = 0; at < stride; at += 4 * double_lanes) {
            const double* strips = table.strips + at;
            switch ((stride - at) / double_lanes) {
                case 1:
                    multiply_block<1>(strips, stride, row, totals + at);
                    break;
                case 2:
                    multiply_block<2>(strips, stride, row, totals + at);
                    break;
                case 3:
                    multiply_block<3>(strips, stride, row, totals + at);
                    break;
                default:
                    multiply_block<4>(strips, stride, row, totals + at);
            }
        }
        return;
    }
    memset(totals, 0, size_t(stride) * sizeof *totals);
    prefetch_places(table, row.columns + row.lookahead, row.count);
    for (ptrdiff_t at = 0; at < row.count; ++at) {
        const Place place = table.places[row.columns[at]];
        const double value = row.values[at];
        if (place.count < 0) {
            const double* strip = table.strips + place.first * stride;
            for (ptrdiff_t lane = 0; lane < stride; lane += double_lanes)
                store(totals + lane,
                      add(load(totals + lane), multiply(splat(value), load(strip + lane))));
        } else {
            const Entry<double>* entry = table.entries + place.first;
            for (const auto* end = entry + place.count; entry < end; ++entry)
                totals[entry->cluster] += value * entry->value;
        }
    }
}

// The costs are those of Metric::joining per unit of the row's weight, less 1 under the cosine
// metric.
int32_t cheapest_join(const Standings* clusters, double weight, double square, int32_t own,
                      const double* products) {
    static constexpr double numbers[] = {0, 1, 2, 3, 4, 5, 6, 7};
    const Doubles own_weight = splat(weight), never = splat(infinity);
    Doubles best = never, vectors = splat(0.0);
    for (ptrdiff_t at = 0; at < clusters->stride; at += double_lanes) {
        const Doubles product = load(products + at), twice = add(product, product);
        const Doubles term = load(clusters->terms + at);
        Doubles costs;
        if (clusters->spherical) {
            const Doubles rise = add(twice, own_weight);
            const Doubles after = add(load(clusters->squares + at), multiply(own_weight, rise));
            costs =
                divide(subtract(splat(0.0), rise), add(root(maximum(after, splat(1e-300))), term));
            costs = pick_less(term, never, costs, never);
        } else {
            const Doubles total = load(clusters->weights + at);
            const Doubles gap = add(subtract(multiply(total, splat(square)), twice), term);
            costs = divide(gap, add(total, own_weight));
        }
        const Doubles apart = subtract(load(numbers), splat(double(own - at)));
        costs = pick_less(splat(0.0), multiply(apart, apart), costs, never);
        vectors = pick_less(costs, best, splat(double(at)), vectors);
        best = pick_less(costs, best, costs, best);
    }
    double costs[double_lanes], firsts[double_lanes], lowest = infinity, winner = infinity;
    store(costs, best);
    store(firsts, vectors);
    for (int lane = 0; lane < double_lanes; ++lane) lowest = least(lowest, costs[lane]);
    for (int lane = 0; lane < double_lanes; ++lane)
        winner = least(winner, costs[lane] == lowest ? firsts[lane] + lane : infinity);
    return int32_t(winner);
}
