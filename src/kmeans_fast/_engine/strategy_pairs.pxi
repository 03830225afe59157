# For wide rows: an upper bound for each point, and a uint16 lower bound for each point and centroid
# (Elkan 2003) or, where memory is short, each group of centroids (Ding et al. 2015). Open pairs are
# estimated in 8 or 16 bits, and close candidates are measured in float64.

cdef float LARGEST_BOUND = 65535


@cython.final
cdef class Pairs(Bounded):
    cdef Buffer uppers, bounds, packed, scalings
    cdef Buffer packed_centroids, centroid_scalings, group_drifts
    cdef Py_ssize_t width, stride, centroid_stride, group_count
    cdef int bits, group_shift

    cdef double row_cost(self, const Round* round) noexcept:
        return 50 + 2 * round.points.width + round.centroids.count * (round.points.width + 64) / 32.0

    cdef Py_ssize_t scratch_size(self, const Round* round) noexcept:
        cdef Py_ssize_t count = round.centroids.count + 16
        return (
            count * (4 + tile_points * (8 + sizeof(Candidate)) + 16)
            + tile_points * (self.stride + sizeof(Scaling) + LINE * self.segments())
            + 12 * self.width
            + 32 * LINE
        )

    cdef inline Py_ssize_t segments(self) noexcept nogil:
        return self.width // segment_columns + 1

    cdef int allocate(self, const Round* round, int bits, double row_budget) except -1:
        """Spend a row's budget of bytes on its packed copy first, then on the finest bounds."""
        cdef Py_ssize_t count = round.centroids.count
        cdef Py_ssize_t rows = round_up(round.points.count, tile_points)
        self.begin(round)
        self.width = round.points.width
        self.bits = bits or (8 if eight_bits_suffice(round, self.frame) else 16)
        self.stride = round_up(self.width * self.bits // 8, 32)
        self.centroid_stride = round_up(self.stride, 64)
        row_budget -= 4
        self.keeps_packed = row_budget >= self.stride + sizeof(Scaling) + 32
        if self.keeps_packed:
            row_budget -= self.stride + sizeof(Scaling)
        self.group_count = count
        while self.group_count > 1 and 2 * self.group_count > row_budget:
            self.group_shift += 1
            self.group_count = (self.group_count + 1) // 2
        self.uppers = Buffer(4 * rows)
        self.bounds = Buffer(2 * rows * self.group_count)
        self.packed = Buffer(rows * self.stride if self.keeps_packed else 0)
        self.scalings = Buffer(rows * sizeof(Scaling) if self.keeps_packed else 0)
        self.packed.final = self.scalings.final = True
        self.packed_centroids = Buffer((count + 1) * self.centroid_stride, True)
        self.centroid_scalings = Buffer((count + 1) * sizeof(Scaling))
        self.group_drifts = Buffer(2 * self.group_count)
        cdef Buffer space = Buffer(4 * (self.width + 32))
        self.pack_centroid(count, <const double*>self.frame.centre.data, space.data)
        return 0

    cdef void pack_centroid(
        self, Py_ssize_t index, const double* centroid, char* scratch
    ) noexcept nogil:
        kernels.pack_row(
            centroid,
            <const double*>self.frame.centre.data,
            self.frame.scale,
            self.width,
            self.bits,
            True,
            <float*>scratch,
            self.packed_centroids.data + index * self.centroid_stride,
            <Scaling*>self.centroid_scalings.data + index,
        )

    cdef int prepare(self, const Round* round, Team team) except -1:
        self.follow(round, team)
        cdef uint16_t* group_drifts = <uint16_t*>self.group_drifts.data
        cdef Py_ssize_t index, group
        memset(group_drifts, 0, 2 * self.group_count)
        for index in range(round.centroids.count):
            group = index >> self.group_shift
            group_drifts[group] = max(
                group_drifts[group], <uint16_t>ceil(min(self.drifts()[index], LARGEST_BOUND))
            )
        return 0

    cdef void wear(
        self, const Round* round, PairTile* tile, Py_ssize_t row, Py_ssize_t used
    ) noexcept nogil:
        """Point the tile at the rows from `row` on, and bring their bounds up to date."""
        cdef Py_ssize_t lane
        tile.labels = round.labels + row
        tile.uppers = <float*>self.uppers.data + row
        tile.bounds = <uint16_t*>self.bounds.data + row * self.group_count
        tile.live = (1 << used) - 1
        if round.is_first:
            memset(tile.bounds, 0, 2 * tile_points * self.group_count)
            for lane in range(tile_points):
                tile.uppers[lane] = INFINITY
        kernels.wear_pairs(
            tile, self.drifts(), <const uint16_t*>self.group_drifts.data, self.group_count
        )

    cdef void mark_open(
        self, const Round* round, Py_ssize_t first, Py_ssize_t count, char* scratch, uint8_t* marks
    ) noexcept nogil:
        cdef PairTile tile
        cdef Py_ssize_t row
        tile.groups, tile.open = <int32_t*>scratch, 0
        for row in range(count):
            if row % tile_points == 0:
                self.wear(round, &tile, first + row, min(tile_points, count - row))
            marks[row] = tile.open >> row % tile_points & 1

    cdef Py_ssize_t relabel(
        self, const Round* round, Py_ssize_t first, Py_ssize_t count, char* scratch, Change* changes
    ) noexcept nogil:
        cdef Py_ssize_t total = round.centroids.count + 16, row, index, found, at
        cdef PairCentroids centroids = PairCentroids(
            self.packed_centroids.data,
            <const Scaling*>self.centroid_scalings.data,
            round.centroids.count,
            self.centroid_stride,
            self.width,
            self.group_shift,
        )
        cdef PairTile tile
        tile.stride = self.stride
        tile.packed = carve(&scratch, tile_points * self.stride)
        tile.scalings = <Scaling*>carve(&scratch, tile_points * sizeof(Scaling))
        tile.offsets = carve(&scratch, tile_points * LINE * self.segments())
        tile.groups = <int32_t*>carve(&scratch, 4 * total)
        tile.pairs = <int32_t*>carve(&scratch, 4 * tile_points * total)
        tile.dots = <int32_t*>carve(&scratch, 4 * tile_points * total)
        tile.candidates = <Candidate*>carve(&scratch, sizeof(Candidate) * tile_points * total)
        cdef Change* end = changes
        for index in range(tiles_in(count)):
            row = first + index * tile_points
            self.wear(round, &tile, row, min(tile_points, first + count - row))
            if tile.open == 0:
                continue
            if self.keeps_packed:
                tile.packed = self.packed.data + row * self.stride
                tile.scalings = <Scaling*>self.scalings.data + row
            if round.is_first or not self.keeps_packed:
                self.pack(round, &tile, row, scratch)
            self.look_ahead(round, &tile, row + tile_points)
            found = kernels.screen_pairs(&tile, &centroids, self.bits)
            for at in range(self.decide(round, &tile, row, found, scratch, end)):
                end.row += <int32_t>(row - first)
                end += 1
        return end - changes

    cdef inline void look_ahead(
        self, const Round* round, PairTile* tile, Py_ssize_t row
    ) noexcept nogil:
        cdef Py_ssize_t count = max(0, min(tile_points, round.points.count - row))
        cdef Py_ssize_t size = self.width * round.points.item_size
        tile.ahead[0] = Stretch(self.bounds.data + 2 * row * self.group_count, 2 * count * self.group_count)
        tile.ahead[1] = Stretch(NULL, 0)
        if round.is_first and count:
            tile.ahead[1] = Stretch(round.points.data + row * size, count * size)
        elif self.keeps_packed:
            tile.ahead[1] = Stretch(self.packed.data + row * self.stride, count * self.stride)

    cdef void pack(
        self, const Round* round, PairTile* tile, Py_ssize_t row, char* scratch
    ) noexcept nogil:
        cdef double* space = <double*>carve(&scratch, 8 * self.width)
        cdef int lane
        tile.live = tile.open
        for lane in range(tile_points):
            if tile.live >> lane & 1:
                kernels.pack_row(
                    read_rows(&round.points, row + lane, 1, space),
                    <const double*>self.frame.centre.data,
                    self.frame.scale,
                    self.width,
                    self.bits,
                    False,
                    <float*>scratch,
                    <char*>tile.packed + lane * self.stride,
                    <Scaling*>tile.scalings + lane,
                )

    cdef Py_ssize_t decide(
        self,
        const Round* round,
        PairTile* tile,
        Py_ssize_t row,
        Py_ssize_t found,
        char* scratch,
        Change* changes,
    ) noexcept nogil:
        """Choose among each open lane's candidates, and list the lanes that change."""
        cdef int32_t counts[16]
        cdef int32_t winners[16]
        cdef float own_lowers[16]
        cdef int32_t centroid, own
        cdef Py_ssize_t at, lane, changed = 0
        memset(counts, 0, sizeof(counts))
        for at in range(found):
            centroid, lane = tile.candidates[at].pair >> 4, tile.candidates[at].pair & 15
            if centroid == tile.labels[lane]:
                own_lowers[lane] = tile.candidates[at].lower
            if tile.candidates[at].lower <= tile.uppers[lane]:
                counts[lane] += 1
                winners[lane] = centroid
                if counts[lane] == 2:
                    prefetch_row(&round.points, row + lane)
        for lane in range(tile_points):
            if counts[lane] == 0 or not tile.open >> lane & 1:
                continue
            if counts[lane] > 1:
                winners[lane] = self.settle(round, tile, row, lane, found, own_lowers + lane, scratch)
            own = tile.labels[lane]
            if winners[lane] == own:
                continue
            # A point's bounds leave out its own centroid, so the one that it leaves comes back in.
            if own >= 0:
                at = (own >> self.group_shift) * tile_points + lane
                tile.bounds[at] = min(tile.bounds[at], as_bound(own_lowers[lane]))
            if self.group_shift == 0:
                tile.bounds[winners[lane] * tile_points + lane] = as_bound(LARGEST_BOUND)
            changes[changed] = Change(<int32_t>lane, winners[lane])
            changed += 1
        return changed

    cdef int32_t settle(
        self,
        const Round* round,
        PairTile* tile,
        Py_ssize_t row,
        Py_ssize_t lane,
        Py_ssize_t found,
        float* own_lower,
        char* scratch,
    ) noexcept nogil:
        """Measure one lane's candidates in float64, and keep the sharper bounds that this gives."""
        cdef Py_ssize_t at, count = 0
        cdef int32_t* indices = <int32_t*>carve(&scratch, 4 * (round.centroids.count + 1))
        cdef double* roughs = <double*>carve(&scratch, 8 * round.centroids.count)
        for at in range(found):
            indices[count] = tile.candidates[at].pair >> 4
            count += (
                (tile.candidates[at].pair & 15 == lane)
                & (tile.candidates[at].lower <= tile.uppers[lane])
            )
        cdef const double* point = read_rows(&round.points, row + lane, 1, <double*>scratch)
        cdef Py_ssize_t winner = nearest_among(point, &round.centroids, indices, count, roughs)
        tile.uppers[lane] = self.frame.above(roughs[winner])
        for at in range(count):
            if indices[at] == tile.labels[lane]:
                own_lower[0] = self.frame.below(roughs[at])
            elif self.group_shift == 0:
                tile.bounds[indices[at] * tile_points + lane] = as_bound(self.frame.below(roughs[at]))
        return indices[winner]


cdef inline uint16_t as_bound(float lower) noexcept nogil:
    return <uint16_t>min(max(lower, 0), LARGEST_BOUND)


# An 8-bit estimate of a squared distance is off by about this share of ‖x‖‖c‖.
cdef double EIGHT_BIT_ERROR = 0.04
# Eight bits halve the cost of estimates, so they pay while few enough centroids need measuring.
cdef double CLOSE_SHARE = 0.012
# More probes judge better; they are measured by one thread.
cdef Py_ssize_t PROBE_ROWS = 12
cdef Py_ssize_t PROBE_CENTROIDS = 256


cdef bint eight_bits_suffice(const Round* round, Frame frame) except -1:
    """Count, for a few rows, the centroids that eight bits could not tell from the nearest."""
    cdef Py_ssize_t width = round.points.width, count = min(round.centroids.count, PROBE_CENTROIDS)
    cdef Py_ssize_t probe, index, close = 0
    cdef Buffer space = Buffer(8 * (2 * count + width))
    cdef double* norms = <double*>space.data
    cdef double* squares = norms + count
    cdef const double* centre = <const double*>frame.centre.data
    cdef const double* table = <const double*>round.centroids.data
    cdef const double* point
    cdef double error, upper
    for index in range(count):
        norms[index] = sqrt(kernels.rough_distance(table + index * width, centre, width))
    for probe in range(PROBE_ROWS):
        point = read_rows(&round.points, sampled_row(probe + 1, round.points.count), 1, squares + count)
        error = EIGHT_BIT_ERROR * sqrt(kernels.rough_distance(point, centre, width))
        upper = INFINITY
        for index in range(count):
            squares[index] = kernels.rough_distance(point, table + index * width, width)
            upper = min(upper, squares[index] + error * norms[index])
        for index in range(count):
            close += squares[index] - error * norms[index] <= upper
    return close - PROBE_ROWS <= CLOSE_SHARE * PROBE_ROWS * round.centroids.count
