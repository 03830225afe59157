# Remote groups of rows. Around a single origin, their integers would spend all bits on the way
# there, so each group gets an origin of its own.
# Uses: simd/kernels, base/rows, base/scratch, base/team, assign/gauge

# Each origin takes a packed copy of the centroids.
cdef Index MOST_ORIGINS = 16
# Origins pay if they bring the bulk of the rows this many times nearer.
cdef double REMOTE = 5
# Of those that do, the fewest are taken that bring it within this factor of the nearest.
cdef double NEAR_ENOUGH = 2


cdef Gauge gauge_of_groups(const Rows* points, Index most):
    """Return a gauge of 2 to `most` origins, or None if the rows form no remote groups.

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
                return gauge_around(points, groups + group * count)
    return None


@cython.final
cdef class FindOrigins(Job):
    cdef Gauge gauge
    cdef const Rows* points
    cdef int32_t* origins
    cdef Part row

    cdef void lay_out(self, Layout* layout) noexcept:
        self.row = add_part(layout, 8 * self.points.width)

    cdef void work(self, Index first, Index stop, int worker, char* scratch) noexcept nogil:
        cdef Index row
        cdef const double* point
        for row in range(first, stop):
            point = read_rows(self.points, row, 1, <double*>(scratch + self.row))
            self.origins[row] = <int32_t>self.gauge.nearest_origin(point, self.points.width)


cdef int find_origins(const Rows* points, Gauge gauge, int32_t* origins, Team team) except -1:
    """Note each row's nearest origin."""
    cdef FindOrigins job = FindOrigins.__new__(FindOrigins)
    job.gauge, job.points, job.origins = gauge, points, origins
    return team.spread(job, points.count, gauge.origin_count * (10 + points.width / 4.0))
