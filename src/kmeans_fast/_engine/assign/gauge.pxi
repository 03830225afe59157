# The origin and unit that screens and bounds work in. They come from a probe, and only decide how
# much a screen can prove: a row outside the gauge is measured exactly.
# Uses: simd/kernels, base/buffers, base/rows

# More rows place the gauge better; they are read by one thread.
cdef Py_ssize_t GAUGE_ROWS = 256
# The share of the probe that counts as the bulk, and how far beyond it the gauge may reach.
cdef double BULK_SHARE = 0.95
cdef double BULK_REACH = 6
# Room for rows more extreme than the probe's. More of it means coarser integers.
cdef double HEADROOM = 1.35
# Keeps what the contract's distance loses to underflow far below one unit.
cdef double LARGEST_SCALE = 1e150

# Every bound gives way by this share, for the rounding of the contract's own distance and of the
# conversions to float32.
cdef double MARGIN = ldexp(1, -20)


cdef inline Py_ssize_t placed_bytes(Py_ssize_t width) noexcept nogil:
    """Of a row in the gauge's units, with its padding."""
    return 4 * round_up(width, 32)


@cython.final
cdef class Gauge:
    cdef Buffer centre
    cdef Buffer float_centre  # The same values, if rows of float32 can be placed in float32.
    cdef double scale  # units for a length of 1
    cdef double tiny  # covers underflow, in float32 and in the contract's distance

    cdef inline float above(self, double square) noexcept nogil:
        """At least (1 + MARGIN) times the length whose square was computed."""
        return <float>(sqrt(square) * self.scale * (1 + 2 * MARGIN) + self.tiny)

    cdef inline float below(self, double square) noexcept nogil:
        """At most (1 - MARGIN) times that length; it may be negative."""
        return <float>min(sqrt(square) * self.scale * (1 - 2 * MARGIN) - self.tiny, 1e30)

    cdef inline void place(self, const double* row, Py_ssize_t width, float* placed) noexcept nogil:
        kernels.place_doubles(row, <const double*>self.centre.data, self.scale, width, placed)

    cdef inline void place_row(
        self, const Rows* rows, Py_ssize_t row, double* space, float* placed
    ) noexcept nogil:
        if rows.item_size == 4 and self.float_centre is not None:
            kernels.place_floats(
                <const float*>rows.data + row * rows.width,
                <const float*>self.float_centre.data,
                <float>self.scale,
                rows.width,
                placed,
            )
        else:
            self.place(read_rows(rows, row, 1, space), rows.width, placed)

    cdef inline double shrinking_scale(self, double square) noexcept nogil:
        """The scale, or less if a row of this squared norm would not be within the radius."""
        return min(self.scale, (screen_radius - 2) / sqrt(square)) if square > 0 else self.scale


cdef Gauge gauge_around(const Rows* points):
    cdef Py_ssize_t width = points.width, count = min(GAUGE_ROWS, 16 + points.count // 32)
    cdef Py_ssize_t at, column, used, bulk = <Py_ssize_t>(BULK_SHARE * (count - 1))
    cdef Gauge gauge = Gauge.__new__(Gauge)
    gauge.centre = Buffer(8 * width)
    cdef Buffer space = Buffer(8 * (2 * count + width), True)
    cdef double* centre = <double*>gauge.centre.data
    cdef double* squares = <double*>space.data
    cdef double* ordered = squares + count
    cdef const double* row
    cdef double limit = 0, largest = 0
    # The mean of the probe, then of its bulk, so that outliers do not pull the centre away.
    for _ in range(2):
        memset(centre, 0, 8 * width)
        used = 0
        for at in range(count):
            if not squares[at] > limit:
                row = read_rows(points, probed_row(at, points.count), 1, ordered + count)
                used += 1
                for column in range(width):
                    centre[column] += row[column]
        for column in range(width):
            centre[column] /= used
            if points.item_size == 4:
                centre[column] = <float>centre[column]
        for at in range(count):
            row = read_rows(points, probed_row(at, points.count), 1, ordered + count)
            squares[at] = ordered[at] = kernels.rough_distance(row, centre, width)
        nth_element(ordered, ordered + bulk, ordered + count)
        limit = ordered[bulk]
    for at in range(count):
        largest = max(largest, squares[at])
    if limit > 0:
        largest = min(largest, limit * BULK_REACH * BULK_REACH)
    gauge.scale = LARGEST_SCALE
    if largest > 0:
        gauge.scale = min(screen_radius / (sqrt(largest) * HEADROOM), LARGEST_SCALE)
    gauge.tiny = 1e-30 + 1e-160 * sqrt(<double>width) * gauge.scale
    if points.item_size == 4 and 1e-25 < gauge.scale < 1e25:
        gauge.float_centre = Buffer(4 * width)
        for column in range(width):
            (<float*>gauge.float_centre.data)[column] = <float>centre[column]
    return gauge
