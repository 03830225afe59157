// Exact integer dot products of packed points and centroids.
//
// At 8 bits a centroid holds an offset, so totals start from minus the offset times the point. They
// are widened after each strand: the columns of one segment that lie 32 bytes apart.
#pragma once

#include "common.h"
#include "pack_row.h"

// Asks for a few more cache lines of the next tile, so that memory works while the products do.
ALWAYS_INLINE void fetch_ahead(Stretch* stretches) {
    Stretch& stretch = stretches[stretches[0].size <= 0];
    if (stretch.size <= 0) return;
    for (int line = 0; line < 8; ++line) prefetch(stretch.start + 64 * line);
    stretch = {stretch.start + 512, stretch.size - 512};
}

template <int bits>
ALWAYS_INLINE Ints dot(Ints total, Ints centroid, Ints point) {
    return bits == 8 ? dot8(total, centroid, point) : dot16(total, centroid, point);
}

// For any pairs of a tile, with columns in the lanes. A vector may reach past a point into the next
// one; the centroid is zero there.
template <int bits>
class ScatteredDots {
  public:
    ScatteredDots(const PairTile& tile, const PairCentroids& centroids)
        : tile_(tile),
          centroids_(centroids),
          segments_(bits == 8 ? (tile.stride + segment_columns - 1) / segment_columns : 1) {
        if (bits == 16) return;
        const char* origin = centroids.packed + centroids.count * centroids.stride;
        for (int lane = 0; lane < tile_points; ++lane) {
            if (!(tile.open >> lane & 1)) continue;
            for (ptrdiff_t segment = 0; segment < segments_; ++segment) {
                Ints total = splat(int32_t(0));
                for (ptrdiff_t at = segment * segment_columns; at < end_of(segment);
                     at += vector_bytes)
                    total = dot8(total, load_ints(origin + at),
                                 load_ints(tile.packed + lane * tile.stride + at));
                store(start_of(segment, lane), negate8(total));
            }
        }
    }

    // From the first `count` of tile.pairs, which it pads, into tile.dots. Their lanes are open.
    NEVER_INLINE void multiply(ptrdiff_t count, Stretch* ahead) const {
        int32_t *const pairs = tile_.pairs, *const dots = tile_.dots;
        for (ptrdiff_t spare = count; spare % 4; ++spare) pairs[spare] = pairs[count - 1];
        for (ptrdiff_t first = 0; first < count; first += 4) {
            fetch_ahead(ahead);
            const char *point[4], *centroid[4];
            Ints sums[4];
            for (int i = 0; i < 4; ++i) {
                point[i] = tile_.packed + lane_of(pairs[first + i]) * tile_.stride;
                centroid[i] = centroids_.packed + centroid_of(pairs[first + i]) * centroids_.stride;
                sums[i] = splat(int32_t(0));
            }
            for (ptrdiff_t segment = 0; segment < (bits == 8 ? segments_ : 1); ++segment) {
                Ints totals[4];
                for (int i = 0; i < 4; ++i)
                    totals[i] = bits == 8 ? load_ints(start_of(segment, lane_of(pairs[first + i])))
                                          : sums[i];
                const ptrdiff_t end = end_of(segment);
                for (ptrdiff_t at = segment * segment_columns; at < end; at += vector_bytes)
                    for (int i = 0; i < 4; ++i)
                        totals[i] = dot<bits>(totals[i], load_ints(centroid[i] + at),
                                              load_ints(point[i] + at));
                for (int i = 0; i < 4; ++i)
                    sums[i] = bits == 8 ? add(sums[i], widen8(totals[i])) : totals[i];
            }
            store_sums(dots + first, sums);
        }
    }

  private:
    ptrdiff_t end_of(ptrdiff_t segment) const {
        return bits == 8 ? least((segment + 1) * segment_columns, tile_.stride) : tile_.stride;
    }

    int32_t* start_of(ptrdiff_t segment, ptrdiff_t lane) const {
        return tile_.starts + (segment * tile_points + lane) * lanes;
    }

    const PairTile& tile_;
    const PairCentroids& centroids_;
    const ptrdiff_t segments_;
};

