// The 16-bit screen with a point in each lane. It finds a point's slack: a lower bound on how much
// farther its second centroid is than its first. The proofs are in docs/proofs.md.
#pragma once

#include "common.h"

// Rounds to the nearest integer. A value that is clamped puts its row beyond the screen's radius.
void pack_values(const double* values, const double* centre, double scale, ptrdiff_t count,
                 int16_t* packed) {
    constexpr double radius = screen_radius, lift = 32768.5;  // Truncation floors what is positive.
    for (ptrdiff_t at = 0; at < count; ++at) {
        const double value = least(greatest((values[at] - centre[at]) * scale, -radius), radius);
        packed[at] = int16_t(int32_t(value + lift) - 32768);
    }
}

// Takes each label's step off the slack, and lists the rows that have none left.
ptrdiff_t wear_slack(const SlackBlock* block, ptrdiff_t count, const float* steps, int32_t* open) {
    const Floats downward = splat(1.0f - 0x1p-22f);  // Undoes a subtraction that rounded up.
    const int32_t* labels = block->labels;
    float* slacks = block->slack;
    int32_t* end = open;
    for (ptrdiff_t first = 0; first < count; first += tile_points) {
        unsigned bits = 0;
        for (int part = 0; part < tile_vectors; ++part) {
            const ptrdiff_t at = first + part * lanes;
            const Floats slack =
                multiply(subtract(load(slacks + at), gather(steps, labels + at)), downward);
            store(slacks + at, slack);
            bits |= at_most_bits(slack, splat(0.0f)) << part * lanes;
        }
        end = append_lanes(end, bits, int32_t(first));
    }
    while (end > open && end[-1] >= count) --end;
    return end - open;
}

