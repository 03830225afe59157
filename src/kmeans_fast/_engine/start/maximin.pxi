# Farthest-first traversal: each point's distance to its nearest centre, as centres are added.
# Uses: simd/kernels, base/buffers, base/rows, base/distances, base/scratch, base/thread_pool,
#   start/moves

cdef enum:
    # Rows under one leader. Fewer make a leader quicker to replace; more, the leaders to compare.
    LED_ROWS = 1024
    # How many rows ahead to fetch. More hide a longer wait for memory; fewer keep the cache clear.
    ROWS_AHEAD = 16


@cython.final
cdef class Traversal(Job):
    """Until the first centre is added, distances are measured from `origin`."""
    cdef readonly object labels
    cdef readonly double pair_total  # of the centres' Euclidean distances, in the reference's order
    cdef object matrix
    cdef ThreadPool pool
    cdef Rows points
    cdef int32_t* label_of
    cdef int32_t newest
    cdef Buffer distance_space, moved, target, spare
    cdef double* distances
    cdef vector[Index] centres
    cdef vector[Index] leaders  # the farthest row of each chunk
    cdef vector[double] safe  # for each centre, a distance within which its points cannot be lost
    cdef Part rows

    cdef void lay_out(self, Layout* layout) noexcept:
        self.rows = add_part(layout, 4 * 8 * self.points.width)

    def __cinit__(self, points, origin, ThreadPool pool not None):
        self.matrix, self.points, self.pool = points, rows_of(points), pool
        cdef Index count = self.points.count, width = self.points.width
        if count == 0 or doubles_of(origin).width != width:
            raise ValueError("a traversal needs points, and an origin of their width")
        self.labels = new_zeros(count, np.int32)
        self.label_of = <int32_t*>address_of(self.labels)
        self.distance_space, self.moved = Buffer(8 * count), Buffer(count)
        self.distances = <double*>self.distance_space.data
        self.target, self.spare = Buffer(8 * width), Buffer(8 * width)
        self.leaders.resize((count + LED_ROWS - 1) // LED_ROWS)
        memcpy(self.target.data, address_of(origin), 8 * width)
        self.sweep()

    def farthest(self):
        """Return the row farthest from all centres, and its squared distance."""
        cdef Index row, best = self.leaders[0]
        for row in self.leaders:
            if self.beats(row, best):
                best = row
        return best, self.distances[best]

    def add(self, Index row):
        """Make a row a centre. Return which rows it took, for `replay_moves`.

        A point within half the gap from its centre to the new one is no nearer to the new one
        (triangle inequality). Each of the three distances is within (width + 3) / 2^53 of the
        truth, apart from underflow, so the bound is lowered by more than four times that.
        """
        cdef Index index, width = self.points.width
        if not 0 <= row < self.points.count or self.centres.size() == 2147483647:
            raise ValueError("a centre must be a row, and its label an int32")
        cdef double* target = <double*>self.target.data
        cdef double* spare = <double*>self.spare.data
        cdef const double* centre
        cdef double gap
        memmove(target, read_rows(&self.points, row, 1, target), 8 * width)
        self.newest = <int32_t>self.centres.size()
        self.safe.resize(self.newest)
        with nogil:
            for index in range(self.newest):
                centre = read_rows(&self.points, self.centres[index], 1, spare)
                gap = distance(target, centre, width)
                self.pair_total += sqrt(gap)
                self.safe[index] = gap * (0.25 - (width + 3) * 1e-15) - 1e-300
        self.centres.push_back(row)
        self.sweep()
        return pack_moves(self.moved)

    cdef int sweep(self) except -1:
        cdef double cost = min(LED_ROWS, self.points.count) * (self.points.width + 4.0)
        return self.pool.spread(self, self.leaders.size(), cost)

    cdef void work(self, Index first, Index stop, int worker, char* scratch) noexcept nogil:
        cdef int32_t doubtful[LED_ROWS]
        cdef Index chunk, start, size, count
        for chunk in range(first, stop):
            start = chunk * LED_ROWS
            size = min(<Index>LED_ROWS, self.points.count - start)
            memset(self.moved.data + start, 0, size)
            count = self.list_doubtful(start, size, doubtful)
            self.offer_target(start, doubtful, count, <double*>(scratch + self.rows))
            # Distances only fall, so a leader that has not moved still leads.
            if self.newest == 0 or self.moved.data[self.leaders[chunk]]:
                self.leaders[chunk] = self.leader_of(start, size)

    cdef Index list_doubtful(self, Index start, Index size, int32_t* doubtful) noexcept nogil:
        """List the rows, counted from `start`, that the target may take. Return how many."""
        cdef double* distances = self.distances + start
        cdef const int32_t* labels = self.label_of + start
        cdef const double* safe = self.safe.data()
        cdef Index at, count = 0
        if self.newest == 0:
            for at in range(size):
                doubtful[at], distances[at] = <int32_t>at, INFINITY
            return size
        for at in range(size):
            doubtful[count] = <int32_t>at
            count += distances[at] > safe[labels[at]]
        return count

    cdef void offer_target(
        self, Index start, const int32_t* doubtful, Index count, double* space
    ) noexcept nogil:
        """Move the listed rows that are strictly nearer to the target: a tie keeps its label."""
        cdef Rows rows = self.points
        cdef const double* points[4]
        cdef const double* targets[4]
        cdef double totals[4]
        cdef double* distances = self.distances + start
        cdef int32_t* labels = self.label_of + start
        cdef char* moved = self.moved.data + start
        cdef Index lane, row, at = 0
        cdef int32_t nearer, newest = self.newest
        for lane in range(4):
            targets[lane] = <const double*>self.target.data
        for lane in range(min(<Index>ROWS_AHEAD, count)):
            prefetch_row(&rows, start + doubtful[lane])
        while at < count:
            for lane in range(4):
                if at + lane + ROWS_AHEAD < count:
                    prefetch_row(&rows, start + doubtful[at + lane + ROWS_AHEAD])
                row = start + doubtful[min(at + lane, count - 1)]
                points[lane] = read_rows(&rows, row, 1, space + lane * rows.width)
            four_distances(points, targets, rows.width, totals)
            for lane in range(min(4, count - at)):
                row = doubtful[at + lane]
                nearer = totals[lane] < distances[row]
                distances[row] = min(totals[lane], distances[row])
                labels[row] = max(labels[row], nearer * newest)  # No branch to mispredict.
                moved[row] = <char>nearer
            at += 4

    cdef Index leader_of(self, Index start, Index size) noexcept nogil:
        cdef Index row, best = start
        cdef double largest = self.distances[start]
        for row in range(start + 1, start + size):
            if self.distances[row] >= largest and self.beats(row, best):
                best, largest = row, self.distances[row]
        return best

    cdef bint beats(self, Index row, Index other) noexcept nogil:
        """Whether a row is farther or, if as far, lexicographically smaller."""
        if self.distances[row] != self.distances[other]:
            return self.distances[row] > self.distances[other]
        cdef Index column
        cdef double own, theirs
        for column in range(self.points.width):
            own, theirs = value_at(&self.points, row, column), value_at(&self.points, other, column)
            if own != theirs:
                return own < theirs
        return False
