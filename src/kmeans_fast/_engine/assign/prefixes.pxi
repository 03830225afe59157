# The prefixes of a shard's rows and centroids: their coordinates on the first principal axes, which
# rule most centroids out for a share of the products.
# Uses: simd/kernels, assign/quantiser, assign/strategy, assign/axes, assign/prefix_probe

# Of an axis in 16 bits. Its product with a row's, which is below 46,340, fits an int32.
cdef double AXIS_NORM = 32000


cdef Buffer new_records(Index origins, Index count, Index width, int bits):
    """For each origin, a table as PairCentroids describes it."""
    cdef Index origin, size = 4 * (factor_words + words_in(width, bits))
    cdef Buffer records = Buffer(origins * (count + 1) * size, True)
    cdef Factors never = Factors(INFINITY, 0, 0, 0)
    for origin in range(origins):
        memcpy(records.data + (origin * (count + 1) + count) * size, &never, sizeof(Factors))
    return records


@cython.final
@cython.auto_pickle(True)
cdef class PrefixStore:
    cdef Index width, row_width, count, least_unpruned
    cdef float unit
    cdef Buffer axes, records
    cdef Buffer tiles  # if the rows' packed copy is kept

    cdef Prefixes table(self) noexcept nogil:
        cdef PairCentroids centroids = PairCentroids(
            <int32_t*>self.records.data, NULL, self.count, self.width, 8, NULL, NULL
        )
        return Prefixes(
            <const int32_t*>self.axes.data, self.row_width, self.unit, self.least_unpruned,
            centroids,
        )

    cdef inline Index tile_bytes(self) noexcept nogil:
        return 4 * tile_size(self.width, 8)

    cdef inline const int32_t* tile_at(self, Index place) noexcept nogil:
        return <const int32_t*>(self.tiles.data + place // tile_points * self.tile_bytes())

    cdef int take_axes(self, Axes axes) except -1:
        """Round them to integers, and find a unit in which they lengthen no vector."""
        cdef Index axis, other, column, stride = 2 * words_in(self.row_width, 16)
        self.axes = Buffer(2 * self.width * stride, True)
        self.axes.final = True
        cdef int16_t* whole = <int16_t*>self.axes.data
        cdef const float* row
        cdef double square, scale
        for axis in range(self.width):
            row, square = floats_of(axes.rows) + axis * axes.stride, 0
            for column in range(self.row_width):
                square += <double>row[column] * row[column]
            scale = AXIS_NORM / sqrt(square)
            for column in range(self.row_width if 0 < square < INFINITY else 0):
                whole[axis * stride + column] = <int16_t>(
                    <int32_t>(row[column] * scale + 32768.5) - 32768
                )
        # No eigenvalue of the axes' products with each other exceeds a row's sum (Gershgorin).
        cdef Buffer space = Buffer(8 * self.width, True)
        cdef int64_t* sums = <int64_t*>space.data
        cdef int64_t largest = 1
        cdef int32_t product
        for axis in range(self.width):
            for other in range(axis, self.width):
                product = 0
                for column in range(stride):
                    product += whole[axis * stride + column] * whole[other * stride + column]
                sums[other] += abs(product) * (other != axis)
                sums[axis] += abs(product)
            largest = max(largest, sums[axis])
        self.unit = <float>((1 - MARGIN) / sqrt(<double>largest))
        return 0


cdef Index widest_prefix(const Round* round, double room) noexcept:
    """In whole tiles of axes, so that all prefixes and the axes take at most `room` bytes."""
    cdef double rows = round.points.count + round.centroids.count + 2 * round.points.width
    cdef double width = min(room / rows - 4.0 * tile_size(0, 8) / tile_points, round.points.width)
    return <Index>max(width, 0) // tile_points * tile_points


cdef PrefixStore choose_prefixes(
    const Round* round,
    Quantiser quantiser,
    const int32_t* order,
    int bits,
    Index most,
    bint is_forced,
):
    """Of up to `most` axes, or None if none pay. `order` sorts the rows by their guessed labels."""
    cdef Axes axes = Axes.__new__(Axes)
    axes.begin(&round.centroids, quantiser, most)
    cdef PrefixPlan plan = PrefixPlan(most, 0)
    while is_forced and axes.count < most:
        axes.grow()
    if not is_forced:
        plan = plan_prefixes(round, quantiser, axes, order, bits, most)
    if plan.width == 0:
        return None
    cdef PrefixStore prefixes = PrefixStore.__new__(PrefixStore)
    prefixes.width, prefixes.least_unpruned = plan.width, plan.least_unpruned
    prefixes.row_width, prefixes.count = round.points.width, round.centroids.count
    prefixes.records = new_records(1, prefixes.count, prefixes.width, 8)
    prefixes.take_axes(axes)
    return prefixes
