// Rows and centroids rounded to one grid of 16 bits. Their squared distances are then integers,
// and the least of them takes little more than the products. The proofs are in docs/proofs.md.
#pragma once

#include "common.h"
#include "pack_tile.h"
#include "place_tile.h"

// A tile is [word][lane], and after the words minus half of each squared norm, rounded up.
struct Grid {
    const ptrdiff_t words, tile_size;
    const float edge;   // No coordinate lies further out, so no squared norm exceeds 2^29.
    const float scale;  // steps of the grid for a unit of the gauge
    const float error;  // how far rounding can part two rows, in steps

    explicit Grid(ptrdiff_t width)
        : words(words_in(width, 16)),
          tile_size((words + 1) * tile_points),
          edge(floorf(sqrtf(0x1p29f / float(width)))),
          scale(edge / screen_radius),
          error(1.02f * sqrtf(float(width))) {}

    // Fills one vector of lanes, where column_at gives a column in the gauge's units.
    template <class Columns>
    ALWAYS_INLINE void round_lanes(Columns column_at, int32_t* tile) const {
        const auto whole = [&](ptrdiff_t column) {  // in the low bits
            const Floats value = multiply(column_at(column), splat(scale));
            const Floats clamped = minimum(maximum(value, splat(-edge)), splat(edge));
            return as_ints(add(clamped, splat(0x1.8p23f)));
        };
        Ints square = splat(int32_t(0));
        for (ptrdiff_t word = 0; word < words; ++word) {
            const Ints low = bit_and(whole(2 * word), splat(int32_t(0xFFFF)));
            const Ints both = add(shift_left<16>(whole(2 * word + 1)), low);
            store(tile + word * tile_points, both);
            square = dot16(square, both, both);
        }
        int32_t* const halves = tile + words * tile_points;
        store(halves, halve(square));
        for (int lane = 0; lane < lanes; ++lane) halves[lane] = -halves[lane];
    }

    // An anchor is a lane of another tile. Its closeness to a lane of this one is their product
    // plus its last word. Raises `closest` to the greatest of those.
    template <int count>
    ALWAYS_INLINE void approach(const int32_t* tile, const int32_t* anchors,
                                Ints (&closest)[tile_vectors]) const {
        Ints totals[count][tile_vectors];
        for (int index = 0; index < count; ++index)
            for (Ints& total : totals[index]) total = splat(anchors[words * tile_points + index]);
        ptrdiff_t at = 0;
        do {
            Ints word[tile_vectors];
            for (int part = 0; part < tile_vectors; ++part)
                word[part] = load_ints(tile + at + part * lanes);
            for (int index = 0; index < count; ++index)
                for (int part = 0; part < tile_vectors; ++part)
                    totals[index][part] =
                        dot16(totals[index][part], splat(anchors[at + index]), word[part]);
        } while ((at += tile_points) < words * tile_points);
        for (int index = 0; index < count; ++index)
            for (int part = 0; part < tile_vectors; ++part)
                closest[part] = maximum(closest[part], totals[index][part]);
    }
};

// Rounds a tile that is packed to 16 bits. The last words then also hold half the square of each
// row's reach: the distance on the grid beyond which the true one exceeds its upper bound. Returns
// the longest reach.
inline float round_rows(const Grid& grid, const int32_t* packed, const float* uppers,
                        int32_t* tile) {
    Floats longest = splat(0.0f);
    for (int lane = 0; lane < tile_points; lane += lanes) {
        const auto word_at = [&](ptrdiff_t at) {
            return load_ints(packed + at * tile_points + lane);
        };
        const Floats step = multiply(as_floats(word_at(step_field)), splat(0x1p-16f));
        const auto column_at = [&](ptrdiff_t column) {
            const Ints word = word_at(field_count + column / 2), high = splat(int32_t(-65536));
            return multiply(step,
                            to_floats(column % 2 ? bit_and(word, high) : shift_left<16>(word)));
        };
        grid.round_lanes(column_at, tile + lane);
        const Floats upper = add(load(uppers + lane), as_floats(word_at(residual_field)));
        const Floats reach =
            add(multiply(upper, splat(grid.scale * (1 + 0x1p-19f))), splat(grid.error));
        // At that limit, the whole grid is within reach.
        const Floats half = minimum(multiply(multiply(reach, reach), splat(0.5f)), splat(0x1p30f));
        int32_t* const last = tile + grid.words * tile_points + lane;
        store(last, add(load_ints(last), to_ints(add(half, splat(1.0f)))));
        longest = maximum(longest, reach);
    }
    return greatest_lane(longest);
}

// Fills a tile from tile_points centroids. `columns` has room for as many placed rows.
void place_centroids(const Placing* from, const ptrdiff_t* rows, float* columns, int32_t* tile) {
    place_rows<double>(*from, rows, from->centre, columns);
    const Grid grid(from->width);
    for (int lane = 0; lane < tile_points; lane += lanes)
        grid.round_lanes([&](ptrdiff_t at) { return load(columns + at * tile_points + lane); },
                         tile + lane);
}