// Transposes rows into tile[word][lane].
ALWAYS_INLINE void fill_tile(const SlackBlock& block, const int32_t* rows, ptrdiff_t words,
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

struct Leaders {
    Ints best[tile_vectors], second[tile_vectors];
    Ints run[tile_vectors];  // the first centroid of the run that holds the best

    Ints best_index(int part) const {
        return add(run[part], bit_and(best[part], splat(int32_t(run_centroids - 1))));
    }
};

// A score is ‖c‖²/2 - x·c with both terms floored to a multiple of 32, plus c's place in its run.
ALWAYS_INLINE Leaders find_leaders(const int32_t* tile, const SlackCentroids& centroids,
                                   ptrdiff_t words) {
    constexpr int32_t above_any_score = 1600000000;
    const Ints high_bits = splat(int32_t(-run_centroids));
    const ptrdiff_t count = round_up(centroids.count, screen_centroids);
    Leaders leaders;
    for (int part = 0; part < tile_vectors; ++part) {
        leaders.best[part] = leaders.second[part] = splat(above_any_score);
        leaders.run[part] = splat(int32_t(0));
    }
    for (ptrdiff_t run = 0; run < count; run += run_centroids) {
        const Leaders before = leaders;
        const ptrdiff_t stop = least(run + run_centroids, count);
        for (ptrdiff_t first = run; first < stop; first += screen_centroids) {
            Ints dots[screen_centroids][tile_vectors];
            for (int index = 0; index < screen_centroids; ++index)
                for (int part = 0; part < tile_vectors; ++part)
                    dots[index][part] = splat(int32_t(0));
            const int16_t* coordinates = centroids.coordinates + 2 * first * words;
            for (ptrdiff_t word = 0; word < words; ++word) {
                for (int index = 0; index < screen_centroids; ++index) {
                    int32_t two;
                    memcpy(&two, coordinates + 2 * (index * words + word), 4);
                    for (int part = 0; part < tile_vectors; ++part)
                        dots[index][part] =
                            dot16(dots[index][part], splat(two),
                                  load_ints(tile + word * tile_points + part * lanes));
                }
            }
            for (int index = 0; index < screen_centroids; ++index) {
                const Ints bias = splat(centroids.biases[first + index]);
                for (int part = 0; part < tile_vectors; ++part) {
                    const Ints score = add(bit_and(dots[index][part], high_bits), bias);
                    leaders.second[part] =
                        minimum(leaders.second[part], maximum(leaders.best[part], score));
                    leaders.best[part] = minimum(leaders.best[part], score);
                }
            }
        }
        for (int part = 0; part < tile_vectors; ++part)
            leaders.run[part] = pick_less(leaders.best[part], before.best[part],
                                          splat(int32_t(run)), leaders.run[part]);
    }
    return leaders;
}

// Positive only where the best centroid is proven to be the nearest.
ALWAYS_INLINE Floats proven_slack(const int32_t* tile, ptrdiff_t words, Ints best, Ints second,
                                  const SlackCentroids& centroids) {
    const Ints limit = splat(int32_t(screen_radius * screen_radius));
    Ints square = splat(int32_t(0));
    for (ptrdiff_t word = 0; word < words; ++word) {
        const Ints two = load_ints(tile + word * tile_points);
        square = minimum(add(square, minimum(dot16(splat(int32_t(0)), two, two), limit)), limit);
    }
    // Half the integer squared distance is at most 31 below, and 63 above, ‖x‖²/2 + score.
    const Ints most = add(add(halve(square), best), splat(int32_t(2 * run_centroids)));
    const Ints fewest = add(add(halve(square), second), splat(int32_t(-run_centroids)));
    const Floats zero = splat(0.0f), two = splat(2.0f);
    const Floats upper = root(multiply(two, maximum(to_floats(most), zero)));
    Floats lower = root(multiply(two, maximum(to_floats(fewest), zero)));
    if (centroids.nearest_far > 0)  // ‖x - c‖ >= ‖c‖ - ‖x‖
        lower = minimum(lower, subtract(splat(centroids.nearest_far), root(to_floats(square))));
    const Floats slack = subtract(subtract(lower, upper), splat(centroids.error));
    return pick_less(to_floats(square), to_floats(limit), slack, zero);
}

// Open rows are scattered, so the CPU cannot guess which to fetch.
ALWAYS_INLINE void prefetch_tile(const SlackBlock& block, const int32_t* rows, ptrdiff_t words) {
    for (int lane = 0; lane < tile_points; lane += words <= 4 ? 2 : 1)
        for (ptrdiff_t column = 0; column < 2 * words; column += 32)
            prefetch(block.packed + rows[lane] * block.width + column);
}

// fixed_words is the number of words, of two columns each, or 0 if that is only known at run time.
// Returns the end of `differing`: the places in `open` where the winner is not the label.
template <int fixed_words>
int32_t* screen_rows(const SlackBlock block, const SlackCentroids centroids, const int32_t* open,
                     ptrdiff_t count, int32_t* tile, int32_t* winners, int32_t* differing) {
    constexpr ptrdiff_t ahead = 3 * tile_points;
    const ptrdiff_t words = fixed_words ? fixed_words : (block.width + 1) / 2;
    for (ptrdiff_t first = 0; first < count; first += tile_points) {
        const int32_t* rows = open + first;
        if (words > 2 && words <= 64 && first + ahead < count)
            prefetch_tile(block, rows + ahead, words);
        int32_t labels[tile_points];
        for (int lane = 0; lane < tile_points; ++lane) labels[lane] = block.labels[rows[lane]];
        fill_tile(block, rows, words, tile);
        const Leaders leaders = find_leaders(tile, centroids, words);
        float slacks[tile_points];
        unsigned same = 0;
        for (int part = 0; part < tile_vectors; ++part) {
            const int lane = part * lanes;
            store(slacks + lane, proven_slack(tile + lane, words, leaders.best[part],
                                              leaders.second[part], centroids));
            // A float is positive exactly if its bits are, read as an integer.
            const Ints winner = pick_less(splat(int32_t(0)), load_ints(slacks + lane),
                                          leaders.best_index(part), splat(untold));
            store(winners + first + lane, winner);
            same |= equal_bits(winner, load_ints(labels + lane)) << lane;
        }
        for (int lane = 0; lane < tile_points; ++lane) block.slack[rows[lane]] = slacks[lane];
        differing = append_lanes(differing, same ^ all_lanes, int32_t(first));
    }
    return differing;
}

// Renews the slack of the open rows. Lists those whose label changes or cannot be told.
// `work` holds two int32 for each row of whole tiles, one tile more, and a transposed tile.
ptrdiff_t screen_slack(const SlackBlock* block, const SlackCentroids* centroids, int32_t* open,
                       ptrdiff_t count, int32_t* work, Change* changes) {
    for (ptrdiff_t spare = count; spare % tile_points; ++spare) open[spare] = open[count - 1];
    int32_t* winners = work;
    int32_t* differing = winners + round_up(count, tile_points);
    int32_t* tile = differing + round_up(count, tile_points) + tile_points;
    // Unrolling over the columns pays where there are few.
    constexpr decltype(&screen_rows<0>) unrolled[] = {
        screen_rows<0>, screen_rows<1>, screen_rows<2>, screen_rows<3>, screen_rows<4>,
        screen_rows<5>, screen_rows<6>, screen_rows<7>, screen_rows<8>};
    const ptrdiff_t words = (block->width + 1) / 2;
    const auto screen = unrolled[words <= 8 ? words : 0];
    const int32_t* end = screen(*block, *centroids, open, count, tile, winners, differing);
    while (end > differing && end[-1] >= count) --end;
    for (ptrdiff_t at = 0; at < end - differing; ++at)
        changes[at] = {open[differing[at]], winners[differing[at]]};
    return end - differing;
}
