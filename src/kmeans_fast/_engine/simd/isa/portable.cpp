// The vector operations in plain C++: the fallback for any CPU, and the definition of what the
// other instruction sets must do. Loads and stores need no alignment.
#include <math.h>
#include <string.h>

#include "../kernels.h"

namespace kmeans_fast {
namespace {

constexpr int lanes = 4;         // of Ints and Floats
constexpr int double_lanes = 2;  // of Doubles
// How many centroids the Hamerly filter keeps in registers beside a tile: 1, 2, 4 or 8.
constexpr int filter_centroids = 1;
// How many tiles the pair filter keeps there beside as many centroids: 1 or 2.
constexpr int filter_tiles = 1;
// Whether dot8 holds its total as int16.
constexpr bool dot8_wraps = false;
// Half the range of dot8's unsigned bytes, and so what an 8-bit centroid is stored with.
constexpr int centroid_offset = 64;

template <class Value, int count>
struct Vector {
    Value lane[count];
};
using Ints = Vector<int32_t, lanes>;
using Floats = Vector<float, lanes>;
using Doubles = Vector<double, double_lanes>;

template <class Value, int count, class Function>
Vector<Value, count> each_lane(Function function) {
    Vector<Value, count> result;
    for (int i = 0; i < count; ++i) result.lane[i] = static_cast<Value>(function(i));
    return result;
}

template <class Result>
Result load_any(const void* source) {
    Result result;
    memcpy(&result, source, sizeof result);
    return result;
}

inline Ints load_ints(const void* source) { return load_any<Ints>(source); }
inline Floats load(const float* source) { return load_any<Floats>(source); }
inline Doubles load(const double* source) { return load_any<Doubles>(source); }
template <class Value, int count>
void store(Value* target, Vector<Value, count> a) {
    memcpy(target, &a, sizeof a);
}
inline Ints splat(int32_t value) { return {{value, value, value, value}}; }
inline Floats splat(float value) { return {{value, value, value, value}}; }
inline Doubles splat(double value) { return {{value, value}}; }

template <class Value, int count>
Vector<Value, count> add(Vector<Value, count> a, Vector<Value, count> b) {
    return each_lane<Value, count>([&](int i) { return a.lane[i] + b.lane[i]; });
}
// Integer sums wrap around.
inline Ints add(Ints a, Ints b) {
    return each_lane<int32_t, lanes>(
        [&](int i) { return uint32_t(a.lane[i]) + uint32_t(b.lane[i]); });
}
// For Floats and Doubles.
template <class Value, int count>
Vector<Value, count> subtract(Vector<Value, count> a, Vector<Value, count> b) {
    return each_lane<Value, count>([&](int i) { return a.lane[i] - b.lane[i]; });
}
template <class Value, int count>
Vector<Value, count> multiply(Vector<Value, count> a, Vector<Value, count> b) {
    return each_lane<Value, count>([&](int i) { return a.lane[i] * b.lane[i]; });
}
// Others round this only once, so it serves filters alone, and never the search.
inline Floats less_product(Floats total, Floats a, Floats b) {
    return subtract(total, multiply(a, b));
}
// a < b ? yes : no, for all three types.
template <class Value, int count>
Vector<Value, count> pick_less(Vector<Value, count> a, Vector<Value, count> b,
                               Vector<Value, count> yes, Vector<Value, count> no) {
    return each_lane<Value, count>(
        [&](int i) { return a.lane[i] < b.lane[i] ? yes.lane[i] : no.lane[i]; });
}
// For all three types. Nothing depends on what these make of a NaN.
template <class Value, int count>
Vector<Value, count> minimum(Vector<Value, count> a, Vector<Value, count> b) {
    return pick_less(a, b, a, b);
}
template <class Value, int count>
Vector<Value, count> maximum(Vector<Value, count> a, Vector<Value, count> b) {
    return pick_less(b, a, a, b);
}

inline Ints bit_and(Ints a, Ints b) {
    return each_lane<int32_t, lanes>([&](int i) { return a.lane[i] & b.lane[i]; });
}
// Of values that are not negative.
inline Ints halve(Ints a) {
    return each_lane<int32_t, lanes>([&](int i) { return a.lane[i] >> 1; });
}
inline Floats to_floats(Ints a) {
    return each_lane<float, lanes>([&](int i) { return a.lane[i]; });
}
// Of whole numbers.
inline Ints to_ints(Floats a) {
    return each_lane<int32_t, lanes>([&](int i) { return a.lane[i]; });
}
// The same bits.
inline Ints as_ints(Floats a) { return load_any<Ints>(&a); }
inline Floats as_floats(Ints a) { return load_any<Floats>(&a); }
template <int places>
Ints shift_left(Ints a) {
    return each_lane<int32_t, lanes>([&](int i) { return uint32_t(a.lane[i]) << places; });
}
inline Floats divide(Floats a, Floats b) {
    return each_lane<float, lanes>([&](int i) { return a.lane[i] / b.lane[i]; });
}
// The lesser of each two neighbouring lanes, first of a and then of b.
inline Floats least_of_pairs(Floats a, Floats b) {
    return minimum(Floats{{a.lane[0], a.lane[2], b.lane[0], b.lane[2]}},
                   Floats{{a.lane[1], a.lane[3], b.lane[1], b.lane[3]}});
}
inline Floats root(Floats a) {
    return each_lane<float, lanes>([&](int i) { return sqrtf(a.lane[i]); });
}
inline Floats gather(const float* table, const int32_t* indices) {
    return each_lane<float, lanes>([&](int i) { return table[indices[i]]; });
}

// The same from a table of short_table entries, which may be held in registers. An index counts
// modulo that, and a negative one gives any value.
constexpr int short_table = 0;
inline Floats look_up(const float* table, const int32_t* indices) { return gather(table, indices); }

// Bit i tells whether a <= b in lane i.
inline unsigned at_most_bits(Floats a, Floats b) {
    unsigned bits = 0;
    for (int i = 0; i < lanes; ++i) bits |= unsigned(a.lane[i] <= b.lane[i]) << i;
    return bits;
}

// Bit i tells whether a == b in lane i.
inline unsigned equal_bits(Ints a, Ints b) {
    unsigned bits = 0;
    for (int i = 0; i < lanes; ++i) bits |= unsigned(a.lane[i] == b.lane[i]) << i;
    return bits;
}

// Each lane of a and b is two int16; their two products are added to the lane of the total.
inline Ints dot16(Ints total, Ints a, Ints b) {
    int16_t first[2 * lanes], second[2 * lanes];
    memcpy(first, &a, sizeof a);
    memcpy(second, &b, sizeof b);
    return add(total, each_lane<int32_t, lanes>([&](int i) {
                   return first[2 * i] * second[2 * i] + first[2 * i + 1] * second[2 * i + 1];
               }));
}

// The same for bytes, of which a's are 0 to 2 × centroid_offset - 1 and b's are -127 to 127. The
// total may be held as wrapping int16, one for each two bytes; negate8 negates it and widen8 makes
// it int32.
inline Ints dot8(Ints total, Ints a, Ints b) {
    int8_t first[4 * lanes], second[4 * lanes];
    memcpy(first, &a, sizeof a);
    memcpy(second, &b, sizeof b);
    for (int i = 0; i < 4 * lanes; ++i) total.lane[i / 4] += first[i] * second[i];
    return total;
}
inline Ints negate8(Ints total) {
    return each_lane<int32_t, lanes>([&](int i) { return -total.lane[i]; });
}
inline Ints widen8(Ints total) { return total; }

// Lane r of columns[i] is the i-th int32 at base + rows[r] * stride, for i from 0 to 3.
inline void load_columns(Ints* columns, const char* base, const int32_t* rows, ptrdiff_t stride) {
    for (int r = 0; r < lanes; ++r)
        for (int i = 0; i < 4; ++i) memcpy(&columns[i].lane[r], base + rows[r] * stride + 4 * i, 4);
}

// Takes their drifts and the rise off 16 bounds, stopping at 0. Bit i tells whether bound i is 0.
inline unsigned loosen_bounds(uint16_t* bounds, const uint16_t* drifts, uint16_t rise) {
    unsigned bits = 0;
    for (int i = 0; i < tile_points; ++i) {
        const int left = bounds[i] - drifts[i] - rise;
        bounds[i] = uint16_t(left > 0 ? left : 0);
        bits |= unsigned(left <= 0) << i;
    }
    return bits;
}

// Writes base + places[i] for i from 0 to 7.
inline void store_places(int32_t* target, const uint8_t* places, int32_t base) {
    for (int i = 0; i < 8; ++i) target[i] = base + places[i];
}

// A hint that memory will be read soon.
inline void prefetch(const void*) {}
// The same, into the nearest cache.
inline void prefetch_near(const void*) {}

inline Doubles divide(Doubles a, Doubles b) {
    return {{a.lane[0] / b.lane[0], a.lane[1] / b.lane[1]}};
}
inline Doubles root(Doubles a) { return {{sqrt(a.lane[0]), sqrt(a.lane[1])}}; }
inline unsigned at_most_bits(Doubles a, Doubles b) {
    return unsigned(a.lane[0] <= b.lane[0]) | unsigned(a.lane[1] <= b.lane[1]) << 1;
}
// As dot8, but the total is int32 on every CPU.
inline Ints dot8_widened(Ints total, Ints a, Ints b) { return dot8(total, a, b); }

#include "../algorithms/all.h"

}  // namespace

extern const Kernels portable_kernels = kernels_named("portable");

}  // namespace kmeans_fast
