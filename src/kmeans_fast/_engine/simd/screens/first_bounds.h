// What a bundle can rule out before it has bounds. A centroid is far from the rows if it is far
// from their origin, as those of another remote group are, or from the centroids that the rows are
// near. In few dimensions that spares most of a round.
#pragma once

#include "common.h"
#include "pack_tile.h"

constexpr float largest_bound = 65535;

// Fills columns[column][lane] from tile_points centroids. Clamping parts no two of them further.
void place_centroids(const Placing* from, const ptrdiff_t* rows, float* columns) {
    place_rows<double>(*from, rows, from->centre, columns);
    for (ptrdiff_t at = 0; at < from->width * tile_points; ++at)
        columns[at] = least(greatest(columns[at], -longest_centroid), longest_centroid);
}

// Lowers squares[centroid] to the squared distance from one of them, whose 1-norm it returns.
inline float lower_squares(const PairCentroids& centroids, int32_t own, float* squares) {
    const ptrdiff_t width = centroids.width, size = round_up(width, 4) * tile_points;
    const float* const anchor = centroids.placed + own / tile_points * size + own % tile_points;
    for (ptrdiff_t first = 0; first < centroids.count; first += most_screened) {
        const float* const tiles = centroids.placed + first / tile_points * size;
        Floats totals[most_screened / lanes];
        for (Floats& total : totals) total = splat(0.0f);
        for (ptrdiff_t at = 0; at < width * tile_points; at += tile_points) {
            for (int lane = 0; lane < most_screened; lane += lanes) {
                const float* values = tiles + lane / tile_points * size + lane % tile_points;
                const Floats gap = subtract(load(values + at), splat(anchor[at]));
                totals[lane / lanes] = add(totals[lane / lanes], multiply(gap, gap));
            }
        }
        for (int lane = 0; lane < most_screened; lane += lanes)
            store(squares + first + lane,
                  minimum(load(squares + first + lane), totals[lane / lanes]));
    }
    float norm = 0;
    for (ptrdiff_t column = 0; column < width; ++column)
        norm += fabsf(anchor[column * tile_points]);
    return norm;
}

// A row out of range counts as longer than any of centroids.lengths.
inline float longest_in(const Bundle& bundle, const PairCentroids& centroids) {
    const ptrdiff_t size = tile_size(centroids.width, centroids.bits);
    Floats length = splat(0.0f), square = length;
    for (ptrdiff_t row = 0; row < bundle.row_count; row += lanes) {
        const int32_t* fields = bundle.tiles + row / tile_points * size + row % tile_points;
        length = maximum(length, as_floats(load_ints(fields + length_field * tile_points)));
        square = maximum(square, as_floats(load_ints(fields + square_field * tile_points)));
    }
    return greatest_lane(maximum(length, root(square)));
}

// Lists the centroids that the shortest one may not beat for every row, and returns their number.
inline ptrdiff_t list_short_centroids(const Bundle& bundle, const PairCentroids& centroids,
                                      int32_t* list) {
    const float limit = 2 * longest_in(bundle, centroids) + centroids.extremes->shortest;
    int32_t* end = list;
    if (limit >= centroids.extremes->longest) {
        for (int32_t index = 0, stop = int32_t(centroids.count); index < stop; ++index)
            list[index] = index;
        return centroids.count;
    }
    for (int32_t first = 0; first < centroids.count; first += tile_points) {
        unsigned bits = 0;
        for (int lane = 0; lane < tile_points; lane += lanes)
            bits |= at_most_bits(load(centroids.lengths + first + lane), splat(limit)) << lane;
        end = append_lanes(end, bits, first);
    }
    while (end[-1] >= centroids.count) --end;
    return end - list;
}

ALWAYS_INLINE uint16_t as_bound(float gap) {
    return uint16_t(int32_t(least(greatest(gap, 0.0f), largest_bound)));
}

// Each row is within `radius` of one of the first `own_count` centroids of work.list.
inline void first_bounds(const Bundle& bundle, const PairCentroids& centroids, PairWork& work,
                         ptrdiff_t own_count, float radius) {
    const ptrdiff_t count = round_up(centroids.count, tile_points);
    uint16_t* const bounds = bundle.bounds;
    const float* const lengths = centroids.lengths;
    const float reach = longest_in(bundle, centroids) + radius;
    for (ptrdiff_t at = 0; at < count; ++at) bounds[at] = as_bound(lengths[at] - reach);
    // An own centroid costs about as much as scoring two rows.
    if (centroids.placed == nullptr || work.credit < 0 || 2 * own_count > bundle.row_count) return;
    float* const squares = work.gaps;
    for (ptrdiff_t at = 0; at < round_up(count, most_screened); at += lanes)
        store(squares + at, splat(float(infinity)));
    float norm = 0;
    for (ptrdiff_t at = 0; at < own_count; ++at)
        norm = greatest(norm, lower_squares(centroids, work.list[at], squares));
    const float kept = 1 - float(centroids.width + 16) * 0x1p-23f;
    const float lost = 2 * radius + norm * 0x1p-21f;
    int32_t closed = 0;
    for (ptrdiff_t at = 0; at < count; ++at) {
        const uint16_t bound = as_bound(sqrtf(squares[at]) * kept - lost);
        closed += (bound > 0) & (bounds[at] == 0);
        bounds[at] = greatest(bounds[at], bound);
    }
    work.credit += float(closed) / float(count) * float(bundle.row_count) - 2 * float(own_count);
}
