// The 16-bit filter with a point in each lane. It finds a point's slack: a lower bound on how much
// farther its second centroid is than its first. The proofs are in docs/internals/proofs.md.
#pragma once

#include "common.h"

// Rounds to the nearest integer. A value that is clamped puts its row beyond the filter's radius.
void pack_values(const double* values, const double* centre, double scale, ptrdiff_t count,
                 int16_t* packed) {
    constexpr double radius = filter_radius, lift = 32768.5;  // Truncation floors what is positive.
    for (ptrdiff_t at = 0; at < count; ++at) {
        const double value = least(greatest((values[at] - centre[at]) * scale, -radius), radius);
        packed[at] = int16_t(int32_t(value + lift) - 32768);
    }
}

// Stores up to 32 rounded centroids as HamerlyCentroids has them. Returns a bit for each that is
// beyond the radius: it would overflow the scores, and the caller must take it out.
unsigned keep_centroids(const int16_t* __restrict rounded, ptrdiff_t count, ptrdiff_t width,
                        int16_t* __restrict coordinates, int32_t* __restrict biases) {
    unsigned beyond = 0;
    for (ptrdiff_t index = 0; index < count; ++index) {
        int64_t square = 0;
        in_spans(width, [&](ptrdiff_t first, ptrdiff_t size) LAMBDA_INLINE {
            ROLLED
            for (ptrdiff_t column = 0; column < size; ++column) {
                const int16_t value = rounded[index * width + first + column];
                coordinates[index * (width + width % 2) + first + column] = value;
                square += value * value;
            }
        });
        biases[index] = int32_t(square / 2);
        beyond |= unsigned(square >= filter_radius * filter_radius) << index;
    }
    return beyond;
}

// From a table of this many short ones, or of any length for 0.
template <int parts>
ALWAYS_INLINE Floats step_of(const float* steps, const int32_t* labels) {
    if constexpr (parts == 0) return gather(steps, labels);
    Floats step = look_up(steps, labels);
    for (int32_t first = short_table; first < parts * short_table; first += short_table)
        step = as_floats(pick_less(load_ints(labels), splat(first), as_ints(step),
                                   as_ints(look_up(steps + first, labels))));
    return step;
}

template <int parts>
ptrdiff_t loosen_rows(const HamerlyBlock* block, ptrdiff_t count, const float* steps,
                      int32_t* unpruned) {
    const Floats downward = splat(1.0f - 0x1p-22f);  // Undoes a subtraction that rounded up.
    const int32_t* labels = block->labels;
    float* slacks = block->slack;
    int32_t* end = unpruned;
    for (ptrdiff_t first = 0; first < count; first += tile_points) {
        unsigned bits = 0;
        for (int part = 0; part < tile_vectors; ++part) {
            const ptrdiff_t at = first + part * lanes;
            const Floats step = step_of<parts>(steps, labels + at);
            const Floats slack = multiply(subtract(load(slacks + at), step), downward);
            store(slacks + at, slack);
            bits |= at_most_bits(slack, splat(0.0f)) << part * lanes;
        }
        end = append_lanes(end, bits, int32_t(first));
    }
    while (end > unpruned && end[-1] >= count) --end;
    return end - unpruned;
}

// Takes each label's step off the slack, and lists the rows that have none left.
ptrdiff_t loosen_slack(const HamerlyBlock* block, ptrdiff_t count, const float* steps,
                       ptrdiff_t step_count, int32_t* unpruned) {
    static_assert(4 * short_table <= least_steps);
    const auto loosen = step_count <= short_table       ? loosen_rows<1>
                        : step_count <= 2 * short_table ? loosen_rows<2>
                        : step_count <= 4 * short_table ? loosen_rows<4>
                                                        : loosen_rows<0>;
    return loosen(block, count, steps, unpruned);
}

// Transposes rows into tile[word][lane].
ALWAYS_INLINE void fill_tile(const HamerlyBlock& block, const int32_t* rows, ptrdiff_t words,
                             int32_t* tile) {
    const char* packed = reinterpret_cast<const char*>(block.packed);
    for (int part = 0; part < tile_vectors; ++part) {
        for (ptrdiff_t word = 0; word < words; word += 4) {
            Ints columns[4];
            load_columns(columns, packed + 4 * word, rows + part * lanes, 2 * block.width);
            for (int i = 0; i < least<ptrdiff_t>(4, words); ++i)
                store(tile + (word + i) * tile_points + part * lanes, columns[i]);
        }
        if (block.width % 2) {  // The last word's second half belongs to the next row.
            const int16_t halves[2] = {-1, 0};
            int32_t first_half, *last = tile + (words - 1) * tile_points + part * lanes;
            memcpy(&first_half, halves, 4);
            store(last, bit_and(load_ints(last), splat(first_half)));
        }
    }
}

