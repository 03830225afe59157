# Each row's nearest few centroids. Scores rule most out; the contract's distance orders the rest.
# Uses: simd/kernels, base/buffers, base/rows, base/scratch, base/thread_pool, serve/packed

# Scores that a worker holds. More rows at a time read the centroids less often; the scores of fewer
# stay in the second-level cache.
cdef Index HELD_SCORES = 1 << 17
cdef Index MOST_HELD_ROWS = 64
# A first limit comes from the best of each of this many groups for each centroid wanted. More
# groups make it tighter, and take longer to choose among.
cdef Index GROUPS_PER_RANK = 4
# From this cost on, a server's other threads gain more from the GIL than handing it over takes.
cdef double LEAST_FREEING_COST = 1e4

# A distance's bits and its centroid. Bits order as distances do, and still have an order if the
# caller has meanwhile written NaN into the row.
ctypedef pair[uint64_t, int32_t] Ranked


cdef inline float nth_least(float* values, Index count, Index rank) noexcept nogil:
    """`rank` counts from 1. Reorders the values."""
    cdef Index at
    cdef float lowest = values[0]
    if rank > 1:
        nth_element(values, values + rank - 1, values + count)
        return values[rank - 1]
    for at in range(1, count):
        lowest = min(lowest, values[at])
    return lowest


@cython.final
cdef class Rank(Job):
    cdef PackedCentroids packed
    cdef Rows points
    cdef Index wanted, held_rows
    cdef int32_t* labels
    cdef double* results
    cdef Part row, placed, words, rounded, scores, best, listed, distances, order

    cdef void lay_out(self, Layout* layout) noexcept:
        cdef Index count = self.packed.panels.count
        self.row = add_part(layout, 8 * self.points.width)
        self.placed = add_part(layout, 8 * self.points.width)
        self.words = add_part(layout, 4 * self.held_rows * self.packed.panels.word_count)
        self.rounded = add_part(layout, self.held_rows * sizeof(Rounded))
        self.scores = add_part(layout, 4 * self.held_rows * count)
        self.best = add_part(layout, 4 * count)
        self.listed = add_part(layout, 4 * (count + 8))
        self.distances = add_part(layout, 8 * count)
        self.order = add_part(layout, sizeof(Ranked) * count)

    cdef void work(self, Index first, Index stop, int worker, char* scratch) noexcept nogil:
        cdef const Panels* panels = &self.packed.panels
        cdef int32_t* words = <int32_t*>(scratch + self.words)
        cdef Rounded* rounded = <Rounded*>(scratch + self.rounded)
        cdef float* scores = <float*>(scratch + self.scores)
        cdef Index at, found, count = stop - first, padded = round_up(count, band_rows)
        memset(words, 0, 4 * padded * panels.word_count)
        memset(rounded, 0, padded * sizeof(Rounded))
        for at in range(count):
            self.packed.round_row(
                read_rows(&self.points, first + at, 1, <double*>(scratch + self.row)),
                <double*>(scratch + self.placed),
                words + at * panels.word_count,
                rounded + at,
            )
        kernels.ranking.score_rows(panels, words, rounded, count, scores)
        for at in range(count):
            found = self.filter(rounded + at, scores + at * panels.count, scratch)
            self.put_in_order(first + at, found, scratch)

    cdef Index filter(self, const Rounded* row, const float* scores, char* scratch) noexcept nogil:
        """List the centroids that may be among the nearest, and return their count."""
        cdef int32_t* listed = <int32_t*>(scratch + self.listed)
        cdef float* best = <float*>(scratch + self.best)
        cdef Index at, kept = 0, count = self.packed.panels.count
        if row.step == 0 or self.wanted == self.packed.centroids.count:
            for at in range(self.packed.centroids.count):
                listed[at] = <int32_t>at
            return self.packed.centroids.count
        cdef Index groups = min(round_up(GROUPS_PER_RANK * self.wanted, tile_points), count)
        kernels.ranking.fold_scores(scores, count, groups, best)
        cdef float limit = self.packed.limit(row, nth_least(best, groups, self.wanted))
        cdef Index found = kernels.ranking.list_scores(scores, count, limit, listed)
        if found == self.wanted or self.wanted == 1:
            return found
        for at in range(found):
            best[at] = scores[listed[at]]
        limit = self.packed.limit(row, nth_least(best, found, self.wanted))
        for at in range(found):
            listed[kept] = listed[at]
            kept += scores[listed[at]] <= limit
        return kept

    cdef void put_in_order(self, Index row, Index found, char* scratch) noexcept nogil:
        cdef const int32_t* listed = <const int32_t*>(scratch + self.listed)
        cdef double* distances = <double*>(scratch + self.distances)
        cdef Ranked* order = <Ranked*>(scratch + self.order)
        cdef Index at
        kernels.ranking.measure_listed(
            read_rows(&self.points, row, 1, <double*>(scratch + self.row)),
            <const double*>self.packed.centroids.data,
            self.points.width,
            listed,
            found,
            distances,
        )
        for at in range(found):
            memcpy(&order[at].first, distances + at, 8)
            order[at].second = listed[at]
        if found > 2 * self.wanted:
            nth_element(order, order + self.wanted, order + found)
            found = self.wanted
        sort(order, order + found)
        for at in range(self.wanted):
            memcpy(self.results + row * self.wanted + at, &order[at].first, 8)
            self.labels[row * self.wanted + at] = order[at].second


def rank_centroids(points, PackedCentroids packed, Index wanted, ThreadPool pool):
    """Return each point's `wanted` nearest centroids, and the contract's (squared) distances."""
    cdef Rank job = Rank.__new__(Rank)
    job.packed, job.points, job.wanted = packed, rows_of(points), wanted
    cdef Index rows = job.points.count, width = job.points.width
    if width != packed.centroids.width or not 0 < wanted <= packed.centroids.count:
        raise ValueError("the centroids have another width, or are fewer than wanted")
    labels, results = new_array((rows, wanted), np.int32), new_array((rows, wanted))
    job.labels, job.results = <int32_t*>address_of(labels), <double*>address_of(results)
    cdef double cost = packed.panels.count * (width + 16) / 48.0 + (wanted + 1) * (width + 60.0)
    cdef int workers = pool.workers_for(rows * cost)
    job.frees_gil = rows * cost >= LEAST_FREEING_COST
    # A task is short even if no centroid is ruled out.
    cdef Index count = packed.panels.count
    cdef double most = min(HELD_SCORES / <double>count, task_size(rows, count * width / 8.0, 1))
    cdef Index step = min(<Index>most, MOST_HELD_ROWS, (rows + workers - 1) // workers)
    job.held_rows = round_up(max(step, 1), band_rows)
    pool.run(job, rows, job.held_rows, workers)
    return labels, results
