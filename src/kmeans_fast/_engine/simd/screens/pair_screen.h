// The screen for wide rows. A tile keeps an upper bound on each point's distance to its own
// centroid and a lower bound for each group of other centroids. Only pairs that these leave open
// are estimated. The proofs are in docs/proofs.md.
#pragma once

#include "common.h"
#include "pack_row.h"
#include "pair_dots.h"
#include "pair_estimate.h"

constexpr float largest_bound = 65535;

// A whole-number bound is above an upper bound exactly if it is above its floor.
inline void limits_of(const float* uppers, unsigned used, uint16_t* limits) {
    for (int lane = 0; lane < tile_points; ++lane)
        limits[lane] =
            used >> lane & 1 ? uint16_t(least(uppers[lane], largest_bound)) : uint16_t(0);
}

// Raises a group's bounds to the top, in the lanes whose rows are there.
inline void raise_bounds(uint16_t* bounds, unsigned live) {
    if (live == all_lanes) {
        memset(bounds, 255, tile_points * sizeof *bounds);
        return;
    }
    for (int lane = 0; lane < tile_points; ++lane) bounds[lane] |= uint16_t(0 - (live >> lane & 1));
}

// Loosens the bounds by the centroids' drift. Lists the groups, and marks the lanes, left open.
void wear_pairs(PairTile* tile, const float* drifts, const uint16_t* group_drifts,
                ptrdiff_t group_count) {
    const unsigned live = tile->live;
    for (int lane = 0; lane < tile_points; ++lane) {
        const float drift = drifts[tile->labels[lane]];
        if (drift > 0) tile->uppers[lane] = (tile->uppers[lane] + drift) * (1 + 0x1p-22f);
    }
    uint16_t limits[tile_points];
    limits_of(tile->uppers, live, limits);
    uint16_t* bounds = tile->bounds;
    int32_t* end = tile->groups;
    unsigned open = 0;
    for (ptrdiff_t group = 0; group < group_count; ++group) {
        const unsigned reached =
            wear_bounds(bounds + group * tile_points, group_drifts[group], limits) & live;
        *end = int32_t(group);
        end += reached != 0;
        open |= reached;
    }
    tile->open = open;
    tile->group_count = end - tile->groups;
}

template <int bits>
class PairScreen {
  public:
    PairScreen(PairTile& tile, const PairCentroids& centroids)
        : tile_(tile),
          centroids_(centroids),
          end_(tile.candidates),
          // At 8 bits the squared norms are float32 sums, with an error of their own.
          rounding_(rounding_share + (bits == 8 ? float(centroids.width) * 0x1p-23f : 0)) {}

    ptrdiff_t run() {
        if (tile_.labels[0] < 0) {  // The first round: no bounds yet, so all pairs are open.
            memset(tile_.bounds, 255, size_t(tile_.group_count) * tile_points * sizeof(uint16_t));
            for (int32_t index = 0; index < centroids_.count; ++index) tile_.groups[index] = index;
            estimate_columns(centroids_.count);
            return end_ - tile_.candidates;
        }
        const ScatteredDots<bits> scattered(tile_, centroids_);
        tighten_uppers(scattered);
        const ptrdiff_t columns = sort_out_groups();
        estimate_scattered(scattered);
        if (columns > 0) estimate_columns(columns);
        return end_ - tile_.candidates;
    }

  private:
    // From this many open lanes on, all 16 of a group cost less than the open ones alone.
    static constexpr int dense_lanes = 6;

    ALWAYS_INLINE Estimate<bits, Scaling> estimate(int32_t pair, int32_t dot) const {
        return {tile_.scalings[lane_of(pair)], centroids_.scalings[centroid_of(pair)], float(dot),
                rounding_};
    }

    NEVER_INLINE void tighten_uppers(const ScatteredDots<bits>& scattered) {
        ptrdiff_t count = 0;
        for (int lane = 0; lane < tile_points; ++lane) {
            tile_.pairs[count] = tile_.labels[lane] * tile_points + lane;
            count += tile_.open >> lane & 1;
        }
        scattered.multiply(count, tile_.ahead);
        for (ptrdiff_t at = 0; at < count; ++at) {
            const int32_t pair = tile_.pairs[at];
            const Estimate<bits, Scaling> own = estimate(pair, tile_.dots[at]);
            tile_.uppers[lane_of(pair)] = least(tile_.uppers[lane_of(pair)], own.upper());
            *end_++ = {pair, own.lower(0)};
        }
    }

