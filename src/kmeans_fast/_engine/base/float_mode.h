// A thread's floating-point mode: its rounding, and whether it flushes subnormals to zero. Other
// libraries change it, some merely by being loaded.
#pragma once

#include <fenv.h>

#include "simd/target.h"
#if defined(KMEANS_FAST_X86)
#include <xmmintrin.h>
#endif

namespace kmeans_fast {

// Flushing is not part of standard C, so on x86 the register is set as well, whatever the C library
// makes of its default.
class Mode {
  public:
    void capture() {
        fegetenv(&environment_);
#if defined(KMEANS_FAST_X86)
        control_ = _mm_getcsr();
#endif
    }

    void restore() const {
        fesetenv(&environment_);
#if defined(KMEANS_FAST_X86)
        _mm_setcsr(control_);
#endif
    }

    static void set_default() {
        fesetenv(FE_DFL_ENV);
#if defined(KMEANS_FAST_X86)
        _mm_setcsr(_MM_MASK_MASK);
#endif
    }

  private:
    fenv_t environment_;
#if defined(KMEANS_FAST_X86)
    unsigned control_;
#endif
};

}  // namespace kmeans_fast
