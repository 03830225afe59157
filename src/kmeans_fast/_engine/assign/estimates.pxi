# What the strategies for wide rows share: rows packed to 8 or 16 bits, each on its own scale, and
# the choice among the candidates that estimates from those leave.
# Uses: simd/kernels, base/buffers, base/rows, base/distances, base/scratch, assign/gauge,
#   assign/strategy

cdef float LARGEST_BOUND = 65535


cdef inline uint16_t as_bound(float lower) noexcept nogil:
    return <uint16_t>min(max(lower, 0), LARGEST_BOUND)


cdef class Estimating(Screening):
    cdef Buffer packed, scalings, packed_centroids, centroid_scalings
    cdef Py_ssize_t width, stride, centroid_stride
    cdef int bits, group_shift
    cdef Part fresh, fresh_scalings, starts, transposed, groups, pairs, dots, candidates
    cdef Part placed, row, contenders, roughs

    cdef void lay_out(self, const Round* round, Layout* layout) noexcept:
        cdef Py_ssize_t total = round.centroids.count + tile_points
        cdef Py_ssize_t segments = self.width // segment_columns + 1
        self.fresh = add_part(layout, tile_points * self.stride + LINE // 2)  # Vectors run past.
        self.fresh_scalings = add_part(layout, tile_points * sizeof(Scaling))
        self.starts = add_part(layout, tile_points * LINE * segments)
        self.transposed = add_part(layout, tile_points * self.stride)
        self.groups = add_part(layout, 4 * total)
        self.pairs = add_part(layout, 4 * tile_points * total)
        self.dots = add_part(layout, 4 * tile_points * total)
        self.candidates = add_part(layout, sizeof(Candidate) * tile_points * total)
        self.placed = add_part(layout, placed_bytes(self.width))
        self.row = add_part(layout, 8 * self.width)
        self.contenders = add_part(layout, 4 * total)
        self.roughs = add_part(layout, 8 * total)

    cdef double allocate_packed(self, const Round* round, int bits, double row_budget) except? -1:
        """Keep a packed copy if it leaves 32 bytes of a row's budget. Return what is left."""
        cdef Py_ssize_t count = round.centroids.count
        cdef Py_ssize_t rows = round_up(round.points.count, tile_points)
        self.width, self.bits = round.points.width, bits
        self.stride = round_up(self.width * bits // 8, 32)
        self.centroid_stride = round_up(self.stride, 64)
        self.keeps_packed = row_budget >= self.stride + sizeof(Scaling) + 32
        self.packed = Buffer(rows * self.stride if self.keeps_packed else 0)
        self.scalings = Buffer(rows * sizeof(Scaling) if self.keeps_packed else 0)
        self.packed.final = self.scalings.final = True
        self.packed_centroids = Buffer((count + 1) * self.centroid_stride, True)
        self.centroid_scalings = Buffer((count + 1) * sizeof(Scaling))
        cdef Buffer space = Buffer(placed_bytes(self.width))
        Estimating.pack_centroid(self, count, <const double*>self.gauge.centre.data, space.data)
        return row_budget - (self.stride + sizeof(Scaling) if self.keeps_packed else 0)

    cdef void pack_centroid(
        self, Py_ssize_t index, const double* centroid, char* scratch
    ) noexcept nogil:
        self.gauge.place(centroid, self.width, <float*>scratch)
        kernels.pack_row(
            <float*>scratch,
            self.width,
            self.bits,
            True,
            self.packed_centroids.data + index * self.centroid_stride,
            <Scaling*>self.centroid_scalings.data + index,
        )

    cdef void pack_point(
        self, const Rows* points, PairTile* tile, Py_ssize_t row, int lane, char* scratch
    ) noexcept nogil:
        cdef float* work = <float*>(scratch + self.placed)
        self.gauge.place_row(points, row + lane, <double*>(scratch + self.row), work)
        kernels.pack_row(
            work,
            self.width,
            self.bits,
            False,
            <char*>tile.packed + lane * self.stride,
            <Scaling*>tile.scalings + lane,
        )

    cdef PairCentroids begin_block(
        self, const Round* round, PairTile* tile, char* scratch
    ) noexcept nogil:
        """Give the tile its working space."""
        tile.stride = self.stride
        tile.packed = scratch + self.fresh
        tile.scalings = <Scaling*>(scratch + self.fresh_scalings)
        tile.starts = <int32_t*>(scratch + self.starts)
        tile.transposed = <int32_t*>(scratch + self.transposed)
        tile.groups = <int32_t*>(scratch + self.groups)
        tile.pairs = <int32_t*>(scratch + self.pairs)
        tile.dots = <int32_t*>(scratch + self.dots)
        tile.candidates = <Candidate*>(scratch + self.candidates)
        return PairCentroids(
            self.packed_centroids.data,
            <const Scaling*>self.centroid_scalings.data,
            round.centroids.count,
            self.centroid_stride,
            self.width,
            self.group_shift,
        )

    cdef void find_packed(self, const Round* round, PairTile* tile, Py_ssize_t row) noexcept nogil:
        """Point the tile at its packed rows, and at the rows that the next tile will read."""
        cdef Py_ssize_t count = min(<Py_ssize_t>tile_points, round.points.count - row - tile_points)
        cdef Py_ssize_t size = self.width * round.points.item_size
        if self.keeps_packed and not round.is_first:
            tile.packed = self.packed.data + row * self.stride
            tile.scalings = <Scaling*>self.scalings.data + row
        tile.ahead[0] = tile.ahead[1] = Stretch(NULL, 0)
        if count > 0 and round.is_first:
            tile.ahead[1] = Stretch(round.points.data + (row + tile_points) * size, count * size)
        elif count > 0 and self.keeps_packed:
            tile.ahead[1] = Stretch(tile.packed + tile_points * self.stride, count * self.stride)

    cdef void keep_packed(self, const PairTile* tile, Py_ssize_t row) noexcept nogil:
        """A tile is packed in scratch memory, since its vectors run into the next one's rows."""
        if self.keeps_packed:
            memcpy(self.packed.data + row * self.stride, tile.packed, tile_points * self.stride)
            memcpy(<Scaling*>self.scalings.data + row, tile.scalings, tile_points * sizeof(Scaling))

    cdef Change* decide(
        self,
        const Round* round,
        PairTile* tile,
        Py_ssize_t first,
        Py_ssize_t row,
        Py_ssize_t found,
        char* scratch,
        Change* changes,
    ) noexcept nogil:
        """Choose among each open lane's candidates. Append the rows that change, from `first`."""
        cdef int32_t counts[tile_points]
        cdef int32_t winners[tile_points]
        cdef int32_t is_close
        cdef Py_ssize_t at, lane
        memset(counts, 0, sizeof(counts))
        memset(winners, 0, sizeof(winners))
        for at in range(found):
            lane = lane_of(tile.candidates[at].pair)
            is_close = tile.candidates[at].lower <= tile.uppers[lane]
            counts[lane] += is_close
            # Right if it stays alone.
            winners[lane] ^= -is_close & centroid_of(tile.candidates[at].pair)
        cdef unsigned contested = 0
        for lane in range(tile_points):
            contested |= (counts[lane] > 1) << lane
        contested &= tile.open
        for lane in range(tile_points if contested else 0):
            if contested >> lane & 1:
                prefetch_row(&round.points, row + lane)
        for lane in range(tile_points if contested else 0):
            if contested >> lane & 1:
                winners[lane] = self.settle(round, tile, row, lane, found, scratch)
        for lane in range(tile_points):
            changes[0] = Change(<int32_t>(row - first + lane), winners[lane])
            changes += (tile.open >> lane & 1) & (winners[lane] != tile.labels[lane])
        return changes

    cdef int32_t settle(
        self,
        const Round* round,
        PairTile* tile,
        Py_ssize_t row,
        Py_ssize_t lane,
        Py_ssize_t found,
        char* scratch,
    ) noexcept nogil:
        """Measure one lane's candidates in float64."""
        cdef Py_ssize_t at, count = 0
        cdef int32_t* indices = <int32_t*>(scratch + self.contenders)
        cdef double* roughs = <double*>(scratch + self.roughs)
        for at in range(found):
            indices[count] = centroid_of(tile.candidates[at].pair)
            count += (
                (lane_of(tile.candidates[at].pair) == lane)
                & (tile.candidates[at].lower <= tile.uppers[lane])
            )
        cdef double* space = <double*>(scratch + self.row)
        cdef const double* point = read_rows(&round.points, row + lane, 1, space)
        cdef Py_ssize_t winner = nearest_among(point, &round.centroids, indices, count, roughs)
        tile.uppers[lane] = self.gauge.above(roughs[winner])
        if tile.bounds != NULL and self.group_shift == 0:  # These are sharper than any estimate.
            for at in range(count):
                if indices[at] != tile.labels[lane]:
                    tile.bounds[indices[at] * tile_points + lane] = as_bound(
                        self.gauge.below(roughs[at])
                    )
        return indices[winner]