constexpr int32_t above_any_score = 1600000000;

// The least score so far, where it was found, and the second least.
struct Leaders {
    Ints best, second, place;

    ALWAYS_INLINE void start() {
        best = second = splat(above_any_score);
        place = splat(int32_t(0));
    }

    ALWAYS_INLINE void take(Ints score, int32_t at) {
        place = pick_less(score, best, splat(at), place);
        second = minimum(second, maximum(best, score));
        best = minimum(best, score);
    }
};

template <int count>
ALWAYS_INLINE Ints least_of(const Ints (*scores)[tile_vectors], int part) {
    if constexpr (count == 1)
        return scores[0][part];
    else
        return minimum(least_of<count / 2>(scores, part),
                       least_of<count / 2>(scores + count / 2, part));
}

// A score is ‖c‖²/2, rounded down, less x·c.
template <int count>
ALWAYS_INLINE void score_centroids(const int32_t* tile, const HamerlyCentroids& centroids,
                                   ptrdiff_t first, ptrdiff_t words, Ints (*scores)[tile_vectors]) {
    for (int index = 0; index < count; ++index)
        for (int part = 0; part < tile_vectors; ++part)
            scores[index][part] = splat(centroids.biases[first + index]);
    const int16_t* coordinates = centroids.coordinates + 2 * first * words;
    for (ptrdiff_t word = 0; word < words; ++word) {
        for (int index = 0; index < count; ++index) {
            int32_t two;
            memcpy(&two, coordinates + 2 * (index * words + word), 4);
            for (int part = 0; part < tile_vectors; ++part)
                scores[index][part] = dot16(scores[index][part], splat(two),
                                            load_ints(tile + word * tile_points + part * lanes));
        }
    }
}

template <int length>
ALWAYS_INLINE void take_run(const int32_t* tile, const HamerlyCentroids& centroids, ptrdiff_t run,
                            ptrdiff_t words, Ints (*by_place)[tile_vectors], Leaders* runs) {
    constexpr int count = length < filter_centroids ? length : filter_centroids;
    Ints lowest[tile_vectors];
    UNROLLED
    for (int place = 0; place < length; place += count) {
        Ints scores[count][tile_vectors];
        score_centroids<count>(tile, centroids, run + place, words, scores);
        for (int part = 0; part < tile_vectors; ++part) {
            for (int index = 0; index < count; ++index)
                by_place[place + index][part] =
                    minimum(by_place[place + index][part], scores[index][part]);
            const Ints low = least_of<count>(scores, part);
            lowest[part] = place == 0 ? low : minimum(lowest[part], low);
        }
    }
    for (int part = 0; part < tile_vectors; ++part) runs[part].take(lowest[part], int32_t(run));
}

// The centroids form a grid, a run to each row. The second best differs from the best in its run or
// in its place there, so the least score of each run and of each place tell both: two comparisons
// for a centroid, none of which waits for another.
ALWAYS_INLINE void find_leaders(const int32_t* tile, const HamerlyCentroids& centroids,
                                ptrdiff_t words, Leaders (&leaders)[tile_vectors]) {
    Ints by_place[run_centroids][tile_vectors];
    Leaders runs[tile_vectors];
    for (int part = 0; part < tile_vectors; ++part) {
        runs[part].start();
        for (int place = 0; place < run_centroids; ++place)
            by_place[place][part] = splat(above_any_score);
    }
    constexpr int half = run_centroids / 2;
    const ptrdiff_t whole = (centroids.count + half - 1) / run_centroids * run_centroids;
    if (whole < centroids.count) take_run<half>(tile, centroids, whole, words, by_place, runs);
    for (ptrdiff_t run = 0; run < whole; run += run_centroids)
        take_run<run_centroids>(tile, centroids, run, words, by_place, runs);
    for (int part = 0; part < tile_vectors; ++part) {
        leaders[part].start();
        UNROLLED
        for (int place = 0; place < run_centroids; ++place)
            leaders[part].take(by_place[place][part], place);
        leaders[part].second = minimum(leaders[part].second, runs[part].second);
        leaders[part].place = add(leaders[part].place, runs[part].place);
    }
}

// The rows' squared norms, up to that of the radius.
ALWAYS_INLINE Ints squares_of(const int32_t* tile, ptrdiff_t words) {
    const Ints limit = splat(int32_t(filter_radius * filter_radius));
    Ints square = splat(int32_t(0));
    for (ptrdiff_t word = 0; word < words; ++word) {
        const Ints two = load_ints(tile + word * tile_points);
        square = minimum(add(square, minimum(dot16(splat(int32_t(0)), two, two), limit)), limit);
    }
    return square;
}

