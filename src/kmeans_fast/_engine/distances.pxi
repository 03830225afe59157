# The contract's distance, and the exact choice of a nearest centroid.


cdef inline double distance(const double* x, const double* c, Py_ssize_t width) noexcept nogil:
    cdef double gap, total = 0
    cdef Py_ssize_t column
    for column in range(width):
        gap = x[column] - c[column]
        total += gap * gap
    return total


cdef Py_ssize_t nearest_among(
    const double* point,
    const Rows* centroids,
    const int32_t* indices,
    Py_ssize_t count,
    double* roughs,
) noexcept nogil:
    """Return the place in `indices` of the nearest centroid, and leave the rough distances.

    A rough distance and the contract's are each within (width + 3) / 2^53 of the truth, apart from
    underflow. So a centroid more than four times that above the least rough distance cannot win.
    """
    cdef Py_ssize_t at, winner = 0, close = 0, width = centroids.width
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
            if exact < best or (exact == best and indices[at] < indices[winner]):
                best, winner = exact, at
    return winner


cdef inline void put_in_lane(
    double* tile, Py_ssize_t lane, const double* point, Py_ssize_t width
) noexcept nogil:
    cdef Py_ssize_t column
    for column in range(width):
        tile[column * tile_points + lane] = point[column]


cdef void fill_tile(double* tile, const Rows* rows, Py_ssize_t first, double* space) noexcept nogil:
    """Transpose the rows from `first` on. Past the last row, that one is repeated."""
    cdef Py_ssize_t lane
    for lane in range(tile_points):
        put_in_lane(
            tile, lane, read_rows(rows, min(first + lane, rows.count - 1), 1, space), rows.width
        )


cdef inline Py_ssize_t tiles_in(Py_ssize_t count) noexcept nogil:
    return (count + tile_points - 1) // tile_points


cdef inline Py_ssize_t tile_scratch(Py_ssize_t width) noexcept nogil:
    return 8 * width * (tile_points + 1) + 4 * LINE


cdef void nearest_of_rows(
    const Rows* points,
    Py_ssize_t first,
    const Change* rows,
    Py_ssize_t count,
    const Rows* centroids,
    char* scratch,
    Nearest* nearest,
) noexcept nogil:
    """Measure up to a tile of rows, counted from `first`, against all centroids."""
    cdef Py_ssize_t lane, width = points.width
    cdef double* tile = <double*>carve(&scratch, 8 * width * tile_points)
    cdef const double* point
    if count < tile_points:
        memset(tile, 0, 8 * width * tile_points)  # Leftover bytes may be slow subnormals.
    for lane in range(count):
        point = read_rows(points, first + rows[lane].row, 1, <double*>scratch)
        put_in_lane(tile, lane, point, width)
    kernels.tile_nearest(
        tile, count, <const double*>centroids.data, centroids.count, width, nearest
    )


cdef inline void four_distances(
    const double** points, const double** centroids, Py_ssize_t width, double* totals
) noexcept nogil:
    """Four at once, because each must wait for its own additions."""
    cdef double gap
    cdef double sums[4]
    cdef Py_ssize_t column, at
    sums[:] = [0, 0, 0, 0]
    for column in range(width):
        for at in range(4):
            gap = points[at][column] - centroids[at][column]
            sums[at] += gap * gap
    memcpy(totals, sums, 32)


@cython.final
@cython.auto_pickle(False)
cdef class Measure(Job):
    cdef Rows points, centroids
    cdef const int32_t* labels
    cdef const int32_t* choices
    cdef Py_ssize_t choice_count
    cdef double* results

    cdef void work(
        self, Py_ssize_t first, Py_ssize_t stop, int worker, char* scratch
    ) noexcept nogil:
        cdef Py_ssize_t at, choice, count, width = self.points.width
        cdef const double* table = <const double*>self.centroids.data
        cdef const double* rows
        cdef const double* points[4]
        cdef const double* centroids[4]
        cdef const int32_t* choices[4]
        cdef double totals[4]
        cdef double least[4]
        while first < stop:
            count = min(4, stop - first)
            rows = read_rows(&self.points, first, count, <double*>scratch)
            for at in range(4):
                points[at] = rows + min(at, count - 1) * width
                choices[at] = self.labels + first + min(at, count - 1)
                if self.choices != NULL:
                    choices[at] = self.choices + choices[at][0] * self.choice_count
                least[at] = INFINITY
            for choice in range(self.choice_count):
                for at in range(4):
                    centroids[at] = table + choices[at][choice] * width
                four_distances(points, centroids, width, totals)
                for at in range(4):
                    least[at] = min(least[at], totals[at])
            for at in range(count):
                self.results[first + at] = least[at]
            first += count


def measure(points, labels, centroids, Team team, choices=None):
    """Return each point's distance to its centroid, or to the nearest in `choices[label]`.

    `labels` and the matrix `choices` are int32, and valid indices of centroids.
    """
    cdef Measure job = Measure.__new__(Measure)
    job.points, job.centroids = rows_of(points), doubles_of(centroids)
    job.labels = <const int32_t*>address_of(labels)
    job.choice_count = 1
    if choices is not None:
        job.choices, job.choice_count = <const int32_t*>address_of(choices), choices.shape[1]
    results = new_array(job.points.count)
    job.results = <double*>address_of(results)
    cdef Py_ssize_t width = job.points.width
    team.spread(job, job.points.count, job.choice_count * (width + 4), 32 * width)
    return results


@cython.final
@cython.auto_pickle(False)
cdef class AllDistances(Job):
    cdef Rows points, centroids
    cdef double* results

    cdef void work(
        self, Py_ssize_t first, Py_ssize_t stop, int worker, char* scratch
    ) noexcept nogil:
        cdef Py_ssize_t index, lane, used, row, centroid
        cdef Py_ssize_t width = self.points.width, count = self.centroids.count
        cdef double* tile = <double*>carve(&scratch, 8 * width * tile_points)
        cdef double* distances = <double*>carve(&scratch, 8 * count * tile_points)
        for index in range(first, stop):
            row = index * tile_points
            used = min(tile_points, self.points.count - row)
            fill_tile(tile, &self.points, row, <double*>scratch)
            kernels.tile_distances(
                tile, <const double*>self.centroids.data, count, width, distances
            )
            for lane in range(used):
                for centroid in range(count):
                    self.results[(row + lane) * count + centroid] = (
                        distances[centroid * tile_points + lane]
                    )


def all_distances(points, centroids, Team team):
    """Return the contract's (squared) distance from each point to each centroid."""
    cdef AllDistances job = AllDistances.__new__(AllDistances)
    job.points, job.centroids = rows_of(points), doubles_of(centroids)
    cdef Py_ssize_t width = job.points.width, count = job.centroids.count
    if job.centroids.width != width:
        raise ValueError("points and centroids differ in width")
    results = new_array((job.points.count, count))
    job.results = <double*>address_of(results)
    team.spread(
        job,
        tiles_in(job.points.count),
        (4.0 * width + tile_points) * count,
        tile_scratch(width) + 8 * count * tile_points + 2 * LINE,
    )
    return results
