// What a bundle can rule out before it has bounds. A centroid is far from the rows if it is far
// from their origin, as those of another remote group are, or from the centroids that the rows are
// near. In few dimensions that spares most of a round. Where it leaves many, the rows themselves
// give bounds in half the screen's time.
#pragma once

#include "common.h"
#include "grid_tiles.h"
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

// Raises a bundle's bounds by the distances on the grid from some anchors, which are handed over in
// work.starts. It takes whole tiles of centroids, and so needs no lists and no sums across lanes.
class GridBounds {
  public:
    // For the tiles in which at least so many bounds are open.
    GridBounds(const Grid& grid, const Bundle& bundle, const PairCentroids& centroids,
               const PairWork& work, int least_open)
        : grid_(grid),
          tiles_(centroids.placed),
          anchors_(work.starts),
          listed_(work.candidates),
          closest_(work.finalists),
          bounds_(bundle.bounds) {
        const uint16_t no_drifts[tile_points] = {};
        ptrdiff_t count = 0;
        for (int32_t tile = 0; tile * tile_points < centroids.count; ++tile) {
            const unsigned open = wear_bounds(bounds_ + tile * tile_points, no_drifts, 0);
            listed_[count] = tile;
            count += set_bits.counts[open & 255] + set_bits.counts[open >> 8] >= least_open;
        }
        tile_count_ = count;
    }

    ptrdiff_t tile_count() const { return tile_count_; }

    // Takes `count` anchors, which are padded to a multiple of `group`.
    template <int group>
    NEVER_INLINE void approach(ptrdiff_t count, bool is_first) const {
        const GridBounds self = *this;  // No store can change a copy.
        for (ptrdiff_t at = 0; at < self.tile_count_; ++at) {
            int32_t* const closest = self.closest_ + at * tile_points;
            Ints found[tile_vectors];
            for (int part = 0; part < tile_vectors; ++part)
                found[part] = is_first ? splat(INT32_MIN) : load_ints(closest + part * lanes);
            for (ptrdiff_t first = 0; first < count; first += group)
                self.grid_.approach<group>(self.tile_at(at), self.anchors_ + first, found);
            for (int part = 0; part < tile_vectors; ++part)
                store(closest + part * lanes, found[part]);
        }
    }

    // `reach` is the longest that the anchors hold, and `lost` comes off as well. Both are in
    // steps.
    void raise(float reach, float lost) const {
        const GridBounds self = *this;
        const Floats zero = splat(0.0f), unit = splat(1 / grid_.scale);
        for (ptrdiff_t at = 0; at < self.tile_count_; ++at) {
            const int32_t* const halves = self.tile_at(at) + self.grid_.words * tile_points;
            int32_t wholes[tile_points];
            for (int lane = 0; lane < tile_points; lane += lanes) {
                const Ints closest = load_ints(self.closest_ + at * tile_points + lane);
                const Floats shortfall = to_floats(add(closest, load_ints(halves + lane)));
                const Floats square = less_product(splat(reach * reach), shortfall, splat(2.0f));
                const Floats distance = multiply(root(maximum(square, zero)), splat(1 - 0x1p-19f));
                const Floats gap = multiply(subtract(distance, splat(reach + lost)), unit);
                store(wholes + lane, to_ints(minimum(maximum(gap, zero), splat(largest_bound))));
            }
            uint16_t* const bounds = self.bounds_ + self.listed_[at] * tile_points;
            ROLLED
            for (int lane = 0; lane < tile_points; ++lane)
                bounds[lane] = greatest(bounds[lane], uint16_t(wholes[lane]));
        }
    }

  private:
    ALWAYS_INLINE const int32_t* tile_at(ptrdiff_t at) const {
        return tiles_ + listed_[at] * grid_.tile_size;
    }

    const Grid grid_;
    const int32_t *const tiles_, *const anchors_;
    int32_t *const listed_, *const closest_;
    uint16_t* const bounds_;
    ptrdiff_t tile_count_;
};

inline void bound_by_owners(const Grid& grid, const Bundle& bundle, const PairCentroids& centroids,
                            PairWork& work, ptrdiff_t own_count, float radius) {
    const GridBounds bounds(grid, bundle, centroids, work, 1);
    for (ptrdiff_t first = 0; first < own_count; first += tile_points) {
        const ptrdiff_t count = least<ptrdiff_t>(tile_points, own_count - first);
        for (ptrdiff_t lane = 0; lane < round_up(count, 2); ++lane) {
            const int32_t own = work.list[first + least(lane, count - 1)];
            const int32_t* const tile = centroids.placed + own / tile_points * grid.tile_size;
            for (ptrdiff_t at = 0; at < grid.tile_size; at += tile_points)
                work.starts[at + lane] = tile[at + own % tile_points];
        }
        count == 1 ? bounds.approach<1>(count, first == 0) : bounds.approach<2>(count, first == 0);
    }
    bounds.raise(0, 2 * radius * grid.scale + grid.error);
}

inline void bound_by_rows(const Grid& grid, const Bundle& bundle, const PairCentroids& centroids,
                          PairWork& work) {
    // Besides its products, a pair costs as much as one word here and as ten in the screen.
    const int least_open = int(tile_points * (grid.words + 1) / (grid.words + 10)) + 1;
    constexpr int paying_tiles = 4;  // Fewer do not repay rounding the rows.
    const GridBounds bounds(grid, bundle, centroids, work, least_open);
    if (bounds.tile_count() < paying_tiles) return;
    float reach = 0;
    for (ptrdiff_t first = 0; first < bundle.row_count; first += tile_points) {
        const int32_t* packed = bundle.tiles + first / tile_points * tile_size(centroids.width, 16);
        reach = greatest(reach, round_rows(grid, packed, bundle.uppers + first, work.starts));
        bounds.approach<screen_centroids>(tile_points, first == 0);
    }
    bounds.raise(reach, 0);
}

// Each row is within `radius` of one of the first `own_count` centroids of work.list.
inline void first_bounds(const Bundle& bundle, const PairCentroids& centroids, PairWork& work,
                         ptrdiff_t own_count, float radius) {
    const ptrdiff_t count = round_up(centroids.count, tile_points);
    uint16_t* const bounds = bundle.bounds;
    const float* const lengths = centroids.lengths;
    const float reach = longest_in(bundle, centroids) + radius;
    for (ptrdiff_t at = 0; at < count; ++at) bounds[at] = as_bound(lengths[at] - reach);
    if (centroids.placed == nullptr) return;
    const Grid grid(centroids.width);
    // Many owners cost a good part of what the rows do, and close little unless the columns are
    // few.
    if (own_count * least<ptrdiff_t>(centroids.width, 8) <= bundle.row_count)
        bound_by_owners(grid, bundle, centroids, work, own_count, radius);
    bound_by_rows(grid, bundle, centroids, work);
}
