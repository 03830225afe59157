# The interface of the ways to find labels. All of them give the same labels.
# Uses: simd/kernels, base/buffers, base/distances, base/scratch, base/thread_pool,
#   assign/quantiser, assign/floats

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
    cdef bint is_provisional  # It serves the first round only, and another is then selected.

    cdef bint reorders(self) noexcept nogil:
        """Whether its blocks are other than runs of rows."""
        return False

    cdef Index place_count(self, const Round* round) noexcept:
        """What the blocks are cut from: a place for each row, and any gaps between them."""
        return round.points.count

    cdef Index block_unit(self) noexcept:
        return tile_points

    cdef bint prunes_rows(self) noexcept:
        """Whether it has mark_unpruned."""
        return False

    cdef double row_cost(self, const Round* round) noexcept:
        """The cycles that a row takes when no bound helps."""
        return 1

    cdef void lay_out(self, const Round* round, Layout* layout) noexcept:
        """As Job.lay_out, for relabel and mark_unpruned."""
        pass

    cdef int prepare(self, const Round* round, ThreadPool pool) except -1:
        """Take in the round's centroids. They may have moved in any way since the last."""
        return 0

    cdef Index relabel(
        self, const Round* round, Index first, Index count, char* scratch, Change* changes
    ) noexcept nogil:
        """List the rows of a block whose label must change, counted from `first`."""
        return 0

    cdef void mark_unpruned(
        self, const Round* round, Index first, Index count, char* scratch, uint8_t* marks
    ) noexcept nogil:
        """Instead of relabel: only bring the bounds up to date, and mark the rows left unpruned."""
        pass


@cython.final
@cython.auto_pickle(True)
cdef class Plain(Strategy):
    """No fast path: the kernel's own loop measures every distance, and nothing is remembered."""

    cdef double row_cost(self, const Round* round) noexcept:
        return round.centroids.count * (round.points.width + 8) / 4.0


@cython.auto_pickle(True)
cdef class Filtering(Strategy):
    """A strategy that filters packed rows. Any bounds loosen by how far each centroid drifts."""
    cdef Quantiser quantiser
    cdef Buffer previous  # the centroids that the bounds are about
    cdef FloatCentroids floats  # their copies in float32, or None
    cdef Buffer drift_space
    cdef bint keeps_packed  # Otherwise unpruned rows are packed again in each round.

    cdef int begin(self, const Round* round, Quantiser quantiser) except -1:
        self.quantiser = quantiser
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

    cdef int follow(self, const Round* round, ThreadPool pool, bint packs_all=False) except -1:
        """Measure the drifts, and pack the centroids that moved."""
        cdef Follow job = Follow.__new__(Follow)
        cdef Index width = round.centroids.width
        job.strategy, job.round, job.packs_all = self, round, packs_all or round.is_first
        cdef double cost = tile_points * (20 + 2 * width * self.quantiser.origin_count)
        return pool.spread(job, tiles_in(round.centroids.count), cost)


@cython.final
cdef class Follow(Job):
    cdef Filtering strategy
    cdef const Round* round
    cdef bint packs_all
    cdef Part space, row

    cdef void lay_out(self, Layout* layout) noexcept:
        self.space = add_part(layout, self.strategy.packing_bytes())
        self.row = add_part(layout, 8 * self.round.centroids.width)

    cdef void work(self, Index first, Index stop, int worker, char* scratch) noexcept nogil:
        cdef const Rows* centroids = &self.round.centroids
        cdef double lengths[tile_points]
        cdef ptrdiff_t moved[2 * tile_points]
        cdef Index tile, at, start, size, count = 0
        for tile in range(first, stop):
            start = tile * tile_points
            size = min(<Index>tile_points, centroids.count - start)
            self.note_drifts(start, size, lengths, <double*>(scratch + self.row))
            for at in range(size):
                moved[count] = start + at
                count += (lengths[at] >= 0) | self.packs_all
            while count >= tile_points or (count and tile == stop - 1):
                size = min(count, <Index>tile_points)
                self.strategy.pack_centroids(centroids, moved, size, scratch + self.space)
                count -= size
                memcpy(moved, moved + tile_points, sizeof(moved) // 2)

    cdef void note_drifts(
        self, Index first, Index count, double* lengths, double* space
    ) noexcept nogil:
        """Also renews the centroids' copies. A length is negative if its centroid stayed."""
        cdef Index at, width = self.round.centroids.width
        cdef const double* rows = <const double*>self.round.centroids.data + first * width
        cdef double* previous = <double*>self.strategy.previous.data + first * width
        cdef float* drifts = self.strategy.drifts() + first
        if self.round.is_first:
            memcpy(previous, rows, 8 * count * width)
        kernels.follow_rows(rows, count, width, previous, lengths)
        for at in range(count):
            drifts[at] = 0
            if lengths[at] >= 0:
                drifts[at] = self.strategy.quantiser.above_length(lengths[at])
        for at in range(count if self.strategy.floats is not None else 0):
            if lengths[at] >= 0 or self.round.is_first:
                self.strategy.floats.take(rows + at * width, first + at, space)
