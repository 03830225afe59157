// Rounds a tile of rows to 8- or 16-bit integers for the pair filter, each on a scale of its own.
// With a row in each lane, nothing is summed across lanes.
#pragma once

#include "common.h"
#include "place_tile.h"

// Longer rows, in the quantiser's units, would overflow float32. A centroid may be longer than a
// point, so that one beyond its limit is known to be far from every point within theirs.
constexpr float longest_point = 1e12f, longest_centroid = 1e15f;
// Stands for the squared norm of such a row.
constexpr float far_square = 1e29f;
// Covers everything that underflows, here or in the contract's own distance.
constexpr float least_residual = 0x1p-10f;
// Where dot8 sums in int16, it is widened after a strand of this many words.
constexpr ptrdiff_t strand_words = 12;

struct Spread {
    Floats square;  // of the norm
    Floats peak;    // the largest magnitude
    Floats strand;  // the largest norm of the columns that share one 16-bit total of dot8
};

ALWAYS_INLINE Spread measure_spread(const float* columns, ptrdiff_t padded) {
    const Floats zero = splat(0.0f);
    Floats square = zero, strand = zero, peaks[4] = {zero, zero, zero, zero};
    for (ptrdiff_t first = 0; first < padded; first += 4 * strand_words) {
        Floats totals[4] = {zero, zero, zero, zero};
        const ptrdiff_t stop = least(first + 4 * strand_words, padded);
        for (ptrdiff_t column = first; column < stop; column += 4) {
            for (int i = 0; i < 4; ++i) {
                const Floats value = load(columns + (column + i) * tile_points);
                const Floats squared = multiply(value, value);
                totals[i] = add(totals[i], squared);
                peaks[i] = maximum(peaks[i], squared);
            }
        }
        const Floats low = add(totals[0], totals[1]), high = add(totals[2], totals[3]);
        strand = maximum(strand, maximum(low, high));
        square = add(square, add(low, high));
    }
    const Floats peak = maximum(maximum(peaks[0], peaks[1]), maximum(peaks[2], peaks[3]));
    return {square, root(peak), root(strand)};
}

// The finest step at which no total can overflow, by Cauchy-Schwarz, with room for the rounding.
template <int bits>
ALWAYS_INLINE Floats choose_step(const Spread& spread, ptrdiff_t width, bool is_centroid) {
    const auto part = [](Floats value, float divisor) {
        return multiply(value, splat(1 / divisor));
    };
    if (bits == 16)
        return maximum(part(spread.peak, 32767),
                       part(root(spread.square), 46200 - sqrtf(float(width))));
    // Rounding adds at most 2.5 to the norm of a strand's 24 columns, and 256 × 127 < 2^15. Points
    // are packed alike on every CPU, because a shard may move to another.
    if (!is_centroid) return maximum(part(spread.peak, 127), part(spread.strand, 253));
    const Floats step = part(spread.peak, centroid_offset - 1);
    return dot8_wraps ? maximum(step, part(spread.strand, 124)) : step;
}

// One vector of lanes, from their placed columns. A row from `longest` on is out of range.
template <int bits>
void pack_lanes(const float* columns, ptrdiff_t width, bool is_centroid, float longest,
                int32_t* tile) {
    constexpr int per_word = 32 / bits;
    const Floats zero = splat(0.0f), rounder = splat(0x1.8p23f);
    const Spread spread = measure_spread(columns, round_up(width, 4));
    const auto if_near = [&](Floats near, Floats otherwise) {
        return pick_less(spread.square, splat(longest * longest), near, otherwise);
    };
    const Floats step = maximum(choose_step<bits>(spread, width, is_centroid), splat(0x1p-30f));
    const Floats inverse = divide(splat(1.0f), step);
    const Ints digit = as_ints(if_near(as_floats(splat(int32_t((1 << bits) - 1))), zero));

    // Adding the rounder leaves the whole number of steps in the low bits.
    const Ints offset = splat(int32_t(bits == 8 && is_centroid ? centroid_offset : 0));
    Floats lost[per_word];
    for (int i = 0; i < per_word; ++i) lost[i] = zero;
    Ints total = splat(int32_t(0));  // of the integers at 8 bits, of their squares at 16
    const ptrdiff_t words = words_in(width, bits);
    for (ptrdiff_t word = 0; word < words; ++word) {
        Ints packed = splat(int32_t(0));
        for (int i = per_word - 1; i >= 0; --i) {
            const Floats value =
                multiply(load(columns + (per_word * word + i) * tile_points), inverse);
            const Floats lifted = add(value, rounder);
            const Floats rest = subtract(value, subtract(lifted, rounder));
            lost[i] = add(lost[i], multiply(rest, rest));
            const Ints whole = bits == 8 ? add(as_ints(lifted), offset) : as_ints(lifted);
            packed = add(shift_left<bits>(packed), bit_and(whole, digit));
        }
        store(tile + (field_count + word) * tile_points, packed);
        const Ints zeros = splat(int32_t(0)), ones = splat(int32_t(0x01010101));
        total = add(total,
                    bits == 8 ? widen8(dot8(zeros, ones, packed)) : dot16(zeros, packed, packed));
    }
    for (int i = 1; i < per_word; ++i) lost[0] = add(lost[0], lost[i]);

    // A float32 sum of `width` squares is short by less than this factor.
    const Floats upward = splat(1 + float(width + 8) * 0x1p-23f);
    const Floats length = multiply(root(spread.square), upward);
    // The five float32 roundings on the way to a value in steps move the row by under 2^-21 of
    // itself.
    const Floats residual = add(multiply(multiply(root(lost[0]), step), upward),
                                add(multiply(length, splat(0x1p-21f)), splat(least_residual)));
    // The 16-bit bound is on the rounded row, whose norm is exact in integers.
    const Floats square =
        bits == 8 ? spread.square : multiply(multiply(to_floats(total), step), step);
    const auto put = [&](Field field, Floats near, float otherwise) {
        store(tile + field * tile_points, as_ints(if_near(near, splat(otherwise))));
    };
    put(step_field, step, 0);
    put(square_field, square, far_square);
    put(length_field, add(length, residual), 0);
    put(residual_field, residual, 0);
    if (bits == 8) store(tile + (field_count + words) * tile_points, total);
}

