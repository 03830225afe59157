# How many axes the prefixes should have, judged by what they would rule out for a few bundles.
# Uses: simd/kernels, base/buffers, base/rows, base/distances, assign/quantiser, assign/strategy,
#   assign/axes

# A larger probe judges better; one thread measures it.
cdef Index PROBED_BUNDLES = 8
cdef enum:
    PREFIX_PROBE_CENTROIDS = 256
# The estimates of a prefix and of an upper bound together are off by about this share of ‖x‖‖c‖.
cdef float PREFIX_ERROR = 0.08
# What a pair costs beyond its products, as this many 8-bit columns.
cdef double PAIR_COLUMNS = 40
# Prefixes must bring a round without bounds below this share of its time, as they leave weaker
# bounds.
cdef double WORTHWHILE_SHARE = 0.8
# Finding the axes may take this share of such a round.
cdef double AXES_SHARE = 0.04
# After a quarter of that, axes that leave more than this share of the pairs are given up.
cdef double HOPELESS_PAIRS = 0.6


@cython.final
cdef class PrefixProbe:
    """Tiles of rows against centroids of the axes' sample. Rests shrink with each tile of axes."""
    cdef Axes axes
    cdef Index tiles, count, spacing
    cdef Buffer columns  # [tile][column][lane]
    cdef Buffer excesses  # [tile][centroid][lane]: the prefixes' squared distance less the limit
    cdef Buffer row_rests, centroid_rests  # squared
    cdef Buffer products
    # Shares. A centroid counts as unpruned if it is so for any row of a bundle.
    cdef double unpruned_pairs, unpruned_centroids

    cdef int begin(
        self, const Round* round, Quantiser quantiser, Axes axes, const int32_t* order
    ) except -1:
        """`order` sorts the rows by their guessed labels."""
        cdef Index width = axes.width, rows = round.points.count
        self.axes, self.tiles = axes, PROBED_BUNDLES * tiles_in(most_filtered)
        self.count = min(axes.sample_count, <Index>PREFIX_PROBE_CENTROIDS)
        self.spacing = axes.sample_count // self.count
        self.columns = Buffer(4 * self.tiles * width * tile_points)
        self.excesses = Buffer(4 * self.tiles * self.count * tile_points)
        self.row_rests = Buffer(4 * self.tiles * tile_points, True)
        self.centroid_rests = Buffer(4 * self.count, True)
        self.products = Buffer(4 * (self.count + tile_points) * tile_points)
        cdef Buffer space = Buffer(8 * width)
        cdef Index at, index, row, column, tile, lane
        cdef float* squares = floats_of(self.centroid_rests)
        cdef const float* centroid
        cdef const double* point
        cdef const double* own
        cdef float* target
        cdef float square, limit
        for index in range(self.count):
            centroid, square = floats_of(axes.sample) + index * self.spacing * axes.stride, 0
            for column in range(width):
                square += centroid[column] * centroid[column]
            squares[index] = square
        cdef double unit = (quantiser.scale / filter_radius) * (quantiser.scale / filter_radius)
        for at in range(self.tiles * tile_points):
            tile, lane = at // tile_points, at % tile_points
            row = order[(probed_row(1 + at // most_filtered, rows) + at % most_filtered) % rows]
            point = read_rows(&round.points, row, 1, <double*>space.data)
            target = floats_of(self.columns) + tile * width * tile_points + lane
            for column in range(width):
                target[column * tile_points] = in_radii(quantiser, point, column)
            own = read_rows(&round.centroids, round.guesses[row], 1, NULL)
            square = <float>(kernels.rough_distance(point, quantiser.origin(0, 0), width) * unit)
            limit = <float>(kernels.rough_distance(point, own, width) * unit)
            limit += PREFIX_ERROR * sqrt(
                square * kernels.rough_distance(own, quantiser.origin(0, 0), width) * unit
            )
            floats_of(self.row_rests)[at] = square
            target = floats_of(self.excesses) + tile * self.count * tile_points + lane
            for index in range(self.count):
                target[index * tile_points] = square + squares[index] - limit
        return 0

    cdef void measure(self) noexcept nogil:
        """Take in the latest tile of axes."""
        cdef const float* latest = floats_of(self.axes.rows)
        latest += (self.axes.count - tile_points) * self.axes.stride
        cdef const float* coordinates = floats_of(self.axes.coordinates)
        cdef Index step = self.spacing * tile_points, width = self.axes.width
        cdef float* own = floats_of(self.products)
        cdef float* products = own + tile_points * tile_points
        cdef float* squares = floats_of(self.centroid_rests)
        cdef float* excesses = floats_of(self.excesses)
        cdef float* row_squares = floats_of(self.row_rests)
        cdef float rests[tile_points]
        cdef float rest
        cdef Index tile, index, lane, at, pairs = 0, centroids = 0
        cdef int found
        cdef uint8_t is_unpruned[PREFIX_PROBE_CENTROIDS]
        for index in range(self.count):
            for at in range(index * step, index * step + tile_points):
                squares[index] -= coordinates[at] * coordinates[at]
        for tile in range(self.tiles):
            kernels.multiply_tile(
                latest, tile_points, self.axes.stride, width, 1,
                floats_of(self.columns) + tile * width * tile_points, own,
            )
            kernels.multiply_tile(coordinates, self.count, step, tile_points, 1, own, products)
            for lane in range(tile_points):
                for at in range(tile_points):
                    row_squares[lane] -= own[at * tile_points + lane] * own[at * tile_points + lane]
                rests[lane] = 2 * sqrt(max(row_squares[lane], 0))
            if tile % tiles_in(most_filtered) == 0:
                memset(is_unpruned, 0, sizeof(is_unpruned))
            for index in range(self.count):
                rest, found = sqrt(max(squares[index], 0)), 0
                for lane in range(tile_points):
                    excesses[lane] -= 2 * products[index * tile_points + lane]
                    found += excesses[lane] <= rest * rests[lane]
                excesses += tile_points
                pairs += found
                centroids += found > 0 and not is_unpruned[index]
                is_unpruned[index] |= found > 0
            row_squares += tile_points
        self.unpruned_pairs = <double>pairs / (self.tiles * tile_points * self.count)
        self.unpruned_centroids = <double>centroids / (PROBED_BUNDLES * self.count)


cdef struct PrefixPlan:
    Index width  # 0 if no prefix pays
    Index least_unpruned


cdef PrefixPlan plan_prefixes(
    const Round* round, Quantiser quantiser, Axes axes, const int32_t* order, int bits, Index most
) except *:
    """Grows the axes while that pays. Costs are for a pair, in 8-bit columns."""
    cdef Index width = round.points.width, count = round.centroids.count
    cdef double whole = pair_columns(width, bits), prefix, cost
    cdef double best = WORTHWHILE_SHARE * whole, last = INFINITY
    cdef PrefixPlan plan = PrefixPlan(0, 0)
    cdef PrefixProbe probe = PrefixProbe.__new__(PrefixProbe)
    probe.begin(round, quantiser, axes, order)
    cdef double patience = max(width / 8.0, affordable_axes(round, bits) / 4)
    while axes.count < most:
        axes.grow()
        probe.measure()
        prefix = pair_columns(axes.count, 8)
        cost = prefix + probe.unpruned_centroids * whole + projection_columns(round, axes.count)
        if cost < best:
            best, plan.width = cost, axes.count
            # With fewer unpruned centroids than this, too many are those that no prefix rules out.
            plan.least_unpruned = <Index>(
                count * probe.unpruned_centroids * whole / (whole - prefix)
            )
        elif cost > last and plan.width > 0:
            break
        if axes.count >= patience and probe.unpruned_pairs > HOPELESS_PAIRS:
            break
        last = cost
    return plan


cdef inline double projection_columns(const Round* round, Index axes) noexcept:
    """An axis costs a row two centroids' products, and packing it again some more."""
    return (2.0 * axes + 32) * round.points.width / round.centroids.count


cdef inline double pair_columns(Index width, int bits) noexcept:
    return width * bits / 8.0 + PAIR_COLUMNS


cdef double affordable_axes(const Round* round, int bits) noexcept:
    cdef double pairs = <double>round.points.count * round.centroids.count
    cdef double cycles = pairs * pair_columns(round.points.width, bits) / kernels.byte_products
    # The probe costs about as much as two tiles.
    return tile_points * (AXES_SHARE * cycles / Axes.tile_cost(&round.centroids) - 2)


cdef Index most_axes(const Round* round, int bits) noexcept:
    """As many as can be afforded, and could pay if they ruled everything out."""
    cdef Index width = round.points.width, axes = tile_points
    cdef double limit = WORTHWHILE_SHARE * pair_columns(width, bits)
    while axes <= affordable_axes(round, bits):
        if pair_columns(axes, 8) + projection_columns(round, axes) > limit:
            break
        axes += tile_points
    return axes - tile_points
