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

// For a table of strips alone, whose totals stay in so many registers.
template <int vectors, class Value>
ALWAYS_INLINE void add_strips(const Value* strips, ptrdiff_t stride, const Line& row, double factor,
                              Value* totals) {
    using Packed = decltype(load(strips));
    constexpr int step = sizeof(Packed) / sizeof(Value);
    Packed sums[vectors];
    UNROLLED
    for (int vector = 0; vector < vectors; ++vector) sums[vector] = load(totals + vector * step);
    for (ptrdiff_t at = 0; at < row.count; ++at) {
        const Value* strip = strips + row.columns[at] * stride;
        const Packed value = splat(Value(row.values[at] * factor));
        const Value* ahead = strips + row.columns[at + row.lead] * stride;
        UNROLLED
        for (int line = 0; line < vectors * vector_bytes; line += 64) prefetch(ahead + line / sizeof(Value));
        UNROLLED
        for (int vector = 0; vector < vectors; ++vector)
            sums[vector] = add(sums[vector], multiply(value, load(strip + vector * step)));
    }
    UNROLLED
    for (int vector = 0; vector < vectors; ++vector) store(totals + vector * step, sums[vector]);
}

template <class Value>
ALWAYS_INLINE void add_products(const ByColumn<Value>& table, const Line& row, double factor,
                                Value* totals) {
    constexpr int step = sizeof(load(totals)) / sizeof(Value);
    const ptrdiff_t stride = table.stride;
    if (table.places == nullptr) {
        for (ptrdiff_t at = 0; at < stride; at += 4 * step) {
            const Value* strips = table.strips + at;
            switch ((stride - at) / step) {
                case 1:
                    add_strips<1>(strips, stride, row, factor, totals + at);
                    break;
                case 2:
                    add_strips<2>(strips, stride, row, factor, totals + at);
                    break;
                case 3:
                    add_strips<3>(strips, stride, row, factor, totals + at);
                    break;
                default:
                    add_strips<4>(strips, stride, row, factor, totals + at);
            }
        }
        return;
    }
    // The branches below are hard to foresee, and would let only one cache miss be under way.
    for (ptrdiff_t at = 0; at < row.count; ++at) {
        const Place place = table.places[row.columns[at + row.lead]];
        const void* starts[] = {table.entries, table.strips};
        const ptrdiff_t sizes[] = {sizeof(Entry<Value>), stride * ptrdiff_t(sizeof(Value))};
        const bool is_strip = place.count < 0;
        prefetch(static_cast<const char*>(starts[is_strip]) + place.first * sizes[is_strip]);
    }
    for (ptrdiff_t at = 0; at < row.count; ++at) {
        const Place place = table.places[row.columns[at]];
        const auto value = Value(row.values[at] * factor);
        if (place.count < 0) {
            const Value* strip = table.strips + place.first * stride;
            for (ptrdiff_t lane = 0; lane < stride; lane += step)
                store(totals + lane,
                      add(load(totals + lane), multiply(splat(value), load(strip + lane))));
        } else {
            const Entry<Value>* entry = table.entries + place.first;
            for (const auto* end = entry + place.count; entry < end; ++entry)
                totals[entry->cluster] += value * entry->value;
        }
    }
}

void sparse_products(const ByColumn<double>* table, const Line* row, double* totals) {
    memset(totals, 0, size_t(table->stride) * sizeof *totals);
    add_products(*table, *row, 1, totals);
}

ALWAYS_INLINE float least_lane(Floats values) {
    for (int left = lanes; left > 1; left /= 2) values = least_of_pairs(values, values);
    float all[lanes];
    store(all, values);
    return all[0];
}

// The lowest of up to 16 bits that is set, or any of 0 to 8 if none is.
inline int first_lane(unsigned bits) {
    const int skipped = (bits & 255) ? 0 : 8;
    return (skipped + set_bits.places[bits >> skipped & 255][0]) * (bits != 0);
}

TwoLeast sparse_screen(const ByColumn<float>* table, const Line* row, double factor,
                       const float* squares, float shrink, float* scores) {
    for (ptrdiff_t at = 0; at < table->stride; at += lanes)
        store(scores + at, multiply(load(squares + at), splat(shrink)));
    add_products(*table, *row, factor, scores);

    Floats best = splat(float(infinity)), second = best, vectors = as_floats(splat(int32_t(0)));
    for (ptrdiff_t at = 0; at < table->stride; at += lanes) {
        const Floats some = load(scores + at);
        second = minimum(second, maximum(best, some));
        vectors = pick_less(some, best, as_floats(splat(int32_t(at))), vectors);
        best = minimum(best, some);
    }
    const float lowest = least_lane(best);
    const unsigned winners = at_most_bits(best, splat(lowest));
    const float next = least_lane(pick_less(splat(lowest), best, best, second));
    int32_t firsts[lanes];
    store(firsts, as_ints(vectors));
    const int lane = first_lane(winners);
    return {lowest, winners & (winners - 1) ? lowest : next, firsts[lane] + lane};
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
