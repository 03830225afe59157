// The routines that rank fixed centroids for one row or many. A centroid lies in each lane, so a
// single row fills the vectors too.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace kmeans_fast {

// Centroids come in panels of this many, and rows in bands, whatever the instruction set.
constexpr int panel_centroids = 32, band_rows = 8;
// A rounded row is this many steps long, so that each coordinate fits an int16.
constexpr int row_steps = 32766;

// A row as whole multiples of a step.
struct Rounded {
    double length;  // before rounding
    double square;  // of the length after it
    float step;     // 0 if the row is too long to be rounded
};

struct Panels {
    const int32_t* words;  // [panel][word][centroid], with two int16 coordinates in a word
    const float* steps;
    const float* squares;  // infinite for the padding
    ptrdiff_t count;       // of centroids, padded to whole panels
    ptrdiff_t word_count;
};

struct RankingKernels {
    void (*round_row)(const double* row, const double* origin, double scale, ptrdiff_t width,
                      double* placed, int32_t* words, Rounded* rounded);
    void (*score_rows)(const Panels* panels, const int32_t* words, const Rounded* rounded,
                       ptrdiff_t count, float* scores);
    void (*fold_scores)(const float* scores, ptrdiff_t count, ptrdiff_t groups, float* minima);
    ptrdiff_t (*list_scores)(const float* scores, ptrdiff_t count, float limit, int32_t* list);
    void (*measure_listed)(const double* row, const double* centroids, ptrdiff_t width,
                           const int32_t* list, ptrdiff_t count, double* distances);
};

}  // namespace kmeans_fast