    // Lists the pairs to estimate one by one, and leaves the groups to estimate whole at the front
    // of tile_.groups. The bounds concerned are raised to the top, for the estimates to lower.
    NEVER_INLINE ptrdiff_t sort_out_groups() {
        uint16_t limits[tile_points];
        limits_of(tile_.uppers, tile_.open, limits);
        int32_t *const groups = tile_.groups, *const entries = tile_.dots;
        uint16_t* const bounds = tile_.bounds;
        const ptrdiff_t count = tile_.group_count;
        const unsigned was_open = tile_.open;
        // Two loops, and none that compacts in place: a load would wait for the store before it.
        unsigned open = 0;
        for (ptrdiff_t at = 0; at < count; ++at) {
            const int32_t group = groups[at];
            const unsigned reached =
                wear_bounds(bounds + group * tile_points, 0, limits) & was_open;
            const unsigned is_dense = count_lanes(reached) >= dense_lanes;
            open |= reached;
            entries[2 * at] = group;
            entries[2 * at + 1] = int32_t((reached & (is_dense - 1)) | is_dense << tile_points);
        }
        int32_t *end = tile_.pairs, *dense = groups;
        for (ptrdiff_t at = 0; at < count; ++at) {
            const int32_t group = entries[2 * at], lanes_or_dense = entries[2 * at + 1];
            *dense = group;
            dense += lanes_or_dense >> tile_points;
            end = append_lanes(end, unsigned(lanes_or_dense & all_lanes), group * tile_points);
        }
        tile_.open = open;
        pair_count_ = end - tile_.pairs;
        for (ptrdiff_t at = 0; at < pair_count_; ++at) bounds[tile_.pairs[at]] = UINT16_MAX;
        for (const int32_t* group = groups; group < dense; ++group)
            raise_bounds(bounds + *group * tile_points, tile_.live);
        pair_count_ = expand(tile_.pairs, pair_count_, tile_points);
        return expand(groups, dense - groups, 1);
    }

    // Replaces each group * unit + rest in the list by the same for each centroid of the group.
    ptrdiff_t expand(int32_t* list, ptrdiff_t count, int32_t unit) const {
        const int shift = centroids_.group_shift;
        if (shift == 0) return count;
        memcpy(tile_.dots, list, size_t(count) * sizeof *list);
        int32_t* end = list;
        for (ptrdiff_t at = 0; at < count; ++at) {
            const int32_t first = tile_.dots[at] / unit << shift, rest = tile_.dots[at] % unit;
            const int32_t stop = int32_t(least(first + (ptrdiff_t(1) << shift), centroids_.count));
            for (int32_t centroid = first; centroid < stop; ++centroid)
                *end++ = centroid * unit + rest;
        }
        return end - list;
    }

    NEVER_INLINE void estimate_scattered(const ScatteredDots<bits>& scattered) {
        scattered.multiply(pair_count_, tile_.ahead);
        const int shift = centroids_.group_shift;
        for (ptrdiff_t at = 0; at < pair_count_; ++at) {
            const int32_t pair = tile_.pairs[at], lane = lane_of(pair),
                          centroid = centroid_of(pair);
            if (centroid == tile_.labels[lane]) continue;
            const Estimate<bits, Scaling> other = estimate(pair, tile_.dots[at]);
            const float lower = other.lower(0);
            uint16_t& bound = tile_.bounds[(centroid >> shift) * tile_points + lane];
            bound = uint16_t(least(int32_t(least(lower, largest_bound)), int32_t(bound)));
            if (lower <= tile_.uppers[lane]) {
                *end_++ = {pair, lower};
                tile_.uppers[lane] = least(tile_.uppers[lane], other.upper());
            }
        }
    }

