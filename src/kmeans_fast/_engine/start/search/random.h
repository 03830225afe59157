// The random numbers of both searches.
#pragma once

#include <cstdint>

#include "simd/kernels.h"

namespace kmeans_fast {

// SplitMix64. The standard library's distributions vary by platform.
class Random {
  public:
    explicit Random(std::uint64_t seed) : state_(seed) {}

    std::uint64_t next() { return scramble(state_ += 0x9E3779B97F4A7C15ULL); }

    double uniform() { return double(next() >> 11) * 0x1p-53; }

  private:
    std::uint64_t state_;
};

}  // namespace kmeans_fast
