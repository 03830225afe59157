// The best assignment under limits on sizes, as Cython sees it. docs/sizes.md describes the method.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "base/points.h"

namespace kmeans_fast::sizes {

enum Verdict { solved, interrupted, points_changed };

class Transport {
  public:
    // The limits can be met. There are two clusters or more, and fewer than 2^31 rows.
    Transport(const Input& input, const Caller& caller, std::ptrdiff_t clusters,
              std::ptrdiff_t fewest, std::ptrdiff_t most);
    ~Transport();

    // Goes on from the last call. Changes those of `labels`, which has one for each row of the
    // matrix, that are no longer right.
    Verdict solve(const double* centroids, std::int32_t* labels);

  private:
    struct Work;
    const Input input_;
    const Caller caller_;
    const std::ptrdiff_t clusters_, fewest_, most_;
    std::unique_ptr<Work> work_;
};

}  // namespace kmeans_fast::sizes
