# Sums of Euclidean distances from rows to whole clusters, which the silhouette is made of. They
# come from differences, as the contract's do, so nothing cancels far from the origin.
# Uses: simd/kernels, base/buffers, base/rows, base/distances, base/scratch, base/thread_pool

# Rows that meet a tile at a time. More spread the cost of filling it; fewer stay in the cache.
cdef Index PARTNER_ROWS = 256
cdef Index PARTNER_VALUES = 1 << 19
# What a pair costs beside its columns: a root and two sums.
cdef double ROOT_COST = 3


cdef inline Index partner_rows(Index width) noexcept:
    return min(PARTNER_ROWS, round_up(PARTNER_VALUES // width + 1, tile_points))


@cython.final
cdef class PairLengths(Job):
    """Each row's sum of distances to its own cluster, and its least mean distance to another.

    The rows come cluster by cluster, and `ends` has the row after each cluster's last. Call `run`
    for each of `range(steps)`, in order.

    Each pair is measured once. The rows are cut into bands, and bands a and b meet at step a + b.
    So a band is in one task of a step, and meets all bands in order: each row needs one running
    sum, whose bits depend on neither threads nor bands.
    """
    cdef object matrix
    cdef Rows points
    cdef vector[Index] bounds  # of the clusters, from 0
    cdef vector[int32_t] clusters  # of each row
    cdef vector[double] running
    cdef double* own_sums
    cdef double* least_means
    cdef Index band, step, first_band
    cdef Part tile, partners, lengths
    cdef readonly Index steps
    cdef readonly object own, nearest

    def __cinit__(self, points, ends):
        self.matrix, self.points = points, rows_of(points)
        self.bounds = [0, *ends]
        cdef size_t cluster
        for cluster in range(self.bounds.size() - 1):
            self.clusters.resize(self.bounds[cluster + 1], <int32_t>cluster)
        if <Index>self.clusters.size() != self.points.count:
            raise ValueError("the last cluster must end at the last row")
        self.running.resize(self.points.count)
        self.own, self.nearest = new_zeros(self.points.count), np.full(self.points.count, INFINITY)
        self.own_sums = <double*>address_of(self.own)
        self.least_means = <double*>address_of(self.nearest)
        self.band = partner_rows(self.points.width)
        self.steps = 2 * ((self.points.count + self.band - 1) // self.band) - 1

    def run(self, Index step, ThreadPool pool):
        """Return the share of all pairs of bands that met in this step."""
        self.step, self.first_band = step, max(0, step - self.steps // 2)
        cdef Index meetings = step // 2 + 1 - self.first_band, bands = self.steps // 2 + 1
        pool.spread(self, meetings, self.band * self.band * (self.points.width / 4.0 + ROOT_COST))
        return meetings / (bands * (bands + 1) / 2.0)

    cdef void lay_out(self, Layout* layout) noexcept:
        self.tile = add_part(layout, tile_bytes(self.points.width))
        self.partners = add_part(layout, 8 * self.band * self.points.width)
        self.lengths = add_part(layout, 8 * self.band * tile_points)

    cdef void work(self, Index first, Index stop, int worker, char* scratch) noexcept nogil:
        cdef Index band
        for band in range(self.first_band + first, self.first_band + stop):
            self.meet(band * self.band, (self.step - band) * self.band, scratch)

    cdef void meet(self, Index start, Index other, char* scratch) noexcept nogil:
        cdef Index used, row = start, width = self.points.width
        cdef Index stop = min(start + self.band, self.points.count)
        cdef Index count = min(self.band, self.points.count - other)
        cdef double* tile = <double*>(scratch + self.tile)
        cdef double* lengths = <double*>(scratch + self.lengths)
        cdef const double* partners = read_rows(
            &self.points, other, count, <double*>(scratch + self.partners)
        )
        while row < stop:
            used = min(<Index>tile_points, stop - row)
            fill_tile(tile, &self.points, row)
            kernels.tile_distances(tile, partners, NULL, count, width, lengths)
            kernels.take_roots(lengths, count * tile_points)
            self.add(lengths, row, used, 1, other, count, tile_points)
            if other != start:
                self.add(lengths, other, count, tile_points, row, used, 1)
            row += used

    cdef inline void add(
        self,
        const double* lengths,
        Index first_row,
        Index row_count,
        Index row_stride,
        Index first_partner,
        Index partner_count,
        Index partner_stride,
    ) noexcept nogil:
        """Add the partners in order to each row's running sum, which ends with their cluster."""
        cdef double* running = self.running.data() + first_row
        cdef double total
        cdef Index row, at, end, start = 0
        cdef int32_t cluster
        while start < partner_count:
            cluster = self.clusters[first_partner + start]
            end = self.bounds[cluster + 1] - first_partner
            # The inner loop is the one whose lengths are neighbours in memory.
            if row_stride == 1:
                for at in range(start, min(end, partner_count)):
                    for row in range(row_count):
                        running[row] += lengths[at * partner_stride + row]
            else:
                for row in range(row_count):
                    total = running[row]
                    for at in range(start, min(end, partner_count)):
                        total += lengths[row * row_stride + at]
                    running[row] = total
            if end <= partner_count:
                self.close(cluster, first_row, first_row + row_count)
            start = end

    cdef void close(self, int32_t cluster, Index first, Index stop) noexcept nogil:
        cdef double size = self.bounds[cluster + 1] - self.bounds[cluster]
        cdef Index row
        for row in range(first, stop):
            if self.clusters[row] == cluster:
                self.own_sums[row] = self.running[row]
            else:
                self.least_means[row] = min(self.least_means[row], self.running[row] / size)
            self.running[row] = 0


@cython.final
cdef class ProbeLengths(Job):
    cdef Rows probes, points
    cdef const int32_t* labels
    cdef const double* powers
    cdef uint64_t* sums
    cdef Index cluster_count, band, start, stop
    cdef Part tile, partners, squares

    cdef void lay_out(self, Layout* layout) noexcept:
        self.tile = add_part(layout, tile_bytes(self.points.width))
        self.partners = add_part(layout, 8 * self.band * self.points.width)
        self.squares = add_part(layout, 8 * self.band * tile_points)

    cdef void work(self, Index first, Index stop, int worker, char* scratch) noexcept nogil:
        cdef Index index, row, count, offset, width = self.points.width
        cdef double* tile = <double*>(scratch + self.tile)
        cdef double* squares = <double*>(scratch + self.squares)
        cdef const double* partners
        for index in range(first, stop):
            fill_tile(tile, &self.probes, index * tile_points)
            row, offset = self.start, index * self.cluster_count * tile_points
            while row < self.stop:
                count = min(self.band, self.stop - row)
                partners = read_rows(&self.points, row, count, <double*>(scratch + self.partners))
                kernels.tile_distances(tile, partners, NULL, count, width, squares)
                kernels.add_roots(
                    squares, self.labels + row, count, self.powers + offset, self.sums + 2 * offset
                )
                row += count


def probe_lengths(probes, powers, points, labels, ThreadPool pool):
    """Return each probe's sum of distances to each cluster of the points, in two uint64 parts.

    `powers[probe, cluster]` is a power of two above each of those distances, and the sum is that
    power × (parts[0] / 2^52 + parts[1] / 2^26). Parts add exactly, over up to 2^38 points. The
    int32 `labels` are valid clusters, or -1.
    """
    cdef ProbeLengths job = ProbeLengths.__new__(ProbeLengths)
    job.probes, job.points = rows_of(probes), rows_of(points)
    cdef Index width = job.points.width, tiles = tiles_in(job.probes.count)
    if job.probes.width != width or len(labels) != job.points.count or len(powers) != len(probes):
        raise ValueError("the probes, their powers, the points and their labels differ in shape")
    job.cluster_count, job.band = powers.shape[1], partner_rows(width)
    padded = np.pad(powers, [(0, tiles * tile_points - job.probes.count), (0, 0)], "edge")
    by_lane = np.ascontiguousarray(padded.reshape(tiles, tile_points, -1).transpose(0, 2, 1))
    sums = new_zeros((tiles, job.cluster_count, 2, tile_points), np.uint64)
    job.labels, job.powers = <const int32_t*>address_of(labels), <const double*>address_of(by_lane)
    job.sums = <uint64_t*>address_of(sums)
    # All tiles pass over a stretch of rows while it is in the cache.
    cdef Index stretch = job.band * max(1, PARTNER_VALUES // (4 * job.band * width))
    while job.stop < job.points.count:
        job.start, job.stop = job.stop, min(job.stop + stretch, job.points.count)
        pool.spread(job, tiles, (job.stop - job.start) * tile_points * (width / 4.0 + ROOT_COST))
        PyErr_CheckSignals()
    return sums.transpose(2, 0, 3, 1).reshape(2, -1, job.cluster_count)[:, :job.probes.count]
