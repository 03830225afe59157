// From packed tiles and centroids to proven bounds on their distances. The proofs are in
// docs/internals/proofs.md.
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

// Scores of filter_tiles neighbouring tiles, a point in each lane. A score is a lower bound on a
// squared distance, less the point's own squared norm. Those of prefixes give no upper bounds.
template <int bits, bool of_prefixes>
class Scores {
  public:
    static constexpr int vectors = filter_tiles * tile_vectors, points = vectors * lanes;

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

    // Fills scores[centroid][lane], and the least of each run of filter_centroids. The list is
    // padded to whole runs. `lines` of what lies ahead are fetched with each run.
    ALWAYS_INLINE void take(const int32_t* list, ptrdiff_t count, float* scores, float* run_scores,
                            Ahead& ahead, ptrdiff_t lines) {
        const ptrdiff_t left = words_ >= line_words ? count % filter_centroids : 0;
        const ptrdiff_t whole = count - left;
        if (words_ >= line_words && centroids_.count * words_ > cached_words)
            take_runs<true>(list, whole, scores, run_scores, ahead, lines);
        else
            take_runs<false>(list, whole, scores, run_scores, ahead, lines);
        if (left > 0)
            take_last<filter_centroids>(list + whole, left, scores + whole * points,
                                        run_scores + whole / filter_centroids * points, ahead,
                                        lines);
    }

    // At least the distance to the nearest centroid taken so far.
    ALWAYS_INLINE Floats upper(int part) const {
        // The score took a share off both squared norms, and ‖c‖² <= 2‖x‖² + 2‖x - c‖².
        const Floats own = multiply(field(square_field, part), splat(1 + 5 * rounding_));
        const Floats square = maximum(add(least_[part], own), splat(0.0f));
        Floats distance = root(multiply(square, splat(1 + 8 * rounding_)));
        if (bits == 16)
            distance = add(multiply(distance, splat(1 + centroids_.extremes->loss)), shift(part));
        return pick_less(square, splat(far_square / 1000), distance, splat(no_upper));
    }

    // The estimated distance beyond which the true one exceeds `upper`.
    ALWAYS_INLINE Floats reach(int part, Floats upper) const {
        if (bits == 8) return upper;
        return multiply(add(upper, shift(part)), splat(1 / (1 - centroids_.extremes->loss)));
    }

    // The score beyond which the estimated distance exceeds `reach`.
    ALWAYS_INLINE Floats limit(int part, Floats reach) const {
        return subtract(multiply(multiply(reach, reach), splat(1 + 0x1p-20f)),
                        multiply(field(square_field, part), splat(1 - rounding_)));
    }

    // At 16 bits: lowers the limits to where one of the listed centroids, among which are those of
    // the least scores, loses to these. Sharp where they lie nearer to the origin than the rows.
    ALWAYS_INLINE void limit_by_products(const int32_t* list, ptrdiff_t count,
                                         Floats* limits) const {
        float length = 0, residual = 0;  // doubled
        for (ptrdiff_t at = 0; at < count; ++at) {
            Factors factors;
            memcpy(&factors, record_of(list[at]), sizeof factors);
            length = greatest(length, factors.length);
            residual = greatest(residual, factors.residual);
        }
        for (int part = 0; part < vectors; ++part) {
            const Floats both = add(field(length_field, part), splat(length / 2));
            const Floats packing = add(multiply(both, splat(residual)),
                                       multiply(field(residual_field, part), splat(length)));
            const Floats error = add(packing, multiply(multiply(both, both), splat(2 * rounding_)));
            const Floats limit = minimum(limits[part], add(least_[part], add(error, error)));
            const Floats square = add(least_[part], field(square_field, part));
            limits[part] = pick_less(square, splat(far_square / 1000), limit, limits[part]);
        }
    }

  private:
    // A larger table of centroids does not stay in the second-level cache.
    static constexpr ptrdiff_t cached_words = 128 * 1024, line_words = 16;
    static constexpr bool in_strands = bits == 8 && dot8_wraps;

    // The shortest run, in quarters of a whole one, that holds `count` centroids.
    template <int used, class... Rest>
    ALWAYS_INLINE void take_last(const int32_t* list, ptrdiff_t count, Rest&&... rest) {
        constexpr int fewer = used - (filter_centroids + 3) / 4;
        if constexpr (fewer > 0)
            if (count <= fewer) return take_last<fewer>(list, count, rest...);
        take_runs<false, used>(list, count, rest...);
    }

    // Only the first `used` of a run are multiplied. The others are padding, and score infinity.
    template <bool fetches, int used = filter_centroids>
    NEVER_INLINE void take_runs(const int32_t* list, ptrdiff_t count, float* scores,
                                float* run_scores, Ahead& ahead, ptrdiff_t lines) {
        // A copy, which no store to the scores can change, so that it stays in registers.
        Scores self = *this;
        for (ptrdiff_t first = 0; first < count; first += filter_centroids) {
            if (ahead.next < ahead.end) fetch_ahead(ahead, lines);
            const int32_t* records[filter_centroids];
            for (int index = 0; index < filter_centroids; ++index)
                records[index] = self.record_of(list[first + index]);
            Ints dots[filter_centroids][vectors];
            self.template multiply_run<fetches, used>(records, list + first + filter_centroids,
                                                      dots);
            self.score_run(records, dots, scores, run_scores);
            scores += filter_centroids * points;
            run_scores += points;
        }
        for (int part = 0; part < vectors; ++part) least_[part] = self.least_[part];
    }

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
    ALWAYS_INLINE const int32_t* record_of(int32_t centroid) const {
        return centroids_.records + centroid * (factor_words + words_);
    }

