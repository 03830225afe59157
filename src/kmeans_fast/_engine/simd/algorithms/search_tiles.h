// The search's tables of squared distances from a tile of points to listed means, and what it reads
// from them. Each lane is a point, and no sum crosses lanes.
#pragma once

#include "common.h"

constexpr int double_vectors = tile_points / double_lanes;

NEVER_INLINE void byte_dots(const int32_t* words, ptrdiff_t word_count, const ByteRows& means,
                            const int32_t* list, const int32_t* next, int32_t* dots) {
    const char* rows[filter_centroids];
    Ints totals[filter_centroids][tile_vectors];
    for (int i = 0; i < filter_centroids; ++i) {
        rows[i] = means.bytes + list[i] * means.stride;
        for (ptrdiff_t at = 0; at < means.stride; at += 64)
            prefetch(means.bytes + next[i] * means.stride + at);
        for (int part = 0; part < tile_vectors; ++part)
            totals[i][part] =
                splat(int32_t(0u - point_offset * uint32_t(means.digests[list[i]].total)));
    }
    ptrdiff_t word = 0;
    do {  // With a test ahead of the loop, GCC keeps the totals in memory.
        for (int i = 0; i < filter_centroids; ++i) {
            int32_t four;
            memcpy(&four, rows[i] + 4 * word, 4);
            for (int part = 0; part < tile_vectors; ++part)
                totals[i][part] =
                    dot8_widened(totals[i][part],
                                 load_ints(words + word * tile_points + part * lanes), splat(four));
        }
    } while (++word < word_count);
    for (int i = 0; i < filter_centroids; ++i)
        for (int part = 0; part < tile_vectors; ++part)
            store(dots + i * tile_points + part * lanes, totals[i][part]);
}

// Estimates from exact integer products. `words` has room for the rows of a tile.
void byte_squares(const ByteRows* points, const int32_t* rows, const ByteRows* means,
                  const int32_t* list, ptrdiff_t count, int32_t* words,
                  double* __restrict squares) {
    const ptrdiff_t word_count = points->stride / 4;
    for (int lane = 0; lane < tile_points; lane += lanes) {
        for (ptrdiff_t word = 0; word < word_count; word += 4) {
            Ints columns[4];
            load_columns(columns, points->bytes + 4 * word, rows + lane, points->stride);
            for (int i = 0; i < 4; ++i) store(words + (word + i) * tile_points + lane, columns[i]);
        }
    }
    double steps[tile_points], norms[tile_points];
    for (int lane = 0; lane < tile_points; ++lane) {
        steps[lane] = 2 * points->digests[rows[lane]].step;
        norms[lane] = points->digests[rows[lane]].square;
    }
    for (ptrdiff_t first = 0; first < count; first += filter_centroids) {
        int32_t dots[filter_centroids * tile_points];
        const int32_t* next =
            list + (first + filter_centroids < count ? first + filter_centroids : 0);
        byte_dots(words, word_count, *means, list + first, next, dots);
        for (int i = 0; i < filter_centroids; ++i) {
            const Digest& mean = means->digests[list[first + i]];
            double products[tile_points];
            for (int lane = 0; lane < tile_points; ++lane)
                products[lane] = dots[i * tile_points + lane];
            for (int lane = 0; lane < tile_points; lane += double_lanes) {
                const Doubles product =
                    multiply(multiply(load(steps + lane), splat(mean.step)), load(products + lane));
                const Doubles square =
                    subtract(add(load(norms + lane), splat(mean.square)), product);
                store(squares + (first + i) * tile_points + lane, maximum(square, splat(0.0)));
            }
        }
    }
}

// The first of the list is the points' own cluster. Finds the other that each would join at the
// least cost, and the slack: the root of that cost, less the root of what leaving saves, which
// `heat` overstates by that share.
void judge_tile(const double* squares, const int32_t* list, ptrdiff_t count, const Price* prices,
                const double* weights, bool are_usual, double heat, double* __restrict slacks,
                double* targets) {
    Doubles best[double_vectors], index[double_vectors];
    for (int part = 0; part < double_vectors; ++part) {
        best[part] = splat(infinity);
        index[part] = splat(double(list[0]));
    }
    for (ptrdiff_t at = 1; at < count; ++at) {
        const Price& price = prices[list[at]];
        for (int part = 0; part < double_vectors; ++part) {
            const Doubles factor =
                are_usual ? splat(price.usual_factor)
                          : divide(splat(price.slope * price.weight),
                                   add(splat(price.weight), load(weights + part * double_lanes)));
            const Doubles square = load(squares + at * tile_points + part * double_lanes);
            const Doubles cost = add(multiply(square, factor), splat(price.offset));
            index[part] = pick_less(cost, best[part], splat(double(list[at])), index[part]);
            best[part] = minimum(best[part], cost);
        }
    }
    const Price own = prices[list[0]];
    const Doubles zero = splat(0.0), least_rest = splat(own.weight * least_rest_share);
    for (int part = 0; part < double_vectors; ++part) {
        const int lane = part * double_lanes;
        const Doubles rest = subtract(splat(own.weight), load(weights + lane));
        const Doubles factor = pick_less(
            least_rest, rest, divide(splat(own.slope * own.weight * (1 + heat)), rest), zero);
        const Doubles saving = add(multiply(load(squares + lane), factor), splat(own.offset));
        store(slacks + lane,
              subtract(root(maximum(best[part], zero)), root(maximum(saving, zero))));
        store(targets + lane, index[part]);
    }
}

// minima[bucket][lane] is the least square among the means whose place is that bucket, modulo.
void bucket_minima(const double* squares, ptrdiff_t count, ptrdiff_t buckets, double* minima) {
    for (ptrdiff_t at = 0; at < buckets * tile_points; at += double_lanes)
        store(minima + at, splat(infinity));
    for (ptrdiff_t first = 0; first < count; first += buckets) {
        const double* run = squares + first * tile_points;
        for (ptrdiff_t at = 0; at < least(buckets, count - first) * tile_points; at += double_lanes)
            store(minima + at, minimum(load(minima + at), load(run + at)));
    }
}

// Lists the pairs whose square is at most their lane's limit. May scribble on 8 more entries.
int32_t* list_within(const double* squares, ptrdiff_t count, const double* limits, int32_t* pairs) {
    for (ptrdiff_t at = 0; at < count; ++at) {
        unsigned bits = 0;
        for (int lane = 0; lane < tile_points; lane += double_lanes)
            bits |= at_most_bits(load(squares + at * tile_points + lane), load(limits + lane))
                    << lane;
        pairs = append_lanes(pairs, bits, int32_t(at * tile_points));
    }
    return pairs;
}
