# Sums of Euclidean distances from sparse rows to whole clusters. The probes act as centroids.
# Uses: simd/kernels, base/buffers, base/rows, base/thread_pool, passes/lengths, sparse/rows

# Squared distances held at a time. Fewer stay in the cache; more take fewer calls.
cdef Index HELD_SQUARES = 1 << 19


@cython.final
cdef class AddLengths(Job):
    cdef Rows squares  # [point][probe]
    cdef const int32_t* labels
    cdef const double* powers
    cdef uint64_t* sums
    cdef Index cluster_count

    cdef void work(self, Index first, Index stop, int worker, char* scratch) noexcept nogil:
        cdef Index row, index, offset
        cdef const double* squares
        for row in range(self.squares.count):
            for index in range(first, stop):
                squares = <const double*>self.squares.data + row * self.squares.width
                offset = index * self.cluster_count * tile_points
                kernels.add_roots(
                    squares + index * tile_points,
                    self.labels + row,
                    1,
                    self.powers + offset,
                    self.sums + 2 * offset,
                )


def sparse_lengths(
    CsrMatrix probes not None, powers, CsrMatrix points not None, labels, ThreadPool pool
):
    """As probe_lengths."""
    if len(labels) != len(points) or len(powers) != len(probes):
        raise ValueError("the probes, their powers, the points and their labels differ in shape")
    cdef AddLengths job = AddLengths.__new__(AddLengths)
    cdef Index tiles = tiles_in(len(probes))
    padded = np.minimum(np.arange(tiles * tile_points), len(probes) - 1)
    centroids = points.prepared(probes[padded], pool)
    by_lane = np.ascontiguousarray(powers[padded].reshape(tiles, tile_points, -1).swapaxes(1, 2))
    job.cluster_count = powers.shape[1]
    sums = new_zeros((tiles, job.cluster_count, 2, tile_points), np.uint64)
    job.powers, job.sums = <const double*>address_of(by_lane), <uint64_t*>address_of(sums)
    step = HELD_SQUARES // len(padded) + 1
    for start in range(0, len(points), step):
        squares = points[start:start + step].all_distances(centroids, pool)
        job.squares = rows_of(squares)
        job.labels = <const int32_t*>address_of(labels) + <Index>start
        pool.spread(job, tiles, job.squares.count * tile_points * ROOT_COST)
        PyErr_CheckSignals()
    return sums.transpose(2, 0, 3, 1).reshape(2, -1, job.cluster_count)[:, :len(probes)]
