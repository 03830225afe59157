# The contract's distances from points to given centroids.
# Uses: simd/kernels, base/buffers, base/rows, base/distances, base/scratch, base/thread_pool


@cython.final
cdef class Measure(Job):
    cdef Rows points, centroids
    cdef const int32_t* labels
    cdef double* results
    cdef Part rows

    cdef void lay_out(self, Layout* layout) noexcept:
        self.rows = add_part(layout, 4 * 8 * self.points.width)

    cdef void work(self, Index first, Index stop, int worker, char* scratch) noexcept nogil:
        cdef Index at, count, width = self.points.width
        cdef const double* table = <const double*>self.centroids.data
        cdef const double* rows
        cdef const double* points[4]
        cdef const double* centroids[4]
        cdef double totals[4]
        while first < stop:
            count = min(4, stop - first)
            rows = read_rows(&self.points, first, count, <double*>(scratch + self.rows))
            for at in range(4):
                points[at] = rows + min(at, count - 1) * width
                centroids[at] = table + self.labels[first + min(at, count - 1)] * width
            four_distances(points, centroids, width, totals)
            for at in range(count):
                self.results[first + at] = totals[at]
            first += count


def measure(points, labels, centroids, ThreadPool pool):
    """Return each point's distance to its centroid. `labels` are int32, and valid indices."""
    cdef Measure job = Measure.__new__(Measure)
    job.points, job.centroids = rows_of(points), doubles_of(centroids)
    job.labels = <const int32_t*>address_of(labels)
    results = new_array(job.points.count)
    job.results = <double*>address_of(results)
    pool.spread(job, job.points.count, job.points.width + 4)
    return results


@cython.final
cdef class AllDistances(Job):
    cdef Rows points, centroids
    cdef double* results
    cdef Part tile, distances

    cdef void lay_out(self, Layout* layout) noexcept:
        self.tile = add_part(layout, tile_bytes(self.points.width))
        self.distances = add_part(layout, 8 * self.centroids.count * tile_points)

    cdef void work(self, Index first, Index stop, int worker, char* scratch) noexcept nogil:
        cdef Index index, lane, used, row, centroid
        cdef Index width = self.points.width, count = self.centroids.count
        cdef double* tile = <double*>(scratch + self.tile)
        cdef double* distances = <double*>(scratch + self.distances)
        for index in range(first, stop):
            row = index * tile_points
            used = min(<Index>tile_points, self.points.count - row)
            fill_tile(tile, &self.points, row)
            kernels.tile_distances(
                tile, <const double*>self.centroids.data, NULL, count, width, distances
            )
            for lane in range(used):
                for centroid in range(count):
                    self.results[(row + lane) * count + centroid] = (
                        distances[centroid * tile_points + lane]
                    )


def all_distances(points, centroids, ThreadPool pool):
    """Return the contract's (squared) distance from each point to each centroid."""
    cdef AllDistances job = AllDistances.__new__(AllDistances)
    job.points, job.centroids = rows_of(points), doubles_of(centroids)
    cdef Index width = job.points.width, count = job.centroids.count
    if job.centroids.width != width:
        raise ValueError("points and centroids differ in width")
    results = new_array((job.points.count, count))
    job.results = <double*>address_of(results)
    pool.spread(job, tiles_in(job.points.count), (4.0 * width + tile_points) * count)
    return results
