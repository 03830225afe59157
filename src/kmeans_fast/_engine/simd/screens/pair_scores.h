// From packed tiles and centroids to proven bounds on their distances. The proofs are in
// docs/proofs.md.
#pragma once

#include "common.h"
#include "pack_tile.h"

// The upper bound of a point that is too long, or that only such centroids are near.
constexpr float no_upper = 1e18f;

// Asks for a few cache lines at a time, so that memory works while the products do.
ALWAYS_INLINE void fetch_ahead(Ahead& ahead, ptrdiff_t lines) {
    while (lines > 0 && ahead.next < ahead.end) {
        Stretch& stretch = *ahead.next;
        const ptrdiff_t size = least(64 * lines, stretch.size);
        for (ptrdiff_t at = 0; at < size; at += 64) prefetch(stretch.start + at);
        stretch = {stretch.start + size, stretch.size - size};
        ahead.next += stretch.size == 0;
        lines -= (size + 63) / 64;
    }
}

// Scores of some neighbouring tiles, a point in each lane. A score is a lower bound on a squared
// distance, less the point's own squared norm.
template <int bits, int tiles>
class Scores {
  public:
    static constexpr int vectors = tiles * tile_vectors, points = tiles * tile_points;

    Scores(const int32_t* first_tile, const PairCentroids& centroids, int32_t* starts)
        : tile_(first_tile),
          centroids_(centroids),
          starts_(starts),
          words_(words_in(centroids.width, bits)),
          tile_size_(tile_size(centroids.width, bits)),
          rounding_(rounding_share(centroids.width, bits)) {
        for (int part = 0; part < vectors; ++part) least_[part] = splat(float(infinity));
        if (bits == 8) find_starts();
    }

    // Fills scores[centroid][lane], and the least of each run of screen_centroids. The list is
    // padded to whole runs. `lines` of what lies ahead are fetched with each run.
    NEVER_INLINE void take(const int32_t* list, ptrdiff_t count, float* scores, float* run_scores,
                           Ahead& ahead, ptrdiff_t lines) {
        const bool is_large = centroids_.count * words_ > cached_words;
        for (ptrdiff_t first = 0; first < count; first += screen_centroids) {
            fetch_ahead(ahead, lines);
            for (int index = 0; is_large && index < screen_centroids; ++index)
                prefetch_bytes(
                    reinterpret_cast<const char*>(row_of(list[first + screen_centroids + index])),
                    4 * words_);
            Ints dots[screen_centroids][vectors];
            multiply_run(list + first, dots);
            UNROLLED
            for (int part = 0; part < vectors; ++part)
                score_run(list + first, dots, part, scores + part * lanes,
                          run_scores + part * lanes);
            scores += screen_centroids * points;
            run_scores += points;
        }
    }

    // At least the distance to the nearest centroid taken so far.
    ALWAYS_INLINE Floats upper(int part) const {
        // The score took a share off both squared norms, and ‖c‖² <= 2‖x‖² + 2‖x - c‖².
        const Floats own = multiply(field(square_field, part), splat(1 + 5 * rounding_));
        const Floats square = maximum(add(least_[part], own), splat(0.0f));
        Floats distance = root(multiply(square, splat(1 + 8 * rounding_)));
        if (bits == 16) distance = add(multiply(distance, splat(1 + centroids_.loss)), shift(part));
        return pick_less(square, splat(far_square / 1000), distance, splat(no_upper));
    }

    // The estimated distance beyond which the true one exceeds `upper`.
    ALWAYS_INLINE Floats reach(int part, Floats upper) const {
        if (bits == 8) return upper;
        return multiply(add(upper, shift(part)), splat(1 / (1 - centroids_.loss)));
    }

    // The score beyond which the estimated distance exceeds `reach`.
    ALWAYS_INLINE Floats limit(int part, Floats reach) const {
        return subtract(multiply(multiply(reach, reach), splat(1 + 0x1p-20f)),
                        multiply(field(square_field, part), splat(1 - rounding_)));
    }

  private:
    // A larger table of centroids does not stay in the second-level cache.
    static constexpr ptrdiff_t cached_words = 128 * 1024;
    static constexpr bool in_strands = bits == 8 && dot8_wraps;

    ALWAYS_INLINE const int32_t* place_of(ptrdiff_t word, int part) const {
        return tile_ + part / tile_vectors * tile_size_ + word * tile_points +
               part % tile_vectors * lanes;
    }
    ALWAYS_INLINE Floats field(Field which, int part) const {
        return as_floats(load_ints(place_of(which, part)));
    }
    ALWAYS_INLINE Ints word_at(ptrdiff_t word, int part) const {
        return load_ints(place_of(field_count + word, part));
    }
    ALWAYS_INLINE const int32_t* row_of(int32_t centroid) const {
        return centroids_.words + centroid * words_;
    }

