// The filter for wide rows or many centroids. A bundle of rows that lie close together keeps one
// bound for each centroid: how much farther it is, at least, than each row's nearest. Only
// centroids whose bound has loosened away are scored. The proofs are in docs/internals/proofs.md.
#pragma once

#include "common.h"
#include "first_bounds.h"
#include "pair_scores.h"

// Pads a list to whole tiles, and a run more, with the centroid after the last, which never wins.
inline void pad_list(int32_t* list, ptrdiff_t count, const PairCentroids& centroids) {
    for (int at = 0; at < 2 * tile_points; at += lanes)
        store(list + count + at, splat(int32_t(centroids.count)));
}

// Finds the nearest centroid, or the candidates for it, for filter_tiles tiles of a bundle.
template <int bits, bool of_prefixes>
class TileFilter {
  public:
    TileFilter(const Bundle& bundle, ptrdiff_t tile, const PairCentroids& centroids, PairWork& work)
        : scores_(bundle.tiles + tile * tile_size(centroids.width, bits), centroids, work.starts),
          bundle_(bundle),
          centroids_(centroids),
          work_(work),
          first_(tile * tile_points) {}

    // Renews the upper bounds from the first `count` of work.list. Returns their largest rise.
    float renew_uppers(ptrdiff_t count) {
        for (ptrdiff_t first = 0; first < count; first += batch)
            scores_.take(work_.list + first, least(batch, count - first), work_.scores,
                         work_.run_scores, work_.ahead, 0);
        Floats rise = splat(0.0f);
        for (int part = 0; part < vectors; ++part) {
            float* const uppers = bundle_.uppers + first_ + part * lanes;
            const Floats upper = scores_.upper(part);
            rise = maximum(rise, subtract(upper, load(uppers)));
            store(uppers, upper);
        }
        return greatest_lane(rise);
    }

    // Scores the first `count` of work.list, and lowers work.gaps if the bundle has bounds.
    void run(ptrdiff_t count, ptrdiff_t lines) {
        if (bundle_.bounds != nullptr) limit_by_uppers();
        for (ptrdiff_t first = 0; first < count; first += batch) {
            const ptrdiff_t size = least(batch, count - first);
            scores_.take(work_.list + first, size, work_.scores, work_.run_scores, work_.ahead,
                         lines);
            if (bundle_.bounds == nullptr) tighten_limits();
            admit(work_.list + first, size);
            if (bundle_.bounds != nullptr) lower_gaps(work_.gaps + first, size);
        }
        if (bundle_.bounds != nullptr) tighten_limits();
        if (bits == 16 && finalist_count_ > 1 && centroids_.width >= least_product_width)
            scores_.limit_by_products(work_.finalists, finalist_count_, limits_);
        decide();
    }

    // As run, but only for work.gaps.
    void measure_gaps(ptrdiff_t count, ptrdiff_t lines) {
        limit_by_uppers();
        for (ptrdiff_t first = 0; first < count; first += batch) {
            const ptrdiff_t size = least(batch, count - first);
            scores_.take(work_.list + first, size, work_.scores, work_.run_scores, work_.ahead,
                         lines);
            lower_gaps(work_.gaps + first, size);
        }
    }

  private:
    static constexpr int vectors = Scores<bits, of_prefixes>::vectors,
                         points = Scores<bits, of_prefixes>::points;
    static constexpr ptrdiff_t batch = scored_pairs / points;
    // In fewer columns, rows lie nearer to their centroids than to the origin.
    static constexpr ptrdiff_t least_product_width = tile_points;

    ALWAYS_INLINE void tighten_limits() {
        for (int part = 0; part < vectors; ++part)
            limits_[part] = scores_.limit(part, scores_.reach(part, scores_.upper(part)));
    }

    // Bit i tells whether lane i's score is within its limit.
    ALWAYS_INLINE uint32_t within_limits(const float* scores) const {
        uint32_t close = 0;
        for (int part = 0; part < vectors; ++part)
            close |= at_most_bits(load(scores + part * lanes), limits_[part]) << part * lanes;
        return close;
    }

