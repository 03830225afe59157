// What an instruction set contributes: one table of small routines. The algorithms are written
// once, in the headers of screens/, over the vector operations that each file of isa/ defines.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace kmeans_fast {

// Points are handled this many at a time, one in each lane.
constexpr int tile_shift = 4, tile_points = 1 << tile_shift;
constexpr unsigned all_lanes = (1u << tile_points) - 1;

// A pair of a centroid and a point of a tile is numbered centroid * tile_points + lane.
static inline int32_t lane_of(int32_t pair) { return pair & (tile_points - 1); }
static inline int32_t centroid_of(int32_t pair) { return pair >> tile_shift; }

// The slack screen keeps norms within this, so that half a squared distance fits an int32.
constexpr int screen_radius = 32000;
// It takes centroids in runs of this many, with a centroid's place in the low bits of its score.
constexpr int run_centroids = 32;

// The pair screen sums 8-bit products over this many columns before it widens them.
constexpr int segment_columns = 384;

// A head holds a row's coordinates on some axes, then the norm of the rest.
constexpr int head_axes = 7, head_columns = head_axes + 1;

// First coordinates, plus 2^15, fall into bins of 2 to this power.
constexpr int head_bin_shift = 7;

struct Extent {
    double largest;   // magnitude; infinity if there is a NaN
    double smallest;  // nonzero magnitude; infinity if there is none
};

struct Nearest {
    double best[tile_points], second[tile_points], index[tile_points];
};

// The label of a row that the screen cannot tell. A row with no label yet has -1.
constexpr int32_t untold = -2;

struct Change {
    int32_t row;  // within the block
    int32_t label;
};

struct SlackCentroids {
    const int16_t* coordinates;  // negated; rows of an even width
    const int32_t* biases;       // half the squared norm, with the place in the run in its low bits
    ptrdiff_t count;             // The arrays are padded to a multiple of 8.
    float error;                 // what both distances together may be off by
    float nearest_far;           // the least norm of a centroid left out as too far; 0 if none is
};

struct SlackBlock {
    const int16_t* packed;
    const int32_t* labels;
    float* slack;
    ptrdiff_t width;
};

// How the integers of a row relate to the row, in the gauge's units.
struct Scaling {
    float step;      // the value of an integer 1
    float square;    // the squared norm
    float length;    // at least the norm, before or after rounding
    float residual;  // at least the norm of what rounding lost
};

struct PairCentroids {
    const char* packed;  // rows padded with zeros; one more row at the end holds the origin
    const Scaling* scalings;
    ptrdiff_t count, stride, width;
    int group_shift;  // a group is 2^group_shift neighbouring centroids
};

// The centroids' heads, in the order of their first coordinates.
struct HeadCentroids {
    // [5][stride]: four words of two negated coordinates, then half the squared norm. A tile of
    // entries past the end has the highest int32 for that.
    const int32_t* table;
    const int32_t* indices;     // of the centroid in each place
    const int32_t* places;      // of each centroid
    const int32_t* bin_starts;  // the first place of each bin of first coordinates, then the count
    ptrdiff_t count, stride;
    float error;  // what a distance between heads may be too large by
};

struct Candidate {
    int32_t pair;
    float lower;
};

struct Stretch {
    const char* start;
    ptrdiff_t size;
};

struct PairTile {
    const char* packed;
    ptrdiff_t stride;
    const Scaling* scalings;
    const int32_t* labels;
    float* uppers;
    uint16_t* bounds;  // [group][lane]
    unsigned live;     // the lanes whose packed rows are there
    unsigned open;     // the lanes whose label may change
    int32_t* groups;   // those that some lane cannot rule out
    ptrdiff_t group_count;
    int32_t* pairs;       // working space
    int32_t* dots;        // working space
    int32_t* starts;      // working space
    int32_t* transposed;  // working space
    Candidate* candidates;
    Stretch ahead[2];  // memory that the next tile will read
};

struct Kernels {
    const char* name;

    void (*survey_doubles)(const double* values, ptrdiff_t count, Extent* extent);
    void (*survey_floats)(const float* values, ptrdiff_t count, Extent* extent);

    double (*rough_distance)(const double* first, const double* second, ptrdiff_t width);
    void (*tile_nearest)(const double* tile, ptrdiff_t lanes, const double* centroids,
                         ptrdiff_t count, ptrdiff_t width, Nearest* nearest);
    void (*tile_distances)(const double* tile, const double* centroids, ptrdiff_t count,
                           ptrdiff_t width, double* distances);

    void (*pack_values)(const double* values, const double* centre, double scale, ptrdiff_t count,
                        int16_t* packed);
    ptrdiff_t (*wear_slack)(const SlackBlock* block, ptrdiff_t count, const float* steps,
                            int32_t* open);
    ptrdiff_t (*screen_slack)(const SlackBlock* block, const SlackCentroids* centroids,
                              int32_t* open, ptrdiff_t count, int32_t* work, Change* changes);

    void (*place_doubles)(const double* row, const double* centre, double scale, ptrdiff_t width,
                          float* placed);
    void (*place_floats)(const float* row, const float* centre, float scale, ptrdiff_t width,
                         float* placed);
    void (*pack_row)(float* work, ptrdiff_t width, int bits, bool is_centroid, char* packed,
                     Scaling* scaling);
    void (*wear_pairs)(PairTile* tile, const float* drifts, const uint16_t* group_drifts,
                       ptrdiff_t group_count);
    ptrdiff_t (*screen_pairs)(PairTile* tile, const PairCentroids* centroids, int bits);

    void (*project_row)(const double* row, const double* centre, const double* axes,
                        ptrdiff_t width, double* products);
    ptrdiff_t (*screen_heads)(PairTile* tile, const PairCentroids* centroids, const int16_t* heads,
                              const HeadCentroids* sorted);

    void (*widen_floats)(const float* values, ptrdiff_t count, double* doubles);
    void (*widen_bytes)(const uint8_t* values, ptrdiff_t count, double* doubles);
    void (*prefetch_bytes)(const char* first, ptrdiff_t count);
};

// The tables that this CPU and operating system can run, best first, then a null pointer.
const Kernels* const* usable_kernels();

}  // namespace kmeans_fast
