// From the dot product of two packed rows to proven bounds on their distance.
#pragma once

#include "common.h"

// The share of the squared norms that covers float32 arithmetic and the contract's own rounding.
constexpr float rounding_share = 0x1p-19f;

// Scalar twins of the vector operations, so that one formula serves a pair or a vector of pairs.
inline float add(float a, float b) { return a + b; }
inline float subtract(float a, float b) { return a - b; }
inline float multiply(float a, float b) { return a * b; }
inline float maximum(float a, float b) { return greatest(a, b); }
inline float root(float a) { return sqrtf(a); }

// A Scaling in each lane.
struct Scalings {
    Floats step, square, length, residual;
};

// The distance is within `shift` of the root of something within `error` of `square`.
template <int bits, class Row>
struct Estimate {
    using Number = decltype(Row::step);
    Number square, error, shift;

    ALWAYS_INLINE Estimate(const Row& x, const Row& c, Number dot, Number rounding) {
        const Number squares = add(x.square, c.square),
                     product = multiply(multiply(x.step, c.step), dot);
        square = subtract(squares, add(product, product));
        error = multiply(rounding, squares);
        shift = add(x.residual, c.residual);  // 16 bits: the triangle inequality
        if (bits == 8) {                      // 8 bits: Cauchy-Schwarz on the dot product
            const Number lost = add(multiply(x.residual, c.length), multiply(x.length, c.residual));
            error = add(error, add(lost, lost));
        }
    }

    ALWAYS_INLINE Number lower(Number zero) const {
        const Number distance = root(maximum(subtract(square, error), zero));
        return bits == 8 ? distance : maximum(subtract(distance, shift), zero);
    }

    ALWAYS_INLINE Number upper() const {
        const Number distance = root(add(square, error));
        return bits == 8 ? distance : add(distance, shift);
    }
};
