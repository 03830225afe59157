// The best assignment under limits on sizes, as Cython sees it. docs/internals/sizes.md describes
// the method.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/points.h"

namespace kmeans_fast::sizes {

class Transport {
  public:
    virtual ~Transport() = default;

    // Goes on from the last call. Changes those of `labels`, which has one for each row of the
    // matrix, that are no longer right.
    virtual void solve(const double* centroids, std::int32_t* labels) = 0;
};

// The limits can be met. There are two clusters or more, and fewer than 2^31 rows.
Transport* new_transport(const Input& input, const Workers& workers, std::ptrdiff_t clusters,
                         std::ptrdiff_t fewest, std::ptrdiff_t most);

}  // namespace kmeans_fast::sizes
