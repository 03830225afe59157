// The usual division of exact sums: leading digits alone, by a whole weight below 2^49. `units` are
// those of the leading digits. update/means.pxi does the rest, and docs/internals/proofs.md has the
// proof.
#pragma once

#include "common.h"

// Exact below 2^51 in magnitude. Unlike a cast, this vectorises on every CPU.
ALWAYS_INLINE double small_to_double(uint64_t digit) {
    constexpr double rounder = 0x1.8p52;
    const uint64_t bits = bits_of(rounder) + digit;
    double lifted;
    memcpy(&lifted, &bits, 8);
    return lifted - rounder;
}

ALWAYS_INLINE double upper_half(double value) {
    const double spread = value * 134217729.0;
    return spread - (spread - value);
}

// The sum has at most 102 bits, so the remainder of the first quotient is exact (by Knuth's two-sum
// and Dekker's product), and the mean is certain.
ALWAYS_INLINE double divide_pair(double high, double low, double weight) {
    const double total = high + low, taken = total - high;
    const double quotient = total / weight, product = quotient * weight;
    const double a_high = upper_half(quotient), a_low = quotient - a_high;
    const double b_high = upper_half(weight), b_low = weight - b_high;
    const double lost =
        ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low;
    const double rest = ((high - (total - taken)) + (low - taken)) + ((total - product) - lost);
    return quotient + rest / weight;
}

// Nonzero if one of two leading digits is too long for small_to_double.
ALWAYS_INLINE uint64_t excess_of(int64_t digit) {
    return (uint64_t(digit) + (uint64_t(1) << 51)) >> 52;
}

// `low` is a column's lowest leading digit.
template <int leading>
ALWAYS_INLINE double mean_of(const int64_t* low, ptrdiff_t width, double low_unit, double high_unit,
                             double weight) {
    const uint64_t digit = uint64_t(low[0]);
    if constexpr (leading == 2)
        return divide_pair(small_to_double(uint64_t(low[width])) * high_unit,
                           small_to_double(digit) * low_unit, weight);
    // The halves of a single digit serve as two.
    const uint64_t upper = ((digit + (uint64_t(1) << 63)) >> 32) - (uint64_t(1) << 31);
    return divide_pair(small_to_double(upper) * (low_unit * 0x1p32),
                       small_to_double(digit & UINT32_MAX) * low_unit, weight);
}

// One cluster's sums, [digit][column]. Marks the columns that it cannot do, and returns whether any
// are.
bool divide_leading(const int64_t* __restrict sums, const Ledger* ledger, const double* units,
                    double weight, double* __restrict means, uint64_t* __restrict marks) {
    const ptrdiff_t width = ledger->width, others = ledger->digits - ledger->leading;
    const int64_t* const low = sums + others * width;
    const double low_unit = units[0], high_unit = units[ledger->leading - 1];
    if (ledger->leading == 1) {
        for (ptrdiff_t column = 0; column < width; ++column) {
            means[column] = mean_of<1>(low + column, width, low_unit, high_unit, weight);
            marks[column] = 0;
        }
    } else {
        for (ptrdiff_t column = 0; column < width; ++column) {
            means[column] = mean_of<2>(low + column, width, low_unit, high_unit, weight);
            marks[column] = excess_of(low[column]) | excess_of(low[width + column]);
        }
    }
    for (ptrdiff_t digit = 0; digit < others; ++digit)
        for (ptrdiff_t column = 0; column < width; ++column)
            marks[column] |= uint64_t(sums[digit * width + column]);
    uint64_t any = 0;
    for (ptrdiff_t column = 0; column < width; ++column) any |= marks[column];
    return any != 0;
}

// Whether the usual division will do for a cluster's whole row.
template <int leading>
ALWAYS_INLINE bool is_usual(const int64_t* row, ptrdiff_t width, ptrdiff_t low_at) {
    uint64_t any = (uint64_t(row[0]) | (uint64_t(row[0]) - 1)) >> 49;
    for (ptrdiff_t at = 1; at < low_at; ++at) any |= uint64_t(row[at]);
    if (leading == 2)
        in_spans(2 * width, [&](ptrdiff_t first, ptrdiff_t count) LAMBDA_INLINE {
            ROLLED
            for (ptrdiff_t at = 0; at < count; ++at) any |= excess_of(row[low_at + first + at]);
        });
    return any == 0;
}

template <int leading>
ptrdiff_t place_usual(const Ledger ledger, ptrdiff_t cluster, ptrdiff_t stop, const double* units,
                      double* centroids) {
    const ptrdiff_t width = ledger.width, low_at = 1 + (ledger.digits - leading) * width;
    const double low_unit = units[0], high_unit = units[leading - 1];
    for (; cluster < stop; ++cluster) {
        if (!ledger.touched[cluster]) continue;
        const int64_t* const row = ledger.table + cluster * ledger.stride;
        if (!is_usual<leading>(row, width, low_at)) break;
        const double weight = double(row[0]);
        uint64_t changes = 0;
        in_spans(width, [&](ptrdiff_t first, ptrdiff_t count) LAMBDA_INLINE {
            const int64_t* const low = row + low_at + first;
            double* const centroid = centroids + cluster * width + first;
            ROLLED
            for (ptrdiff_t column = 0; column < count; ++column) {
                const double mean =
                    mean_of<leading>(low + column, width, low_unit, high_unit, weight);
                changes |= bits_of(centroid[column] - mean);
                centroid[column] = mean;
            }
        });
        ledger.touched[cluster] = changes << 1 != 0;
    }
    return cluster;
}

// Moves the centroids of touched clusters to their means, and leaves only those touched that
// changed. Stops at the first cluster that is not usual, and returns it.
ptrdiff_t place_means(const Ledger* ledger, ptrdiff_t first, ptrdiff_t stop, const double* units,
                      double* centroids) {
    const auto place = ledger->leading == 1 ? place_usual<1> : place_usual<2>;
    return place(*ledger, first, stop, units, centroids);
}
