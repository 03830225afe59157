// The routines of the search. Unlike a filter's, their values steer the result, so each gives the
// same bits on every instruction set: no sum's order follows the number of lanes.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace kmeans_fast {

// The finaliser of SplitMix64 (Steele, Lea and Flood 2014).
static inline uint64_t scramble(uint64_t word) {
    word = (word ^ (word >> 30)) * 0xBF58476D1CE4E5B9ULL;
    word = (word ^ (word >> 27)) * 0x94D049BB133111EBULL;
    return word ^ (word >> 31);
}

// How the bytes of a row relate to the row, less the origin of all such rows.
struct Digest {
    double step;    // the value of an integer 1
    double square;  // of the norm
    int32_t total;  // of the integers
};

// A point's integers lie within ±63 and are stored with this added. A mean's lie within ±127.
constexpr int point_offset = 64;

struct ByteRows {
    const char* bytes;
    const Digest* digests;
    ptrdiff_t stride;  // a multiple of 16, padded with zeros
};

// For each unit of its weight w, a point at squared distance D adds this to a cluster's error:
// D × slope × weight / (weight + w) + offset.
struct Price {
    double weight, slope, offset;
    double usual_factor;  // the factor of D at the points' usual weight
};

// A point may not leave less than this share of its cluster's weight behind: too much would cancel.
constexpr double least_rest_share = 1e-9;

struct SearchKernels {
    // Rows of float64.
    double (*square_between)(const double* row, const double* mean, ptrdiff_t width);
    double (*project)(const double* row, const double* mean, const double* axis, ptrdiff_t width);
    double (*add_gap)(const double* row, const double* mean, double factor, ptrdiff_t width,
                      double* total);
    void (*pull)(const double* row, double share, ptrdiff_t width, double* mean);
    void (*pack_bytes)(const double* row, const double* origin, ptrdiff_t width, bool is_point,
                       char* bytes, Digest* digest);
    void (*unpack_bytes)(const char* bytes, double step, const double* origin, ptrdiff_t width,
                         double* row);
    uint64_t (*hash_values)(const double* row, const uint64_t* keys, ptrdiff_t width);

    // Rows of float32, padded with zeros to a multiple of 16.
    void (*narrow_gap)(const double* row, const double* mean, double factor, ptrdiff_t width,
                       float* gap);
    void (*power_step)(const float* rows, ptrdiff_t count, ptrdiff_t stride, const float* axis,
                       float* next);

    // Tables of squared distances, as [mean][lane]. Lists are padded to a multiple of 8.
    void (*byte_squares)(const ByteRows* points, const int32_t* rows, const ByteRows* means,
                         const int32_t* list, ptrdiff_t count, int32_t* words, double* squares);
    void (*judge_tile)(const double* squares, const int32_t* list, ptrdiff_t count,
                       const Price* prices, const double* weights, bool are_usual, double heat,
                       double* slacks, double* targets);
    void (*bucket_minima)(const double* squares, ptrdiff_t count, ptrdiff_t buckets,
                          double* minima);
    int32_t* (*list_within)(const double* squares, ptrdiff_t count, const double* limits,
                            int32_t* pairs);
};

}  // namespace kmeans_fast