    // Keeps the scores of the centroids that some lane cannot rule out yet.
    NEVER_INLINE void admit(const int32_t* list, ptrdiff_t count) {
        int32_t runs[batch / filter_centroids + 1], *end = runs;
        for (int32_t run = 0; run * filter_centroids < count; ++run) {
            *end = run;
            end += within_limits(work_.run_scores + run * points) != 0;
        }
        int32_t places[batch + 1], *last = places;
        for (const int32_t* run = runs; run < end; ++run) {
            for (int32_t index = 0; index < filter_centroids; ++index) {
                *last = *run * filter_centroids + index;
                last += within_limits(work_.scores + *last * points) != 0;
            }
        }
        int32_t* finalist = work_.finalists + finalist_count_;
        float* kept = work_.finalist_scores + finalist_count_ * points;
        for (const int32_t* place = places; place < last; ++place, kept += points) {
            *finalist++ = list[*place];
            for (int lane = 0; lane < points; lane += lanes)
                store(kept + lane, load(work_.scores + *place * points + lane));
        }
        finalist_count_ += last - places;
    }

    void limit_by_uppers() {
        Floats longest = splat(0.0f);
        for (int part = 0; part < vectors; ++part) {
            const Floats reach = scores_.reach(part, load(bundle_.uppers + first_ + part * lanes));
            limits_[part] = scores_.limit(part, reach);
            longest = maximum(longest, reach);
        }
        longest_reach_ = greatest_lane(longest);
    }

    // Lane i is the least excess over the limits, in any lane, of centroid i of `count`.
    template <int count>
    ALWAYS_INLINE Floats least_excesses(const float* scores) const {
        if constexpr (count > 1) {
            return least_of_pairs(least_excesses<count / 2>(scores),
                                  least_excesses<count / 2>(scores + count / 2 * points));
        } else {
            Floats excess = subtract(load(scores), limits_[0]);
            for (int part = 1; part < vectors; ++part)
                excess = minimum(excess, subtract(load(scores + part * lanes), limits_[part]));
            return excess;
        }
    }

    // An excess of squares is the smallest gap in the lane of the longest reach.
    NEVER_INLINE void lower_gaps(float* gaps, ptrdiff_t count) {
        for (ptrdiff_t at = round_up(count, filter_centroids) * points;
             at < round_up(count, lanes) * points; at += lanes)
            store(work_.scores + at, splat(0.0f));  // Leftover bytes may be slow subnormals.
        const Floats reach = splat(longest_reach_), square = multiply(reach, reach);
        const Floats kept = splat(bits == 16 ? 1 - centroids_.extremes->loss : 1.0f);
        float excesses[batch];  // Two loops, so that the first need not wait for the roots.
        for (ptrdiff_t first = 0; first < count; first += lanes)
            store(excesses + first, least_excesses<lanes>(work_.scores + first * points));
        for (ptrdiff_t first = 0; first < count; first += lanes) {
            const Floats excess = load(excesses + first);
            const Floats distance = root(maximum(add(excess, square), splat(0.0f)));
            const Floats gap = subtract(multiply(distance, splat(1 - 0x1p-20f)), reach);
            store(gaps + first, minimum(load(gaps + first), multiply(gap, kept)));
        }
    }

    // Reports the rows that have a new winner, or several candidates.
    NEVER_INLINE void decide() {
        Floats winners[vectors];
        for (int part = 0; part < vectors; ++part) winners[part] = splat(0.0f);
        uint32_t* const masks = work_.masks;
        uint32_t once = 0, twice = 0;
        ptrdiff_t count = 0;
        for (ptrdiff_t at = 0; at < finalist_count_; ++at) {
            const float* scores = work_.finalist_scores + at * points;
            const int32_t centroid = work_.finalists[at];
            for (int part = 0; part < vectors; ++part)
                winners[part] = pick_less(limits_[part], load(scores + part * lanes), winners[part],
                                          as_floats(splat(centroid)));
            const uint32_t close = within_limits(scores);
            twice |= once & close;
            once |= close;
            work_.candidates[count] = centroid;
            masks[count] = close;
            count += close != 0;
        }
        int32_t found[points], rows[points + 8], *end = rows;
        uint32_t same = 0;
        for (int part = 0; part < vectors; ++part) {
            const Ints winner = as_ints(winners[part]);
            store(found + part * lanes, winner);
            same |= equal_bits(winner, load_ints(bundle_.labels + first_ + part * lanes))
                    << part * lanes;
        }
        for (int lane = 0; lane < points; lane += tile_points)
            end = append_lanes(end, (twice | ~same) >> lane & all_lanes, lane);
        int32_t rivals[points] = {};
        if (twice != 0) list_rivals(count, twice, rivals);
        for (const int32_t* row = rows; row < end && first_ + *row < bundle_.row_count; ++row) {
            const int32_t* list = rivals[*row] ? work_.rivals + *row * count : found + *row;
            work_.report(work_.listener, first_ + *row, list, greatest(rivals[*row], int32_t(1)));
        }
    }

