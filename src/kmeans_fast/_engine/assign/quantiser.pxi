# The origins and the unit that filters and bounds work in. They come from a probe, and only decide
# how much a filter can prove: a row outside the quantiser is measured exactly.
# Uses: simd/kernels, base/rows

# More rows place the quantiser better; they are read by one thread.
cdef Index QUANTISER_ROWS = 256
# The share of the probe that counts as the bulk, and how far beyond it the quantiser may reach.
cdef double BULK_SHARE = 0.95
cdef double BULK_REACH = 6
# Room for rows more extreme than the probe's. More of it means coarser integers.
cdef double HEADROOM = 1.35
# Keeps what the contract's distance loses to underflow far below one unit.
cdef double LARGEST_SCALE = 1e150

# Every bound gives way by this share, for the rounding of the contract's own distance and of the
# conversions to float32.
cdef double MARGIN = ldexp(1, -20)


cdef inline Index probe_size(Index count) noexcept nogil:
    return min(QUANTISER_ROWS, 16 + count // 32)


cdef double bulk_limit(const double* squares, Index count, double* space) noexcept nogil:
    """The largest square within the bulk. So few lie beyond it that this beats nth_element."""
    cdef Index at, place, beyond = count - 1 - <Index>(BULK_SHARE * (count - 1))
    memset(space, 0, 8 * (beyond + 1))  # The few largest, in rising order.
    for at in range(count):
        if squares[at] > space[0]:
            for place in range(beyond):
                space[place] = min(max(space[place], squares[at]), space[place + 1])
            space[beyond] = max(space[beyond], squares[at])
    return space[0]


@cython.final
@cython.auto_pickle(True)
cdef class Quantiser:
    cdef Index origin_count  # Each remote group of rows has an origin of its own.
    cdef Buffer centre  # [origin][column]
    cdef Buffer float_centre  # The same values, if the rows can be placed in float32.
    cdef double scale  # units for a length of 1
    cdef double tiny  # covers underflow, in float32 and in the contract's distance

    cdef inline float above_length(self, double length) noexcept nogil:
        """At least (1 + MARGIN) times the true length, of which this is a rough one."""
        return <float>(length * self.scale * (1 + 2 * MARGIN) + self.tiny)

    cdef inline float below_length(self, double length) noexcept nogil:
        """At most (1 - MARGIN) times that length; it may be negative."""
        return <float>min(length * self.scale * (1 - 2 * MARGIN) - self.tiny, 1e30)

    cdef inline const double* origin(self, Index index, Index width) noexcept nogil:
        return <const double*>self.centre.data + index * width

    cdef Placing placing(self, const Rows* rows, Index origin) noexcept nogil:
        cdef Placing placing
        placing.rows, placing.width, placing.scale = rows[0], rows.width, self.scale
        placing.centre = self.origin(origin, rows.width)
        placing.float_centre = NULL
        if self.float_centre is not None:
            placing.float_centre = <const float*>self.float_centre.data + origin * rows.width
        return placing

    cdef Index nearest_origin(self, const double* row, Index width) noexcept nogil:
        cdef Index origin, nearest = 0
        cdef double square, least = INFINITY
        for origin in range(self.origin_count):
            square = kernels.rough_distance(row, self.origin(origin, width), width)
            if square < least:
                least, nearest = square, origin
        return nearest


cdef Quantiser quantiser_around(const Rows* points, const uint8_t* groups=NULL):
    """`groups` numbers the probed rows' groups from 0, if there are several."""
    cdef Index width = points.width, count = probe_size(points.count)
    cdef Index at, column, used, origin
    cdef Quantiser quantiser = Quantiser.__new__(Quantiser)
    quantiser.origin_count = 1
    for at in range(count if groups != NULL else 0):
        quantiser.origin_count = max(quantiser.origin_count, groups[at] + 1)
    quantiser.centre = Buffer(8 * width * quantiser.origin_count, True)
    cdef Buffer space = Buffer(8 * (2 * count + 2 * width), True)
    cdef double* squares = <double*>space.data
    cdef double* ordered = squares + count
    cdef double* total = ordered + count
    cdef double* centre
    cdef const double* row
    cdef double limit = 0, largest = 0
    # The mean of the probe, then of its bulk, so that outliers do not pull the centre away.
    for _ in range(2):
        for origin in range(quantiser.origin_count):
            centre = <double*>quantiser.origin(origin, width)
            memset(total, 0, 8 * width)
            used = 0
            for at in range(count):
                if not squares[at] > limit and (groups == NULL or groups[at] == origin):
                    row = read_rows(points, probed_row(at, points.count), 1, total + width)
                    used += 1
                    for column in range(width):
                        total[column] += row[column]
            for column in range(width if used else 0):
                centre[column] = total[column] / used
                if fits_float32(points):
                    centre[column] = <float>centre[column]
        for at in range(count):
            row = read_rows(points, probed_row(at, points.count), 1, total + width)
            centre = <double*>quantiser.origin(0 if groups == NULL else groups[at], width)
            squares[at] = kernels.rough_distance(row, centre, width)
        limit = bulk_limit(squares, count, ordered)
    for at in range(count):
        largest = max(largest, squares[at])
    if limit > 0:
        largest = min(largest, limit * BULK_REACH * BULK_REACH)
    quantiser.scale = LARGEST_SCALE
    if largest > 0:
        quantiser.scale = min(filter_radius / (sqrt(largest) * HEADROOM), LARGEST_SCALE)
    quantiser.tiny = 1e-30 + 1e-160 * sqrt(<double>width) * quantiser.scale
    if fits_float32(points) and 1e-25 < quantiser.scale < 1e25:
        quantiser.float_centre = Buffer(quantiser.centre.size // 2)
        for at in range(width * quantiser.origin_count):
            (<float*>quantiser.float_centre.data)[at] = <float>quantiser.origin(0, width)[at]
    return quantiser


def quantiser_plan(Index count):
    """For tests: the rows that decide the quantiser, and the norm that gives a scale of 1."""
    rows = [probed_row(index, count) for index in range(probe_size(count))]
    return rows, <int>filter_radius / HEADROOM
