# The contract's distance, and the exact choice of a nearest centroid.
# Uses: simd/kernels, base/rows


cdef inline double distance(const double* x, const double* c, Index width) noexcept nogil:
    cdef double gap, total = 0
    cdef Index column
    for column in range(width):
        gap = x[column] - c[column]
        total += gap * gap
    return total


cdef Index nearest_among(
    const double* point,
    const Rows* centroids,
    const int32_t* indices,
    Index count,
    double* roughs,
    atomic[int]* ties,
) noexcept nogil:
    """Return the place in `indices` of the nearest centroid, and leave the rough distances.

    A rough distance and the contract's are each within (width + 3) / 2^53 of the truth, apart from
    underflow. So a centroid more than four times that above the least rough distance cannot win.
    """
    cdef Index at, winner = 0, close = 0, width = centroids.width
    cdef const double* table = <const double*>centroids.data
    cdef double exact, best = INFINITY
    for at in range(count):
        roughs[at] = kernels.rough_distance(point, table + indices[at] * width, width)
        if roughs[at] < roughs[winner]:
            winner = at
    cdef double limit = roughs[winner] * (1 + (width + 3) * 1e-15) + 1e-300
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


cdef inline void put_in_lane(
    double* tile, Index lane, const double* point, Index width
) noexcept nogil:
    cdef Index column
    for column in range(width):
        tile[column * tile_points + lane] = point[column]


cdef void fill_tile(double* tile, const Rows* rows, Index first, double* space) noexcept nogil:
    """Transpose the rows from `first` on. Past the last row, that one is repeated."""
    cdef Index lane
    for lane in range(tile_points):
        put_in_lane(
            tile, lane, read_rows(rows, min(first + lane, rows.count - 1), 1, space), rows.width
        )


cdef inline Index tiles_in(Index count) noexcept nogil:
    return (count + tile_points - 1) // tile_points


cdef inline Index tile_bytes(Index width) noexcept nogil:
    """Room for a tile, and after it for the row that is being widened."""
    return 8 * width * (tile_points + 1)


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
    """Measure up to a tile of rows, counted from `first`, against all centroids. See tile_bytes."""
    cdef Index lane, width = points.width
    cdef double* space = tile + width * tile_points
    cdef const double* point
    if count < tile_points:
        memset(tile, 0, 8 * width * tile_points)  # Leftover bytes may be slow subnormals.
    for lane in range(count):
        point = read_rows(points, first + rows[lane].row, 1, space)
        put_in_lane(tile, lane, point, width)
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
