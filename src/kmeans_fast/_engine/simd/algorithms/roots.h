// From squared distances to lengths, for the silhouette. A root is correctly rounded at any width.
#pragma once

#include "common.h"

constexpr int half_mantissa = 26;

void take_roots(double* values, ptrdiff_t count) {
    for (ptrdiff_t at = 0; at < count; ++at) values[at] = sqrt(values[at]);
}

// Adds each lane's length to its label's sum as an integer, so that the order cannot matter. Adding
// a power of two above the length rounds it to 2^-52 of that power, and leaves it in the mantissa.
void add_roots(const double* __restrict squares, const int32_t* __restrict labels, ptrdiff_t count,
               const double* __restrict powers, uint64_t* __restrict sums) {
    for (ptrdiff_t row = 0; row < count; ++row, squares += tile_points) {
        const ptrdiff_t label = labels[row];
        if (label < 0) continue;
        double raised[tile_points];
        uint64_t bits[tile_points];
        for (int lane = 0; lane < tile_points; ++lane)
            raised[lane] = sqrt(squares[lane]) + powers[label * tile_points + lane];
        memcpy(bits, raised, sizeof bits);
        uint64_t* halves = sums + 2 * label * tile_points;
        constexpr uint64_t mask = (uint64_t(1) << half_mantissa) - 1;
        for (int lane = 0; lane < tile_points; ++lane) {
            halves[lane] += bits[lane] & mask;
            halves[tile_points + lane] += bits[lane] >> half_mantissa & mask;
        }
    }
}