    // Sorts the `count` candidates out to the undecided lanes, into lists that are as far apart.
    ALWAYS_INLINE void list_rivals(ptrdiff_t count, uint32_t undecided, int32_t* sizes) const {
        int32_t *const pairs = work_.pairs, *end = pairs;
        for (ptrdiff_t at = 0; at < count; ++at)
            for (int lane = 0; lane < points; lane += tile_points)
                end = append_lanes(end, (work_.masks[at] & undecided) >> lane & all_lanes,
                                   int32_t(at * points + lane));
        for (const int32_t* pair = pairs; pair < end; ++pair) {
            const uint32_t lane = uint32_t(*pair) % points;
            work_.rivals[lane * count + sizes[lane]++] = work_.candidates[uint32_t(*pair) / points];
        }
    }

    Scores<bits, of_prefixes> scores_;
    const Bundle& bundle_;
    const PairCentroids& centroids_;
    PairWork& work_;
    const ptrdiff_t first_;  // row of the bundle
    ptrdiff_t finalist_count_ = 0;
    Floats limits_[vectors];
    float longest_reach_ = 0;
};

// Visits the bundle's tiles, as many together as the registers hold.
template <int bits, bool of_prefixes = false, class Visit>
ALWAYS_INLINE void each_filter(const Bundle& bundle, const PairCentroids& centroids, PairWork& work,
                               Visit visit) {
    for (ptrdiff_t tile = 0; tile * tile_points < bundle.row_count; tile += filter_tiles)
        visit(TileFilter<bits, of_prefixes>(bundle, tile, centroids, work));
}

// Lists the centroids that the bundle's rows belong to, each once.
inline ptrdiff_t list_own(const Bundle& bundle, PairWork& work) {
    int32_t* end = work.list;
    for (ptrdiff_t row = 0; row < bundle.row_count; ++row) {
        const int32_t label = bundle.labels[row];
        *end = label;
        end += work.listed[label] ^ 1;
        work.listed[label] = 1;
    }
    for (const int32_t* label = work.list; label < end; ++label) work.listed[*label] = 0;
    return end - work.list;
}

inline bool any_moved(const int32_t* list, ptrdiff_t count, const PairCentroids& centroids) {
    for (ptrdiff_t at = 0; at < count; ++at)
        if (centroids.drifts[list[at]] > 0) return true;
    return false;
}

// Brings the bounds up to date, and lists the centroids left unpruned. None if no label can change.
template <int bits>
ptrdiff_t unpruned_centroids(const Bundle& bundle, const PairCentroids& centroids, PairWork& work) {
    const ptrdiff_t own_count = list_own(bundle, work);
    const bool own_moved = bundle.is_new || any_moved(work.list, own_count, centroids);
    if (bundle.is_new)
        memset(bundle.uppers, 0, size_t(round_up(bundle.row_count, most_filtered)) * sizeof(float));
    float rise = 0;
    if (own_moved) {
        pad_list(work.list, own_count, centroids);
        each_filter<bits>(bundle, centroids, work, [&](auto&& filter) {
            rise = greatest(rise, filter.renew_uppers(own_count));
        });
    }
    if (bundle.is_new) {  // The uppers rose from 0, so the rise is the largest of them.
        first_bounds(bundle, centroids, rise);
        rise = 0;
    }
    const uint16_t whole_rise = rise > 0 ? uint16_t(least(rise + 1, largest_bound)) : uint16_t(0);
    // Most tiles of bounds hold, so those that do not are listed first.
    uint16_t* const bounds = bundle.bounds;
    const uint16_t* const drifts = centroids.drifts;
    int32_t* const firsts = work.candidates;
    uint32_t* const masks = work.masks;
    ptrdiff_t count = 0;
    for (int32_t first = 0, stop = int32_t(centroids.count); first < stop; first += tile_points) {
        const unsigned loosened = loosen_bounds(bounds + first, drifts + first, whole_rise);
        firsts[count] = first;
        masks[count] = loosened;
        count += loosened != 0;
    }
    int32_t* end = work.list;
    for (ptrdiff_t at = 0; at < count; ++at) end = append_lanes(end, masks[at], firsts[at]);
    while (end > work.list && end[-1] >= centroids.count) --end;
    return own_moved || any_moved(work.list, end - work.list, centroids) ? end - work.list : 0;
}

