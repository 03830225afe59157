// What an instruction set contributes: one table of small routines. The algorithms are written
// once, in the headers of algorithms/, over the vector operations that each file of isa/ defines.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "simd/digits.h"
#include "simd/rows.h"
#include "simd/search_kernels.h"
#include "simd/ranking_kernels.h"
#include "simd/sparse_kernels.h"

namespace kmeans_fast {

// Points are handled this many at a time, one in each lane.
constexpr int tile_shift = 4, tile_points = 1 << tile_shift;
constexpr unsigned all_lanes = (1u << tile_points) - 1;

// The Hamerly filter keeps norms within this, so that half a squared distance fits an int32.
constexpr int filter_radius = 32000;
// It takes centroids in runs of this many.
constexpr int run_centroids = 8;
// Its table of the centroids' steps has room for this many, however few there are.
constexpr int least_steps = 128;

// The pair filter scores this many pairs at a time, which the nearest cache holds, and at most this
// many points together.
constexpr int scored_pairs = 4096, most_filtered = 2 * tile_points;

// A packed tile is [word][lane]. Its first words are floats, in the quantiser's units. Columns
// follow, two or four to a word, and at 8 bits the sum of each row's integers.
enum Field {
    step_field,      // the value of an integer 1
    square_field,    // the squared norm
    length_field,    // at least the norm, before or after rounding
    residual_field,  // at least the norm of what rounding lost
    field_count
};

static inline ptrdiff_t words_in(ptrdiff_t width, int bits) { return (width * bits + 31) / 32; }
static inline ptrdiff_t tile_size(ptrdiff_t width, int bits) {
    return (field_count + words_in(width, bits) + (bits == 8)) * tile_points;
}

struct Extent {
    double largest;   // magnitude; infinity if there is a NaN
    double smallest;  // nonzero magnitude; infinity if there is none
};

struct Nearest {
    double best[tile_points], second[tile_points], index[tile_points];
};

// How far a row's bytes may be from the row, and at least the row's length.
struct Doubt {
    double rounding, length;
};

// The label of a row that the filter cannot tell. A row with no label yet has -1.
constexpr int32_t untold = -2;

struct Change {
    int32_t row;  // within the block
    int32_t label;
};

struct HamerlyCentroids {
    const int16_t* coordinates;  // negated; rows of an even width
    const int32_t* biases;       // half the squared norm, rounded down
    ptrdiff_t count;             // The arrays are padded to whole runs.
    float error;                 // what both distances together may be off by
    float nearest_far;           // the least norm of a centroid left out as too far; 0 if none is
};

struct HamerlyBlock {
    const int16_t* packed;
    const int32_t* labels;
    float* slack;
    ptrdiff_t width;
};

// Rows, and the quantiser to pack them in.
struct Placing {
    Rows rows;
    ptrdiff_t width;  // Only the first `width` values of a row are placed.
    const double* centre;
    const float* float_centre;  // The same values, or null if float32 will not do.
    double scale;
};

// A centroid's fields as a score takes them: the square less its rounding share, the rest doubled.
struct Factors {
    float square, step, length, residual;
};

constexpr int factor_words = sizeof(Factors) / 4;

// Of the centroids around one origin.
struct Extremes {
    float loss;      // No residual exceeds this share of its length, plus a least residual.
    float shortest;  // At least one is no longer.
    float longest;   // None is longer, but for those out of range.
};

struct PairCentroids {
    // For each centroid its factors, then its words. After the last comes one of an infinite
    // square.
    int32_t* records;
    const uint16_t* drifts;  // rounded up; padded to whole tiles
    ptrdiff_t count, width;
    int bits;
    Extremes* extremes;
    float* lengths;  // rounded down; padded to whole tiles
};

struct Prefixes {
    const int32_t* axes;  // [axis][word], in 16 bits
    ptrdiff_t row_width;
    float unit;                // In it, the axes lengthen no vector.
    ptrdiff_t least_unpruned;  // A bundle with fewer unpruned centroids does without its prefixes.
    PairCentroids centroids;   // in 8 bits; their width is the number of axes
};

struct Bundle {
    const int32_t* tiles;
    const int32_t* prefix_tiles;  // Only a bundle with bounds can have them.
    ptrdiff_t row_count;  // Copies of a row fill the tiles up to a multiple of most_filtered.
    const int32_t* labels;
    float* uppers;     // on each row's distance to its nearest centroid
    uint16_t* bounds;  // for each centroid, padded to whole tiles; null if there are none to keep
    bool is_new;       // The uppers and bounds are still to be filled.
};

struct Stretch {
    const char* start;
    ptrdiff_t size;
};

// Memory that the next bundle will read.
struct Ahead {
    Stretch *next, *end;
};

// Working space, and where the results go. "Centroids" counts two tiles more than there are.
struct PairWork {
    int32_t *list, *finalists, *candidates;  // [centroids]
    uint32_t* masks;                         // [centroids]
    float* gaps;                             // [centroids]
    uint8_t* listed;                         // [centroids], all zero
    float *scores, *run_scores;              // [scored_pairs]
    float* finalist_scores;                  // [centroids][most_filtered]
    int32_t *pairs, *rivals;                 // [centroids][most_filtered]
    int32_t* starts;                         // [words + 1][most_filtered]
    Ahead ahead;
    void (*report)(void* listener, ptrdiff_t row, const int32_t* candidates, ptrdiff_t count);
    void* listener;
};

// One worker's table of exact sums, for whole weights: a row for each cluster, with its weight and
// then its sum as [digit][column].
struct Ledger {
    int64_t* table;
    uint8_t* touched;  // a flag for each cluster
    ptrdiff_t width, stride;
    int digits, leading;     // The leading ones, one or two, hold nearly every value whole.
    const double* rounders;  // 1.5 × 2^52 units of each digit
    double* rests;           // working space for a row, in whole vectors
};

struct Moves {
    Rows points;
    const double* weights;  // or null
    const int32_t* labels;  // before the move: -1 for none, or null
    ptrdiff_t first;        // the row that the changes count from
    const Change* changes;
    ptrdiff_t count;
    ptrdiff_t lookahead;  // With each new row, the one so far ahead is fetched. 0 for none.
};

struct Kernels {
    const char* name;
    int byte_products;    // About this many take a cycle.
    int centroid_offset;  // Centroids that were packed with another must be packed again.
    RankingKernels ranking;

