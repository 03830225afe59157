// Finds out which instruction sets can run. This file is compiled for the baseline CPU.
#include <float.h>

#include "cpu.h"
#include "kernels.h"

#if defined(__FAST_MATH__) || defined(_M_FP_FAST) || __FINITE_MATH_ONLY__
#error "kmeans_fast needs exact float64 arithmetic: remove -ffast-math, -Ofast or /fp:fast"
#endif
static_assert(sizeof 0.1 == 8, "kmeans_fast needs float64: remove -fsingle-precision-constant");
#if FLT_EVAL_METHOD == 2
#error "kmeans_fast needs float64 arithmetic without excess precision: add -msse2 -mfpmath=sse"
#endif

namespace kmeans_fast {

extern const Kernels portable_kernels;
extern const Kernels avx2_kernels, avx_vnni_kernels, avx512_kernels, avx512_vnni_kernels;
extern const Kernels neon_kernels, neon_sdot_kernels;

namespace {

class Usable {
  public:
    const Kernels* tables[6] = {};

    Usable() {
        add_vector_sets();
        add(portable_kernels);
    }

  private:
    void add(const Kernels& kernels) { tables[count_++] = &kernels; }

#if defined(KMEANS_FAST_X86) || defined(KMEANS_FAST_ARM)
    // A set's name means the best variant that runs. The other stays reachable, to be tested.
    void add_variants(const Kernels& extended, const Kernels& basic, const char* basic_name) {
        basic_ = basic;
        basic_.name = basic_name;
        add(extended);
        add(basic_);
    }

    Kernels basic_ = {};
#endif

#if defined(KMEANS_FAST_X86)
    static bool has(unsigned flags, unsigned wanted) { return (flags & wanted) == wanted; }

    static unsigned family() {
        const unsigned signature = ask_cpu(1).eax;
        return (signature >> 8 & 0xF) + (signature >> 20 & 0xFF);
    }

    // It runs each 512-bit operation as two halves, which tips the choice towards fewer products.
    static constexpr unsigned zen_4 = 0x19;
    Kernels widest_ = {};

    // Asks for all that a compiler may emit: MSVC's /arch options include FMA, BMI and AVX-512 CD.
    void add_vector_sets() {
        constexpr unsigned fma_osxsave_avx = 1u << 12 | 1u << 27 | 1u << 28;
        constexpr unsigned bmi1_avx2_bmi2 = 1u << 3 | 1u << 5 | 1u << 8;
        constexpr unsigned f_dq_cd_bw_vl = 1u << 16 | 1u << 17 | 1u << 28 | 1u << 30 | 1u << 31;
        constexpr unsigned vnni = 1u << 11, ymm = 0x06, masks_and_zmm = 0xE0;
        if (ask_cpu(0).eax < 7 || !has(ask_cpu(1).ecx, fma_osxsave_avx)) return;
        const Leaf features = ask_cpu(7);
        const unsigned saved = saved_registers();
        if (!has(saved, ymm) || !has(features.ebx, bmi1_avx2_bmi2)) return;
        if (has(saved, masks_and_zmm) && has(features.ebx, f_dq_cd_bw_vl)) {
            widest_ = avx512_vnni_kernels;
            if (family() == zen_4) widest_.byte_products /= 2;
            if (has(features.ecx, vnni))
                add_variants(widest_, avx512_kernels, "avx512-no-vnni");
            else
                add(avx512_kernels);
        }
#if defined(KMEANS_FAST_KNOWS_AVX_VNNI)
        constexpr unsigned avx_vnni = 1u << 4;
        if (features.eax >= 1 && has(ask_cpu(7, 1).eax, avx_vnni)) add(avx_vnni_kernels);
#endif
        add(avx2_kernels);
    }
#elif defined(KMEANS_FAST_ARM)
    void add_vector_sets() {
        if (has_sdot())
            add_variants(neon_sdot_kernels, neon_kernels, "neon-no-sdot");
        else
            add(neon_kernels);
    }
#else
    void add_vector_sets() {}
#endif

    int count_ = 0;
};

}  // namespace

const Kernels* const* usable_kernels() {
    static const Usable usable;
    return usable.tables;
}

}  // namespace kmeans_fast
