// The routines for sparse rows. In a product a lane holds a centroid, so all CPUs add in one order.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace kmeans_fast {

// A sparse vector. Its columns rise.
struct Line {
    const int32_t* columns;
    const double* values;
    ptrdiff_t count;
    ptrdiff_t lookahead = 0;  // This many more columns follow, which will be needed next.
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

// A Line whose values are whole steps. The columns of its lookahead are there too.
struct RoundedLine {
    const int32_t* columns;
    const int16_t* values;
    ptrdiff_t count, lookahead;
    float doubt, factor;
};

// Their strips have clusters i and i + stride / 2 side by side. All is padded to the stride.
struct RoundedCentroids {
    ByColumn<int16_t> table;
    const float *squares, *steps;
};

struct FilterSpace {
    float* scores;             // for each cluster
    int32_t* totals;           // for each cluster
    int32_t *strips, *listed;  // for each nonzero of the longest row
    int16_t* values;           // likewise
};

// 32 columns of a set, and how many of its columns come before them.
struct SetWord {
    uint32_t bits, before;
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
    // For each column, how many are lower. Runs over the end of both lists by up to 16 entries.
    void (*rank_columns)(const int32_t* columns, ptrdiff_t count, int32_t* ranks);
    // It compares all pairs. Up to this many columns, that is quicker than a sort by their bytes.
    ptrdiff_t most_ranked;
    // The sum of the squares, in an order that follows the lane count. It serves only bounds.
    double (*rough_square)(const double* values, ptrdiff_t count);
    // To the whole numbers that are nearest to value × scale.
    void (*round_values)(const double* values, ptrdiff_t count, double scale, int16_t* rounded);
    // totals[i] is the sum of (|rounded| + 1) × the column's range over the first i nonzeros.
    void (*add_up_drift)(const int32_t* columns, const int16_t* rounded, ptrdiff_t count,
                         const uint16_t* ranges, uint64_t* totals);
    void (*prefetch_line)(const int32_t* columns, const double* values, ptrdiff_t count);
    // Fills in each word's `before`, and returns the size of the set.
    ptrdiff_t (*count_before)(SetWord* words, ptrdiff_t count);
    // Lists the columns that `bits` lacks, and gives them to it. May scribble on 2 more entries.
    void (*list_added)(const SetWord* words, uint32_t* bits, ptrdiff_t count, int32_t* added);
    // Replaces each column by the count of lower ones in the set.
    void (*rank_in_set)(const SetWord* words, int32_t* columns, ptrdiff_t count);
    // Each cluster's product with the row, added up in the order of the columns.
    void (*products)(const ByColumn<double>* table, const Line* row, double* totals);
    // A score is square - (product + doubt) × step × factor. Those of the last row are kept.
    void (*filter)(const RoundedCentroids* centroids, const RoundedLine* rows, ptrdiff_t count,
                   const FilterSpace* space, TwoLeast* results);
    // The first cluster, other than its own, that it costs a row least to join.
    int32_t (*cheapest_join)(const Standings* clusters, double weight, double square, int32_t own,
                             const double* products);
};

}  // namespace kmeans_fast
