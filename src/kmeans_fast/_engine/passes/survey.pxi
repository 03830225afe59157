# The first look at the values: it finds bad ones, and the range that the exact sums must span.
# Uses: simd/kernels, base/rows, base/thread_pool


@cython.final
cdef class Survey(Job):
    cdef Rows rows
    cdef Extent* extents

    cdef void work(self, Index first, Index stop, int worker, char* scratch) noexcept nogil:
        kernels.survey_values(&self.rows, first, stop, self.extents + worker)


def survey(matrix, ThreadPool pool):
    """Return the largest magnitude (infinity if there is a NaN) and the smallest nonzero one."""
    cdef Survey job = Survey.__new__(Survey)
    job.rows = rows_of(matrix)
    cdef Index count = job.rows.count * job.rows.width
    cdef int worker, workers = pool.workers_for(count)
    cdef Buffer extents = Buffer(workers * sizeof(Extent))
    cdef Extent whole = Extent(0, INFINITY)
    job.extents = <Extent*>extents.data
    for worker in range(workers):
        job.extents[worker] = whole
    pool.run(job, count, task_size(count, 16, workers), workers)
    for worker in range(workers):
        whole.largest = max(whole.largest, job.extents[worker].largest)
        whole.smallest = min(whole.smallest, job.extents[worker].smallest)
    return whole.largest, whole.smallest
