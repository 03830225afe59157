// The search for good centroids, as Cython sees it. docs/search.md describes the method.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "base/points.h"

namespace kmeans_fast::search {

enum Effort { quick, normal, thorough };

// A way to search. Its functions are those of Search, but throw if they are interrupted.
class Method {
  public:
    virtual ~Method() = default;
    virtual std::ptrdiff_t find(std::ptrdiff_t clusters, Effort effort, double* means) = 0;
    virtual std::ptrdiff_t mend(std::ptrdiff_t clusters, double work, std::int32_t* labels,
                                double* means) = 0;

    std::vector<std::int32_t> found_labels;  // A method need not give them.
};

class Search {
  public:
    Search(const Input& input, const Caller& caller);
    ~Search();

    // Goes on from the clusters of the last call, which were no more. Returns how many means it
    // wrote over the zeros, which is fewer if no distance is left, or -1 if it was interrupted.
    std::ptrdiff_t find(std::ptrdiff_t clusters, Effort effort, double* means);

    // In place of find: starts from each row's label, spends `work` cycles on swaps, and replaces
    // the labels by places among the means.
    std::ptrdiff_t mend(std::ptrdiff_t clusters, double work, std::int32_t* labels, double* means);

    // After find: each row's place among the means, or nothing.
    const std::vector<std::int32_t>& found_labels() const { return method_->found_labels; }

  private:
    const Input input_;
    const Caller caller_;
    std::unique_ptr<Method> method_;
};

}  // namespace kmeans_fast::search

namespace kmeans_fast::sparse {

std::unique_ptr<search::Method> thin_method(const Input& input, const Caller& caller);

}  // namespace kmeans_fast::sparse
