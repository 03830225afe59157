// The screen for wide rows. A tile keeps an upper bound on each point's distance to its own
// centroid and a lower bound for each group of other centroids. Only pairs that these leave open
// are estimated. The proofs are in docs/architecture.md.

constexpr float largest_bound = 65535;

// A whole-number bound is above an upper bound exactly if it is above its floor.
inline void limits_of(const float* uppers, unsigned used, uint16_t* limits) {
    for (int lane = 0; lane < tile_points; ++lane)
        limits[lane] =
            used >> lane & 1 ? uint16_t(least(uppers[lane], largest_bound)) : uint16_t(0);
}

// Loosens the bounds by the centroids' drift. Lists the groups, and marks the lanes, left open.
void wear_pairs(PairTile* tile, const float* drifts, const uint16_t* group_drifts,
                ptrdiff_t group_count) {
    const unsigned live = tile->live;
    for (int lane = 0; lane < tile_points; ++lane) {
        const float drift = drifts[tile->labels[lane]];
        if (drift > 0) tile->uppers[lane] = (tile->uppers[lane] + drift) * (1 + 0x1p-22f);
    }
    uint16_t limits[tile_points];
    limits_of(tile->uppers, live, limits);
    uint16_t* bounds = tile->bounds;
    int32_t* end = tile->groups;
    unsigned open = 0;
    for (ptrdiff_t group = 0; group < group_count; ++group) {
        const unsigned reached =
            wear_bounds(bounds + group * tile_points, group_drifts[group], limits) & live;
        *end = int32_t(group);
        end += reached != 0;
        open |= reached;
    }
    tile->open = open;
    tile->group_count = end - tile->groups;
}

// Scalar twins of the vector operations, so that one formula serves a pair or a vector of pairs.
inline float add(float a, float b) { return a + b; }
inline float subtract(float a, float b) { return a - b; }
inline float multiply(float a, float b) { return a * b; }
inline float maximum(float a, float b) { return greatest(a, b); }
inline float root(float a) { return sqrtf(a); }

// A Scaling in each lane.
struct Scalings {
    Floats step, square, length, residual;
};

// The distance is within `shift` of the root of something within `error` of `square`.
template <int bits, class Row>
struct Estimate {
    using Number = decltype(Row::step);
    Number square, error, shift;

    // `rounding` is the share of the squared norms that covers float32 and the contract's float64.
    ALWAYS_INLINE Estimate(const Row& x, const Row& c, Number dot, Number rounding) {
        const Number squares = add(x.square, c.square),
                     product = multiply(multiply(x.step, c.step), dot);
        square = subtract(squares, add(product, product));
        error = multiply(rounding, squares);
        shift = add(x.residual, c.residual);  // 16 bits: the triangle inequality
        if (bits == 8) {                      // 8 bits: Cauchy-Schwarz on the dot product
            const Number lost = add(multiply(x.residual, c.length), multiply(x.length, c.residual));
            error = add(error, add(lost, lost));
        }
    }

    ALWAYS_INLINE Number lower(Number zero) const {
        const Number distance = root(maximum(subtract(square, error), zero));
        return bits == 8 ? distance : maximum(subtract(distance, shift), zero);
    }

    ALWAYS_INLINE Number upper() const {
        const Number distance = root(add(square, error));
        return bits == 8 ? distance : add(distance, shift);
    }
};

template <int bits>
class PairScreen {
  public:
    PairScreen(PairTile& tile, const PairCentroids& centroids)
        : tile_(tile),
          centroids_(centroids),
          dots_(tile, centroids),
          end_(tile.candidates),
          rounding_(0x1p-19f + (bits == 8 ? float(centroids.width) * 0x1p-23f : 0)) {}

    ptrdiff_t run() {
        tighten_uppers();
        const ptrdiff_t columns = sort_out_groups();
        estimate_scattered();
        estimate_columns(columns);
        Candidate* kept = tile_.candidates;
        for (const Candidate* next = tile_.candidates; next < end_; ++next) {
            const int lane = next->pair & 15;
            *kept = *next;
            // The point's own centroid stays, beaten or not: its bound is needed if the point
            // leaves.
            kept += (tile_.open >> lane & 1) &
                    ((next->lower <= tile_.uppers[lane]) | (next->pair >> 4 == tile_.labels[lane]));
        }
        return kept - tile_.candidates;
    }

