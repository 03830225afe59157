// A hint that memory is large enough for huge pages, as numpy gives for its own arrays.
#pragma once

#include <stddef.h>
#include <stdint.h>
#if defined(__linux__)
#include <sys/mman.h>
#endif

namespace kmeans_fast {

inline void ask_for_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] size_t size) {
#if defined(MADV_HUGEPAGE)
    constexpr size_t page = 1 << 16, least_size = 1 << 22;
    const size_t gap = (0 - reinterpret_cast<uintptr_t>(start)) % page;
    if (size >= least_size) madvise(static_cast<char*>(start) + gap, size - gap, MADV_HUGEPAGE);
#endif
}

}  // namespace kmeans_fast
