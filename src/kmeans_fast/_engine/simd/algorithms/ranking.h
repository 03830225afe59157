// Scores of rows against packed centroids, and the contract's distances to the few that are left.
// The proof is in docs/internals/proofs.md.
#pragma once

#include "common.h"

namespace ranking {

// Between these, no product of two rows' figures leaves the normal range of float32.
constexpr double finest_step = 0x1p-40, longest_row = 0x1p60;

// Fills (width + 1) / 2 words. `placed` is working space for a row.
void round_row(const double* row, const double* origin, double scale, ptrdiff_t width,
               double* __restrict placed, int32_t* words, Rounded* rounded) {
    Doubles squares = splat(0.0);
    ptrdiff_t column = 0;
    for (; column + double_lanes <= width; column += double_lanes) {
        const Doubles gap = subtract(load(row + column), load(origin + column));
        const Doubles value = multiply(gap, splat(scale));
        store(placed + column, value);
        squares = add(squares, multiply(value, value));
    }
    double square = column > 0 ? sum_of_lanes<double>(squares) : 0;
    for (; column < width; ++column) {
        placed[column] = (row[column] - origin[column]) * scale;
        square += placed[column] * placed[column];
    }
    const double length = sqrt(square);
    if (!(length < longest_row)) {
        *rounded = {length, 0, 0};
        return;
    }
    const float step = float(greatest(length / row_steps, finest_step));
    const double inverse = 1.0 / step, rounder = 0x1.8p52;
    char* const bytes = reinterpret_cast<char*>(words);
    words[(width - 1) / 2] = 0;
    int32_t total = 0;
    for (column = 0; column < width; ++column) {
        const int16_t whole = int16_t(int32_t(placed[column] * inverse + rounder - rounder));
        memcpy(bytes + 2 * column, &whole, 2);
        total += whole * whole;
    }
    *rounded = {length, double(total) * step * step, step};
}

// Of centroids in a block. With filter_centroids rows, its totals fit the registers.
constexpr int vectors = tile_vectors > 2 ? tile_vectors : 2;
static_assert(panel_centroids % (vectors * lanes) == 0 && band_rows % filter_centroids == 0);

// Some rows against the centroids of a few vectors, from `first` on.
template <int rows>
ALWAYS_INLINE void score_block(const Panels& panels, ptrdiff_t first, ptrdiff_t turn,
                               const int32_t* words, const Rounded* rounded, float* scores) {
    const ptrdiff_t word_count = panels.word_count, within = first % panel_centroids;
    const int32_t* table = panels.words + (first - within) * word_count + within;
    // The next panel is fetched meanwhile: each block asks for one of the two lines of a word.
    const bool is_last = first - within + panel_centroids == panels.count;
    const ptrdiff_t ahead = is_last ? 0 : panel_centroids * word_count - within + turn % 2 * 16;
    Ints dots[rows][vectors];
    for (int row = 0; row < rows; ++row)
        for (int part = 0; part < vectors; ++part) dots[row][part] = splat(int32_t(0));
    ptrdiff_t word = 0;
    do {
        Ints centroids[vectors];
        for (int part = 0; part < vectors; ++part)
            centroids[part] = load_ints(table + part * lanes);
        for (int row = 0; row < rows; ++row) {
            const Ints point = splat(words[row * word_count + word]);
            for (int part = 0; part < vectors; ++part)
                dots[row][part] = dot16(dots[row][part], point, centroids[part]);
        }
        if (rows > 1) prefetch(table + ahead);
        table += panel_centroids;
    } while (++word < word_count);
    for (int part = 0; part < vectors; ++part) {
        const ptrdiff_t at = first + part * lanes;
        const Floats steps = load(panels.steps + at), squares = load(panels.squares + at);
        for (int row = 0; row < rows; ++row) {
            const Floats unit = multiply(steps, splat(2 * rounded[row].step));
            store(scores + row * panels.count + at,
                  subtract(squares, multiply(unit, to_floats(dots[row][part]))));
        }
    }
}

// Fills scores[row][centroid] with ‖c‖² - 2 x·c of the rounded rows. Those come in whole bands.
void score_rows(const Panels* given, const int32_t* words, const Rounded* rounded, ptrdiff_t count,
                float* scores) {
    const Panels panels = *given;
    for (ptrdiff_t first = 0; first < panels.count; first += vectors * lanes) {
        for (ptrdiff_t row = 0; row < count; row += filter_centroids) {
            const int32_t* own = words + row * panels.word_count;
            if (row + 1 == count)
                score_block<1>(panels, first, 0, own, rounded + row, scores + row * panels.count);
            else
                score_block<filter_centroids>(panels, first, row / filter_centroids, own,
                                              rounded + row, scores + row * panels.count);
        }
    }
}

// The least score for each remainder of the index by `groups`, which is a multiple of 16.
void fold_scores(const float* scores, ptrdiff_t count, ptrdiff_t groups, float* minima) {
    for (ptrdiff_t group = 0; group < groups; group += lanes) {
        Floats lowest = load(scores + group);
        for (ptrdiff_t at = group + groups; at < count; at += groups)
            lowest = minimum(lowest, load(scores + at));
        store(minima + group, lowest);
    }
}

// Lists the scores up to the limit, and returns their count. May scribble on 8 more entries.
ptrdiff_t list_scores(const float* scores, ptrdiff_t count, float limit, int32_t* list) {
    int32_t* end = list;
    for (ptrdiff_t first = 0; first < count; first += tile_points) {
        unsigned close = 0;
        for (int lane = 0; lane < tile_points; lane += lanes)
            close |= at_most_bits(load(scores + first + lane), splat(limit)) << lane;
        if (close) end = append_lanes(end, close, int32_t(first));
    }
    return end - list;
}

// Only the additions have an order to keep. So the squares come from vectors along the columns, and
// several sums run side by side, as each must wait for its own last addition.
template <int sums>
ALWAYS_INLINE void measure_some(const double* row, const double* centroids, ptrdiff_t width,
                                const int32_t* list, ptrdiff_t count, double* distances) {
    constexpr int run = 16;
    const double* others[sums];
    double totals[sums], squares[sums][run];
    for (int at = 0; at < sums; ++at) {
        others[at] = centroids + list[least<ptrdiff_t>(at, count - 1)] * width;
        totals[at] = 0;
    }
    ptrdiff_t column = 0;
    for (; column + run <= width; column += run) {
        for (int part = 0; part < run; part += double_lanes) {
            const Doubles values = load(row + column + part);
            for (int at = 0; at < sums; ++at) {
                const Doubles gap = subtract(values, load(others[at] + column + part));
                store(squares[at] + part, multiply(gap, gap));
            }
        }
        for (int next = 0; next < run; ++next)
            for (int at = 0; at < sums; ++at) totals[at] += squares[at][next];
    }
    for (; column < width; ++column) {
        for (int at = 0; at < sums; ++at) {
            const double gap = row[column] - others[at][column];
            totals[at] += gap * gap;
        }
    }
    for (int at = 0; at < sums; ++at)
        if (at < count) distances[at] = totals[at];
}

// The contract's distances from a row to the listed centroids.
void measure_listed(const double* row, const double* centroids, ptrdiff_t width,
                    const int32_t* list, ptrdiff_t count, double* distances) {
    for (; count > 4; count -= 8, list += 8, distances += 8)
        measure_some<8>(row, centroids, width, list, count, distances);
    if (count > 1) measure_some<4>(row, centroids, width, list, count, distances);
    if (count == 1) measure_some<1>(row, centroids, width, list, count, distances);
}

constexpr RankingKernels kernels = {round_row, score_rows, fold_scores, list_scores,
                                    measure_listed};

}  // namespace ranking
