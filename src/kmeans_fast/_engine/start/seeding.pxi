# Greedy k-means++ (Arthur and Vassilvitskii 2007): of a few rows drawn by weight × distance, the
# one that lowers the total most becomes the next seed. Totals are added in an order that depends on
# nothing but the order of the rows.
# Uses: simd/kernels, base/buffers, base/rows, base/distances, base/scratch, base/team

# Rows under one partial total. Fewer make draws quicker; more make the totals quicker.
cdef Py_ssize_t CHUNK_TILES = 4


@cython.final
@cython.auto_pickle(False)
cdef class Trials(Job):
    cdef Py_ssize_t width, count, chunks
    cdef const double* tiles
    cdef const double* weights
    cdef const double* rows  # the `count` rows on trial
    cdef double* nearest  # each point's distance to its nearest seed
    cdef double* outcomes  # [tile][trial][lane]: the same, were that trial a seed too
    cdef double* totals  # [trial][chunk]
    cdef Py_ssize_t accepted  # The last step's winner is still only in `outcomes`.
    cdef Py_ssize_t most

    cdef void lay_out(self, Layout* layout) noexcept:
        add_part(layout, 8 * tile_points * self.most)

    cdef void work(
        self, Py_ssize_t first, Py_ssize_t stop, int worker, char* scratch
    ) noexcept nogil:
        cdef double* sums = <double*>scratch
        cdef double* outcomes
        cdef double* nearest
        cdef const double* weights
        cdef double total
        cdef Py_ssize_t chunk, tile, trial, lane
        for chunk in range(first, stop):
            memset(sums, 0, 8 * tile_points * self.count)
            for tile in range(chunk * CHUNK_TILES, (chunk + 1) * CHUNK_TILES):
                outcomes = self.outcomes + tile * self.most * tile_points
                nearest = self.nearest + tile * tile_points
                weights = self.weights + tile * tile_points
                if self.accepted >= 0:
                    memcpy(nearest, outcomes + self.accepted * tile_points, 8 * tile_points)
                kernels.tile_distances(
                    self.tiles + tile * tile_points * self.width,
                    self.rows,
                    self.count,
                    self.width,
                    outcomes,
                )
                for trial in range(self.count):
                    for lane in range(tile_points):
                        outcomes[lane] = min(outcomes[lane], nearest[lane])
                        sums[trial * tile_points + lane] += weights[lane] * outcomes[lane]
                    outcomes += tile_points
            for trial in range(self.count):
                total = 0
                for lane in range(tile_points):
                    total += sums[trial * tile_points + lane]
                self.totals[trial * self.chunks + chunk] = total

    cdef double accept_best(self) noexcept:
        """Return the total that is left."""
        cdef double total, best = INFINITY
        cdef Py_ssize_t trial, chunk
        self.accepted = 0
        for trial in range(self.count):
            total = 0
            for chunk in range(self.chunks):
                total += self.totals[trial * self.chunks + chunk]
            if total < best:
                best, self.accepted = total, trial
        return best

    cdef Py_ssize_t draw(self, double target) noexcept:
        """The row at which the running total passes the target. Its own share is never zero."""
        cdef const double* totals = self.totals + self.accepted * self.chunks
        cdef Py_ssize_t chunk, at, found = 0, size = CHUNK_TILES * tile_points
        cdef double share
        for chunk in range(self.chunks):
            if totals[chunk] > 0:
                found = chunk
                if target < totals[chunk]:
                    break
                target -= totals[chunk]
        for at in range(found * size, (found + 1) * size):
            share = self.weights[at] * self.outcomes[
                (at // tile_points * self.most + self.accepted) * tile_points + at % tile_points
            ]
            if share > 0:
                found = at
                target -= share
                if target < 0:
                    break
        return found


def greedy_seeds(points, weights, Py_ssize_t first, Py_ssize_t count, Py_ssize_t trials, uniform,
                 Team team):
    """Return the indices of `count` seeds, starting with `first`; fewer if no distance is left.

    `uniform()` gives random numbers from 0 to 1. Weight × distance must not add up to infinity.
    """
    cdef Trials job = Trials.__new__(Trials)
    cdef Rows rows = rows_of(points)
    cdef Py_ssize_t at, width = rows.width
    cdef Py_ssize_t padded = round_up(rows.count, CHUNK_TILES * tile_points)
    job.width, job.most, job.chunks = width, trials, padded // (CHUNK_TILES * tile_points)
    cdef Buffer tiles = Buffer(8 * padded * width), padded_weights = Buffer(8 * padded, True)
    cdef Buffer nearest = Buffer(8 * padded), outcomes = Buffer(8 * padded * trials)
    cdef Buffer totals = Buffer(8 * job.chunks * trials), on_trial = Buffer(8 * width * trials)
    job.tiles, job.weights = <const double*>tiles.data, <const double*>padded_weights.data
    job.nearest, job.outcomes = <double*>nearest.data, <double*>outcomes.data
    job.totals, job.rows, job.accepted = <double*>totals.data, <const double*>on_trial.data, -1
    memcpy(padded_weights.data, address_of(weights), 8 * rows.count)
    for at in range(padded):
        job.nearest[at] = INFINITY
        if at % tile_points == 0:
            fill_tile(<double*>tiles.data + at * width, &rows, at, <double*>on_trial.data)
    cdef double* row
    cdef double total
    seeds, drawn = [], [first]
    while True:
        job.count = len(drawn)
        for at in range(job.count):
            row = <double*>on_trial.data + at * width
            memmove(row, read_rows(&rows, drawn[at], 1, row), 8 * width)
        team.spread(job, job.chunks, 16.0 * job.count * (width + 4))
        total = job.accept_best()
        seeds.append(drawn[job.accepted])
        if len(seeds) == count or total == 0:
            return seeds
        drawn = [job.draw(uniform() * total) for _ in range(trials)]
        PyErr_CheckSignals()
