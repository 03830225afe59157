// The screen for wide rows that vary mostly along a few axes. A row's head is its coordinates on
// those axes and the norm of the rest. Two heads are never farther apart than their rows, so eight
// columns rule out most pairs. The proofs are in docs/proofs.md.
#pragma once

#include "common.h"
#include "pack_row.h"
#include "pair_dots.h"
#include "pair_estimate.h"

// Writes the centred row's product with each axis, then its squared norm.
void project_row(const double* row, const double* centre, const double* axes, ptrdiff_t width,
                 double* products) {
    Doubles totals[head_columns];
    for (int axis = 0; axis < head_columns; ++axis) totals[axis] = splat(0.0);
    ptrdiff_t column = 0;
    for (; column + double_lanes <= width; column += double_lanes) {
        const Doubles value = subtract(load(row + column), load(centre + column));
        for (int axis = 0; axis < head_columns; ++axis)
            totals[axis] =
                add(totals[axis],
                    multiply(value, axis < head_axes ? load(axes + axis * width + column) : value));
    }
    for (int axis = 0; axis < head_columns; ++axis)
        products[axis] = sum_of_lanes<double>(totals[axis]);
    for (; column < width; ++column) {
        const double value = row[column] - centre[column];
        for (int axis = 0; axis < head_columns; ++axis)
            products[axis] += value * (axis < head_axes ? axes[axis * width + column] : value);
    }
}

constexpr int head_words = head_columns / 2;  // of two columns each

// Estimates the listed pairs, makes them candidates, and lowers their lanes' upper bounds.
inline Candidate* admit_pairs(PairTile& tile, const PairCentroids& centroids, ptrdiff_t count,
                              Candidate* end) {
    ScatteredDots<16>(tile, centroids).multiply(count, tile.ahead);
    for (ptrdiff_t at = 0; at < count; ++at) {
        const int32_t pair = tile.pairs[at];
        const Estimate<16, Scaling> estimate(tile.scalings[lane_of(pair)],
                                             centroids.scalings[centroid_of(pair)],
                                             float(tile.dots[at]), rounding_share);
        tile.uppers[lane_of(pair)] = least(tile.uppers[lane_of(pair)], estimate.upper());
        end[at] = {pair, estimate.lower(0)};
    }
    return end + count;
}

// One point's head, against the centroids' heads in the lanes.
class HeadScan {
  public:
    HeadScan(const int16_t* head, const HeadCentroids& centroids)
        : head_(head), centroids_(centroids) {
        for (int word = 0; word < head_words; ++word) {
            int32_t two;
            memcpy(&two, head + 2 * word, 4);
            words_[word] = splat(two);
        }
    }

    // The place of the nearest head among the few around the point's own first coordinate.
    int32_t nearby() const {
        constexpr ptrdiff_t span = 4 * tile_points;
        const ptrdiff_t first = greatest<ptrdiff_t>(place_of(head_[0], 0) - span / 2, 0);
        Ints best = splat(INT32_MAX), best_start = splat(int32_t(0));
        for (ptrdiff_t place = first; place < least(first + span, centroids_.count);
             place += lanes) {
            const Ints score = scores(place);
            best_start = pick_less(score, best, splat(int32_t(place)), best_start);
            best = minimum(best, score);
        }
        int32_t lowest[lanes], starts[lanes];
        store(lowest, best);
        store(starts, best_start);
        int64_t winner = INT64_MAX;
        for (int lane = 0; lane < lanes; ++lane)
            winner = least(winner, lowest[lane] * (int64_t(1) << 32) + starts[lane] + lane);
        return int32_t(winner & INT32_MAX);
    }

    // Appends the places, other than `own`, whose heads may be within `upper`.
    int32_t* within(float upper, int32_t own, int32_t* places) const {
        const float reach = least(upper + centroids_.error, 2.0f * screen_radius + 100);
        int32_t square = 0;
        for (int column = 0; column < head_columns; ++column)
            square += head_[column] * head_[column];
        // Half the squared distance is at least ‖x‖²/2 + score. The shares cover float32.
        const Floats limit =
            splat(reach * reach * (0.5f + 0x1p-20f) - float(square) * (0.5f - 0x1p-22f));
        const int32_t span = int32_t(reach) + 1;
        const ptrdiff_t stop = place_of(head_[0] + span, 1);
        for (ptrdiff_t place = place_of(head_[0] - span, 0); place < stop; place += tile_points) {
            unsigned close = 0;
            for (int part = 0; part < tile_vectors; ++part)
                close |= at_most_bits(to_floats(scores(place + part * lanes)), limit)
                         << part * lanes;
            const unsigned own_bit = 1u << least(uint32_t(own - place), uint32_t(tile_points));
            places = append_lanes(places, close & ~own_bit, int32_t(place));
        }
        return places;
    }

  private:
    // The first place in the coordinate's bin, or in the one after.
    ptrdiff_t place_of(int32_t coordinate, int after) const {
        return centroids_
            .bin_starts[(least(greatest(coordinate + 32768, 0), 65535) >> head_bin_shift) + after];
    }

    // ‖c‖²/2, rounded down, less x·c
    ALWAYS_INLINE Ints scores(ptrdiff_t place) const {
        const int32_t* table = centroids_.table + place;
        Ints total = load_ints(table + head_words * centroids_.stride);
        for (int word = 0; word < head_words; ++word)
            total = dot16(total, words_[word], load_ints(table + word * centroids_.stride));
        return total;
    }

    const int16_t* const head_;
    const HeadCentroids centroids_;
    Ints words_[head_words];
};

// Lists, for each live lane, candidates among which its nearest centroid is.
ptrdiff_t screen_heads(PairTile* tile, const PairCentroids* centroids, const int16_t* heads,
                       const HeadCentroids* sorted) {
    // Each lane starts from its own centroid or, if it has none yet, from a nearby head.
    const int used = count_lanes(tile->live);
    int32_t own[tile_points];
    for (int lane = 0; lane < used; ++lane) {
        const int32_t label = tile->labels[lane];
        own[lane] = label < 0 ? HeadScan(heads + lane * head_columns, *sorted).nearby()
                              : sorted->places[label];
        tile->pairs[lane] = sorted->indices[own[lane]] * tile_points + lane;
    }
    for (int lane = 0; lane < tile_points; ++lane) tile->uppers[lane] = useless_bound * 10;
    Candidate* end = admit_pairs(*tile, *centroids, used, tile->candidates);

    // A mark before each lane's places lets one loop without a branch turn them into pairs.
    int32_t *const places = tile->dots, *stop = places;
    for (int lane = 0; lane < used; ++lane) {
        *stop++ = -1;
        stop = HeadScan(heads + lane * head_columns, *sorted)
                   .within(tile->uppers[lane], own[lane], stop);
    }
    int32_t lane = -1, *pairs = tile->pairs;
    const int32_t* const indices = sorted->indices;
    for (const int32_t* place = places; place < stop; ++place) {
        const int32_t is_mark = int32_t(uint32_t(*place) >> 31);
        lane += is_mark;
        *pairs = indices[*place + is_mark] * tile_points + lane;
        pairs += 1 - is_mark;
    }
    return admit_pairs(*tile, *centroids, pairs - tile->pairs, end) - tile->candidates;
}
