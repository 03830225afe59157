# Each centroid's nearest other centroids.
# Uses: simd/kernels, base/buffers, base/rows, base/distances, base/scratch, base/team


@cython.final
@cython.auto_pickle(False)
cdef class Neighbours(Job):
    cdef Rows centroids
    cdef Py_ssize_t wanted
    cdef int32_t* results
    cdef Part tile, distances

    cdef void lay_out(self, Layout* layout) noexcept:
        self.tile = add_part(layout, tile_bytes(self.centroids.width))
        self.distances = add_part(layout, 8 * self.centroids.count * tile_points)

    cdef void work(
        self, Py_ssize_t first, Py_ssize_t stop, int worker, char* scratch
    ) noexcept nogil:
        cdef Py_ssize_t width = self.centroids.width, count = self.centroids.count
        cdef double* tile = <double*>(scratch + self.tile)
        cdef double* distances = <double*>(scratch + self.distances)
        cdef Py_ssize_t index, own
        for index in range(first, stop):
            fill_tile(tile, &self.centroids, index * tile_points, NULL)
            kernels.tile_distances(
                tile, <const double*>self.centroids.data, count, width, distances
            )
            for own in range(index * tile_points, min((index + 1) * tile_points, count)):
                self.rank(own, distances + own % tile_points)

    cdef void rank(self, Py_ssize_t own, const double* distances) noexcept nogil:
        """An insertion sort that keeps only the front."""
        cdef int32_t* ranked = self.results + own * self.wanted
        cdef Py_ssize_t other, place, filled = 0
        cdef double square
        for other in range(self.centroids.count):
            if other == own:
                continue
            place, square = filled, distances[other * tile_points]
            while place and square < distances[ranked[place - 1] * tile_points]:
                if place < self.wanted:
                    ranked[place] = ranked[place - 1]
                place -= 1
            if place < self.wanted:
                ranked[place] = <int32_t>other
            filled = min(filled + 1, self.wanted)


def neighbours(centroids, Py_ssize_t wanted, Team team):
    """Return, for each centroid, the `wanted` nearest others, nearest and then lowest first."""
    cdef Neighbours job = Neighbours.__new__(Neighbours)
    job.centroids = doubles_of(centroids)
    cdef Py_ssize_t width = job.centroids.width, count = job.centroids.count
    job.wanted = min(wanted, count - 1)
    results = new_array((count, job.wanted), np.int32)
    job.results = <int32_t*>address_of(results)
    team.spread(job, tiles_in(count), (4.0 * width + 2 * tile_points) * count)
    return results
