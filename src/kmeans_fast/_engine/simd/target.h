// Which family of CPUs is being compiled for. A universal macOS build compiles every file for both.
#pragma once

#if defined(__x86_64__) || (defined(_M_X64) && !defined(_M_ARM64EC))
#define KMEANS_FAST_X86
#elif defined(__AARCH64EL__) || defined(_M_ARM64)
#define KMEANS_FAST_ARM
#endif
