// The vector operations of portable.cpp, in AVX2. Compiled a second time with KMEANS_FAST_VNNI, for
// CPUs that multiply and add integers in one instruction.
#include "../target.h"
#if defined(KMEANS_FAST_X86) && (!defined(KMEANS_FAST_VNNI) || defined(KMEANS_FAST_KNOWS_AVX_VNNI))

#include <immintrin.h>
#include <math.h>
#include <string.h>

#include "../kernels.h"

namespace kmeans_fast {
namespace {

constexpr int lanes = 8;
constexpr int double_lanes = 4;
constexpr int filter_centroids = 4;
constexpr int filter_tiles = 1;
#if defined(KMEANS_FAST_VNNI)
constexpr bool dot8_wraps = false;
#else
constexpr bool dot8_wraps = true;
#endif
constexpr int centroid_offset = dot8_wraps ? 64 : 128;

using Ints = __m256i;
using Floats = __m256;
using Doubles = __m256d;

inline Ints load_ints(const void* source) {
    return _mm256_loadu_si256(static_cast<const Ints*>(source));
}
inline Floats load(const float* source) { return _mm256_loadu_ps(source); }
inline Doubles load(const double* source) { return _mm256_loadu_pd(source); }
inline void store(int32_t* target, Ints a) {
    _mm256_storeu_si256(reinterpret_cast<Ints*>(target), a);
}
inline void store(float* target, Floats a) { _mm256_storeu_ps(target, a); }
inline void store(double* target, Doubles a) { _mm256_storeu_pd(target, a); }
inline Ints splat(int32_t value) { return _mm256_set1_epi32(value); }
inline Floats splat(float value) { return _mm256_set1_ps(value); }
inline Doubles splat(double value) { return _mm256_set1_pd(value); }

inline Ints add(Ints a, Ints b) { return _mm256_add_epi32(a, b); }
inline Floats add(Floats a, Floats b) { return _mm256_add_ps(a, b); }
inline Doubles add(Doubles a, Doubles b) { return _mm256_add_pd(a, b); }
inline Floats subtract(Floats a, Floats b) { return _mm256_sub_ps(a, b); }
inline Doubles subtract(Doubles a, Doubles b) { return _mm256_sub_pd(a, b); }
inline Floats multiply(Floats a, Floats b) { return _mm256_mul_ps(a, b); }
inline Floats less_product(Floats total, Floats a, Floats b) {
    return _mm256_fnmadd_ps(a, b, total);
}
inline Doubles multiply(Doubles a, Doubles b) { return _mm256_mul_pd(a, b); }
inline Ints minimum(Ints a, Ints b) { return _mm256_min_epi32(a, b); }
inline Floats minimum(Floats a, Floats b) { return _mm256_min_ps(a, b); }
inline Doubles minimum(Doubles a, Doubles b) { return _mm256_min_pd(a, b); }
inline Ints maximum(Ints a, Ints b) { return _mm256_max_epi32(a, b); }
inline Floats maximum(Floats a, Floats b) { return _mm256_max_ps(a, b); }
inline Doubles maximum(Doubles a, Doubles b) { return _mm256_max_pd(a, b); }
inline Ints pick_less(Ints a, Ints b, Ints yes, Ints no) {
    return _mm256_blendv_epi8(no, yes, _mm256_cmpgt_epi32(b, a));
}
inline Floats pick_less(Floats a, Floats b, Floats yes, Floats no) {
    return _mm256_blendv_ps(no, yes, _mm256_cmp_ps(a, b, _CMP_LT_OQ));
}
inline Doubles pick_less(Doubles a, Doubles b, Doubles yes, Doubles no) {
    return _mm256_blendv_pd(no, yes, _mm256_cmp_pd(a, b, _CMP_LT_OQ));
}

inline Ints bit_and(Ints a, Ints b) { return _mm256_and_si256(a, b); }
inline Ints halve(Ints a) { return _mm256_srli_epi32(a, 1); }
inline Floats to_floats(Ints a) { return _mm256_cvtepi32_ps(a); }
inline Ints to_ints(Floats a) { return _mm256_cvttps_epi32(a); }
inline Ints as_ints(Floats a) { return _mm256_castps_si256(a); }
inline Floats as_floats(Ints a) { return _mm256_castsi256_ps(a); }
template <int places>
Ints shift_left(Ints a) {
    return _mm256_slli_epi32(a, places);
}
inline Floats divide(Floats a, Floats b) { return _mm256_div_ps(a, b); }
inline Floats least_of_pairs(Floats a, Floats b) {
    const Floats mixed = minimum(_mm256_shuffle_ps(a, b, 0x88), _mm256_shuffle_ps(a, b, 0xDD));
    return as_floats(_mm256_permute4x64_epi64(as_ints(mixed), 0xD8));
}
inline Floats root(Floats a) { return _mm256_sqrt_ps(a); }
// Eight loads beat vgatherdps on AMD, and on Intel with the Downfall microcode.
inline Floats gather(const float* table, const int32_t* i) {
    return _mm256_setr_ps(table[i[0]], table[i[1]], table[i[2]], table[i[3]], table[i[4]],
                          table[i[5]], table[i[6]], table[i[7]]);
}
constexpr int short_table = 8;
inline Floats look_up(const float* table, const int32_t* indices) {
    return _mm256_permutevar8x32_ps(load(table), load_ints(indices));
}
inline unsigned equal_bits(Ints a, Ints b) {
    return unsigned(_mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpeq_epi32(a, b))));
}
inline unsigned at_most_bits(Floats a, Floats b) {
    return unsigned(_mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_LE_OQ)));
}