    void estimate_columns(ptrdiff_t count) {
        int32_t* const columns = tile_.groups;
        float* const lowers = reinterpret_cast<float*>(tile_.pairs);
        for (ptrdiff_t spare = count; spare % 8; ++spare) columns[spare] = columns[count - 1];
        const TileDots<bits> dots(tile_, centroids_);
        // An absent row seems to be far from everything, which leaves its bounds alone.
        float fields[5][tile_points];
        for (int lane = 0; lane < tile_points; ++lane) {
            const Scaling scaling =
                tile_.live >> lane & 1 ? tile_.scalings[lane] : Scaling{0, useless_bound, 0, 0};
            fields[0][lane] = scaling.step;
            fields[1][lane] = scaling.square;
            fields[2][lane] = scaling.length;
            fields[3][lane] = scaling.residual;
            fields[4][lane] = float(tile_.labels[lane]);
        }
        // In batches, so that the dot products are still in the nearest cache when they are used.
        constexpr ptrdiff_t batch = 32;
        for (ptrdiff_t first = 0; first < count; first += batch) {
            const ptrdiff_t size = least(batch, count - first);
            dots.multiply(columns + first, size, tile_.dots, tile_.ahead);
            for (int lane = 0; lane < tile_points; lane += lanes)
                bound_columns(columns + first, size, lane, fields, lowers + first * tile_points);
        }
        admit_columns(columns, count, lowers);
    }

    // Turns one vector of lanes' dot products into bounds. Leaves the lower ones in `lowers` too.
    NEVER_INLINE void bound_columns(const int32_t* columns, ptrdiff_t count, int lane,
                                    const float (&fields)[5][tile_points], float* lowers) {
        const Scalings x = {load(fields[0] + lane), load(fields[1] + lane), load(fields[2] + lane),
                            load(fields[3] + lane)};
        const Floats zero = splat(0.0f), top = splat(largest_bound), never = splat(float(infinity));
        const Floats own = load(fields[4] + lane), rounding = splat(rounding_);
        const Scaling* const scalings = centroids_.scalings;
        const int32_t* const dots = tile_.dots + lane;
        uint16_t* const bounds = tile_.bounds + lane;
        const int shift = centroids_.group_shift;
        Floats least_square = never, its_shift = zero, group_bound = top;
        for (ptrdiff_t at = 0; at < count; ++at) {
            const int32_t centroid = columns[at];
            const Scaling& scaling = scalings[centroid];
            const Scalings c = {splat(scaling.step), splat(scaling.square), splat(scaling.length),
                                splat(scaling.residual)};
            const Estimate<bits, Scalings> other(
                x, c, to_floats(load_ints(dots + at * tile_points)), rounding);
            const Floats square = add(other.square, other.error);
            if (bits == 16) its_shift = pick_less(square, least_square, other.shift, its_shift);
            least_square = minimum(least_square, square);
            const Floats apart = subtract(own, to_floats(splat(centroid)));
            const Floats lower = pick_less(zero, multiply(apart, apart), other.lower(zero), never);
            store(lowers + at * tile_points + lane, lower);
            group_bound = minimum(group_bound, lower);
            if (at + 1 == count || columns[at + 1] >> shift != centroid >> shift) {
                lower_bounds(bounds + (centroid >> shift) * tile_points, group_bound);
                group_bound = top;
            }
        }
        store(tile_.uppers + lane,
              minimum(load(tile_.uppers + lane), add(root(least_square), its_shift)));
    }

    // Only now that the upper bounds are final are the candidates few.
    NEVER_INLINE void admit_columns(const int32_t* columns, ptrdiff_t count, const float* lowers) {
        Floats uppers[tile_vectors];
        for (int part = 0; part < tile_vectors; ++part)  // Finite, so that no lane admits its own.
            uppers[part] = minimum(load(tile_.uppers + part * lanes), splat(3e38f));
        const unsigned open = tile_.open;
        int32_t *const places = tile_.dots, *end = places;
        for (ptrdiff_t at = 0; at < count; ++at) {
            unsigned close = 0;
            for (int part = 0; part < tile_vectors; ++part)
                close |= at_most_bits(load(lowers + at * tile_points + part * lanes), uppers[part])
                         << part * lanes;
            if (close & open) end = append_lanes(end, close & open, int32_t(at * tile_points));
        }
        for (const int32_t* place = places; place < end; ++place)
            *end_++ = {columns[centroid_of(*place)] * tile_points + lane_of(*place),
                       lowers[*place]};
    }

    PairTile& tile_;
    const PairCentroids centroids_;
    Candidate* end_;
    const float rounding_;
    ptrdiff_t pair_count_ = 0;
};

// Renews the bounds of the open pairs, and lists candidates: each open lane's own centroid, and
// all whose lower bound is within its final upper bound. Some others are listed too.
ptrdiff_t screen_pairs(PairTile* tile, const PairCentroids* centroids, int bits) {
    return bits == 8 ? PairScreen<8>(*tile, *centroids).run()
                     : PairScreen<16>(*tile, *centroids).run();
}
