# The contract's distance, and the exact choice of a nearest centroid.
# Uses: simd/kernels


cdef inline double distance(const double* x, const double* c, Index width) noexcept nogil:
    cdef double gap, total = 0
    cdef Index column
    for column in range(width):
        gap = x[column] - c[column]
        total += gap * gap
    return total


cdef inline double rough_limit(double least, Index width) noexcept nogil:
    """A centroid whose rough distance is above this loses to one at the distance `least`.

    A rough distance and the contract's are each within (width + 3) / 2^53 of the truth, apart from
    underflow. The limit allows more than four times that, so `least` may be of either kind.
    """
    return least * (1 + (width + 3) * 1e-15) + 1e-300


cdef Index nearest_among(
    const double* point,
    const Rows* centroids,
    const int32_t* indices,
    Index count,
    double* roughs,
    atomic[int]* ties,
) noexcept nogil:
    """Return the place in `indices` of the nearest centroid, and leave the rough distances."""
    cdef Index at, winner = 0, close = 0, width = centroids.width
    cdef const double* table = <const double*>centroids.data
    cdef double exact, best = INFINITY
    for at in range(count):
        roughs[at] = kernels.rough_distance(point, table + indices[at] * width, width)
        if roughs[at] < roughs[winner]:
            winner = at
    cdef double limit = rough_limit(roughs[winner], width)
    for at in range(count):
        close += roughs[at] <= limit
    if close == 1:
        return winner
    for at in range(count):
        if roughs[at] <= limit:
            exact = distance(point, table + indices[at] * width, width)
            if exact == best and not ties.load():
                ties.store(1)
            if exact < best or (exact == best and indices[at] < indices[winner]):
                best, winner = exact, at
    return winner


cdef void fill_tile(double* tile, const Rows* rows, Index first) noexcept nogil:
    """Transpose the rows from `first` on. Past the last row, that one is repeated."""
    cdef ptrdiff_t listed[tile_points]
    cdef Index lane
    for lane in range(tile_points):
        listed[lane] = min(first + lane, rows.count - 1)
    kernels.gather_tile(rows, listed, tile_points, tile)


cdef inline Index tiles_in(Index count) noexcept nogil:
    return (count + tile_points - 1) // tile_points


cdef inline Index tile_bytes(Index width) noexcept nogil:
    return 8 * width * tile_points


cdef void nearest_of_rows(
    const Rows* points,
    Index first,
    const Change* rows,
    Index count,
    const Rows* centroids,
    double* tile,
    Nearest* nearest,
    atomic[int]* ties,
) noexcept nogil:
    """Measure up to a tile of rows, counted from `first`, against all centroids."""
    cdef Index lane, width = points.width
    cdef ptrdiff_t listed[tile_points]
    for lane in range(tile_points):
        listed[lane] = first + rows[min(lane, count - 1)].row
    kernels.gather_tile(points, listed, count, tile)
    kernels.tile_nearest(
        tile, count, <const double*>centroids.data, centroids.count, width, nearest
    )
    for lane in range(count):
        if nearest.best[lane] == nearest.second[lane] and not ties.load():
            ties.store(1)


cdef inline void four_distances(
    const double** points, const double** centroids, Index width, double* totals
) noexcept nogil:
    """Four at once, because each must wait for its own additions."""
    cdef double gap
    cdef double sums[4]
    cdef Index column, at
    sums[:] = [0, 0, 0, 0]
    for column in range(width):
        for at in range(4):
            gap = points[at][column] - centroids[at][column]
            sums[at] += gap * gap
    memcpy(totals, sums, 32)