  private:
    // From this many open lanes on, all 16 of a group cost less than the open ones alone.
    static constexpr int dense_lanes = 7;

    ALWAYS_INLINE Estimate<bits, Scaling> estimate(int32_t pair, int32_t dot) const {
        return {tile_.scalings[pair & 15], centroids_.scalings[pair >> 4], float(dot), rounding_};
    }

    NEVER_INLINE void tighten_uppers() {
        ptrdiff_t count = 0;
        for (int lane = 0; lane < tile_points; ++lane) {
            tile_.pairs[count] = tile_.labels[lane] * tile_points + lane;
            count += (tile_.open >> lane & 1) & (tile_.labels[lane] >= 0);
        }
        dots_.scattered(tile_.pairs, count, tile_.dots);
        for (ptrdiff_t at = 0; at < count; ++at) {
            const int32_t pair = tile_.pairs[at];
            const Estimate<bits, Scaling> own = estimate(pair, tile_.dots[at]);
            tile_.uppers[pair & 15] = least(tile_.uppers[pair & 15], own.upper());
            *end_++ = {pair, own.lower(0)};
        }
    }

    // Lists the pairs to estimate one by one, and leaves the groups to estimate whole at the front
    // of tile_.groups. The bounds concerned are raised to the top, for the estimates to lower.
    NEVER_INLINE ptrdiff_t sort_out_groups() {
        uint16_t limits[tile_points], raise[tile_points];
        limits_of(tile_.uppers, tile_.open, limits);
        int32_t* const groups = tile_.groups;
        int32_t *end = tile_.pairs, *dense = groups;
        const unsigned was_open = tile_.open;
        unsigned open = 0;
        for (ptrdiff_t at = 0, count = tile_.group_count; at < count; ++at) {
            const int32_t group = groups[at];
            const unsigned reached =
                wear_bounds(tile_.bounds + group * tile_points, 0, limits) & was_open;
            const bool is_dense = count_lanes(reached) >= dense_lanes;
            open |= reached;
            *dense = group;
            dense += is_dense;
            end = append_lanes(end, is_dense ? 0 : reached, group * tile_points);
        }
        tile_.open = open;
        pair_count_ = end - tile_.pairs;
        for (ptrdiff_t at = 0; at < pair_count_; ++at) tile_.bounds[tile_.pairs[at]] = UINT16_MAX;
        for (int lane = 0; lane < tile_points; ++lane)
            raise[lane] = tile_.live >> lane & 1 ? UINT16_MAX : 0;
        for (const int32_t* group = groups; group < dense; ++group)
            for (int lane = 0; lane < tile_points; ++lane)
                tile_.bounds[*group * tile_points + lane] |= raise[lane];
        pair_count_ = expand(tile_.pairs, pair_count_, tile_points);
        return expand(groups, dense - groups, 1);
    }

    // Replaces each group * unit + rest in the list by the same for each centroid of the group.
    ptrdiff_t expand(int32_t* list, ptrdiff_t count, int32_t unit) const {
        const int shift = centroids_.group_shift;
        if (shift == 0) return count;
        memcpy(tile_.dots, list, size_t(count) * sizeof *list);
        int32_t* end = list;
        for (ptrdiff_t at = 0; at < count; ++at) {
            const int32_t first = tile_.dots[at] / unit << shift, rest = tile_.dots[at] % unit;
            const int32_t stop = int32_t(least(first + (ptrdiff_t(1) << shift), centroids_.count));
            for (int32_t centroid = first; centroid < stop; ++centroid)
                *end++ = centroid * unit + rest;
        }
        return end - list;
    }

    NEVER_INLINE void estimate_scattered() {
        dots_.scattered(tile_.pairs, pair_count_, tile_.dots);
        const int shift = centroids_.group_shift;
        for (ptrdiff_t at = 0; at < pair_count_; ++at) {
            const int32_t pair = tile_.pairs[at], lane = pair & 15, centroid = pair >> 4;
            if (centroid == tile_.labels[lane]) continue;
            const Estimate<bits, Scaling> other = estimate(pair, tile_.dots[at]);
            const float lower = other.lower(0);
            uint16_t& bound = tile_.bounds[(centroid >> shift) * tile_points + lane];
            bound = uint16_t(least(int32_t(least(lower, largest_bound)), int32_t(bound)));
            if (lower <= tile_.uppers[lane]) admit(pair, lower, other.upper());
        }
    }

