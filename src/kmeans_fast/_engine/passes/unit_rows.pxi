# Normalising rows for the cosine metric, as reference.normalise does.
# Uses: simd/kernels, base/buffers, base/rows, base/vectors, base/thread_pool


@cython.final
cdef class Normalise(Job):
    cdef Rows rows
    cdef double* results
    cdef uint8_t* is_zero

    cdef void work(self, Index first, Index stop, int worker, char* scratch) noexcept nogil:
        cdef Index row, width = self.rows.width
        cdef double* unit
        for row in range(first, stop):
            unit = self.results + row * width
            self.is_zero[row] = not normalise(read_rows(&self.rows, row, 1, unit), unit, width)


def unit_rows(matrix, ThreadPool pool):
    """Return the finite rows normalised, and the index of the first zero row or None."""
    cdef Normalise job = Normalise.__new__(Normalise)
    job.rows = rows_of(matrix)
    results = new_array(matrix.shape)
    is_zero = new_array(job.rows.count, bool)
    job.results, job.is_zero = <double*>address_of(results), <uint8_t*>address_of(is_zero)
    pool.spread(job, job.rows.count, 100 + 6 * job.rows.width)
    return results, int(is_zero.argmax()) if is_zero.any() else None
