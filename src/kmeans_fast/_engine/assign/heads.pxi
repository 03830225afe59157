# For wide rows that vary mostly along a few axes. Every round screens the pairs on eight columns,
# estimates the few that pass in 16 bits, and measures close candidates in float64. It needs no
# bounds from earlier rounds, so it is as quick in the first round and takes little memory.
# Uses: simd/kernels, base/buffers, base/rows, base/vectors, base/distances, base/scratch,
#   base/team, assign/gauge, assign/strategy, assign/estimates, assign/axes

cdef int HEAD_BINS = 1 << 16 - head_bin_shift


cdef inline int bin_of(const int16_t* negated_head) noexcept nogil:
    return (32768 - negated_head[0]) >> head_bin_shift


@cython.final
cdef class Heads(Estimating):
    cdef Buffer axes, heads, centroid_heads
    cdef Buffer table, indices, places, bin_starts  # see HeadCentroids
    cdef Part fresh_heads, uppers

    cdef void lay_out(self, const Round* round, Layout* layout) noexcept:
        Estimating.lay_out(self, round, layout)
        self.fresh_heads = add_part(layout, 2 * head_columns * tile_points)
        self.uppers = add_part(layout, 4 * tile_points)

    cdef double row_cost(self, const Round* round) noexcept:
        return 100 + self.width + round.centroids.count / 2.0

    cdef int allocate(
        self, const Round* round, Gauge gauge, Buffer axes, double row_budget
    ) except -1:
        cdef Py_ssize_t rows = round_up(round.points.count, tile_points)
        self.begin(round, gauge)
        self.allocate_packed(round, 16, row_budget)
        self.axes = axes
        self.heads = Buffer(2 * head_columns * rows if self.keeps_packed else 0)
        self.heads.final = True
        cdef Py_ssize_t count = round.centroids.count
        self.centroid_heads = Buffer(2 * head_columns * count)
        self.table = Buffer(4 * (head_columns // 2 + 1) * (count + tile_points), True)
        self.indices, self.places = Buffer(4 * count), Buffer(4 * count)
        self.bin_starts = Buffer(4 * (HEAD_BINS + 2))
        return 0

    cdef void pack_head(self, const double* row, double sign, int16_t* packed) noexcept nogil:
        cdef double head[head_columns]
        cdef double origin[head_columns]
        memset(origin, 0, sizeof(origin))
        find_head(row, self.width, self.gauge, <const double*>self.axes.data, head)
        kernels.pack_values(head, origin, sign, head_columns, packed)

    cdef void pack_centroid(
        self, Py_ssize_t index, const double* centroid, char* scratch
    ) noexcept nogil:
        Estimating.pack_centroid(self, index, centroid, scratch)
        self.pack_head(centroid, -1, <int16_t*>self.centroid_heads.data + index * head_columns)

    cdef int prepare(self, const Round* round, Team team) except -1:
        """Sort the centroids' heads into their bins, by counting."""
        self.follow(round, team)
        cdef const int16_t* heads = <const int16_t*>self.centroid_heads.data
        cdef const int16_t* head
        cdef int32_t* starts = <int32_t*>self.bin_starts.data
        cdef int32_t* table = <int32_t*>self.table.data
        cdef Py_ssize_t count = round.centroids.count, stride = count + tile_points
        cdef int32_t* biases = table + head_columns // 2 * stride
        cdef int32_t index, place, word
        memset(starts, 0, self.bin_starts.size)
        for index in range(count):
            starts[bin_of(heads + index * head_columns) + 2] += 1
        for index in range(HEAD_BINS):
            starts[index + 2] += starts[index + 1]
        for index in range(count):  # This moves each bin's start down one entry, into its own.
            head = heads + index * head_columns
            place = starts[bin_of(head) + 1]
            starts[bin_of(head) + 1] += 1
            (<int32_t*>self.indices.data)[place] = index
            (<int32_t*>self.places.data)[index] = place
            for word in range(head_columns // 2):
                memcpy(table + word * stride + place, head + 2 * word, 4)
            biases[place] = <int32_t>(square_of(head, head_columns) // 2)
        for index in range(count, stride):
            biases[index] = NO_SCORE
        return 0

    cdef Py_ssize_t relabel(
        self, const Round* round, Py_ssize_t first, Py_ssize_t count, char* scratch, Change* changes
    ) noexcept nogil:
        cdef PairTile tile
        cdef PairCentroids centroids = self.begin_block(round, &tile, scratch)
        cdef HeadCentroids sorted_heads = HeadCentroids(
            <const int32_t*>self.table.data,
            <const int32_t*>self.indices.data,
            <const int32_t*>self.places.data,
            <const int32_t*>self.bin_starts.data,
            round.centroids.count,
            round.centroids.count + tile_points,
            HEAD_ERROR,
        )
        cdef int16_t* heads = <int16_t*>(scratch + self.fresh_heads)
        cdef Py_ssize_t row, index, used, found
        cdef Change* end = changes
        tile.uppers = <float*>(scratch + self.uppers)
        tile.bounds = NULL
        for index in range(tiles_in(count)):
            row = first + index * tile_points
            used = min(<Py_ssize_t>tile_points, first + count - row)
            tile.labels = round.labels + row
            tile.live = tile.open = (1 << used) - 1
            self.find_packed(round, &tile, row)
            if self.keeps_packed:
                heads = <int16_t*>self.heads.data + head_columns * row
            if round.is_first or not self.keeps_packed:
                self.pack(round, &tile, row, used, heads, scratch)
            found = kernels.screen_heads(&tile, &centroids, heads, &sorted_heads)
            end = self.decide(round, &tile, first, row, found, scratch, end)
        return end - changes

    cdef void pack(
        self,
        const Round* round,
        PairTile* tile,
        Py_ssize_t row,
        Py_ssize_t used,
        int16_t* heads,
        char* scratch,
    ) noexcept nogil:
        cdef const double* point
        cdef int lane
        for lane in range(used):
            self.pack_point(&round.points, tile, row, lane, scratch)
            point = read_rows(&round.points, row + lane, 1, <double*>(scratch + self.row))
            self.pack_head(point, 1, heads + lane * head_columns)
        self.keep_packed(tile, row)