    void (*survey_values)(const Rows* rows, ptrdiff_t first, ptrdiff_t stop, Extent* extent);
    void (*widen_values)(const Rows* rows, ptrdiff_t first, ptrdiff_t stop, double* doubles);

    double (*rough_distance)(const double* first, const double* second, ptrdiff_t width);
    float (*float_distance)(const float* first, const float* second, ptrdiff_t width);
    void (*follow_rows)(const double* rows, ptrdiff_t count, ptrdiff_t width, double* copies,
                        double* lengths);
    void (*double_table)(const double* points, const int32_t* rows, ptrdiff_t row_count,
                         const double* centroids, ptrdiff_t count, ptrdiff_t width,
                         ptrdiff_t stride, double* squares);
    void (*float_table)(const float* points, const int32_t* rows, ptrdiff_t row_count,
                        const float* centroids, ptrdiff_t count, ptrdiff_t width, ptrdiff_t stride,
                        double* squares);
    void (*gather_tile)(const Rows* rows, const ptrdiff_t* listed, ptrdiff_t count, double* tile);
    void (*tile_nearest)(const double* tile, ptrdiff_t lanes, const double* centroids,
                         ptrdiff_t count, ptrdiff_t width, Nearest* nearest);
    void (*tile_distances)(const double* tile, const double* centroids, const int32_t* list,
                           ptrdiff_t count, ptrdiff_t width, double* distances);

    void (*price_tile)(double* table, ptrdiff_t count, const double* prices, const Doubt* doubts,
                       const double* roundings, const double* lengths, Nearest* nearest);
    void (*byte_lane)(const ByteRows* points, ptrdiff_t row, const ByteRows* means, ptrdiff_t count,
                      double* squares);

    void (*pack_values)(const double* values, const double* centre, double scale, ptrdiff_t count,
                        int16_t* packed);
    unsigned (*keep_centroids)(const int16_t* rounded, ptrdiff_t count, ptrdiff_t width,
                               int16_t* coordinates, int32_t* biases);
    ptrdiff_t (*loosen_slack)(const HamerlyBlock* block, ptrdiff_t count, const float* steps,
                              ptrdiff_t step_count, int32_t* unpruned);
    ptrdiff_t (*filter_hamerly)(const HamerlyBlock* block, const HamerlyCentroids* centroids,
                                int32_t* unpruned, ptrdiff_t count, int32_t* work, Change* changes);

    void (*pack_points)(const Placing* from, const ptrdiff_t* rows, int bits, float* work,
                        int32_t* tile);
    void (*pack_centroids)(const Placing* from, const ptrdiff_t* rows, float* work, int32_t* tile,
                           const PairCentroids* table);
    void (*measure_centroids)(const PairCentroids* table);
    void (*nearest_anchors)(const Placing* from, ptrdiff_t first, ptrdiff_t stop,
                            const float* anchors, ptrdiff_t count, float* columns, uint8_t* found);
    void (*filter_pairs)(const Bundle* bundle, const PairCentroids* centroids,
                         const Prefixes* prefixes, PairWork* work);

    void (*pack_point_prefixes)(const Prefixes* prefixes, float* columns, int32_t* rounded,
                                int32_t* tile);
    void (*pack_centroid_prefixes)(const Prefixes* prefixes, const ptrdiff_t* rows, float* columns,
                                   int32_t* rounded, int32_t* tile);
    void (*multiply_tile)(const float* table, ptrdiff_t count, ptrdiff_t step, ptrdiff_t depth,
                          ptrdiff_t depth_step, const float* tile, float* product);

    int64_t (*move_points)(const Ledger* ledger, const Moves* moves);
    void (*drain_digits)(int64_t* total, int64_t* part, ptrdiff_t count);
    bool (*divide_leading)(const int64_t* sums, const Ledger* ledger, const double* units,
                           double weight, double* means, uint64_t* marks);
    ptrdiff_t (*place_means)(const Ledger* ledger, ptrdiff_t first, ptrdiff_t stop,
                             const double* units, double* centroids);

    void (*take_roots)(double* values, ptrdiff_t count);
    void (*add_roots)(const double* squares, const int32_t* labels, ptrdiff_t count,
                      const double* powers, uint64_t* sums);

    void (*prefetch_bytes)(const char* first, ptrdiff_t count);

    SparseKernels sparse;
    SearchKernels search;
};

// The tables that this CPU and operating system can run, best first, then a null pointer.
const Kernels* const* usable_kernels();

}  // namespace kmeans_fast
