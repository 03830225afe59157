// The range of magnitudes in a run of values. The routines widen the extent that they are given.
#pragma once

#include "common.h"

inline void extend(Extent* extent, double magnitude) {
    if (magnitude != magnitude) magnitude = infinity;
    extent->largest = greatest(extent->largest, magnitude);
    if (magnitude > 0) extent->smallest = least(extent->smallest, magnitude);
}

void survey(const double* values, ptrdiff_t count, Extent* extent) {
    const Doubles zero = splat(0.0), none = splat(infinity);
    Doubles largest[2] = {zero, zero}, smallest[2] = {none, none}, total[2] = {zero, zero};
    ptrdiff_t at = 0;
    for (; at + 2 * double_lanes <= count; at += 2 * double_lanes) {
        for (int part = 0; part < 2; ++part) {
            const Doubles value = load(values + at + part * double_lanes);
            const Doubles magnitude = maximum(value, subtract(zero, value));
            total[part] = add(total[part], value);  // Only a sum is sure to keep a NaN.
            largest[part] = maximum(largest[part], magnitude);
            smallest[part] = minimum(smallest[part], pick_less(zero, magnitude, magnitude, none));
        }
    }
    double large[double_lanes], small[double_lanes];
    store(large, maximum(largest[0], largest[1]));
    store(small, minimum(smallest[0], smallest[1]));
    for (int lane = 0; lane < double_lanes; ++lane) {
        extend(extent, large[lane]);
        extent->smallest = least(extent->smallest, small[lane]);
    }
    const double sum = sum_of_lanes<double>(add(total[0], total[1]));
    if (sum != sum) extent->largest = infinity;
    for (; at < count; ++at) extend(extent, fabs(values[at]));
}

// Without its sign, a float orders like its bits, with NaN on top. Less one, zero is on top too.
void survey(const float* values, ptrdiff_t count, Extent* extent) {
    uint32_t largest = 0, smallest = UINT32_MAX;
    for (ptrdiff_t at = 0; at < count; ++at) {
        uint32_t bits;
        memcpy(&bits, values + at, 4);
        bits &= 0x7FFFFFFF;
        largest = greatest(largest, bits);
        smallest = least(smallest, bits - 1);
    }
    const uint32_t ends[2] = {largest, smallest + 1};
    float magnitudes[2];
    memcpy(magnitudes, ends, sizeof ends);
    extend(extent, magnitudes[0]);
    extend(extent, magnitudes[1]);
}

void survey(const Float16* values, ptrdiff_t count, Extent* extent) {
    uint16_t largest = 0, smallest = UINT16_MAX;
    for (ptrdiff_t at = 0; at < count; ++at) {
        const auto bits = uint16_t(values[at].bits & 0x7FFF);
        largest = greatest(largest, bits);
        smallest = least(smallest, uint16_t(bits - 1));
    }
    extend(extent, Float16{largest});
    extend(extent, Float16{uint16_t(smallest + 1)});
}

// The sums need no more of whole numbers than that none lies between 0 and 1.
template <class Byte>
void survey(const Byte* values, ptrdiff_t count, Extent* extent) {
    static_assert(sizeof(Byte) == 1, "a wider type needs a survey of its own");
    Byte highest = 0, lowest = 0;
    for (ptrdiff_t at = 0; at < count; ++at) {
        highest = greatest(highest, values[at]);
        lowest = least(lowest, values[at]);
    }
    extend(extent, greatest<int>(highest, -lowest));
    extent->smallest = least(extent->smallest, 1.0);
}

// `first` and `stop` count values, not rows.
void survey_values(const Rows* rows, ptrdiff_t first, ptrdiff_t stop, Extent* extent) {
    visit_values(*rows, [&](auto* values) { survey(values + first, stop - first, extent); });
}
