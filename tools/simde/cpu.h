// Replaces simd/cpu.h in a build with SIMDe: a CPU with every feature but AVX-VNNI, all of it
// saved.
#pragma once

#include "target.h"

namespace kmeans_fast {

struct Leaf {
    unsigned eax, ebx, ecx, edx;
};

inline Leaf ask_cpu(unsigned, unsigned part = 0) { return {part ? 0 : ~0u, ~0u, ~0u, ~0u}; }
inline unsigned saved_registers() { return ~0u; }

}  // namespace kmeans_fast
