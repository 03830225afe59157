// The vector operations of portable.cpp, in AVX-512 as Skylake-X has it. Compiled a second time
// with KMEANS_FAST_VNNI, for CPUs that multiply and add integers in one instruction.
#include "../target.h"
#if defined(KMEANS_FAST_X86)

#if defined(__GNUC__) && !defined(__clang__)
// GCC 12 warns of the deliberately undefined vectors in its own header.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#include <immintrin.h>
#pragma GCC diagnostic pop
#else
#include <immintrin.h>
#endif
#include <math.h>
#include <string.h>

#include "../kernels.h"

namespace kmeans_fast {
namespace {

constexpr int lanes = 16;
constexpr int double_lanes = 8;
// A tile is one vector, and vpdpwssd needs 8 separate totals: two ports, four cycles of latency.
constexpr int filter_centroids = 8;
#if defined(KMEANS_FAST_VNNI)
constexpr int filter_tiles = 2;
constexpr bool dot8_wraps = false;
constexpr int centroid_offset = 128;
#else
constexpr int filter_tiles = 1;
constexpr bool dot8_wraps = true;
constexpr int centroid_offset = 64;
#endif

using Ints = __m512i;
using Floats = __m512;
using Doubles = __m512d;

inline __m128i load_quarter(const void* source) {
    return _mm_loadu_si128(static_cast<const __m128i*>(source));
}
inline __m256i load_half(const void* source) {
    return _mm256_loadu_si256(static_cast<const __m256i*>(source));
}
inline void store_half(void* target, __m256i a) {
    _mm256_storeu_si256(static_cast<__m256i*>(target), a);
}

inline Ints load_ints(const void* source) { return _mm512_loadu_si512(source); }
inline Floats load(const float* source) { return _mm512_loadu_ps(source); }
inline Doubles load(const double* source) { return _mm512_loadu_pd(source); }
inline void store(int32_t* target, Ints a) { _mm512_storeu_si512(target, a); }
inline void store(float* target, Floats a) { _mm512_storeu_ps(target, a); }
inline void store(double* target, Doubles a) { _mm512_storeu_pd(target, a); }
inline Ints splat(int32_t value) { return _mm512_set1_epi32(value); }
inline Floats splat(float value) { return _mm512_set1_ps(value); }
inline Doubles splat(double value) { return _mm512_set1_pd(value); }

inline Ints add(Ints a, Ints b) { return _mm512_add_epi32(a, b); }
inline Floats add(Floats a, Floats b) { return _mm512_add_ps(a, b); }
inline Doubles add(Doubles a, Doubles b) { return _mm512_add_pd(a, b); }
inline Floats subtract(Floats a, Floats b) { return _mm512_sub_ps(a, b); }
inline Doubles subtract(Doubles a, Doubles b) { return _mm512_sub_pd(a, b); }
inline Floats multiply(Floats a, Floats b) { return _mm512_mul_ps(a, b); }
inline Floats less_product(Floats total, Floats a, Floats b) {
    return _mm512_fnmadd_ps(a, b, total);
}
inline Doubles multiply(Doubles a, Doubles b) { return _mm512_mul_pd(a, b); }
inline Ints minimum(Ints a, Ints b) { return _mm512_min_epi32(a, b); }
inline Floats minimum(Floats a, Floats b) { return _mm512_min_ps(a, b); }
inline Doubles minimum(Doubles a, Doubles b) { return _mm512_min_pd(a, b); }
inline Ints maximum(Ints a, Ints b) { return _mm512_max_epi32(a, b); }
inline Floats maximum(Floats a, Floats b) { return _mm512_max_ps(a, b); }
inline Doubles maximum(Doubles a, Doubles b) { return _mm512_max_pd(a, b); }
inline Ints pick_less(Ints a, Ints b, Ints yes, Ints no) {
    return _mm512_mask_blend_epi32(_mm512_cmpgt_epi32_mask(b, a), no, yes);
}
inline Floats pick_less(Floats a, Floats b, Floats yes, Floats no) {
    return _mm512_mask_blend_ps(_mm512_cmp_ps_mask(a, b, _CMP_LT_OQ), no, yes);
}
inline Doubles pick_less(Doubles a, Doubles b, Doubles yes, Doubles no) {
    return _mm512_mask_blend_pd(_mm512_cmp_pd_mask(a, b, _CMP_LT_OQ), no, yes);
}

inline Ints bit_and(Ints a, Ints b) { return _mm512_and_si512(a, b); }
inline Ints halve(Ints a) { return _mm512_srli_epi32(a, 1); }
inline Floats to_floats(Ints a) { return _mm512_cvtepi32_ps(a); }
inline Ints to_ints(Floats a) { return _mm512_cvttps_epi32(a); }
inline Ints as_ints(Floats a) { return _mm512_castps_si512(a); }
inline Floats as_floats(Ints a) { return _mm512_castsi512_ps(a); }
template <int places>
Ints shift_left(Ints a) {
    return _mm512_slli_epi32(a, places);
}
inline Floats divide(Floats a, Floats b) { return _mm512_div_ps(a, b); }
inline Floats least_of_pairs(Floats a, Floats b) {
    const Ints even = _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
    return minimum(_mm512_permutex2var_ps(a, even, b),
                   _mm512_permutex2var_ps(a, add(even, splat(int32_t(1))), b));
}
inline Floats root(Floats a) { return _mm512_sqrt_ps(a); }
// As in avx2.cpp, separate loads: vgatherdps is slow on AMD, and with the Downfall microcode.
inline Floats gather(const float* table, const int32_t* i) {
    return _mm512_setr_ps(table[i[0]], table[i[1]], table[i[2]], table[i[3]], table[i[4]],
                          table[i[5]], table[i[6]], table[i[7]], table[i[8]], table[i[9]],
                          table[i[10]], table[i[11]], table[i[12]], table[i[13]], table[i[14]],
                          table[i[15]]);
}
constexpr int short_table = 32;
inline Floats look_up(const float* table, const int32_t* indices) {
    return _mm512_permutex2var_ps(load(table), load_ints(indices), load(table + lanes));
}
// Emits nothing. Without it GCC 12 may spill a widened mask as 16 bits, and load it again as 32.
template <class Mask>
unsigned widened(Mask mask) {
#if defined(__GNUC__) && !defined(__clang__) && defined(__AVX512F__)
    __asm__("" : "+k"(mask));
#endif
    return mask;
}
inline unsigned equal_bits(Ints a, Ints b) { return widened(_mm512_cmpeq_epi32_mask(a, b)); }
inline unsigned at_most_bits(Floats a, Floats b) {
    return widened(_mm512_cmp_ps_mask(a, b, _CMP_LE_OQ));
}

#if defined(KMEANS_FAST_VNNI)
#if defined(__GNUC__) && !defined(__clang__) && defined(__AVX512VNNI__)
// Given the intrinsics, GCC copies each total twice for each product, and loads a shared operand
// again for each of its uses. Both take longer than the products.
inline Ints dot16(Ints total, Ints a, Ints b) {
    __asm__("vpdpwssd {%2, %1, %0|%0, %1, %2}" : "+v"(total) : "v"(a), "v"(b));
    return total;
}
inline Ints dot8(Ints total, Ints a, Ints b) {
    __asm__("vpdpbusd {%2, %1, %0|%0, %1, %2}" : "+v"(total) : "v"(a), "v"(b));
    return total;
}
#else
inline Ints dot16(Ints total, Ints a, Ints b) { return _mm512_dpwssd_epi32(total, a, b); }
inline Ints dot8(Ints total, Ints a, Ints b) { return _mm512_dpbusd_epi32(total, a, b); }
#endif
inline Ints negate8(Ints total) { return _mm512_sub_epi32(_mm512_setzero_si512(), total); }
inline Ints widen8(Ints total) { return total; }
#else
inline Ints dot16(Ints total, Ints a, Ints b) { return add(total, _mm512_madd_epi16(a, b)); }
inline Ints dot8(Ints total, Ints a, Ints b) {
    return _mm512_add_epi16(total, _mm512_maddubs_epi16(a, b));
}
inline Ints negate8(Ints total) { return _mm512_sub_epi16(_mm512_setzero_si512(), total); }
inline Ints widen8(Ints total) { return _mm512_madd_epi16(total, _mm512_set1_epi16(1)); }
#endif

inline void load_columns(Ints* columns, const char* base, const int32_t* rows, ptrdiff_t stride) {
    Ints four[4];
    for (int r = 0; r < 4; ++r) {
        four[r] = _mm512_castsi128_si512(load_quarter(base + rows[r] * stride));
        four[r] = _mm512_inserti32x4(four[r], load_quarter(base + rows[r + 4] * stride), 1);
        four[r] = _mm512_inserti32x4(four[r], load_quarter(base + rows[r + 8] * stride), 2);
        four[r] = _mm512_inserti32x4(four[r], load_quarter(base + rows[r + 12] * stride), 3);
    }
    const Ints low01 = _mm512_unpacklo_epi32(four[0], four[1]),
               high01 = _mm512_unpackhi_epi32(four[0], four[1]);
    const Ints low23 = _mm512_unpacklo_epi32(four[2], four[3]),
               high23 = _mm512_unpackhi_epi32(four[2], four[3]);
    columns[0] = _mm512_unpacklo_epi64(low01, low23);
    columns[1] = _mm512_unpackhi_epi64(low01, low23);
    columns[2] = _mm512_unpacklo_epi64(high01, high23);
    columns[3] = _mm512_unpackhi_epi64(high01, high23);
}

inline unsigned loosen_bounds(uint16_t* bounds, const uint16_t* drifts, uint16_t rise) {
    const __m256i loosened = _mm256_subs_epu16(
        _mm256_subs_epu16(load_half(bounds), load_half(drifts)), _mm256_set1_epi16(short(rise)));
    store_half(bounds, loosened);
    return widened(_mm256_cmple_epu16_mask(loosened, _mm256_setzero_si256()));
}

inline void store_places(int32_t* target, const uint8_t* places, int32_t base) {
    const __m128i bytes = _mm_loadl_epi64(reinterpret_cast<const __m128i*>(places));
    store_half(target, _mm256_add_epi32(_mm256_set1_epi32(base), _mm256_cvtepu8_epi32(bytes)));
}

#include "x86_hints.h"

inline Doubles divide(Doubles a, Doubles b) { return _mm512_div_pd(a, b); }
inline Doubles root(Doubles a) { return _mm512_sqrt_pd(a); }
inline unsigned at_most_bits(Doubles a, Doubles b) {
    return widened(_mm512_cmp_pd_mask(a, b, _CMP_LE_OQ));
}
inline Ints dot8_widened(Ints total, Ints a, Ints b) {
#if defined(KMEANS_FAST_VNNI)
    return dot8(total, a, b);
#else
    return add(total, widen8(_mm512_maddubs_epi16(a, b)));
#endif
}

#include "../algorithms/all.h"

}  // namespace

#if defined(KMEANS_FAST_VNNI)
extern const Kernels avx512_vnni_kernels = kernels_named("avx512");
#else
extern const Kernels avx512_kernels = kernels_named("avx512");
#endif

}  // namespace kmeans_fast

#endif
