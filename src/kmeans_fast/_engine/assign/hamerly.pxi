# Hamerly's algorithm (2010), with one number for each row. Its slack is a lower bound on how much
# farther the second centroid is than the nearest, so a row with positive slack is pruned. The
# others go through the 16-bit filter, and what that cannot tell is measured exactly.
# Uses: simd/kernels, base/buffers, base/rows, base/distances, base/scratch, base/thread_pool,
#   assign/quantiser, assign/strategy


@cython.auto_pickle(True)
cdef class Hamerly(Filtering):
    cdef Buffer slack, packed, tiled_centre
    cdef Buffer coordinates, biases, far_norms, step_space
    cdef Index count, width, even_width
    cdef float nearest_far
    cdef Part unpruned, work, fresh, tile

    cdef double row_cost(self, const Round* round) noexcept:
        return 10 + round.points.width + round.centroids.count * (round.points.width + 4) / 32.0

    cdef void lay_out(self, const Round* round, Layout* layout) noexcept:
        cdef Index rows = round.block_rows
        self.unpruned = add_part(layout, 4 * (rows + 2 * tile_points))
        self.work = add_part(layout, 2 * (self.width + 12) * tile_points)
        self.fresh = add_part(layout, 2 * rows * self.width + 16)  # Columns load by eight.
        self.tile = add_part(layout, tile_bytes(self.width))

    cdef int allocate(self, const Round* round, Quantiser quantiser, bint keeps_packed) except -1:
        cdef Index index, rows = round_up(round.points.count, tile_points)
        self.begin(round, quantiser)
        self.width, self.even_width = round.points.width, round_up(round.points.width, 2)
        cdef Index padded_count = round_up(round.centroids.count, run_centroids)
        self.keeps_packed = keeps_packed
        self.slack = Buffer(4 * rows)
        self.packed = Buffer(2 * rows * self.width if keeps_packed else 0)
        self.packed.final = True
        self.tiled_centre = Buffer(8 * self.width * tile_points)
        for index in range(tile_points):
            memcpy(
                self.tiled_centre.data + 8 * self.width * index,
                self.quantiser.centre.data,
                8 * self.width,
            )
        self.coordinates = Buffer(2 * padded_count * self.even_width, True)
        self.biases = Buffer(4 * padded_count)
        for index in range(padded_count):
            (<int32_t*>self.biases.data)[index] = NO_SCORE
        self.far_norms = Buffer(4 * round.centroids.count, True)
        self.count = round.centroids.count
        self.step_space = Buffer(4 * (max(self.count, <Index>least_steps) + 1), True)
        return 0

    cdef bint prunes_rows(self) noexcept:
        return True

    cdef Index packing_bytes(self) noexcept:
        return 2 * tile_points * self.width

    cdef void pack_centroids(
        self, const Rows* centroids, ptrdiff_t* indices, Index count, char* scratch
    ) noexcept nogil:
        """Those that lie close together are rounded in one go, and any between them too."""
        cdef Index at, first, stop = 0
        for at in range(count):
            if indices[at] >= stop:
                first = indices[at]
                stop = min(first + self.longest_run(), indices[count - 1] + 1)
                self.pack_run(<const double*>centroids.data, first, stop - first, <int16_t*>scratch)

    cdef inline Index longest_run(self) noexcept nogil:
        return max(1, min(<Index>tile_points, 512 // self.width))

    cdef void pack_run(
        self, const double* table, Index first, Index count, int16_t* rounded
    ) noexcept nogil:
        cdef Index at, width = self.width
        cdef const double* centre = <const double*>self.tiled_centre.data
        cdef int16_t* packed = <int16_t*>self.coordinates.data + first * self.even_width
        cdef int32_t* biases = <int32_t*>self.biases.data + first
        cdef float* far_norms = <float*>self.far_norms.data + first
        table += first * width
        kernels.pack_values(table, centre, -self.quantiser.scale, count * width, rounded)
        cdef unsigned beyond = kernels.keep_centroids(rounded, count, width, packed, biases)
        for at in range(count):
            far_norms[at] = INFINITY
        for at in range(count if beyond else 0):
            if beyond >> at & 1:  # Only its distance from the centre is used.
                memset(packed + at * self.even_width, 0, 2 * width)
                biases[at] = NO_SCORE
                far_norms[at] = self.quantiser.below_length(
                    sqrt(kernels.rough_distance(table + at * width, centre, width))
                )

    cdef int prepare(self, const Round* round, ThreadPool pool) except -1:
        self.follow(round, pool)
        cdef const float* drifts = self.drifts()
        cdef float* steps = <float*>self.step_space.data + 1
        cdef float most = 0, next_most = 0, nearest_far = INFINITY
        cdef Index index
        for index in range(round.centroids.count):
            next_most = max(next_most, min(most, drifts[index]))
            most = max(most, drifts[index])
            nearest_far = min(nearest_far, (<const float*>self.far_norms.data)[index])
        # The slack falls by at most the drift of the point's own centroid plus the largest of
        # another.
        for index in range(round.centroids.count):
            steps[index] = drifts[index] + (next_most if drifts[index] == most else most)
        self.nearest_far = nearest_far if nearest_far < INFINITY else 0
        return 0

    cdef inline HamerlyBlock block_at(self, const Round* round, Index first) noexcept nogil:
        return HamerlyBlock(NULL, round.labels + first, <float*>self.slack.data + first, self.width)

    cdef inline Index loosen(
        self, const HamerlyBlock* block, Index count, int32_t* unpruned
    ) noexcept nogil:
        cdef const float* steps = <const float*>self.step_space.data + 1
        return kernels.loosen_slack(block, count, steps, self.count, unpruned)

    cdef void mark_unpruned(
        self, const Round* round, Index first, Index count, char* scratch, uint8_t* marks
    ) noexcept nogil:
        cdef HamerlyBlock block = self.block_at(round, first)
        cdef int32_t* unpruned = <int32_t*>(scratch + self.unpruned)
        cdef Index at
        memset(marks, 0, count)
        for at in range(self.loosen(&block, count, unpruned)):
            marks[unpruned[at]] = 1

    cdef Index relabel(
        self, const Round* round, Index first, Index count, char* scratch, Change* changes
    ) noexcept nogil:
        cdef HamerlyBlock block = self.block_at(round, first)
        cdef int32_t* unpruned = <int32_t*>(scratch + self.unpruned)
        cdef Index row, unpruned_count = count
        if round.is_first:
            memset(block.slack, 0, 4 * round_up(count, tile_points))
            for row in range(count):
                unpruned[row] = <int32_t>row
        else:
            unpruned_count = self.loosen(&block, count, unpruned)
            if unpruned_count == 0:
                return 0
        count = self.renew(round, first, count, unpruned, unpruned_count, scratch, changes)
        return self.check_exactly(
            round, first, changes, count, <Change*>(scratch + self.work),
            <double*>(scratch + self.tile),
        )

    cdef Index renew(
        self,
        const Round* round,
        Index first,
        Index count,
        int32_t* unpruned,
        Index unpruned_count,
        char* scratch,
        Change* changes,
    ) noexcept nogil:
        """Find the unpruned rows' slack. List those whose label changes, or is untold."""
        cdef HamerlyBlock block = self.block_at(round, first)
        cdef int16_t* packed = <int16_t*>(scratch + self.fresh)
        # Vectors run past a block's last row. While the next block is being packed, they must not.
        if round.is_first or not self.keeps_packed:
            self.pack(
                round, first, unpruned, unpruned_count, packed, <double*>(scratch + self.tile)
            )
            if self.keeps_packed:
                memcpy(self.packed.data + 2 * first * self.width, packed, 2 * count * self.width)
        else:
            packed = <int16_t*>self.packed.data + first * self.width
        block.packed = packed
        cdef int32_t* work = <int32_t*>(scratch + self.work)
        return self.filter(round, &block, unpruned, unpruned_count, work, changes)

    cdef Index filter(
        self,
        const Round* round,
        const HamerlyBlock* block,
        int32_t* unpruned,
        Index count,
        int32_t* work,
        Change* changes,
    ) noexcept nogil:
        # Rounding moves a point and a centroid by at most √width / 2 each, in two distances. The
        # quarter covers float32 arithmetic and MARGIN on distances up to twice the radius.
        cdef HamerlyCentroids centroids = HamerlyCentroids(
            <const int16_t*>self.coordinates.data,
            <const int32_t*>self.biases.data,
            round.centroids.count,
            <float>(2 * sqrt(<double>self.width) + 0.25),
            self.nearest_far,
        )
        return kernels.filter_hamerly(block, &centroids, unpruned, count, work, changes)

    cdef void pack(
        self,
        const Round* round,
        Index first,
        const int32_t* rows,
        Index count,
        int16_t* packed,
        double* space,
    ) noexcept nogil:
        """Pack runs of neighbouring rows in one go, which is what keeps narrow rows quick."""
        cdef Index run, at = 0
        cdef Index longest = self.longest_run()
        while at < count:
            run = min(longest, count - at)
            if rows[at + run - 1] - rows[at] >= run:
                run = 1
            kernels.pack_values(
                read_rows(&round.points, first + rows[at], run, space),
                <const double*>self.tiled_centre.data,
                self.quantiser.scale,
                run * self.width,
                packed + rows[at] * self.width,
            )
            at += run

    cdef Index check_exactly(
        self,
        const Round* round,
        Index first,
        Change* changes,
        Index count,
        Change* waiting,
        double* tile,
    ) noexcept nogil:
        """Measure the rows that the filter could not tell, and keep the true changes."""
        cdef Index at, lane, used = 0, kept = 0
        cdef float* slack = <float*>self.slack.data + first
        cdef Nearest nearest
        for at in range(count):
            if changes[at].label >= 0:
                changes[kept] = changes[at]
                kept += 1
            else:
                prefetch_row(&round.points, first + changes[at].row)
                waiting[used] = changes[at]
                used += 1
            if used == tile_points or (used and at == count - 1):
                nearest_of_rows(
                    &round.points, first, waiting, used, &round.centroids, tile, &nearest,
                    round.ties,
                )
                kernels.take_roots(nearest.best, used)
                kernels.take_roots(nearest.second, used)
                for lane in range(used):
                    slack[waiting[lane].row] = (
                        self.quantiser.below_length(nearest.second[lane])
                        - self.quantiser.above_length(nearest.best[lane])
                    )
                    changes[kept] = Change(waiting[lane].row, <int32_t>nearest.index[lane])
                    kept += changes[kept].label != round.labels[first + waiting[lane].row]
                used = 0
        return kept