#if defined(KMEANS_FAST_VNNI) && defined(__GNUC__)
// Unlike the intrinsics, these need no flag, which an older compiler would refuse.
inline Ints dot16(Ints total, Ints a, Ints b) {
    __asm__("%{vex%} vpdpwssd {%2, %1, %0|%0, %1, %2}" : "+x"(total) : "x"(a), "x"(b));
    return total;
}
inline Ints dot8(Ints total, Ints a, Ints b) {
    __asm__("%{vex%} vpdpbusd {%2, %1, %0|%0, %1, %2}" : "+x"(total) : "x"(a), "x"(b));
    return total;
}
#elif defined(KMEANS_FAST_VNNI)
inline Ints dot16(Ints total, Ints a, Ints b) { return _mm256_dpwssd_avx_epi32(total, a, b); }
inline Ints dot8(Ints total, Ints a, Ints b) { return _mm256_dpbusd_avx_epi32(total, a, b); }
#elif defined(__GNUC__) && !defined(__clang__)
// Given the intrinsics, GCC copies each total for each product.
inline Ints dot16(Ints total, Ints a, Ints b) {
    __asm__("vpaddd {%1, %0, %0|%0, %0, %1}" : "+x"(total) : "x"(_mm256_madd_epi16(a, b)));
    return total;
}
inline Ints dot8(Ints total, Ints a, Ints b) {
    __asm__("vpaddw {%1, %0, %0|%0, %0, %1}" : "+x"(total) : "x"(_mm256_maddubs_epi16(a, b)));
    return total;
}
#else
inline Ints dot16(Ints total, Ints a, Ints b) { return add(total, _mm256_madd_epi16(a, b)); }
inline Ints dot8(Ints total, Ints a, Ints b) {
    return _mm256_add_epi16(total, _mm256_maddubs_epi16(a, b));
}
#endif
inline Ints negate8(Ints total) { return _mm256_sub_epi16(_mm256_setzero_si256(), total); }
inline Ints widen8(Ints total) {
    return dot8_wraps ? _mm256_madd_epi16(total, _mm256_set1_epi16(1)) : total;
}

inline void load_columns(Ints* columns, const char* base, const int32_t* rows, ptrdiff_t stride) {
    Ints two[4];
    for (int r = 0; r < 4; ++r)
        two[r] = _mm256_loadu2_m128i(reinterpret_cast<const __m128i*>(base + rows[r + 4] * stride),
                                     reinterpret_cast<const __m128i*>(base + rows[r] * stride));
    const Ints low01 = _mm256_unpacklo_epi32(two[0], two[1]),
               high01 = _mm256_unpackhi_epi32(two[0], two[1]);
    const Ints low23 = _mm256_unpacklo_epi32(two[2], two[3]),
               high23 = _mm256_unpackhi_epi32(two[2], two[3]);
    columns[0] = _mm256_unpacklo_epi64(low01, low23);
    columns[1] = _mm256_unpackhi_epi64(low01, low23);
    columns[2] = _mm256_unpacklo_epi64(high01, high23);
    columns[3] = _mm256_unpackhi_epi64(high01, high23);
}

inline unsigned loosen_bounds(uint16_t* bounds, const uint16_t* drifts, uint16_t rise) {
    const Ints loosened = _mm256_subs_epu16(_mm256_subs_epu16(load_ints(bounds), load_ints(drifts)),
                                            _mm256_set1_epi16(short(rise)));
    _mm256_storeu_si256(reinterpret_cast<Ints*>(bounds), loosened);
    const Ints reached = _mm256_cmpeq_epi16(loosened, _mm256_setzero_si256());
    return unsigned(_mm_movemask_epi8(
        _mm_packs_epi16(_mm256_castsi256_si128(reached), _mm256_extracti128_si256(reached, 1))));
}

inline void store_places(int32_t* target, const uint8_t* places, int32_t base) {
    store(target, add(splat(base), _mm256_cvtepu8_epi32(
                                       _mm_loadl_epi64(reinterpret_cast<const __m128i*>(places)))));
}

#include "x86_hints.h"

inline Doubles divide(Doubles a, Doubles b) { return _mm256_div_pd(a, b); }
inline Doubles root(Doubles a) { return _mm256_sqrt_pd(a); }
inline unsigned at_most_bits(Doubles a, Doubles b) {
    return unsigned(_mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_LE_OQ)));
}
inline Ints dot8_widened(Ints total, Ints a, Ints b) {
    return dot8_wraps ? add(total, widen8(_mm256_maddubs_epi16(a, b))) : dot8(total, a, b);
}

#include "../algorithms/all.h"

}  // namespace

#if defined(KMEANS_FAST_VNNI)
extern const Kernels avx_vnni_kernels = kernels_named("avx-vnni");
#else
extern const Kernels avx2_kernels = kernels_named("avx2");
#endif

}  // namespace kmeans_fast

#endif
