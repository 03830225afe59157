// What a bundle can rule out before it has bounds: a centroid is far from the rows if it is far
// from their origin, as those of another remote group are.
#pragma once

#include "common.h"
#include "pack_tile.h"

constexpr float largest_bound = 65535;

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

// Each row is within `radius` of its nearest centroid.
inline void first_bounds(const Bundle& bundle, const PairCentroids& centroids, float radius) {
    const ptrdiff_t count = round_up(centroids.count, tile_points);
    uint16_t* const bounds = bundle.bounds;
    const float* const lengths = centroids.lengths;
    const float reach = longest_in(bundle, centroids) + radius;
    for (ptrdiff_t at = 0; at < count; ++at) bounds[at] = as_bound(lengths[at] - reach);
}
