# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
# cython: freethreading_compatible=True, binding=False, auto_pickle=False
"""Lloyd's algorithm: assign and update, in typed loops over contiguous doubles, without the GIL.

`lloyd` is the loop, `Assign` labels the points and `Update` moves the centroids. Each of the two
steps says where a fast path takes over. A fast path can make a run slower, but never different.
"""

include "foundations.pxi"

# From this width on, a rough distance is so much quicker than the contract's that it goes first.
cdef Index LEAST_ROUGH_WIDTH = 16


def lloyd(
    Shard shard, points, weights, centroids, Sums sums, bint spherical, ThreadPool pool, limit
):
    """Assign and update, up to `limit` times or until no centroid moves. Works in place.

    Runs that report progress, or whose rows are not one matrix in memory, make the same two steps
    from _refine/lloyd.py. On few rows, that return to Python would add an eighth to the time.
    """
    cdef Assign assigning = Assign.__new__(Assign)
    cdef Update updating = Update.__new__(Update)
    cdef Rows rows = rows_of(points), table = doubles_of(centroids)
    cdef int64_t number, most = min(limit, 1 << 62)
    assigning.take(weights, sums)
    updating.take(sums, table, spherical)
    for number in range(most):
        assigning.run(shard, rows, table, pool)
        if not updating.run(number == 0, pool):
            break
        PyErr_CheckSignals()


def assign(Shard shard not None, points, weights, centroids, Sums sums, ThreadPool pool):
    """Give each point its nearest centroid, in `shard.labels`. `sums` follows, if given."""
    cdef Assign job = Assign.__new__(Assign)
    job.take(weights, sums)
    job.run(shard, rows_of(points), doubles_of(centroids), pool)


def update(
    sums, centroids, bint spherical, ThreadPool pool, bint afresh=False, bint is_trial=False
):
    """Move the centroids, in place, to their clusters' means. Return whether any changed.

    Only clusters that gained or lost a point are looked at, unless `afresh` says that the caller
    has moved centroids since the last update. A trial only tells.
    """
    if type(sums) is not Sums:  # Those of sparse rows do their own.
        return sums.update(centroids, spherical, pool, afresh, is_trial)
    table = centroids.copy() if is_trial else centroids
    cdef Update job = Update.__new__(Update)
    job.take(sums, doubles_of(table), spherical)
    return job.run(afresh, pool)


cdef class Assign(Job):
    """The first step. Threads take blocks of rows, and move each changed row between the sums."""
    cdef Round round
    cdef Strategy fast_path  # or None
    cdef Sums sums
    cdef const double* weights
    cdef atomic[int] ties
    cdef Part changes, point

    cdef int take(self, weights, Sums sums) except -1:
        self.sums = sums
        if weights is not None:
            self.weights = <const double*>address_of(weights)
        return 0

    cdef int run(self, Shard shard, Rows points, Rows centroids, ThreadPool pool) except -1:
        shard.begin_round(&self.round, points, centroids, pool)  # It picks the strategy.
        self.fast_path = None if type(shard.strategy) is Plain else shard.strategy
        self.round.ties = &self.ties
        self.ties.store(0)
        cdef int workers = shard.size_blocks(&self.round, pool)
        if self.sums is not None:
            self.sums.check_shape(&centroids)
            workers = self.sums.reserve(workers)
        pool.run(self, shard.strategy.place_count(&self.round), self.round.block_rows, workers)
        shard.end_round(self.ties.load())
        return 0

    cdef void lay_out(self, Layout* layout) noexcept:
        self.changes = add_part(layout, sizeof(Change) * (self.round.block_rows + 1))
        if self.fast_path is None:
            self.point = add_part(layout, 8 * self.round.points.width)
        else:
            self.fast_path.lay_out(&self.round, layout)
        if self.sums is not None:
            self.sums.lay_out(layout)

    cdef void work(self, Index first, Index stop, int worker, char* scratch) noexcept nogil:
        cdef const Rows* points = &self.round.points
        cdef Change* changes = <Change*>(scratch + self.changes)
        cdef int32_t* labels = self.round.labels
        cdef const double* point
        cdef Index row, at, count = 0, ahead = 0
        cdef bint reorders = self.fast_path is not None and self.fast_path.reorders()
        if not (self.round.has_labels or reorders):
            memset(labels + first, 255, 4 * round_up(stop - first, tile_points))  # -1: no label
            # Summing a whole block leaves the memory idle, so it fetches the next.
            ahead = min(stop - first, points.count - stop)

        if self.fast_path is None:
            for row in range(first, stop):
                point = read_rows(points, row, 1, <double*>(scratch + self.point))
                changes[count] = Change(<int32_t>(row - first), self.nearest(point))
                count += changes[count].label != labels[row]
        else:
            # For all but a few rows, a strategy from assign/ lists the same changes. It rules
            # centroids out by proven bounds, and leaves near ties to the contract's distance.
            count = self.fast_path.relabel(&self.round, first, stop - first, scratch, changes)

        if self.sums is not None:
            self.sums.record(
                worker, points, self.weights, labels, first, changes, count, ahead, scratch
            )
        for at in range(count):
            labels[first + changes[at].row] = changes[at].label

    cdef int32_t nearest(self, const double* point) noexcept nogil:
        """The index of the nearest centroid. A tie goes to the lower index."""
        cdef Index index, width = self.round.centroids.width
        cdef const double* centroid
        cdef double square, best = INFINITY
        cdef int32_t label = 0
        cdef bint is_tied = False
        for index in range(self.round.centroids.count):
            centroid = <const double*>self.round.centroids.data + index * width
            if width >= LEAST_ROUGH_WIDTH:
                if kernels.rough_distance(point, centroid, width) > rough_limit(best, width):
                    continue
            square = distance(point, centroid, width)
            if square <= best:
                is_tied = square == best
                if not is_tied:
                    best, label = square, <int32_t>index
        if is_tied:
            self.ties.store(1)
        return label


