# For wide rows: an upper bound for each point, and a uint16 lower bound for each point and centroid
# (Elkan 2003) or, where memory is short, each group of centroids (Ding et al. 2015). Open pairs are
# estimated in 8 or 16 bits, and close candidates are measured in float64.
# Uses: simd/kernels, base/buffers, base/distances, base/team, assign/gauge, assign/strategy,
#   assign/estimates


@cython.final
cdef class Pairs(Estimating):
    cdef Buffer uppers, bounds, group_drifts
    cdef Py_ssize_t group_count

    cdef double row_cost(self, const Round* round) noexcept:
        return 50 + 2 * self.width + round.centroids.count * (self.width + 64) / 32.0

    cdef int allocate(self, const Round* round, Gauge gauge, int bits, double row_budget) except -1:
        """Spend a row's budget of bytes on its packed copy first, then on the finest bounds."""
        cdef Py_ssize_t rows = round_up(round.points.count, tile_points)
        self.begin(round, gauge)
        row_budget = self.allocate_packed(round, bits, row_budget - 4)
        self.group_count = round.centroids.count
        while self.group_count > 1 and 2 * self.group_count > row_budget:
            self.group_shift += 1
            self.group_count = (self.group_count + 1) // 2
        self.uppers = Buffer(4 * rows)
        self.bounds = Buffer(2 * rows * self.group_count)
        self.group_drifts = Buffer(2 * self.group_count)
        return 0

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
            tile.open, tile.group_count = tile.live, self.group_count
            for lane in range(tile_points):
                tile.uppers[lane] = INFINITY
        else:
            kernels.wear_pairs(
                tile, self.drifts(), <const uint16_t*>self.group_drifts.data, self.group_count
            )

    cdef void mark_open(
        self, const Round* round, Py_ssize_t first, Py_ssize_t count, char* scratch, uint8_t* marks
    ) noexcept nogil:
        cdef PairTile tile
        cdef Py_ssize_t row
        tile.groups, tile.open = <int32_t*>(scratch + self.groups), 0
        for row in range(count):
            if row % tile_points == 0:
                self.wear(round, &tile, first + row, min(<Py_ssize_t>tile_points, count - row))
            marks[row] = tile.open >> row % tile_points & 1

    cdef Py_ssize_t relabel(
        self, const Round* round, Py_ssize_t first, Py_ssize_t count, char* scratch, Change* changes
    ) noexcept nogil:
        cdef PairTile tile
        cdef PairCentroids centroids = self.begin_block(round, &tile, scratch)
        cdef Py_ssize_t row, index, found, size = tile_points * self.group_count
        cdef Change* end = changes
        cdef Change* start
        for index in range(tiles_in(count)):
            row = first + index * tile_points
            self.wear(round, &tile, row, min(<Py_ssize_t>tile_points, first + count - row))
            if tile.open == 0:
                continue
            self.find_packed(round, &tile, row)
            if row + tile_points < round.points.count:
                tile.ahead[0] = Stretch(<const char*>(tile.bounds + size), 2 * size)
            if round.is_first or not self.keeps_packed:
                self.pack(round, &tile, row, scratch)
            found = kernels.screen_pairs(&tile, &centroids, self.bits)
            start, end = end, self.decide(round, &tile, first, row, found, scratch, end)
            while start < end:
                self.swap_bounds(&tile, start.row % tile_points, start.label)
                start += 1
        return end - changes

    cdef void pack(
        self, const Round* round, PairTile* tile, Py_ssize_t row, char* scratch
    ) noexcept nogil:
        cdef int lane
        tile.live = tile.open
        for lane in range(tile_points):
            if tile.live >> lane & 1:
                self.pack_point(&round.points, tile, row, lane, scratch)
        self.keep_packed(tile, row)

    cdef void swap_bounds(self, PairTile* tile, int lane, int32_t label) noexcept nogil:
        """A point's bounds leave out its own centroid, so the one that it leaves comes back in."""
        cdef const Candidate* own = tile.candidates
        cdef uint16_t* bound
        if tile.labels[lane] >= 0:
            while own.pair != tile.labels[lane] * tile_points + lane:
                own += 1
            bound = tile.bounds + (tile.labels[lane] >> self.group_shift) * tile_points + lane
            bound[0] = min(bound[0], as_bound(own.lower))
        if self.group_shift == 0:
            tile.bounds[label * tile_points + lane] = as_bound(LARGEST_BOUND)