    // At 16 bits, both residuals, but for the share that grows with the distance.
    ALWAYS_INLINE Floats shift(int part) const {
        const Floats centroids =
            add(multiply(field(length_field, part), splat(centroids_.extremes->loss)),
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

    using Totals = Ints[filter_centroids][vectors];

    template <bool is_zero>
    ALWAYS_INLINE void start_totals(const int32_t* start, Totals& totals) const {
        for (int index = 0; index < filter_centroids; ++index)
            for (int part = 0; part < vectors; ++part)
                totals[index][part] = is_zero ? splat(int32_t(0)) : load_ints(start + part * lanes);
    }

    template <int used>
    ALWAYS_INLINE void multiply_words(const int32_t* const* records, ptrdiff_t word, ptrdiff_t stop,
                                      Totals& totals) const {
        do {
            Ints point[vectors];
            for (int part = 0; part < vectors; ++part) point[part] = word_at(word, part);
            for (int index = 0; index < used; ++index) {
                const Ints centroid = splat(records[index][factor_words + word]);
                for (int part = 0; part < vectors; ++part)
                    totals[index][part] = bits == 8
                                              ? dot8(totals[index][part], centroid, point[part])
                                              : dot16(totals[index][part], centroid, point[part]);
            }
        } while (++word < stop);
    }

    // If it `fetches`, it asks for the next run's centroids as it goes, a line of each at a time.
    template <bool fetches, int used>
    ALWAYS_INLINE void multiply_run(const int32_t* const* records, const int32_t* next_run,
                                    Totals& dots) const {
        const int32_t* next[filter_centroids];
        for (int index = 0; fetches && index < filter_centroids; ++index)
            next[index] = record_of(next_run[index]);
        const int32_t* start = starts_;
        start_totals<bits == 16 || in_strands>(start, dots);
        if (!in_strands && !fetches) return multiply_words<used>(records, 0, words_, dots);
        constexpr ptrdiff_t span = in_strands ? strand_words : line_words;
        ptrdiff_t first = 0;
        do {
            for (int index = 0; fetches && index < filter_centroids; ++index)
                prefetch(next[index] + first);
            const ptrdiff_t stop = least(first + span, words_);
            if (in_strands) {
                Totals totals;
                start_totals<false>(start, totals);
                multiply_words<used>(records, first, stop, totals);
                for (int index = 0; index < used; ++index)
                    for (int part = 0; part < vectors; ++part)
                        dots[index][part] = add(dots[index][part], widen8(totals[index][part]));
                start += points;
            } else {
                multiply_words<used>(records, first, stop, dots);
            }
        } while ((first += span) < words_);
        for (int index = 0; fetches && index < filter_centroids; ++index)
            prefetch(next[index] + factor_words + words_ - 1);
    }

    ALWAYS_INLINE void score_run(const int32_t* const* records, const Totals& dots, float* scores,
                                 float* run_scores) {
        Floats steps[vectors], lengths[vectors], residuals[vectors];
        for (int part = 0; part < vectors; ++part) {
            steps[part] = field(step_field, part);
            lengths[part] = field(length_field, part);
            residuals[part] = field(residual_field, part);
        }
        Floats lowest[vectors], highest[vectors];
        UNROLLED
        for (int index = 0; index < filter_centroids; ++index) {
            const auto factor = [&](size_t offset) {
                return as_floats(splat(records[index][offset / 4]));
            };
            const Floats square = factor(offsetof(Factors, square));
            const Floats step = factor(offsetof(Factors, step));
            const Floats length = factor(offsetof(Factors, length));
            const Floats residual = factor(offsetof(Factors, residual));
            UNROLLED
            for (int part = 0; part < vectors; ++part) {
                const Floats unit = multiply(steps[part], step);
                Floats score = less_product(square, unit, to_floats(dots[index][part]));
                if (of_prefixes) {
                    score = less_product(score, residuals[part], length);
                    score = less_product(score, lengths[part], residual);
                } else if (bits == 8) {  // Cauchy-Schwarz on the dot product
                    const Floats error =
                        add(multiply(residuals[part], length), multiply(lengths[part], residual));
                    const Floats high = add(score, error);
                    highest[part] = index == 0 ? high : minimum(highest[part], high);
                    score = subtract(score, error);
                }
                store(scores + index * points + part * lanes, score);
                lowest[part] = index == 0 ? score : minimum(lowest[part], score);
            }
        }
        for (int part = 0; !of_prefixes && part < vectors; ++part) {
            store(run_scores + part * lanes, lowest[part]);
            least_[part] = minimum(least_[part], bits == 8 ? highest[part] : lowest[part]);
        }
    }

    const int32_t* const tile_;
    const PairCentroids centroids_;
    int32_t* const starts_;
    const ptrdiff_t words_, tile_size_;
    const float rounding_;
    Floats least_[vectors];  // of the scores with their errors added instead
};
