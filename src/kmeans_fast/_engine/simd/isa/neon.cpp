// The vector operations of portable.cpp, in the NEON that every 64-bit Arm CPU has. Compiled a
// second time with KMEANS_FAST_SDOT, for CPUs with the dot product of bytes.
#include "../target.h"
#if defined(KMEANS_FAST_ARM)

#include <arm_neon.h>
#include <math.h>
#include <string.h>
#if defined(_MSC_VER)
#include <intrin.h>
#endif

#include "../kernels.h"

namespace kmeans_fast {
namespace {

constexpr int lanes = 4;
constexpr int double_lanes = 2;
// Eight totals hide the latency of smlal. Sixteen would not fit the registers beside the leaders
// and a narrow tile.
constexpr int filter_centroids = 2;
constexpr int filter_tiles = 1;
constexpr bool dot8_wraps = false;
constexpr int centroid_offset = 64;

// MSVC gives all NEON vectors one type, so overloads need these wrappers.
struct Ints {
    int32x4_t all;
};
struct Floats {
    float32x4_t all;
};
struct Doubles {
    float64x2_t all;
};

inline Ints load_ints(const void* source) {
    return {vreinterpretq_s32_u8(vld1q_u8(static_cast<const uint8_t*>(source)))};
}
inline Floats load(const float* source) { return {vld1q_f32(source)}; }
inline Doubles load(const double* source) { return {vld1q_f64(source)}; }
inline void store(int32_t* target, Ints a) { vst1q_s32(target, a.all); }
inline void store(float* target, Floats a) { vst1q_f32(target, a.all); }
inline void store(double* target, Doubles a) { vst1q_f64(target, a.all); }
inline Ints splat(int32_t value) { return {vdupq_n_s32(value)}; }
inline Floats splat(float value) { return {vdupq_n_f32(value)}; }
inline Doubles splat(double value) { return {vdupq_n_f64(value)}; }

// Unsigned, since GCC takes a signed vector sum never to wrap.
inline Ints add(Ints a, Ints b) {
    return {vreinterpretq_s32_u32(
        vaddq_u32(vreinterpretq_u32_s32(a.all), vreinterpretq_u32_s32(b.all)))};
}
inline Floats add(Floats a, Floats b) { return {vaddq_f32(a.all, b.all)}; }
inline Doubles add(Doubles a, Doubles b) { return {vaddq_f64(a.all, b.all)}; }
inline Floats subtract(Floats a, Floats b) { return {vsubq_f32(a.all, b.all)}; }
inline Doubles subtract(Doubles a, Doubles b) { return {vsubq_f64(a.all, b.all)}; }
inline Floats multiply(Floats a, Floats b) { return {vmulq_f32(a.all, b.all)}; }
inline Floats less_product(Floats total, Floats a, Floats b) {
    return {vfmsq_f32(total.all, a.all, b.all)};
}
inline Doubles multiply(Doubles a, Doubles b) { return {vmulq_f64(a.all, b.all)}; }
inline Ints minimum(Ints a, Ints b) { return {vminq_s32(a.all, b.all)}; }
inline Floats minimum(Floats a, Floats b) { return {vminq_f32(a.all, b.all)}; }
inline Doubles minimum(Doubles a, Doubles b) { return {vminq_f64(a.all, b.all)}; }
inline Ints maximum(Ints a, Ints b) { return {vmaxq_s32(a.all, b.all)}; }
inline Floats maximum(Floats a, Floats b) { return {vmaxq_f32(a.all, b.all)}; }
inline Doubles maximum(Doubles a, Doubles b) { return {vmaxq_f64(a.all, b.all)}; }
inline Ints pick_less(Ints a, Ints b, Ints yes, Ints no) {
    return {vbslq_s32(vcltq_s32(a.all, b.all), yes.all, no.all)};
}
inline Floats pick_less(Floats a, Floats b, Floats yes, Floats no) {
    return {vbslq_f32(vcltq_f32(a.all, b.all), yes.all, no.all)};
}
inline Doubles pick_less(Doubles a, Doubles b, Doubles yes, Doubles no) {
    return {vbslq_f64(vcltq_f64(a.all, b.all), yes.all, no.all)};
}

inline Ints bit_and(Ints a, Ints b) { return {vandq_s32(a.all, b.all)}; }
inline Ints halve(Ints a) { return {vshrq_n_s32(a.all, 1)}; }
inline Floats to_floats(Ints a) { return {vcvtq_f32_s32(a.all)}; }
inline Ints to_ints(Floats a) { return {vcvtq_s32_f32(a.all)}; }
inline Ints as_ints(Floats a) { return {vreinterpretq_s32_f32(a.all)}; }
inline Floats as_floats(Ints a) { return {vreinterpretq_f32_s32(a.all)}; }
template <int places>
Ints shift_left(Ints a) {
    return {vreinterpretq_s32_u32(vshlq_n_u32(vreinterpretq_u32_s32(a.all), places))};
}
inline Floats divide(Floats a, Floats b) { return {vdivq_f32(a.all, b.all)}; }
inline Floats least_of_pairs(Floats a, Floats b) { return {vpminq_f32(a.all, b.all)}; }
inline Floats root(Floats a) { return {vsqrtq_f32(a.all)}; }
inline Floats gather(const float* table, const int32_t* indices) {
    float32x4_t values = vld1q_dup_f32(table + indices[0]);
    values = vld1q_lane_f32(table + indices[1], values, 1);
    values = vld1q_lane_f32(table + indices[2], values, 2);
    return {vld1q_lane_f32(table + indices[3], values, 3)};
}
constexpr int short_table = 0;
inline Floats look_up(const float* table, const int32_t* indices) { return gather(table, indices); }
inline unsigned equal_bits(Ints a, Ints b) {
    static constexpr uint32_t bits[4] = {1, 2, 4, 8};
    return vaddvq_u32(vandq_u32(vceqq_s32(a.all, b.all), vld1q_u32(bits)));
}
inline unsigned at_most_bits(Floats a, Floats b) {
    static constexpr uint32_t bits[4] = {1, 2, 4, 8};
    return vaddvq_u32(vandq_u32(vcleq_f32(a.all, b.all), vld1q_u32(bits)));
}

// The first int16 of each lane, then the second of each.
inline int16x8_t unzip(Ints a) {
    static constexpr uint8_t order[16] = {0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15};
    return vreinterpretq_s16_u8(vqtbl1q_u8(vreinterpretq_u8_s32(a.all), vld1q_u8(order)));
}
// A block of products uses each vector several times and unzips it once, which leaves little more
// than two instructions a product. Adding neighbouring products afterwards would take four.
inline Ints dot16(Ints total, Ints a, Ints b) {
    const int16x8_t first = unzip(a), second = unzip(b);
    const int32x4_t part = vmlal_s16(total.all, vget_low_s16(first), vget_low_s16(second));
    return {vmlal_high_s16(part, first, second)};
}

// a's bytes are below 128, so they may be read as signed.
inline Ints dot8(Ints total, Ints a, Ints b) {
    const int8x16_t first = vreinterpretq_s8_s32(a.all), second = vreinterpretq_s8_s32(b.all);
#if defined(KMEANS_FAST_SDOT)
    return {vdotq_s32(total.all, first, second)};
#else
    // Two products fit an int16: 2 × 127² < 2^15.
    const int16x8_t low = vmull_s8(vget_low_s8(first), vget_low_s8(second));
    return {vpadalq_s16(total.all, vpaddq_s16(low, vmull_high_s8(first, second)))};
#endif
}
inline Ints negate8(Ints total) { return {vnegq_s32(total.all)}; }
inline Ints widen8(Ints total) { return total; }

inline void load_columns(Ints* columns, const char* base, const int32_t* rows, ptrdiff_t stride) {
    int32x4_t row[4];
    for (int r = 0; r < 4; ++r) row[r] = load_ints(base + rows[r] * stride).all;
    const int32x4_t low02 = vzip1q_s32(row[0], row[2]), high02 = vzip2q_s32(row[0], row[2]);
    const int32x4_t low13 = vzip1q_s32(row[1], row[3]), high13 = vzip2q_s32(row[1], row[3]);
    columns[0].all = vzip1q_s32(low02, low13);
    columns[1].all = vzip2q_s32(low02, low13);
    columns[2].all = vzip1q_s32(high02, high13);
    columns[3].all = vzip2q_s32(high02, high13);
}

inline unsigned loosen_bounds(uint16_t* bounds, const uint16_t* drifts, uint16_t rise) {
    static constexpr uint16_t bits[16] = {1,   2,   4,    8,    16,   32,   64,    128,
                                          256, 512, 1024, 2048, 4096, 8192, 16384, 32768};
    uint16x8_t reached[2];
    for (int half = 0; half < 2; ++half) {
        const uint16x8_t loosened =
            vqsubq_u16(vqsubq_u16(vld1q_u16(bounds + 8 * half), vld1q_u16(drifts + 8 * half)),
                       vdupq_n_u16(rise));
        vst1q_u16(bounds + 8 * half, loosened);
        reached[half] = vandq_u16(vceqzq_u16(loosened), vld1q_u16(bits + 8 * half));
    }
    return vaddvq_u16(vorrq_u16(reached[0], reached[1]));
}

inline void store_places(int32_t* target, const uint8_t* places, int32_t base) {
    const int16x8_t words = vreinterpretq_s16_u16(vmovl_u8(vld1_u8(places)));
    vst1q_s32(target, vaddw_s16(vdupq_n_s32(base), vget_low_s16(words)));
    vst1q_s32(target + 4, vaddw_high_s16(vdupq_n_s32(base), words));
}

inline void prefetch(const void* address) {
#if defined(_MSC_VER) && !defined(__clang__)
    __prefetch(address);
#else
    __builtin_prefetch(address, 0, 2);
    __asm__ volatile("");  // Otherwise GCC may drop the call, as one without an effect.
#endif
}

inline void prefetch_near(const void* address) {
#if defined(_MSC_VER) && !defined(__clang__)
    __prefetch(address);
#else
    __builtin_prefetch(address, 0, 3);
    __asm__ volatile("");
#endif
}

inline Doubles divide(Doubles a, Doubles b) { return {vdivq_f64(a.all, b.all)}; }
inline Doubles root(Doubles a) { return {vsqrtq_f64(a.all)}; }
inline unsigned at_most_bits(Doubles a, Doubles b) {
    static constexpr uint64_t bits[2] = {1, 2};
    return unsigned(vaddvq_u64(vandq_u64(vcleq_f64(a.all, b.all), vld1q_u64(bits))));
}
inline Ints dot8_widened(Ints total, Ints a, Ints b) { return dot8(total, a, b); }

#include "../algorithms/all.h"

}  // namespace

#if defined(KMEANS_FAST_SDOT)
extern const Kernels neon_sdot_kernels = kernels_named("neon");
#else
extern const Kernels neon_kernels = kernels_named("neon");
#endif

}  // namespace kmeans_fast

#endif