inline void pack_rows(const Placing& from, const ptrdiff_t* rows, int bits, bool is_centroid,
                      float* work, int32_t* tile) {
    place_tile(from, rows, work);
    const auto pack = bits == 8 ? pack_lanes<8> : pack_lanes<16>;
    const float longest = is_centroid ? longest_centroid : longest_point;
    for (int lane = 0; lane < tile_points; lane += lanes)
        pack(work + lane, from.width, is_centroid, longest, tile + lane);
}

// Fills a tile from tile_points rows. `work` has room for as many placed rows.
void pack_points(const Placing* from, const ptrdiff_t* rows, int bits, float* work, int32_t* tile) {
    pack_rows(*from, rows, bits, false, work, tile);
}

// The share of the squared norms that covers float32 arithmetic and the contract's own rounding.
inline float rounding_share(ptrdiff_t width, int bits) {
    // At 8 bits the squared norms are float32 sums, with an error of their own.
    return 0x1p-19f + (bits == 8 ? float(width) * 0x1p-23f : 0);
}

// Copies a tile of centroids, which may repeat, to their places in the table.
inline void store_records(const int32_t* tile, const ptrdiff_t* rows, const PairCentroids& table) {
    float fields[field_count][tile_points];
    memcpy(fields, tile, sizeof fields);
    const ptrdiff_t words = words_in(table.width, table.bits);
    const float kept = 1 - rounding_share(table.width, table.bits);
    for (int lane = 0; lane < tile_points && (lane == 0 || rows[lane] != rows[lane - 1]); ++lane) {
        int32_t* record = table.records + rows[lane] * (factor_words + words);
        const Factors factors = {fields[square_field][lane] * kept, 2 * fields[step_field][lane],
                                 2 * fields[length_field][lane], 2 * fields[residual_field][lane]};
        memcpy(record, &factors, sizeof factors);
        for (ptrdiff_t word = 0; word < words; ++word)
            record[factor_words + word] = tile[(field_count + word) * tile_points + lane];
    }
}

// As pack_points.
void pack_centroids(const Placing* from, const ptrdiff_t* rows, float* work, int32_t* tile,
                    const PairCentroids* table) {
    pack_rows(*from, rows, table->bits, true, work, tile);
    store_records(tile, rows, *table);
}

// Fills table->extremes and table->lengths.
void measure_centroids(const PairCentroids* table) {
    const ptrdiff_t size = factor_words + words_in(table->width, table->bits);
    Extremes found = {0, float(infinity), 0};
    for (ptrdiff_t index = 0; index < table->count; ++index) {
        Factors factors;
        memcpy(&factors, table->records + index * size, sizeof factors);
        const float loss = (factors.residual - 4 * least_residual) / (factors.length + 1e-30f);
        const float rounded = sqrtf(factors.square);
        found.loss = greatest(found.loss, loss);
        found.shortest = least(found.shortest, greatest(factors.length / 2, rounded));
        found.longest = greatest(found.longest, factors.length / 2);
        // No length exceeds what a row out of range seems to have, so that rules nothing out.
        table->lengths[index] = least((rounded - factors.residual / 2) * (1 - 0x1p-16f), 1e14f);
    }
    *table->extremes = found;
}
