// The search's arithmetic on single rows. A sum over columns runs in 16 strands whatever the width
// of a vector, so it rounds alike everywhere.
#pragma once

#include "common.h"

constexpr int strands = 16;

// term(column) gives a vector of terms, and last(column) one of those after the whole strands.
template <class Term, class Last>
ALWAYS_INLINE double sum_in_strands(ptrdiff_t width, Term term, Last last) {
    constexpr int parts = strands / double_lanes;
    double total = 0;
    ptrdiff_t column = 0;
    if (width >= strands) {
        Doubles totals[parts];
        for (int part = 0; part < parts; ++part) totals[part] = term(part * double_lanes);
        for (column = strands; column + strands <= width; column += strands)
            for (int part = 0; part < parts; ++part)
                totals[part] = add(totals[part], term(column + part * double_lanes));
        // Halving, first by vectors and then by lanes, pairs the same strands at any lane count.
        for (int half = parts / 2; half > 0; half /= 2)
            for (int part = 0; part < half; ++part)
                totals[part] = add(totals[part], totals[part + half]);
        total = sum_of_lanes<double>(totals[0]);
    }
    for (; column < width; ++column) total += last(column);
    return total;
}

double square_between(const double* row, const double* mean, ptrdiff_t width) {
    return sum_in_strands(
        width,
        [&](ptrdiff_t at) {
            const Doubles gap = subtract(load(row + at), load(mean + at));
            return multiply(gap, gap);
        },
        [&](ptrdiff_t at) { return (row[at] - mean[at]) * (row[at] - mean[at]); });
}

double project(const double* row, const double* mean, const double* axis, ptrdiff_t width) {
    return sum_in_strands(
        width,
        [&](ptrdiff_t at) {
            return multiply(subtract(load(row + at), load(mean + at)), load(axis + at));
        },
        [&](ptrdiff_t at) { return (row[at] - mean[at]) * axis[at]; });
}

// Adds factor × (row - mean) to the total, and returns the squared distance.
double add_gap(const double* row, const double* mean, double factor, ptrdiff_t width,
               double* total) {
    return sum_in_strands(
        width,
        [&](ptrdiff_t at) {
            const Doubles gap = subtract(load(row + at), load(mean + at));
            store(total + at, add(load(total + at), multiply(gap, splat(factor))));
            return multiply(gap, gap);
        },
        [&](ptrdiff_t at) {
            const double gap = row[at] - mean[at];
            total[at] += gap * factor;
            return gap * gap;
        });
}

// Moves the mean by a share of its way to the row.
void pull(const double* __restrict row, double share, ptrdiff_t width, double* __restrict mean) {
    for (ptrdiff_t at = 0; at < width; ++at) mean[at] += (row[at] - mean[at]) * share;
}

void pack_bytes(const double* __restrict row, const double* __restrict origin, ptrdiff_t width,
                bool is_point, char* __restrict bytes, Digest* digest) {
    Doubles peaks = splat(0.0);
    ptrdiff_t column = 0;
    for (; column + double_lanes <= width; column += double_lanes) {
        const Doubles gap = subtract(load(row + column), load(origin + column));
        peaks = maximum(peaks, maximum(gap, subtract(splat(0.0), gap)));
    }
    double lane_peaks[double_lanes], peak = 1e-300;
    store(lane_peaks, peaks);
    for (const double value : lane_peaks) peak = greatest(peak, value);
    for (; column < width; ++column) peak = greatest(peak, fabs(row[column] - origin[column]));
    const double top = is_point ? 63 : 127, scale = top / peak, rounder = 0x1.8p52;
    const int offset = is_point ? point_offset : 0;
    uint32_t total = 0;
    for (column = 0; column < width; ++column) {
        // The whole number is in the low bits, which no value can make a fault to read.
        const double lifted = (row[column] - origin[column]) * scale + rounder;
        uint64_t bits;
        memcpy(&bits, &lifted, 8);
        total += uint32_t(bits);
        bytes[column] = char(uint32_t(bits) + uint32_t(offset));
    }
    for (; column % 16; ++column) bytes[column] = 0;
    *digest = {peak / top, square_between(row, origin, width), int32_t(total)};
}

void unpack_bytes(const char* __restrict bytes, double step, const double* __restrict origin,
                  ptrdiff_t width, double* __restrict row) {
    for (ptrdiff_t at = 0; at < width; ++at)
        row[at] = origin[at] + step * (int32_t(uint8_t(bytes[at])) - point_offset);
}

uint64_t hash_values(const double* row, const uint64_t* keys, ptrdiff_t width) {
    uint64_t total = 0;
    for (ptrdiff_t at = 0; at < width; ++at) {
        const double value = row[at] + 0.0;  // This turns -0.0 into +0.0.
        uint64_t bits;
        memcpy(&bits, &value, 8);
        total += scramble(bits ^ keys[at]);
    }
    return scramble(total);
}

void narrow_gap(const double* __restrict row, const double* __restrict mean, double factor,
                ptrdiff_t width, float* __restrict gap) {
    for (int lane = 0; lane < strands; lane += lanes)
        store(gap + round_up(width, strands) - strands + lane, splat(0.0f));
    for (ptrdiff_t at = 0; at < width; ++at) gap[at] = float((row[at] - mean[at]) * factor);
}

// next = Σ row × (row · axis). The count is a multiple of 4.
void power_step(const float* rows, ptrdiff_t count, ptrdiff_t stride, const float* axis,
                float* next) {
    constexpr int parts = strands / lanes;
    memset(next, 0, size_t(stride) * sizeof *next);
    for (const float* row = rows; row < rows + count * stride; row += 4 * stride) {
        Floats totals[4][parts], products[4];
        for (int i = 0; i < 4; ++i)
            for (int part = 0; part < parts; ++part) totals[i][part] = splat(0.0f);
        for (ptrdiff_t column = 0; column < stride; column += strands)
            for (int i = 0; i < 4; ++i)
                for (int part = 0; part < parts; ++part) {
                    const ptrdiff_t at = column + part * lanes;
                    totals[i][part] = add(totals[i][part],
                                          multiply(load(row + i * stride + at), load(axis + at)));
                }
        for (int i = 0; i < 4; ++i) {
            for (int half = parts / 2; half > 0; half /= 2)
                for (int part = 0; part < half; ++part)
                    totals[i][part] = add(totals[i][part], totals[i][part + half]);
            products[i] = splat(sum_of_lanes<float>(totals[i][0]));
        }
        for (ptrdiff_t at = 0; at < stride; at += lanes) {
            Floats total = load(next + at);
            for (int i = 0; i < 4; ++i)
                total = add(total, multiply(load(row + i * stride + at), products[i]));
            store(next + at, total);
        }
    }
}
