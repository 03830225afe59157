// Included by each x86 instruction set, among its vector operations.

template <bool is_near = false>
void prefetch(const void* address) {
    _mm_prefetch(static_cast<const char*>(address), is_near ? _MM_HINT_T0 : _MM_HINT_T1);
#if defined(__GNUC__)
    __asm__ volatile("");  // Otherwise GCC may drop the call, as one without an effect.
#endif
}
inline void prefetch_near(const void* address) { prefetch<true>(address); }
