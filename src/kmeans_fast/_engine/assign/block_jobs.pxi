# What the threads of a round do with each block of a shard's rows.
# Uses: simd/kernels, base/buffers, base/scratch, base/team, update/sums, assign/strategy


cdef class Assign(Job):
    cdef Round round
    cdef Strategy strategy
    cdef Sums sums
    cdef const double* weights
    cdef atomic[int] ties
    cdef Part changes

    cdef int take(self, weights, Sums sums) except -1:
        self.sums = sums
        if weights is not None:
            self.weights = <const double*>address_of(weights)
        return 0

    cdef void lay_out(self, Layout* layout) noexcept:
        self.changes = add_part(layout, sizeof(Change) * (self.round.block_rows + 1))
        self.strategy.lay_out(&self.round, layout)
        if self.sums is not None:
            self.sums.lay_out(layout)

    cdef void work(self, Index first, Index stop, int worker, char* scratch) noexcept nogil:
        cdef Change* changes = <Change*>(scratch + self.changes)
        cdef int32_t* labels = self.round.labels
        cdef Index lead = 0
        if not (self.round.has_labels or self.strategy.reorders()):
            memset(labels + first, 255, 4 * round_up(stop - first, tile_points))
            # Summing a whole block leaves the memory idle, so it fetches the next.
            lead = min(stop - first, self.round.points.count - stop)
        cdef Index at, count = self.strategy.relabel(
            &self.round, first, stop - first, scratch, changes
        )
        if self.sums is not None:
            self.sums.record(
                worker, &self.round.points, self.weights, labels, first, changes, count, lead,
                scratch,
            )
        for at in range(count):
            labels[first + changes[at].row] = changes[at].label


@cython.final
cdef class CheckedAssign(Assign):
    cdef double largest
    cdef atomic[int] refusals

    cdef bint is_within(self, const Rows* rows, Index first, Index stop) noexcept nogil:
        cdef Extent extent = Extent(0, INFINITY)
        kernels.survey_values(rows, first * rows.width, stop * rows.width, &extent)
        return extent.largest <= self.largest

    cdef void work(self, Index first, Index stop, int worker, char* scratch) noexcept nogil:
        """The survey comes second, when the screen has fetched the rows in its own time."""
        if self.refusals.load():
            return
        Assign.work(self, first, stop, worker, scratch)
        cdef Index count = self.round.points.count
        if not self.is_within(&self.round.points, min(first, count), min(stop, count)):
            self.refusals.store(1)


@cython.final
cdef class MarkOpen(Job):
    cdef Round round
    cdef Strategy strategy
    cdef uint8_t* marks

    cdef void lay_out(self, Layout* layout) noexcept:
        self.strategy.lay_out(&self.round, layout)

    cdef void work(self, Index first, Index stop, int worker, char* scratch) noexcept nogil:
        self.strategy.mark_open(&self.round, first, stop - first, scratch, self.marks + first)
