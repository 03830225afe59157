// The routines for sparse rows. A lane holds a centroid, so no sum's order follows the lane count.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace kmeans_fast {

// A sparse vector. Its columns rise.
struct Line {
    const int32_t* columns;
    const double* values;
    ptrdiff_t count;
    ptrdiff_t lead = 0;  // So many more columns follow, which will be needed next.
};

// Where a column's values lie: in a list of `count` entries or, if that is -1, in a strip.
struct Place {
    uint32_t first;  // the number of the entry or of the strip
    int32_t count;
};

template <class Value>
struct Entry {
    int32_t cluster;
    Value value;
};

// A vector for each cluster, stored by column. A strip has a value for every cluster, padded with
// zeros to `stride`, which is whole cache lines. A list has only the clusters that use its column.
template <class Value>
struct ByColumn {
    const Place* places;  // Null if each column has the strip of its own number.
    const Value* strips;
    const Entry<Value>* entries;
    ptrdiff_t stride;
};

struct TwoLeast {
    float least, second;
    int32_t cluster;  // of the least
};

// The clusters of a search, padded to the stride. A cluster is the sum of its weighted rows.
struct Standings {
    const double* weights;
    const double* squares;  // of the sums' lengths
    const double* terms;  // square / weight or, under the cosine metric, the length; else infinity
    ptrdiff_t stride;
    bool spherical;
};

struct SparseKernels {
    // Writes base + i for each nonzero value i. May scribble on 16 more entries.
    int32_t* (*list_nonzeros)(const double* values, ptrdiff_t count, int32_t base, int32_t* list);
    // Each cluster's product with the row, added up in the order of the columns.
    void (*products)(const ByColumn<double>* table, const Line* row, double* totals);
    // scores = shrink × squares + factor × products.
    TwoLeast (*screen)(const ByColumn<float>* table, const Line* row, double factor,
                       const float* squares, float shrink, float* scores);
    // The first cluster, other than its own, that it costs a row least to join.
    int32_t (*cheapest_join)(const Standings* clusters, double weight, double square, int32_t own,
                             const double* products);
};

}  // namespace kmeans_fast
