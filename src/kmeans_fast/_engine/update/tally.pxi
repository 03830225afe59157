# Exact sums for labels that the caller gives, whether or not they are the nearest centroids'.
# Uses: simd/kernels, base/buffers, base/rows, base/scratch, base/thread_pool, update/sums

cdef enum:
    TALLIED_ROWS = 256  # handed to the sums at a time


@cython.final
cdef class Tally(Job):
    cdef Sums sums
    cdef Rows points
    cdef const double* weights
    cdef const int32_t* labels
    cdef const int32_t* earlier

    cdef void lay_out(self, Layout* layout) noexcept:
        self.sums.lay_out(layout)

    cdef void work(self, Index first, Index stop, int worker, char* scratch) noexcept nogil:
        cdef Change changes[TALLIED_ROWS]
        cdef Index row, count
        cdef int32_t label
        while first < stop:
            count = 0
            for row in range(first, min(first + TALLIED_ROWS, stop)):
                label = self.labels[row]
                changes[count] = Change(<int32_t>(row - first), label)
                if 0 <= label < self.sums.count:
                    count += self.earlier == NULL or self.earlier[row] != label
            self.sums.record(
                worker, &self.points, self.weights, self.earlier, first, changes, count, 0, scratch
            )
            first += TALLIED_ROWS


def tally(Sums sums not None, points, weights, labels, ThreadPool pool, earlier=None):
    """Add each row to the cluster of its int32 label, unless that is -1.

    `earlier` holds the labels under which the rows were added before; they then move.
    """
    cdef Tally job = Tally.__new__(Tally)
    job.sums, job.points = sums, rows_of(points)
    if job.points.width != sums.width or len(labels) != job.points.count:
        raise ValueError("the points, their labels and the sums differ in shape")
    job.labels = <const int32_t*>address_of(labels)
    if weights is not None:
        job.weights = <const double*>address_of(weights)
    if earlier is not None:
        job.earlier = <const int32_t*>address_of(earlier)
    cdef double cost = 10 + 2 * sums.width
    cdef int workers = sums.reserve(pool.workers_for(job.points.count * cost))
    pool.run(job, job.points.count, task_size(job.points.count, cost, workers), workers)
