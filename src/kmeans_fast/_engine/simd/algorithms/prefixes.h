// A row's prefix: its coordinates on a few axes, and the length of what those leave. Prefixes are
// packed as 8-bit rows are, and their scores are lower bounds too. The proof is in
// docs/internals/proofs.md.
#pragma once

#include "common.h"
#include "pack_tile.h"

// What rounding to 8 bits usually takes from a prefix, over its length. Any value gives a true
// bound.
constexpr float usual_prefix_loss = 0.0125f;

// Fills columns[axis][lane] from a 16-bit tile.
inline void project_tile(const Prefixes& prefixes, const int32_t* rounded, float* columns) {
    const ptrdiff_t words = words_in(prefixes.row_width, 16);
    const int32_t* const values = rounded + field_count * tile_points;
    for (ptrdiff_t first = 0; first < prefixes.centroids.width; first += filter_centroids) {
        const int32_t* const axes = prefixes.axes + first * words;
        Ints totals[filter_centroids][tile_vectors];
        for (auto& axis : totals)
            for (Ints& total : axis) total = splat(int32_t(0));
        ptrdiff_t word = 0;
        do {
            Ints rows[tile_vectors];
            for (int part = 0; part < tile_vectors; ++part)
                rows[part] = load_ints(values + word * tile_points + part * lanes);
            for (int index = 0; index < filter_centroids; ++index) {
                const Ints axis = splat(axes[index * words + word]);
                for (int part = 0; part < tile_vectors; ++part)
                    totals[index][part] = dot16(totals[index][part], axis, rows[part]);
            }
        } while (++word < words);
        UNROLLED
        for (int part = 0; part < tile_vectors; ++part) {
            const Floats step =
                as_floats(load_ints(rounded + step_field * tile_points + part * lanes));
            const Floats unit = multiply(step, splat(prefixes.unit));
            UNROLLED
            for (int index = 0; index < filter_centroids; ++index)
                store(columns + (first + index) * tile_points + part * lanes,
                      multiply(to_floats(totals[index][part]), unit));
        }
    }
}

// An 8-bit score takes off the point's residual times the centroid's length, and the converse. For
// one vector of lanes, this makes the first product cover all rounding, and the second both rests.
inline void set_prefix_fields(const int32_t* rounded, ptrdiff_t prefix_width, bool is_centroid,
                              int32_t* tile) {
    const auto field = [](const int32_t* from, Field which) {
        return as_floats(load_ints(from + which * tile_points));
    };
    const Floats zero = splat(0.0f), upward = splat(1 + 0x1p-20f);
    const Floats square = field(rounded, square_field), moved = field(rounded, residual_field);
    const Floats most = multiply(square, splat(1 + float(prefix_width + 16) * 0x1p-23f));
    const Floats rest = add(root(maximum(subtract(most, field(tile, square_field)), zero)), moved);
    const Floats lost = add(field(tile, residual_field), moved);
    const Floats length = add(field(tile, length_field), moved);
    const Floats doubt = root(add(multiply(multiply(lost, lost), splat(1 / usual_prefix_loss)),
                                  multiply(multiply(length, length), splat(usual_prefix_loss))));
    const Floats excess = multiply(add(moved, moved), field(rounded, length_field));
    const auto put = [&](Field which, Floats value) {
        store(tile + which * tile_points, as_ints(value));
    };
    put(square_field, maximum(subtract(square, excess), zero));
    put(is_centroid ? length_field : residual_field, multiply(doubt, upward));
    put(is_centroid ? residual_field : length_field, multiply(rest, upward));
}

// Fills a tile of prefixes from the placed columns that packing their rows has left, and spoils
// those. `rounded` has room for a 16-bit tile.
inline void pack_prefixes(const Prefixes& prefixes, bool is_centroid, float* columns,
                          int32_t* rounded, int32_t* tile) {
    const float longest = is_centroid ? longest_centroid : longest_point;
    for (int lane = 0; lane < tile_points; lane += lanes)
        pack_lanes<16>(columns + lane, prefixes.row_width, is_centroid, longest, rounded + lane);
    project_tile(prefixes, rounded, columns);
    for (int lane = 0; lane < tile_points; lane += lanes) {
        // Rounding may have lengthened a row, but no prefix of one that is in range is out of it.
        pack_lanes<8>(columns + lane, prefixes.centroids.width, is_centroid, 2 * longest,
                      tile + lane);
        set_prefix_fields(rounded + lane, prefixes.centroids.width, is_centroid, tile + lane);
    }
}

void pack_point_prefixes(const Prefixes* prefixes, float* columns, int32_t* rounded,
                         int32_t* tile) {
    pack_prefixes(*prefixes, false, columns, rounded, tile);
}

void pack_centroid_prefixes(const Prefixes* prefixes, const ptrdiff_t* rows, float* columns,
                            int32_t* rounded, int32_t* tile) {
    pack_prefixes(*prefixes, true, columns, rounded, tile);
    store_records(tile, rows, prefixes->centroids);
}

// For finding axes: product[i][lane] = Σ over j < depth of table[i × step + j × depth_step] ×
// tile[j][lane], for each i below `count`, which is a multiple of 8.
void multiply_tile(const float* table, ptrdiff_t count, ptrdiff_t step, ptrdiff_t depth,
                   ptrdiff_t depth_step, const float* tile, float* product) {
    constexpr int run = filter_centroids;
    static_assert(8 % run == 0);
    for (ptrdiff_t first = 0; first < count; first += run) {
        Floats totals[run][tile_vectors];
        for (auto& row : totals)
            for (Floats& total : row) total = splat(0.0f);
        for (ptrdiff_t at = 0; at < depth; ++at) {
            UNROLLED
            for (int index = 0; index < run; ++index) {
                const Floats factor = splat(table[(first + index) * step + at * depth_step]);
                for (int part = 0; part < tile_vectors; ++part)
                    totals[index][part] =
                        add(totals[index][part],
                            multiply(factor, load(tile + at * tile_points + part * lanes)));
            }
        }
        UNROLLED
        for (int index = 0; index < run; ++index)
            for (int part = 0; part < tile_vectors; ++part)
                store(product + (first + index) * tile_points + part * lanes, totals[index][part]);
    }
}
