// Small helpers that several algorithms share.
#pragma once

#if defined(_MSC_VER)
#define ALWAYS_INLINE __forceinline
#define NEVER_INLINE __declspec(noinline)
#define LAMBDA_INLINE
#define UNROLLED
#define ROLLED
#else
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))
#define LAMBDA_INLINE __attribute__((always_inline))
// Totals stay in registers only if every loop over them is unrolled.
#define UNROLLED _Pragma("GCC unroll 16")
// GCC unrolls a short loop of a known length before it looks for vectors, and then finds none.
#define ROLLED _Pragma("GCC unroll 1")
#endif

static_assert(tile_points == 16,
              "a tile's lanes are listed as two bytes, and its bounds loosened as 16");
constexpr int tile_vectors = tile_points / lanes;
constexpr int vector_bytes = 4 * lanes;
constexpr double infinity = HUGE_VAL;

template <class Value>
Value least(Value a, Value b) {
    return a < b ? a : b;
}

template <class Value>
Value greatest(Value a, Value b) {
    return a > b ? a : b;
}

inline ptrdiff_t round_up(ptrdiff_t value, ptrdiff_t unit) {
    return (value + unit - 1) / unit * unit;
}

// Calls work(first, count) for a row's whole vectors, then for a half, a quarter and so on. Given
// one loop, compilers finish a narrow row a column at a time.
template <int span = double_lanes, class Work>
ALWAYS_INLINE void in_spans(ptrdiff_t width, Work work) {
    if constexpr (span == double_lanes) {
        work(ptrdiff_t(0), width & -span);
    } else if (width & span) {
        work(width & -(2 * span), ptrdiff_t(span));
    }
    if constexpr (span > 1) in_spans<span / 2>(width, work);
}

template <class Value, class Packed>
Value sum_of_lanes(Packed vector) {
    constexpr int count = sizeof(Packed) / sizeof(Value);
    Value values[count];
    store(values, vector);
    for (int half = count / 2; half > 0; half /= 2)
        for (int lane = 0; lane < half; ++lane) values[lane] += values[lane + half];
    return values[0];
}

inline float greatest_lane(Floats vector) {
    Floats negated = subtract(splat(0.0f), vector);
    for (int count = lanes; count > 1; count /= 2) negated = least_of_pairs(negated, negated);
    float values[lanes];
    store(values, negated);
    return -values[0];
}

// For each byte, the places of its set bits and their number.
struct SetBits {
    uint8_t places[256][8];
    uint8_t counts[256];

    constexpr SetBits() : places{}, counts{} {
        for (int byte = 0; byte < 256; ++byte)
            for (int place = 0; place < 8; ++place)
                if (byte >> place & 1) places[byte][counts[byte]++] = uint8_t(place);
    }
};
constexpr SetBits set_bits;

// Appends base + i for each set bit i of 16, without a branch. May scribble on 8 more entries.
ALWAYS_INLINE int32_t* append_lanes(int32_t* list, unsigned bits, int32_t base) {
    store_places(list, set_bits.places[bits & 255], base);
    list += set_bits.counts[bits & 255];
    store_places(list, set_bits.places[bits >> 8], base + 8);
    return list + set_bits.counts[bits >> 8];
}

template <class Value>
void widen(const Value* __restrict values, ptrdiff_t count, double* __restrict doubles) {
    for (ptrdiff_t at = 0; at < count; ++at) doubles[at] = values[at];
}

// `first` and `stop` count values, not rows.
void widen_values(const Rows* rows, ptrdiff_t first, ptrdiff_t stop, double* doubles) {
    visit_values(*rows, [&](auto* values) { widen(values + first, stop - first, doubles); });
}

void prefetch_bytes(const char* first, ptrdiff_t count) {
    for (ptrdiff_t at = 0; at < count; at += 64) prefetch(first + at);
    prefetch(first + count - 1);
}
