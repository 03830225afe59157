// Scratch memory, for jobs in Cython and for work in C++. What outlives a call is a Buffer.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#if defined(__linux__)
#include <sys/mman.h>
#endif

namespace kmeans_fast {

// As numpy does for its own arrays.
inline void ask_for_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] size_t size) {
#if defined(MADV_HUGEPAGE)
    constexpr size_t page = 1 << 16, least_size = 1 << 22;
    const size_t gap = (0 - reinterpret_cast<uintptr_t>(start)) % page;
    if (size >= least_size) madvise(static_cast<char*>(start) + gap, size - gap, MADV_HUGEPAGE);
#endif
}

using Index = std::ptrdiff_t;

// A vector whose values start on a cache line, and are left as they are found.
template <class Value>
class Space {
  public:
    Value* at_least(Index count) {
        if (count > count_) {
            storage_.reset(new char[std::size_t(count) * sizeof(Value) + line]);
            const auto address = reinterpret_cast<std::uintptr_t>(storage_.get());
            values_ = reinterpret_cast<Value*>(storage_.get() + (0 - address) % line);
            count_ = count;
            ask_for_huge_pages(values_, std::size_t(count) * sizeof(Value));
        }
        return values_;
    }
    Value* data() const { return values_; }

  private:
    static constexpr std::size_t line = 64;
    std::unique_ptr<char[]> storage_;
    Value* values_ = nullptr;
    Index count_ = 0;
};

inline Index round_up(Index value, Index unit) { return (value + unit - 1) / unit * unit; }

}  // namespace kmeans_fast