// Positive only where the best centroid is proven to be the nearest.
ALWAYS_INLINE Floats proven_slack(Ints square, Ints best, Ints second,
                                  const HamerlyCentroids& centroids) {
    const Ints limit = splat(int32_t(filter_radius * filter_radius));
    // Both halves were rounded down, so half the integer squared distance is up to 1 more.
    const Ints most = add(add(halve(square), best), splat(int32_t(1)));
    const Ints fewest = add(halve(square), second);
    const Floats zero = splat(0.0f), two = splat(2.0f);
    const Floats upper = root(multiply(two, maximum(to_floats(most), zero)));
    Floats lower = root(multiply(two, maximum(to_floats(fewest), zero)));
    if (centroids.nearest_far > 0)  // ‖x - c‖ >= ‖c‖ - ‖x‖
        lower = minimum(lower, subtract(splat(centroids.nearest_far), root(to_floats(square))));
    const Floats slack = subtract(subtract(lower, upper), splat(centroids.error));
    return pick_less(to_floats(square), to_floats(limit), slack, zero);
}

// Unpruned rows are scattered, so the CPU cannot guess which to fetch.
ALWAYS_INLINE void prefetch_tile(const HamerlyBlock& block, const int32_t* rows, ptrdiff_t words) {
    for (int lane = 0; lane < tile_points; lane += words <= 4 ? 2 : 1) {
        const int16_t* const row = block.packed + rows[lane] * block.width;
        for (ptrdiff_t column = 0; column < 2 * words; column += 32) prefetch(row + column);
        if (words > 8) prefetch(row + block.width - 1);
    }
}

// fixed_words is the number of words, of two columns each, or 0 if that is only known at run time.
// Returns the end of `changes`, and may scribble on one more.
template <int fixed_words>
Change* filter_rows(const HamerlyBlock block, const HamerlyCentroids centroids,
                    const int32_t* unpruned, ptrdiff_t count, int32_t* tile, Change* changes) {
    // Each step runs over a batch of tiles, so that none waits for the one before it.
    constexpr ptrdiff_t batch = 4, ahead = 3 * tile_points;
    const ptrdiff_t words = fixed_words ? fixed_words : (block.width + 1) / 2;
    for (ptrdiff_t start = 0; start < count; start += batch * tile_points) {
        const ptrdiff_t size = least(batch * tile_points, count - start);
        const ptrdiff_t tiles = (size + tile_points - 1) / tile_points;
        int32_t winners[batch * tile_points];
        float slacks[batch * tile_points];
        Leaders leaders[batch][tile_vectors];
        Ints squares[batch][tile_vectors];
        for (ptrdiff_t at = 0; at < tiles; ++at) {
            const int32_t* rows = unpruned + start + at * tile_points;
            if (words > 2 && rows + ahead < unpruned + count)
                prefetch_tile(block, rows + ahead, words);
            fill_tile(block, rows, words, tile);
            find_leaders(tile, centroids, words, leaders[at]);
            for (int part = 0; part < tile_vectors; ++part)
                squares[at][part] = squares_of(tile + part * lanes, words);
        }
        for (ptrdiff_t at = 0; at < tiles; ++at) {
            for (int part = 0; part < tile_vectors; ++part) {
                const ptrdiff_t lane = at * tile_points + part * lanes;
                const Leaders& found = leaders[at][part];
                store(slacks + lane,
                      proven_slack(squares[at][part], found.best, found.second, centroids));
                // A float is positive exactly if its bits are, read as an integer.
                store(winners + lane, pick_less(splat(int32_t(0)), load_ints(slacks + lane),
                                                found.place, splat(untold)));
            }
        }
        for (ptrdiff_t at = 0; at < size; ++at) {
            const int32_t row = unpruned[start + at], winner = winners[at];
            block.slack[row] = slacks[at];
            changes->row = row;
            changes->label = winner;
            changes += winner != block.labels[row];
        }
    }
    return changes;
}

// Renews the slack of the unpruned rows. Lists those whose label changes or cannot be told.
// `tile` is working space for a transposed tile.
ptrdiff_t filter_hamerly(const HamerlyBlock* block, const HamerlyCentroids* centroids,
                         int32_t* unpruned, ptrdiff_t count, int32_t* tile, Change* changes) {
    for (ptrdiff_t spare = count; spare % tile_points; ++spare)
        unpruned[spare] = unpruned[count - 1];
    // Unrolling over the columns pays where there are few.
    constexpr decltype(&filter_rows<0>) unrolled[] = {
        filter_rows<0>, filter_rows<1>, filter_rows<2>, filter_rows<3>, filter_rows<4>,
        filter_rows<5>, filter_rows<6>, filter_rows<7>, filter_rows<8>};
    const ptrdiff_t words = (block->width + 1) / 2;
    const auto filter = unrolled[words <= 8 ? words : 0];
    return filter(*block, *centroids, unpruned, count, tile, changes) - changes;
}