    // At 16 bits, both residuals, but for the share that grows with the distance.
    ALWAYS_INLINE Floats shift(int part) const {
        const Floats centroids = add(multiply(field(length_field, part), splat(centroids_.loss)),
                                     splat(3 * least_residual));
        return add(field(residual_field, part), centroids);
    }

    // An 8-bit centroid holds an offset, so totals start from minus the offset times the point.
    void find_starts() {
        int32_t* start = starts_;
        for (int part = 0; !in_strands && part < vectors; ++part) {
            const Floats total = to_floats(word_at(words_, part));  // Exact: it is below 2^23.
            store(start + part * lanes, to_ints(multiply(total, splat(-float(centroid_offset)))));
        }
        const Ints offset = splat(int32_t(centroid_offset * 0x01010101u));
        for (ptrdiff_t first = 0; in_strands && first < words_; first += strand_words) {
            for (int part = 0; part < vectors; ++part, start += lanes) {
                Ints total = splat(int32_t(0));
                for (ptrdiff_t word = first; word < least(first + strand_words, words_); ++word)
                    total = dot8(total, offset, word_at(word, part));
                store(start, negate8(total));
            }
        }
    }

    ALWAYS_INLINE void multiply_words(const int32_t* const* rows, ptrdiff_t first, ptrdiff_t stop,
                                      const int32_t* start,
                                      Ints (&totals)[screen_centroids][vectors]) const {
        for (int index = 0; index < screen_centroids; ++index)
            for (int part = 0; part < vectors; ++part)
                totals[index][part] =
                    bits == 8 ? load_ints(start + part * lanes) : splat(int32_t(0));
        ptrdiff_t word = first;
        do {
            Ints point[vectors];
            for (int part = 0; part < vectors; ++part) point[part] = word_at(word, part);
            for (int index = 0; index < screen_centroids; ++index) {
                const Ints centroid = splat(rows[index][word]);
                for (int part = 0; part < vectors; ++part)
                    totals[index][part] = bits == 8
                                              ? dot8(totals[index][part], centroid, point[part])
                                              : dot16(totals[index][part], centroid, point[part]);
            }
        } while (++word < stop);
    }

    ALWAYS_INLINE void multiply_run(const int32_t* list,
                                    Ints (&dots)[screen_centroids][vectors]) const {
        const int32_t* rows[screen_centroids];
        for (int index = 0; index < screen_centroids; ++index) rows[index] = row_of(list[index]);
        if (!in_strands) return multiply_words(rows, 0, words_, starts_, dots);
        for (int index = 0; index < screen_centroids; ++index)
            for (int part = 0; part < vectors; ++part) dots[index][part] = splat(int32_t(0));
        const int32_t* start = starts_;
        for (ptrdiff_t first = 0; first < words_; first += strand_words, start += points) {
            Ints totals[screen_centroids][vectors];
            multiply_words(rows, first, least(first + strand_words, words_), start, totals);
            for (int index = 0; index < screen_centroids; ++index)
                for (int part = 0; part < vectors; ++part)
                    dots[index][part] = add(dots[index][part], widen8(totals[index][part]));
        }
    }

    ALWAYS_INLINE void score_run(const int32_t* list, const Ints (&dots)[screen_centroids][vectors],
                                 int part, float* scores, float* run_score) {
        const Floats step = field(step_field, part), length = field(length_field, part),
                     residual = field(residual_field, part);
        const Factors* const factors = centroids_.factors;
        Floats lowest = splat(float(infinity)), highest = lowest;
        UNROLLED
        for (int index = 0; index < screen_centroids; ++index) {
            const Factors& c = factors[list[index]];
            Floats score = subtract(splat(c.square), multiply(multiply(step, splat(c.step)),
                                                              to_floats(dots[index][part])));
            if (bits == 8) {  // Cauchy-Schwarz on the dot product
                const Floats error =
                    add(multiply(residual, splat(c.length)), multiply(length, splat(c.residual)));
                highest = index ? minimum(highest, add(score, error)) : add(score, error);
                score = subtract(score, error);
            }
            store(scores + index * points, score);
            lowest = index ? minimum(lowest, score) : score;
        }
        store(run_score, lowest);
        least_[part] = minimum(least_[part], bits == 8 ? highest : lowest);
    }

    const int32_t* const tile_;
    const PairCentroids centroids_;
    int32_t* const starts_;
    const ptrdiff_t words_, tile_size_;
    const float rounding_;
    Floats least_[vectors];  // of the scores with their errors added instead
};
