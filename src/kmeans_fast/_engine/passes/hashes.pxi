# A hash of each row's values. Random choices follow it, so they cannot depend on a row's position.
# Uses: simd/kernels, base/buffers, base/rows, base/scratch, base/thread_pool


@cython.final
cdef class Hash(Job):
    cdef Rows rows
    cdef const uint64_t* keys
    cdef uint64_t* results
    cdef Part row

    cdef void lay_out(self, Layout* layout) noexcept:
        self.row = add_part(layout, 8 * self.rows.width)

    cdef void work(self, Index first, Index stop, int worker, char* scratch) noexcept nogil:
        cdef Index row
        cdef const double* values
        for row in range(first, stop):
            values = read_rows(&self.rows, row, 1, <double*>(scratch + self.row))
            self.results[row] = kernels.search.hash_values(values, self.keys, self.rows.width)


def hash_rows(matrix, uint64_t key, ThreadPool pool):
    """Return a uint64 for each row, which depends on the key and the row's values as float64."""
    cdef Hash job = Hash.__new__(Hash)
    job.rows = rows_of(matrix)
    cdef Buffer keys = Buffer(8 * job.rows.width)
    cdef Index column
    for column in range(job.rows.width):
        key += 0x9E3779B97F4A7C15ULL
        (<uint64_t*>keys.data)[column] = scramble(key)
    results = new_array(job.rows.count, np.uint64)
    job.keys, job.results = <const uint64_t*>keys.data, <uint64_t*>address_of(results)
    pool.spread(job, job.rows.count, 5 + 3 * job.rows.width)
    return results
