// Questions to the CPU and the operating system, as each compiler and system spells them.
#pragma once

#include "target.h"

#if defined(KMEANS_FAST_X86) && defined(_MSC_VER)
#include <immintrin.h>
#include <intrin.h>
#elif defined(KMEANS_FAST_X86)
#include <cpuid.h>
#elif defined(KMEANS_FAST_ARM) && defined(__linux__)
#include <sys/auxv.h>
#elif defined(KMEANS_FAST_ARM) && defined(_WIN32)
#include <windows.h>
#endif

namespace kmeans_fast {

#if defined(KMEANS_FAST_X86)
struct Leaf {
    unsigned eax, ebx, ecx, edx;
};

inline Leaf ask_cpu(unsigned number, unsigned part = 0) {
#if defined(_MSC_VER)
    int words[4];
    __cpuidex(words, int(number), int(part));
    return {unsigned(words[0]), unsigned(words[1]), unsigned(words[2]), unsigned(words[3])};
#else
    Leaf leaf;
    __cpuid_count(number, part, leaf.eax, leaf.ebx, leaf.ecx, leaf.edx);
    return leaf;
#endif
}

// Which registers the operating system saves on a switch of threads. Faults without OSXSAVE.
inline unsigned saved_registers() {
#if defined(_MSC_VER)
    return unsigned(_xgetbv(0));
#else
    unsigned low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
#endif
}
#endif

#if defined(KMEANS_FAST_ARM)
// Only the operating system can tell. The numbers are spelled out for the sake of older headers.
inline bool has_sdot() {
#if defined(__linux__)
    constexpr unsigned hwcap_asimddp = 1u << 20;
    return (getauxval(AT_HWCAP) & hwcap_asimddp) != 0;
#elif defined(__APPLE__)
    return true;  // Every Apple silicon CPU has it, but macOS 11 has no sysctl to say so.
#elif defined(_WIN32)
    constexpr DWORD arm_v82_dp_instructions_available = 43;
    return IsProcessorFeaturePresent(arm_v82_dp_instructions_available) != 0;
#else
    return false;
#endif
}
#endif

}  // namespace kmeans_fast
