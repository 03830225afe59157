# The interface of the ways to find labels. All of them give the same labels.
# Uses: simd/kernels, base/buffers, base/rows, base/distances, base/scratch, base/team,
#   assign/gauge, assign/floats

# Never the best or the second score.
cdef int32_t NO_SCORE = 2147483647


cdef struct Round:
    Rows points, centroids
    int32_t* labels  # -1 before the first round; padded to a whole tile
    const int32_t* guesses  # labels that are mostly right, or NULL
    atomic[int]* ties  # set if a row is as near to two centroids
    bint is_first  # The strategy's arrays for these rows are still to be filled.
    bint has_labels  # False in the shard's first round.
    Index block_rows  # at most this many in one call; a multiple of the strategy's unit


@cython.auto_pickle(True)
cdef class Strategy:
    """Holds what is remembered of a shard's rows, in buffers and numbers that pickle."""
    cdef bint is_opening  # It serves the first round only, and another is then selected.

    cdef bint reorders(self) noexcept nogil:
        """Whether its blocks are other than runs of rows."""
        return False

    cdef Index place_count(self, const Round* round) noexcept:
        """What the blocks are cut from: a place for each row, and any gaps between them."""
        return round.points.count

    cdef Index block_unit(self) noexcept:
        return tile_points

    cdef bint closes_rows(self) noexcept:
        """Whether it has mark_open."""
        return False

    cdef double row_cost(self, const Round* round) noexcept:
        """The cycles that a row takes when no bound helps."""
        return 1

    cdef void lay_out(self, const Round* round, Layout* layout) noexcept:
        """As Job.lay_out, for relabel and mark_open."""
        pass

    cdef int prepare(self, const Round* round, Team team) except -1:
        """Take in the round's centroids. They may have moved in any way since the last."""
        return 0

    cdef int finish(self) except -1:
        """The round is over."""
        return 0

    cdef Index relabel(
        self, const Round* round, Index first, Index count, char* scratch, Change* changes
    ) noexcept nogil:
        """List the rows of a block whose label must change, counted from `first`."""
        return 0

    cdef void mark_open(
        self, const Round* round, Index first, Index count, char* scratch, uint8_t* marks
    ) noexcept nogil:
        """Instead of relabel: only bring the bounds up to date, and mark the rows left open."""
        pass


@cython.auto_pickle(True)
cdef class Screening(Strategy):
    """A strategy that screens packed rows. Any bounds loosen by how far each centroid drifts."""
    cdef Gauge gauge
    cdef Buffer previous  # the centroids that the bounds are about
    cdef FloatCentroids floats  # their copies in float32, or None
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

    cdef Index packing_bytes(self) noexcept:
        return 0

    cdef void pack_centroids(
        self, const Rows* centroids, ptrdiff_t* indices, Index count, char* scratch
    ) noexcept nogil:
        """Up to a tile of them, for which `indices` has room. `scratch` has packing_bytes."""
        pass

    cdef int follow(self, const Round* round, Team team, bint packs_all=False) except -1:
        """Measure the drifts, and pack the centroids that moved."""
        cdef Follow job = Follow.__new__(Follow)
        cdef Index width = round.centroids.width
        job.strategy, job.round, job.packs_all = self, round, packs_all or round.is_first
        cdef double cost = tile_points * (20 + 2 * width * self.gauge.origin_count)
        return team.spread(job, tiles_in(round.centroids.count), cost)


@cython.final
cdef class Follow(Job):
    cdef Screening strategy
    cdef const Round* round
    cdef bint packs_all
    cdef Part space, row

    cdef void lay_out(self, Layout* layout) noexcept:
        self.space = add_part(layout, self.strategy.packing_bytes())
        self.row = add_part(layout, 8 * self.round.centroids.width)

    cdef void work(self, Index first, Index stop, int worker, char* scratch) noexcept nogil:
        cdef const Rows* centroids = &self.round.centroids
        cdef Index index, count = 0
        cdef ptrdiff_t moved[tile_points]
        stop = min(stop * tile_points, centroids.count)
        for index in range(first * tile_points, stop):
            moved[count] = index
            count += self.has_moved(index, <double*>(scratch + self.row)) or self.packs_all
            if count == tile_points or (count and index == stop - 1):
                self.strategy.pack_centroids(centroids, moved, count, scratch + self.space)
                count = 0

    cdef bint has_moved(self, Index index, double* space) noexcept nogil:
        """Also notes how far, and renews its copies."""
        cdef Index width = self.round.centroids.width
        cdef const double* centroid = <const double*>self.round.centroids.data + index * width
        cdef double* previous = <double*>self.strategy.previous.data + index * width
        cdef float* drifts = self.strategy.drifts()
        drifts[index] = 0
        if not self.round.is_first:
            if memcmp(centroid, previous, 8 * width) == 0:
                return False
            drifts[index] = self.strategy.gauge.above(
                kernels.rough_distance(centroid, previous, width)
            )
        memcpy(previous, centroid, 8 * width)
        if self.strategy.floats is not None:
            self.strategy.floats.take(centroid, index, space)
        return True
