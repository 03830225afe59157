// Finds out which instruction sets can run. This file is compiled for the baseline CPU.
#include "kernels.h"

#if defined(__x86_64__) || (defined(_M_X64) && !defined(_M_ARM64EC))
#define KMEANS_FAST_X86
#if defined(_MSC_VER)
#include <intrin.h>
#else
#include <cpuid.h>
#endif
#endif

namespace kmeans_fast {

extern const Kernels portable_kernels, avx2_kernels;

namespace {

#if defined(KMEANS_FAST_X86)
struct Leaf {
    unsigned eax, ebx, ecx, edx;
};

Leaf ask_cpu(unsigned number) {
    Leaf leaf;
#if defined(_MSC_VER)
    __cpuidex(reinterpret_cast<int*>(&leaf), static_cast<int>(number), 0);
#else
    __cpuid_count(number, 0, leaf.eax, leaf.ebx, leaf.ecx, leaf.edx);
#endif
    return leaf;
}

// Which registers the operating system saves on a switch of threads.
unsigned saved_registers() {
#if defined(_MSC_VER)
    return static_cast<unsigned>(_xgetbv(0));
#else
    unsigned low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
#endif
}

bool has(unsigned flags, unsigned wanted) { return (flags & wanted) == wanted; }
#endif

struct Usable {
    const Kernels* tables[4] = {};

    Usable() {
        const Kernels** next = tables;
#if defined(KMEANS_FAST_X86)
        constexpr unsigned xsave_and_avx = 3u << 27, ymm = 0x06, avx2 = 1u << 5;
        if (ask_cpu(0).eax >= 7 && has(ask_cpu(1).ecx, xsave_and_avx)) {
            if (has(saved_registers(), ymm) && has(ask_cpu(7).ebx, avx2)) *next++ = &avx2_kernels;
        }
#endif
        *next = &portable_kernels;
    }
};

}  // namespace

const Kernels* const* usable_kernels() {
    static const Usable usable;
    return usable.tables;
}

}  // namespace kmeans_fast
