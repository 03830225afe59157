// Puts a tile of rows in the quantiser's units, in float32, with a row in each lane.
#pragma once

#include "common.h"

template <class Value, class Number>
ALWAYS_INLINE void place_values(const Value* __restrict row, const Number* __restrict centre,
                                Number scale, ptrdiff_t count, float* __restrict placed) {
    for (ptrdiff_t column = 0; column < count; ++column)
        placed[column] = float((Number(row[column]) - centre[column]) * scale);
}

// Column by column, as a loop along such a row would be all tail.
template <class Value, class Number>
ALWAYS_INLINE void place_narrow(const Value* __restrict values, ptrdiff_t width, ptrdiff_t stride,
                                const ptrdiff_t* __restrict rows, const Number* __restrict centre,
                                Number scale, float* __restrict columns) {
    memset(columns + (round_up(width, 4) - 4) * tile_points, 0, 4 * tile_points * sizeof(float));
    ptrdiff_t starts[tile_points];
    for (int lane = 0; lane < tile_points; ++lane) starts[lane] = rows[lane] * stride;
    for (ptrdiff_t column = 0; column < width; ++column, columns += tile_points)
        for (int lane = 0; lane < tile_points; ++lane)
            columns[lane] = float((Number(values[starts[lane] + column]) - centre[column]) * scale);
}

// Writes columns[column][lane] in the quantiser's units, padded with zeros to a multiple of 4
// columns. In float32 throughout, that takes three roundings; the centre must be exact.
template <class Value, class Number>
void place_rows(const Value* values, const Placing& from, const ptrdiff_t* rows,
                const Number* centre, float* columns) {
    constexpr ptrdiff_t span = 128;  // columns at a time
    constexpr int32_t order[tile_points] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const Number scale = Number(from.scale);
    if (from.width < tile_points)
        return place_narrow(values, from.width, from.rows.width, rows, centre, scale, columns);
    alignas(64) float placed[tile_points][span];
    for (ptrdiff_t first = 0; first < from.width; first += span) {
        const ptrdiff_t count = least(span, from.width - first);
        const ptrdiff_t next_stop = least(2 * span, from.width - first);
        for (int lane = 0; lane < tile_points; ++lane) {
            const Value* row = values + rows[lane] * from.rows.width + first;
            // A CPU does not follow so many rows by itself.
            for (ptrdiff_t at = span; at < next_stop; at += 64 / sizeof(Value)) prefetch(row + at);
            if (count == span) {
                place_values(row, centre + first, scale, span, placed[lane]);
            } else {
                memset(placed[lane] + round_up(count, 4) - 4, 0, 4 * sizeof(float));
                place_values(row, centre + first, scale, count, placed[lane]);
            }
        }
        for (int lane = 0; lane < tile_points; lane += lanes) {
            for (ptrdiff_t column = 0; column < count; column += 4) {
                Ints four[4];
                load_columns(four, reinterpret_cast<const char*>(placed[0] + column), order + lane,
                             sizeof placed[0]);
                for (int i = 0; i < 4; ++i)
                    store(columns + (first + column + i) * tile_points + lane, as_floats(four[i]));
            }
        }
    }
}

inline void place_tile(const Placing& from, const ptrdiff_t* rows, float* columns) {
    visit_values(from.rows, [&](auto* values) {
        if constexpr (sizeof *values <= sizeof(float))
            if (from.float_centre != nullptr)
                return place_rows(values, from, rows, from.float_centre, columns);
        place_rows(values, from, rows, from.centre, columns);
    });
}

// Notes which of the anchors, placed alike and padded to 4 columns, is about the nearest to each
// row from `first` to `stop`. `columns` has room for a placed tile.
void nearest_anchors(const Placing* from, ptrdiff_t first, ptrdiff_t stop, const float* anchors,
                     ptrdiff_t count, float* columns, uint8_t* found) {
    const ptrdiff_t width = round_up(from->width, 4);
    for (; first < stop; first += tile_points) {
        ptrdiff_t rows[tile_points];
        for (int lane = 0; lane < tile_points; ++lane) rows[lane] = least(first + lane, stop - 1);
        place_tile(*from, rows, columns);
        int32_t nearest[tile_points];
        for (int lane = 0; lane < tile_points; lane += lanes) {
            Floats best = splat(float(infinity)), winner = splat(0.0f);
            for (ptrdiff_t anchor = 0; anchor < count; ++anchor) {
                Floats totals[4] = {splat(0.0f), splat(0.0f), splat(0.0f), splat(0.0f)};
                for (ptrdiff_t column = 0; column < width; column += 4) {
                    for (int i = 0; i < 4; ++i) {
                        const Floats gap =
                            subtract(load(columns + (column + i) * tile_points + lane),
                                     splat(anchors[anchor * width + column + i]));
                        totals[i] = add(totals[i], multiply(gap, gap));
                    }
                }
                const Floats square = add(add(totals[0], totals[1]), add(totals[2], totals[3]));
                winner = pick_less(square, best, splat(float(anchor)), winner);
                best = minimum(best, square);
            }
            store(nearest + lane, to_ints(winner));
        }
        for (ptrdiff_t lane = 0; lane < least<ptrdiff_t>(tile_points, stop - first); ++lane)
            found[first + lane] = uint8_t(nearest[lane]);
    }
}
