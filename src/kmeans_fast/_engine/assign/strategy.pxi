# The interface of the ways to find labels. All of them give the same labels.
# Uses: simd/kernels, base/buffers, base/rows, base/scratch, base/team, assign/gauge

# Never the best or the second score.
cdef int32_t NO_SCORE = 2147483647


cdef struct Round:
    Rows points, centroids
    int32_t* labels  # -1 before the first round; padded to a whole tile
    bint is_first  # The strategy's arrays for these rows are still to be filled.
    Py_ssize_t block_rows  # at most this many in one call; a multiple of the tile


cdef class Strategy:
    """Holds what is remembered of a shard's rows, in buffers and numbers that pickle."""

    cdef double row_cost(self, const Round* round) noexcept:
        """The cycles that a row takes when no bound helps."""
        return 1

    cdef void lay_out(self, const Round* round, Layout* layout) noexcept:
        """As Job.lay_out, for relabel and mark_open."""
        pass

    cdef int prepare(self, const Round* round, Team team) except -1:
        """Take in the round's centroids. They may have moved in any way since the last."""
        return 0

    cdef Py_ssize_t relabel(
        self, const Round* round, Py_ssize_t first, Py_ssize_t count, char* scratch, Change* changes
    ) noexcept nogil:
        """List the rows of a block whose label must change, counted from `first`."""
        return 0

    cdef void mark_open(
        self, const Round* round, Py_ssize_t first, Py_ssize_t count, char* scratch, uint8_t* marks
    ) noexcept nogil:
        """Instead of relabel: only bring the bounds up to date, and mark the rows left open."""
        memset(marks, 1, count)


cdef class Screening(Strategy):
    """A strategy that screens packed rows. Any bounds loosen by how far each centroid drifts."""
    cdef Gauge gauge
    cdef Buffer previous  # the centroids that the bounds are about
    cdef Buffer drift_space
    cdef bint keeps_packed  # Otherwise open rows are packed again in each round.

    cdef int begin(self, const Round* round, Gauge gauge) except -1:
        self.gauge = gauge
        self.previous = Buffer(8 * round.centroids.count * round.centroids.width)
        self.drift_space = Buffer(4 * (round.centroids.count + 1), True)
        return 0

    cdef inline float* drifts(self) noexcept nogil:
        """Rounded up. Index -1, no label yet, is valid and zero."""
        return <float*>self.drift_space.data + 1

    cdef void pack_centroid(
        self, Py_ssize_t index, const double* centroid, char* scratch
    ) noexcept nogil:
        """`scratch` has room for a row that is placed in the gauge."""
        pass

    cdef int follow(self, const Round* round, Team team) except -1:
        """Measure the drifts, and pack the centroids that moved."""
        cdef Follow job = Follow.__new__(Follow)
        cdef Py_ssize_t width = round.centroids.width
        job.strategy, job.round = self, round
        return team.spread(job, round.centroids.count, 40 + 4 * width)


@cython.final
@cython.auto_pickle(False)
cdef class Follow(Job):
    cdef Screening strategy
    cdef const Round* round
    cdef Part row

    cdef void lay_out(self, Layout* layout) noexcept:
        self.row = add_part(layout, placed_bytes(self.round.centroids.width))

    cdef void work(
        self, Py_ssize_t first, Py_ssize_t stop, int worker, char* scratch
    ) noexcept nogil:
        cdef Py_ssize_t index, width = self.round.centroids.width
        cdef const double* centroid
        cdef double* previous
        cdef float* drifts = self.strategy.drifts()
        for index in range(first, stop):
            centroid = <const double*>self.round.centroids.data + index * width
            previous = <double*>self.strategy.previous.data + index * width
            drifts[index] = 0
            if not self.round.is_first:
                if memcmp(centroid, previous, 8 * width) == 0:
                    continue
                drifts[index] = self.strategy.gauge.above(
                    kernels.rough_distance(centroid, previous, width)
                )
            memcpy(previous, centroid, 8 * width)
            self.strategy.pack_centroid(index, centroid, scratch + self.row)