@cython.final
cdef class Update(Job):
    """The second step. Threads take runs of clusters, and divide each exact sum by its weight."""
    cdef Sums sums
    cdef double* centroids
    cdef bint spherical
    cdef bint has_fast_path
    cdef double[2] leading_units
    cdef Part mean, marks, units

    cdef int take(self, Sums sums, Rows centroids, bint spherical) except -1:
        cdef Grid grid = sums.grid
        cdef int place, others = grid.digits - grid.leading
        self.sums, self.centroids, self.spherical = sums, <double*>centroids.data, spherical
        for place in range(grid.leading):
            self.leading_units[place] = unit_of(grid.exponent + (others + place) * grid.bits)
        self.has_fast_path = (
            not spherical and grid.weight_digits == 1 and self.leading_units[0] >= LEAST_SUM
        )
        return sums.check_shape(&centroids)

    cdef bint run(self, bint afresh, ThreadPool pool) except -1:
        """Return whether any centroid moved."""
        cdef Sums sums = self.sums
        cdef uint8_t* outcomes = sums.touched(0)
        cdef Index cluster
        cdef bint has_moved = False
        if afresh:
            memset(outcomes, 1, sums.count)
        pool.spread(self, sums.count, sums.stride * (8 + sums.table_count))
        for cluster in range(sums.count):
            if outcomes[cluster] == UNDECIDED:
                outcomes[cluster] = self.divide_exactly(cluster)
            has_moved |= outcomes[cluster] == MOVED
            outcomes[cluster] = UNTOUCHED
        return has_moved

    cdef void lay_out(self, Layout* layout) noexcept:
        self.mean = add_part(layout, 8 * self.sums.width)
        self.marks = add_part(layout, 8 * self.sums.width)
        self.units = add_part(layout, 8 * (self.sums.grid.weight_digits + self.sums.sum_digits))

    cdef void work(self, Index first, Index stop, int worker, char* scratch) noexcept nogil:
        """Replaces each cluster's flag in the sums, which says that it changed, by its outcome."""
        cdef Divider divider = Divider(
            <uint64_t*>(scratch + self.marks), <double*>(scratch + self.units), -1
        )
        cdef Ledger ledger = self.sums.ledger(0, NULL)
        cdef double* mean = <double*>(scratch + self.mean)
        cdef Index cluster = first, gathered = first, run = max(1, RUN_DIGITS // ledger.stride)
        cdef int outcome
        while cluster < stop:
            if cluster == gathered:
                gathered = min(cluster + run, stop)
                self.sums.gather(cluster, gathered)  # from the other threads' tables
            if self.has_fast_path:
                # Vector code moves the centroids, up to the first whose rounding it cannot prove.
                cluster = kernels.place_means(
                    &ledger, cluster, gathered, self.leading_units, self.centroids
                )
                if cluster == gathered:
                    continue
            if ledger.touched[cluster]:
                outcome = divide_row(
                    self.sums.grid, &divider, self.sums.row(0, cluster), ledger.width, mean
                )
                # A cluster without points has no mean, and its centroid stays.
                ledger.touched[cluster] = self.move(cluster, mean) if outcome == MOVED else outcome
            cluster += 1

    cdef int move(self, Index cluster, double* mean) noexcept nogil:
        cdef Index column, width = self.sums.width
        cdef double* centroid = self.centroids + cluster * width
        cdef bint differs = False
        if self.spherical and not normalise(mean, mean, width):
            return UNTOUCHED
        for column in range(width):
            differs |= centroid[column] != mean[column]
            centroid[column] = mean[column]  # Even if they are equal, a zero's sign may differ.
        return MOVED if differs else UNTOUCHED

    cdef int divide_exactly(self, Index cluster) except -1:
        """With Python's integers, for the rare mean that lies too near a rounding boundary."""
        cdef Buffer space = Buffer(8 * self.sums.width)
        divide_integers(self.sums, self.sums.row(0, cluster), self.sums.width, <double*>space.data)
        return self.move(cluster, <double*>space.data)


include "features.pxi"
