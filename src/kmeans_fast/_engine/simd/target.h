// Which family of CPUs is being compiled for. A universal macOS build compiles every file for both.
#pragma once

#if defined(__x86_64__) || (defined(_M_X64) && !defined(_M_ARM64EC))
#define KMEANS_FAST_X86
// Compilers before GCC 11 and clang 12 cannot emit AVX-VNNI.
#if defined(_MSC_VER) || __has_include(<avxvnniintrin.h>)
#define KMEANS_FAST_KNOWS_AVX_VNNI
#endif
#elif defined(__AARCH64EL__) || defined(_M_ARM64)
#define KMEANS_FAST_ARM
#endif
