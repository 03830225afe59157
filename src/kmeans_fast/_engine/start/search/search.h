// The search for good centroids, as Cython sees it. docs/internals/search.md describes the method.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/points.h"
#include "meter.h"

namespace kmeans_fast::search {

// As in _input/effort.py, which has the values.
struct Effort {
    bool makes_swaps;
    double extra_swaps;
    std::ptrdiff_t neighbours_per_column;
};

// Its functions throw if a signal handler or the listener has raised an exception.
class Search {
  public:
    virtual ~Search() = default;

    // Goes on from the clusters of the last call, which were no more. Returns how many means it
    // wrote over the zeros, which is fewer if no distance is left.
    virtual std::ptrdiff_t find(std::ptrdiff_t clusters, Effort effort, double* means) = 0;

    // In place of find: starts from each row's label, spends `work` cycles on swaps, and replaces
    // the labels by places among the means.
    virtual std::ptrdiff_t mend(std::ptrdiff_t clusters, double work, std::int32_t* labels,
                                double* means) = 0;

    // After find: the largest squared distance from a row to its cluster's mean.
    virtual double largest_square() = 0;

    std::vector<std::int32_t> found_labels;  // after find: places among the means, or nothing
};

// The caller owns these.
Search* new_dense_search(const Input& input, const Workers& workers, Listener listener);
Search* new_thin_search(const Input& input, const Workers& workers, Listener listener);

}  // namespace kmeans_fast::search