    void admit(int32_t pair, float lower, float upper) {
        *end_++ = {pair, lower};
        tile_.uppers[pair & 15] = least(tile_.uppers[pair & 15], upper);
    }

    NEVER_INLINE void estimate_columns(ptrdiff_t count) {
        if (count == 0) return;
        float fields[4][tile_points], own[tile_points], floors[tile_points];
        for (int lane = 0; lane < tile_points; ++lane) {
            const bool live = tile_.live >> lane & 1;
            const Scaling scaling = live ? tile_.scalings[lane] : Scaling{0, 0, 0, 0};
            fields[0][lane] = scaling.step;
            fields[1][lane] = scaling.square;
            fields[2][lane] = scaling.length;
            fields[3][lane] = scaling.residual;
            own[lane] = float(tile_.labels[lane]);
            floors[lane] = live ? 0 : largest_bound;  // An absent row leaves its bounds alone.
        }
        int32_t* const columns = tile_.groups;
        int32_t* const dots = tile_.dots;
        columns[count] = columns[count - 1];
        const Floats zero = splat(0.0f), top = splat(largest_bound), never = splat(float(infinity));
        // In batches, so that the dot products are still in the nearest cache when they are used.
        constexpr ptrdiff_t batch = 16;
        for (ptrdiff_t first = 0; first < count; first += batch) {
            const ptrdiff_t size = least(batch, count - first);
            dots_.whole(columns + first, size, dots);
            for (int lane = 0; lane < tile_points; lane += lanes) {
                const Scalings x = {load(fields[0] + lane), load(fields[1] + lane),
                                    load(fields[2] + lane), load(fields[3] + lane)};
                const unsigned open = tile_.open >> lane;
                for (ptrdiff_t at = 0; at < size; ++at) {
                    const int32_t centroid = columns[first + at];
                    const Scaling& scaling = centroids_.scalings[centroid];
                    const Scalings c = {splat(scaling.step), splat(scaling.square),
                                        splat(scaling.length), splat(scaling.residual)};
                    const Estimate<bits, Scalings> other(
                        x, c, to_floats(load_ints(dots + at * tile_points + lane)),
                        splat(rounding_));
                    const Floats apart = subtract(load(own + lane), splat(float(centroid)));
                    const Floats lower =
                        pick_less(zero, multiply(apart, apart), other.lower(zero), never);
                    lower_bounds(
                        tile_.bounds + (centroid >> centroids_.group_shift) * tile_points + lane,
                        minimum(maximum(lower, load(floors + lane)), top));
                    const unsigned close =
                        at_most_bits(lower, minimum(load(tile_.uppers + lane), splat(3e38f))) &
                        open;
                    if (close)
                        admit_lanes(close, centroid * tile_points + lane, lower, other.upper());
                }
            }
        }
    }

    NEVER_INLINE void admit_lanes(unsigned close, int32_t first_pair, Floats lower, Floats upper) {
        float lowers[lanes], uppers[lanes];
        int32_t places[tile_points + 8];
        store(lowers, lower);
        store(uppers, upper);
        const int32_t* end = append_lanes(places, close, 0);
        for (const int32_t* place = places; place < end; ++place)
            admit(first_pair + *place, lowers[*place], uppers[*place]);
    }

    PairTile& tile_;
    const PairCentroids centroids_;
    const Dots<bits> dots_;
    Candidate* end_;
    const float rounding_;
    ptrdiff_t pair_count_ = 0;
};

// Renews the bounds of the open pairs, and lists the centroids that may be an open lane's nearest.
ptrdiff_t screen_pairs(PairTile* tile, const PairCentroids* centroids, int bits) {
    return bits == 8 ? PairScreen<8>(*tile, *centroids).run()
                     : PairScreen<16>(*tile, *centroids).run();
}
