// Exact integer dot products of packed points and centroids.
//
// A vector may reach past a point into the next one; the centroid is zero there.

// Asks for a few more cache lines of the next tile, so that memory works while the products do.
ALWAYS_INLINE void fetch_ahead(Stretch* stretches) {
    Stretch& stretch = stretches[stretches[0].size <= 0];
    if (stretch.size <= 0) return;
    for (int line = 0; line < 8; ++line) prefetch(stretch.start + 64 * line);
    stretch = {stretch.start + 512, stretch.size - 512};
}

template <int bits>
struct Dots {
    const char* points;
    const char* centroids;
    const char* offsets;
    ptrdiff_t point_stride, centroid_stride, bytes, segments;

    // 8-bit totals start from minus the centroids' offset times the point, for each segment.
    Dots(const PairTile& tile, const PairCentroids& all)
        : points(tile.packed),
          centroids(all.packed),
          offsets(tile.offsets),
          point_stride(tile.stride),
          centroid_stride(all.stride),
          bytes(tile.stride),
          segments(bits == 8 ? (bytes + segment_columns - 1) / segment_columns : 1) {
        if (bits == 16) return;
        const char* origin = centroids + all.count * centroid_stride;
        for (int lane = 0; lane < tile_points; ++lane) {
            if (!(tile.live >> lane & 1)) continue;
            for (ptrdiff_t segment = 0; segment < segments; ++segment) {
                Ints total = splat(int32_t(0));
                for (ptrdiff_t at = segment * segment_columns; at < end_of(segment);
                     at += vector_bytes)
                    total = dot8(total, load_ints(origin + at),
                                 load_ints(points + lane * point_stride + at));
                store(reinterpret_cast<int32_t*>(tile.offsets +
                                                 (segment * tile_points + lane) * vector_bytes),
                      negate8(total));
            }
        }
    }

    ptrdiff_t end_of(ptrdiff_t segment) const {
        return bits == 8 ? least((segment + 1) * segment_columns, bytes) : bytes;
    }

    Ints start(ptrdiff_t segment, ptrdiff_t lane) const {
        return bits == 8 ? load_ints(offsets + (segment * tile_points + lane) * vector_bytes)
                         : splat(int32_t(0));
    }

    static Ints step(Ints total, Ints centroid, Ints point) {
        return bits == 8 ? dot8(total, centroid, point) : dot16(total, centroid, point);
    }

    static Ints finish(Ints sum, Ints total) { return bits == 8 ? add(sum, widen8(total)) : total; }

    // Four neighbouring lanes against two centroids; dots is [centroid][tile_points].
    ALWAYS_INLINE void block(int lane, const int32_t* two, int32_t* dots) const {
        const char* first = centroids + two[0] * centroid_stride;
        const char* second = centroids + two[1] * centroid_stride;
        const char* point = points + lane * point_stride;
        Ints sums[8];
        for (int i = 0; i < 8; ++i) sums[i] = splat(int32_t(0));
        for (ptrdiff_t segment = 0; segment < (bits == 8 ? segments : 1); ++segment) {
            Ints totals[8];
            for (int i = 0; i < 4; ++i) totals[i] = totals[4 + i] = start(segment, lane + i);
            const ptrdiff_t end = end_of(segment);
            for (ptrdiff_t at = segment * segment_columns; at < end; at += vector_bytes) {
                const Ints one = load_ints(first + at), other = load_ints(second + at);
                for (int i = 0; i < 4; ++i) {
                    const Ints values = load_ints(point + i * point_stride + at);
                    totals[i] = step(totals[i], one, values);
                    totals[4 + i] = step(totals[4 + i], other, values);
                }
            }
            for (int i = 0; i < 8; ++i) sums[i] = finish(sums[i], totals[i]);
        }
        store_sums(dots + lane, sums);
        store_sums(dots + tile_points + lane, sums + 4);
    }

    // All lanes against a list of centroids, whose entry past the end is valid too.
    NEVER_INLINE void whole(const int32_t* columns, ptrdiff_t count, int32_t* dots,
                            Stretch* ahead) const {
        const Dots copy = *this;  // Stores to `dots` cannot alias a local.
        for (ptrdiff_t at = 0; at < count; at += 2) {
            fetch_ahead(ahead);
            for (int lane = 0; lane < tile_points; lane += 4)
                copy.block(lane, columns + at, dots + at * tile_points);
        }
    }

    // Any pairs, four at a time. Pads the list.
    NEVER_INLINE void scattered(int32_t* pairs, ptrdiff_t count, int32_t* dots,
                                Stretch* ahead) const {
        for (ptrdiff_t spare = count; spare % 4; ++spare) pairs[spare] = pairs[count - 1];
        for (ptrdiff_t first = 0; first < count; first += 4) {
            fetch_ahead(ahead);
            const char *point[4], *centroid[4];
            Ints sums[4];
            for (int i = 0; i < 4; ++i) {
                point[i] = points + (pairs[first + i] & 15) * point_stride;
                centroid[i] = centroids + (pairs[first + i] >> 4) * centroid_stride;
                sums[i] = splat(int32_t(0));
            }
            for (ptrdiff_t segment = 0; segment < (bits == 8 ? segments : 1); ++segment) {
                Ints totals[4];
                for (int i = 0; i < 4; ++i) totals[i] = start(segment, pairs[first + i] & 15);
                const ptrdiff_t end = end_of(segment);
                for (ptrdiff_t at = segment * segment_columns; at < end; at += vector_bytes)
                    for (int i = 0; i < 4; ++i)
                        totals[i] =
                            step(totals[i], load_ints(centroid[i] + at), load_ints(point[i] + at));
                for (int i = 0; i < 4; ++i) sums[i] = finish(sums[i], totals[i]);
            }
            store_sums(dots + first, sums);
        }
    }
};
