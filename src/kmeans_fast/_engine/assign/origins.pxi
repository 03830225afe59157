# Remote groups of rows. Around a single origin, their integers would spend all bits on the way
# there, so each group gets an origin of its own.
# Uses: simd/kernels, base/rows, base/scratch, base/thread_pool, assign/quantiser

# Each origin takes a packed copy of the centroids.
cdef Index MOST_ORIGINS = 16
# Origins pay if they bring the bulk of the rows this many times nearer.
cdef double REMOTE = 5
# Of those that do, the fewest are taken that bring it within this factor of the nearest.
cdef double NEAR_ENOUGH = 2
# Some columns tell a row's group if they put every other origin this many times as far.
cdef double TELLING_RATIO = 3


cdef Quantiser quantiser_of_groups(const Rows* points, Index most):
    """Return a quantiser of 2 to `most` origins, or None if the rows form no remote groups.

    Each further group is led by the probed row that the others leave at the edge of the bulk.
    """
    cdef Index width = points.width, count = probe_size(points.count), at, group, leader = 0
    most = min(most, MOST_ORIGINS, count // 8)
    if most < 2:
        return None
    cdef Buffer space = Buffer(8 * (2 * count + most + 2 * width) + most * count, True)
    cdef double* squares = <double*>space.data
    cdef double* limits = squares + 2 * count
    cdef double* rows = limits + most
    cdef uint8_t* groups = <uint8_t*>(rows + 2 * width)  # [how many there are, less one][row]
    cdef const double* leading
    cdef const double* row
    cdef double square
    cdef Index earlier
    for group in range(most):
        leading = read_rows(points, probed_row(leader, points.count), 1, rows)
        for at in range(count):
            row = read_rows(points, probed_row(at, points.count), 1, rows + width)
            square = kernels.rough_distance(row, leading, width)
            earlier = groups[max(group - 1, 0) * count + at]
            groups[group * count + at] = earlier + (square < squares[at]) * (group - earlier)
            squares[at] = min(square, squares[at]) if group else square
        limits[group] = bulk_limit(squares, count, squares + count)
        for at in range(count):
            if squares[at] == limits[group]:
                leader = at
    # A steady fall is that of any rows in few dimensions. Remote groups show as one steep step.
    for group in range(1, most):
        if 0 < limits[group] * REMOTE ** 2 < limits[group - 1]:
            if limits[group] <= limits[most - 1] * NEAR_ENOUGH ** 2 * (most / (group + 1.0)) ** 2:
                return quantiser_around(points, groups + group * count)
    return None


cdef Index telling_columns(const Rows* points, Quantiser quantiser) except -1:
    """How many first columns tell the groups of the bulk apart. The others need not be read."""
    cdef Index at, origin, untold, width = points.width, count = probe_size(points.count)
    cdef Index columns = tile_points
    cdef Buffer space = Buffer(8 * width)
    cdef const double* row
    cdef double square, best, second
    while 2 * columns <= width:
        untold = 0
        for at in range(count):
            row = read_rows(points, probed_row(at, points.count), 1, <double*>space.data)
            best = second = INFINITY
            for origin in range(quantiser.origin_count):
                square = kernels.rough_distance(row, quantiser.origin(origin, width), columns)
                second, best = min(second, max(best, square)), min(best, square)
            untold += not best * TELLING_RATIO ** 2 < second
        if 2 * untold < (1 - BULK_SHARE) * count:  # fewer than the smallest group has
            return columns
        columns *= 2
    return width


@cython.final
cdef class FindAnchors(Job):
    cdef Placing placing
    cdef const float* anchors
    cdef Index count
    cdef uint8_t* found
    cdef Part columns

    cdef void lay_out(self, Layout* layout) noexcept:
        self.columns = add_part(layout, 4 * tile_points * round_up(self.placing.width, 4))

    cdef void work(self, Index first, Index stop, int worker, char* scratch) noexcept nogil:
        cdef float* columns = <float*>(scratch + self.columns)
        kernels.nearest_anchors(
            &self.placing, first, stop, self.anchors, self.count, columns, self.found
        )


cdef Buffer find_anchors(
    const Rows* rows, Index width, Quantiser quantiser, Buffer anchors, Index count, ThreadPool pool
):
    """A byte for each row: which of up to 256 rows of float64 is about the nearest in the first
    `width` columns.
    """
    cdef Index anchor, column, stride = round_up(width, 4)
    cdef Buffer placed = Buffer(4 * count * stride, True), found = Buffer(rows.count)
    cdef double gap
    for anchor in range(count):
        for column in range(width):
            gap = (<double*>anchors.data)[anchor * rows.width + column]
            gap -= quantiser.origin(0, 0)[column]
            (<float*>placed.data)[anchor * stride + column] = <float>(gap * quantiser.scale)
    cdef FindAnchors job = FindAnchors.__new__(FindAnchors)
    job.placing, job.found = quantiser.placing(rows, 0), <uint8_t*>found.data
    job.placing.width, job.anchors, job.count = width, <const float*>placed.data, count
    pool.spread(job, rows.count, 10 + width * (4 + count) / 8.0)
    return found