// Readies work.list and work.gaps for a pass over the bundle. Returns how many lines of what lies
// ahead to fetch with each run.
inline ptrdiff_t begin_pass(const Bundle& bundle, const PairCentroids& centroids, ptrdiff_t count,
                            PairWork& work) {
    for (ptrdiff_t at = 0; bundle.bounds != nullptr && at < count; at += lanes)
        store(work.gaps + at, splat(largest_bound));
    pad_list(work.list, count, centroids);
    ptrdiff_t lines = 0;
    for (const Stretch* stretch = work.ahead.next; stretch < work.ahead.end; ++stretch)
        lines += stretch->size / 64 + 1;
    const ptrdiff_t passes = 1 + (bundle.row_count - 1) / (filter_tiles * tile_points);
    return lines / (passes * (1 + (count - 1) / filter_centroids)) + 1;
}

// work.gaps as bounds.
inline const int32_t* whole_gaps(ptrdiff_t count, PairWork& work) {
    for (ptrdiff_t at = 0; at < count; at += lanes)
        store(work.candidates + at, to_ints(maximum(load(work.gaps + at), splat(0.0f))));
    return work.candidates;
}

// Renews the bounds of the listed centroids from the prefixes, and keeps those that stay unpruned.
inline ptrdiff_t prune_by_prefixes(Bundle bundle, const Prefixes& prefixes, ptrdiff_t count,
                                   PairWork& work) {
    bundle.tiles = bundle.prefix_tiles;
    const ptrdiff_t lines = begin_pass(bundle, prefixes.centroids, count, work);
    each_filter<8, true>(bundle, prefixes.centroids, work,
                         [&](auto&& filter) { filter.measure_gaps(count, lines); });
    const int32_t* const wholes = whole_gaps(count, work);
    int32_t* end = work.list;
    for (ptrdiff_t at = 0; at < count; ++at) {
        const int32_t centroid = work.list[at], gap = wholes[at];
        bundle.bounds[centroid] = uint16_t(gap);
        *end = centroid;
        end += gap == 0;
    }
    return end - work.list;
}

template <int bits>
void filter_bundle(const Bundle& bundle, const PairCentroids& centroids, const Prefixes* prefixes,
                   PairWork& work) {
    ptrdiff_t count;
    if (bundle.bounds != nullptr) {
        count = unpruned_centroids<bits>(bundle, centroids, work);
        if (prefixes != nullptr && count > prefixes->least_unpruned)
            count = prune_by_prefixes(bundle, *prefixes, count, work);
        if (count == 0) return;
    } else {
        count = list_short_centroids(bundle, centroids, work.list);
    }
    const ptrdiff_t lines = begin_pass(bundle, centroids, count, work);
    each_filter<bits>(bundle, centroids, work, [&](auto&& filter) { filter.run(count, lines); });
    if (bundle.bounds == nullptr) return;
    const int32_t* const wholes = whole_gaps(count, work);
    for (ptrdiff_t at = 0; at < count; ++at) bundle.bounds[work.list[at]] = uint16_t(wholes[at]);
}

// Reports each row whose label may have to change, with candidates among which its nearest centroid
// is. `prefixes` may be null.
void filter_pairs(const Bundle* bundle, const PairCentroids* centroids, const Prefixes* prefixes,
                  PairWork* work) {
    const auto filter = centroids->bits == 8 ? filter_bundle<8> : filter_bundle<16>;
    filter(*bundle, *centroids, prefixes, *work);
}
