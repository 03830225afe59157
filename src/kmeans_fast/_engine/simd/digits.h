// Splits values and weights without error into integer digits, for dense and sparse sums alike.
// The functions are static, as the linker must not let one instruction set's copy serve another.
#pragma once

#include <stdint.h>
#include <string.h>

namespace kmeans_fast {

static inline uint64_t bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, 8);
    return bits;
}

// Returns the integer with abs(value) = integer × 2^(power - 1074).
static inline uint64_t split_double(double value, int* power) {
    const uint64_t bits = bits_of(value), hidden = uint64_t(1) << 52;
    const int field = int(bits >> 52) & 2047;
    *power = field > 0 ? field - 1 : 0;
    return (bits & (hidden - 1)) | (field > 0 ? hidden : 0);
}

// Adding 1.5 × 2^52 units rounds a value to whole units, whose count is then in its low bits.
static inline int64_t take_digit(double& rest, double rounder) {
    const double lifted = rest + rounder;
    rest -= lifted - rounder;
    return int64_t(bits_of(lifted) - bits_of(rounder));
}

// The digits of a weight, from its lowest nonzero one to its highest.
struct Weight {
    int lowest, count;
    int64_t factors[8];  // the most digits that 53 bits can reach into
};

// On a grid of `digits` digits of `bits` bits, the lowest of which counts units of 2^exponent.
static inline Weight split_weight(double value, int bits, int exponent, int digits) {
    int power;
    uint64_t whole = split_double(value, &power);
    int shift = power - 1074 - exponent;
    if (shift < 0) {  // Only zeros are shifted out.
        whole >>= shift > -63 ? -shift : 63;
        shift = 0;
    }
    Weight weight{shift / bits, 0, {}};
    shift %= bits;
    // The limit holds even if the caller has changed the weight since it was checked.
    while (whole != 0 && weight.lowest + weight.count < digits) {
        const auto digit = int64_t((whole << shift) & ((uint64_t(1) << bits) - 1));
        if (digit == 0 && weight.count == 0)
            ++weight.lowest;
        else
            weight.factors[weight.count++] = digit;
        whole >>= bits - shift;
        shift = 0;
    }
    return weight;
}

}  // namespace kmeans_fast
