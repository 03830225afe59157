// The search for good centroids, as Cython sees it. docs/search.md describes the method.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "base/team.h"
#include "simd/kernels.h"

namespace kmeans_fast::search {

// Some rows of a matrix, in an order that does not depend on the matrix's own, with their weights.
struct Input {
    const char* values;
    std::ptrdiff_t width, item_size;  // float64, float32 or uint8
    // Null if the matrix is dense. Else its values are float64, and these are its CSR indices.
    const std::int64_t* starts;
    const std::int32_t* columns;
    bool is_thin;  // Such CSR rows are never made dense.
    const std::int64_t* rows;
    const double* weights;  // above zero, with a total of about 1; null for limits on sizes
    std::ptrdiff_t count;
    bool spherical;
    std::uint64_t seed;
};

enum Effort { quick, normal, thorough };

struct Caller {
    const Kernels* kernels;
    Threads* threads;
    int thread_count;
    Threads::Poll poll;
    // Hears of the clusters so far, or of steps with a total of 0. Nonzero ends the search.
    int (*report)(void* listener, bool is_seeding, std::ptrdiff_t done, std::ptrdiff_t total);
    void* listener;
};

// A way to search. Its functions are those of Search, but throw if they are interrupted.
class Method {
  public:
    virtual ~Method() = default;
    virtual std::ptrdiff_t find(std::ptrdiff_t clusters, Effort effort, double* means) = 0;
    virtual std::ptrdiff_t mend(std::ptrdiff_t clusters, double work, std::int32_t* labels,
                                double* means) = 0;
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

  private:
    const Input input_;
    const Caller caller_;
    std::unique_ptr<Method> method_;
};

}  // namespace kmeans_fast::search

namespace kmeans_fast::sparse {

std::unique_ptr<search::Method> thin_method(const search::Input& input,
                                            const search::Caller& caller);

}  // namespace kmeans_fast::sparse
