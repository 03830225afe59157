# Labels for rows whose values have not been checked yet, as in predict.
# Uses: simd/kernels, base/rows, base/thread_pool, assign/quantiser, assign/plan, the kernel


@cython.final
cdef class CheckedAssign(Assign):
    cdef double largest
    cdef atomic[int] refusals

    cdef bint is_within(self, const Rows* rows, Index first, Index stop) noexcept nogil:
        cdef Extent extent = Extent(0, INFINITY)
        kernels.survey_values(rows, first * rows.width, stop * rows.width, &extent)
        return extent.largest <= self.largest

    cdef void work(self, Index first, Index stop, int worker, char* scratch) noexcept nogil:
        """The survey comes second, when the filter has fetched the rows in its own time."""
        if self.refusals.load():
            return
        Assign.work(self, first, stop, worker, scratch)
        cdef Index count = self.round.points.count
        if not self.is_within(&self.round.points, min(first, count), min(stop, count)):
            self.refusals.store(1)


def label_unchecked(points, centroids, double largest, ThreadPool pool):
    """Return the nearest centroids, or None if a value is NaN or above `largest` in magnitude.

    Each block is surveyed as it is labelled, which saves a pass over memory.
    """
    cdef CheckedAssign job = CheckedAssign.__new__(CheckedAssign)
    cdef Shard shard = Shard(False)
    cdef Rows rows = rows_of(points)
    cdef Index index, row
    job.largest = largest
    job.refusals.store(0)
    for index in range(QUANTISER_ROWS if rows.count >= LEAST_FILTERED_ROWS else 0):
        row = probed_row(index, rows.count)  # These are read before any block is.
        if not job.is_within(&rows, row, row + 1):
            return None
    job.run(shard, rows, doubles_of(centroids), pool)
    return None if job.refusals.load() else shard.labels
