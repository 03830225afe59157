// Lets AddressSanitizer see between the parts of one allocation. Other builds do nothing here.
#pragma once

#include <stddef.h>
#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#endif

namespace kmeans_fast {

#if defined(__SANITIZE_ADDRESS__)
constexpr bool guards_memory = true;
inline void forbid_bytes(const char* first, size_t size) { ASAN_POISON_MEMORY_REGION(first, size); }
inline void allow_bytes(const char* first, size_t size) {
    ASAN_UNPOISON_MEMORY_REGION(first, size);
}
#else
constexpr bool guards_memory = false;
inline void forbid_bytes(const char*, size_t) {}
inline void allow_bytes(const char*, size_t) {}
#endif

}  // namespace kmeans_fast
