// Rounds one row to 8- or 16-bit integers on a scale of its own, for the pair screen.
#pragma once

#include "common.h"

// Rows beyond this, in the gauge's units, would overflow float32. They get no useful bounds.
constexpr float largest_length = 1e12f, useless_bound = 1e30f;
// Covers everything that underflows, here or in the contract's own distance.
constexpr float least_residual = 0x1p-10f;
// An 8-bit centroid is stored with this added, since x86 multiplies unsigned by signed bytes.
constexpr int centroid_offset = 64;

inline float greatest_lane(Floats vector) {
    float values[lanes];
    store(values, vector);
    for (int half = lanes / 2; half > 0; half /= 2)
        for (int lane = 0; lane < half; ++lane)
            values[lane] = greatest(values[lane], values[lane + half]);
    return values[0];
}

struct Spread {
    float square;  // of the norm
    float peak;    // the largest magnitude
    float strand;  // the largest norm of the columns that share one 16-bit total of dot8
};

inline Spread measure_spread(const float* values, ptrdiff_t padded) {
    constexpr int parts = 32 / lanes;
    float square = 0, strands[16] = {};
    Floats peaks[parts];
    for (int part = 0; part < parts; ++part) peaks[part] = splat(0.0f);
    for (ptrdiff_t start = 0; start < padded; start += segment_columns) {
        Floats totals[parts];
        for (int part = 0; part < parts; ++part) totals[part] = splat(0.0f);
        for (ptrdiff_t column = start; column < least(start + segment_columns, padded);
             column += 32) {
            for (int part = 0; part < parts; ++part) {
                const Floats value = load(values + column + part * lanes),
                             squared = multiply(value, value);
                totals[part] = add(totals[part], squared);
                peaks[part] = maximum(peaks[part], squared);
            }
        }
        float columns[32];
        for (int part = 0; part < parts; ++part) store(columns + part * lanes, totals[part]);
        for (int pair = 0; pair < 16; ++pair)
            strands[pair] = greatest(strands[pair], columns[2 * pair] + columns[2 * pair + 1]);
        for (int part = 1; part < parts; ++part) totals[0] = add(totals[0], totals[part]);
        square += sum_of_lanes<float>(totals[0]);
    }
    for (int part = 1; part < parts; ++part) peaks[0] = maximum(peaks[0], peaks[part]);
    Floats strand = load(strands);
    for (int pair = lanes; pair < 16; pair += lanes) strand = maximum(strand, load(strands + pair));
    return {square, sqrtf(greatest_lane(peaks[0])), sqrtf(greatest_lane(strand))};
}

// The finest step at which no total can overflow, by Cauchy-Schwarz, with room for the rounding.
inline float choose_step(const Spread& spread, ptrdiff_t width, int bits, bool is_centroid) {
    if (bits == 16)
        return greatest(spread.peak / 32767, sqrtf(spread.square) / (46200 - sqrtf(float(width))));
    // Rounding adds at most 2.5 to the norm of a strand's 24 columns, and 256 × 127 < 2^15.
    if (is_centroid) return greatest(spread.peak / 63, spread.strand / 124);
    return greatest(spread.peak / 127, spread.strand / 253);
}

// Replaces the values by whole numbers of steps. Returns the norm of what is lost, in steps.
inline float round_to_steps(float* values, ptrdiff_t padded, float step) {
    const Floats inverse = splat(1 / step), rounder = splat(0x1.8p23f);
    Floats lost[2] = {splat(0.0f), splat(0.0f)};
    for (ptrdiff_t column = 0; column < padded; column += 2 * lanes) {
        for (int part = 0; part < 2; ++part) {
            const Floats value = multiply(load(values + column + part * lanes), inverse);
            const Floats whole = subtract(add(value, rounder), rounder),
                         rest = subtract(value, whole);
            store(values + column + part * lanes, whole);
            lost[part] = add(lost[part], multiply(rest, rest));
        }
    }
    return sqrtf(sum_of_lanes<float>(add(lost[0], lost[1])));
}

// Writes a row in the gauge's units, padded with zeros to a multiple of 32 columns. In float32
// throughout, that takes three roundings; the centre must be exact.
template <class Value>
void place_in_gauge(const Value* row, const Value* centre, Value scale, ptrdiff_t width,
                    float* __restrict placed) {
    for (int lane = 0; lane < 32; lane += lanes)
        store(placed + round_up(width, 32) - 32 + lane, splat(0.0f));
    for (ptrdiff_t column = 0; column < width; ++column)
        placed[column] = float((row[column] - centre[column]) * scale);
}

// Uses up `work`, a row from place_in_gauge. `packed` is filled to a multiple of 32 bytes.
void pack_row(float* __restrict work, ptrdiff_t width, int bits, bool is_centroid,
              char* __restrict packed, Scaling* scaling) {
    const ptrdiff_t padded = round_up(width, 32);
    const Spread spread = measure_spread(work, padded);
    if (!(spread.square < largest_length * largest_length)) {
        memset(packed, 0, size_t(round_up(width * bits / 8, 32)));
        *scaling = {0, 0, useless_bound, useless_bound};
        return;
    }
    const float step = greatest(choose_step(spread, width, bits, is_centroid), 0x1p-30f);
    // A float32 sum of `width` squares is short by less than this factor.
    const float upward = 1 + float(width + 8) * 0x1p-23f, length = sqrtf(spread.square) * upward;
    // The five float32 roundings on the way to a value in steps move the row by under 2^-21 of
    // itself.
    const float residual =
        round_to_steps(work, padded, step) * step * upward + length * 0x1p-21f + least_residual;
    *scaling = {step, spread.square, length + residual, residual};
    if (bits == 8) {
        const int offset = is_centroid ? centroid_offset : 0;
        for (ptrdiff_t column = 0; column < padded; ++column)
            packed[column] = char(int32_t(work[column]) + offset);
        return;
    }
    // The 16-bit bound is on the rounded row, whose norm is exact in integers.
    int16_t* words = reinterpret_cast<int16_t*>(packed);
    int32_t square = 0;
    for (ptrdiff_t column = 0; column < round_up(width, 16); ++column)
        words[column] = int16_t(int32_t(work[column]));
    for (ptrdiff_t column = 0; column < round_up(width, 16); ++column)
        square += words[column] * words[column];
    scaling->square = float(double(square) * step * step);
}
