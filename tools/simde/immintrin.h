// Stands in for the compiler's header: SIMDe's intrinsics, and the few that its 0.7.4 lacks.
#ifndef KMEANS_FAST_SIMDE
#define KMEANS_FAST_SIMDE

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
#include <string.h>

template <class To, class From, class Result>
Result convert_16_lanes(const void* vector) {
    From source[16];
    To target[16];
    Result result;
    memcpy(source, vector, sizeof source);
    for (int lane = 0; lane < 16; ++lane) target[lane] = static_cast<To>(source[lane]);
    memcpy(&result, target, sizeof result);
    return result;
}

inline simde__m512 ints_to_floats(simde__m512i a) {
    return convert_16_lanes<float, int32_t, simde__m512>(&a);
}
inline simde__m512i floats_to_ints(simde__m512 a) {
    return convert_16_lanes<int32_t, float, simde__m512i>(&a);
}
inline simde__m256i ints_to_words(simde__m512i a) {
    return convert_16_lanes<int16_t, int32_t, simde__m256i>(&a);
}
inline simde__mmask16 words_at_most(simde__m256i a, simde__m256i b) {
    uint16_t first[16], second[16];
    memcpy(first, &a, sizeof first);
    memcpy(second, &b, sizeof second);
    unsigned bits = 0;
    for (int lane = 0; lane < 16; ++lane) bits |= unsigned(first[lane] <= second[lane]) << lane;
    return static_cast<simde__mmask16>(bits);
}

#undef _mm512_madd_epi16  // Its alias takes the wrong number of arguments.
#define _mm512_madd_epi16(a, b) simde_mm512_madd_epi16(a, b)
#define _mm512_cvtepi32_ps(a) ints_to_floats(a)
#define _mm512_cvttps_epi32(a) floats_to_ints(a)
#define _mm512_cvtepi32_epi16(a) ints_to_words(a)
#define _mm256_cmple_epu16_mask(a, b) words_at_most(a, b)

#else
#include_next <immintrin.h>  // SIMDe itself is asking, for AVX2.
#endif