// For a whole tile against some centroids, with a point in each lane. That needs no sums across
// lanes. It takes over tile.starts.
template <int bits>
class TileDots {
  public:
    TileDots(const PairTile& tile, const PairCentroids& centroids)
        : centroids_(centroids),
          words_(tile.transposed),
          starts_(tile.starts),
          word_count_(bits == 8 ? tile.stride / 4 : (centroids.width + 1) / 2) {
        constexpr int32_t rows[tile_points] = {0, 1, 2,  3,  4,  5,  6,  7,
                                               8, 9, 10, 11, 12, 13, 14, 15};
        for (int lane = 0; lane < tile_points; lane += lanes) {
            for (ptrdiff_t word = 0; word < word_count_; word += 4) {
                Ints columns[4];
                load_columns(columns, tile.packed + 4 * word, rows + lane, tile.stride);
                for (int i = 0; i < 4; ++i)
                    store(tile.transposed + (word + i) * tile_points + lane, columns[i]);
            }
        }
        if (bits == 16) return;
        const Ints offset = splat(int32_t(centroid_offset * 0x01010101));
        int32_t* start = tile.starts;
        each_strand([&](ptrdiff_t first, ptrdiff_t stop) {
            for (int lane = 0; lane < tile_points; lane += lanes, start += lanes) {
                Ints total = splat(int32_t(0));
                for (ptrdiff_t word = first; word < stop; word += strand_gap)
                    total = dot8(total, offset, load_ints(words_ + word * tile_points + lane));
                store(start, negate8(total));
            }
        });
    }

    // Fills dots[centroid][lane]. The list is padded to a multiple of 8 with valid centroids.
    NEVER_INLINE void multiply(const int32_t* list, ptrdiff_t count, int32_t* dots,
                               Stretch* ahead) const {
        for (ptrdiff_t first = 0; first < count; first += screen_centroids) {
            fetch_ahead(ahead);
            fetch_ahead(ahead);
            const char* rows[screen_centroids];
            for (int index = 0; index < screen_centroids; ++index)
                rows[index] = centroids_.packed + list[first + index] * centroids_.stride;
            int32_t* const sums = dots + first * tile_points;
            const int32_t* start = starts_;
            if (bits == 16) {
                strand(rows, 0, word_count_, nullptr, sums);
                continue;
            }
            for (int at = 0; at < screen_centroids * tile_points; at += lanes)
                store(sums + at, splat(int32_t(0)));
            each_strand([&](ptrdiff_t first_word, ptrdiff_t stop) {
                strand(rows, first_word, stop, start, sums);
                start += tile_points;
            });
        }
    }

  private:
    static constexpr ptrdiff_t strand_gap = bits == 8 ? 8 : 1;  // in words of four bytes

    template <class Visit>
    ALWAYS_INLINE void each_strand(Visit visit) const {
        constexpr ptrdiff_t segment_words = segment_columns / 4;
        for (ptrdiff_t segment = 0; segment < word_count_; segment += segment_words)
            for (ptrdiff_t first = segment; first < segment + strand_gap; ++first)
                visit(first, least(segment + segment_words, word_count_));
    }

    ALWAYS_INLINE void strand(const char* const* rows, ptrdiff_t first, ptrdiff_t stop,
                              const int32_t* start, int32_t* sums) const {
        Ints totals[screen_centroids][tile_vectors];
        for (int index = 0; index < screen_centroids; ++index)
            for (int part = 0; part < tile_vectors; ++part)
                totals[index][part] =
                    bits == 8 ? load_ints(start + part * lanes) : splat(int32_t(0));
        const int32_t* words = words_ + first * tile_points;
        for (ptrdiff_t word = first; word < stop; word += strand_gap) {
            for (int index = 0; index < screen_centroids; ++index) {
                int32_t centroid;
                memcpy(&centroid, rows[index] + 4 * word, 4);
                for (int part = 0; part < tile_vectors; ++part)
                    totals[index][part] = dot<bits>(totals[index][part], splat(centroid),
                                                    load_ints(words + part * lanes));
            }
            words += strand_gap * tile_points;
        }
        for (int index = 0; index < screen_centroids; ++index) {
            for (int part = 0; part < tile_vectors; ++part) {
                int32_t* sum = sums + index * tile_points + part * lanes;
                store(sum, bits == 8 ? add(load_ints(sum), widen8(totals[index][part]))
                                     : totals[index][part]);
            }
        }
    }

    const PairCentroids centroids_;
    const int32_t *const words_, *const starts_;
    const ptrdiff_t word_count_;
};
