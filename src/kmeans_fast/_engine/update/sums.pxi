# Exact sums of each cluster's points, digit by digit. They do not depend on order, and a point that
# leaves a cluster can be taken out again.
# Uses: simd/kernels, base/buffers, base/rows, base/scratch, update/digits

cdef extern from "<thread>" nogil:
    void yield_thread "std::this_thread::yield"()

# Past this much memory in the workers' tables, clearing and gathering them costs more than further
# workers save. This many are granted whatever their size.
cdef Index TABLES_BYTES = 1 << 30
cdef Index LEAST_TABLES = 8
# Tables that together outgrow the cache give way to a shared one, if each worker has this many
# rows.
cdef Index LEAST_SHARED_BYTES = 1 << 24
cdef Index SHARER_CLUSTERS = 8
# Rows that change cluster are scattered, so each is fetched this many before its turn.
cdef Index FETCHED_AHEAD = 4


@cython.final
cdef class Sums:
    """A row for each cluster: the digits of its weight, then of its sum as [digit][column].

    One more row holds the weight that changed cluster. Each worker adds to a table of its own, with
    a flag for each row that it touched, or all to the first, with a lock for each row.
    """
    cdef readonly Grid grid
    cdef Index count, width, stride
    cdef int sum_digits
    cdef list tables
    cdef int table_count
    cdef Buffer addresses, rounders
    cdef Buffer locks  # None unless the workers share the first table
    cdef Part point, rests, pieces, moved

    def __cinit__(self, Grid grid not None, Index count, Index width):
        self.grid, self.count, self.width = grid, count, width
        self.sum_digits = grid.digits + grid.weight_digits - 1
        self.stride = grid.weight_digits + self.sum_digits * width
        self.tables = []
        self.rounders = Buffer(8 * grid.digits)
        cdef double* rounders = <double*>self.rounders.data
        cdef int digit
        for digit in range(grid.digits):
            rounders[digit] = ldexp(1.5, 52 + grid.exponent + digit * grid.bits)
        self.reserve(1)

    def __reduce__(self):
        self.gather(0, self.count + 1)
        return Sums, (self.grid, self.count, self.width), self.tables[0]

    def __setstate__(self, Buffer table):
        memcpy(self.row(0, 0), table.data, table.size)

    cdef int check_shape(self, const Rows* centroids) except -1:
        if centroids.count != self.count or centroids.width != self.width:
            raise ValueError("the centroids and the sums differ in shape")
        return 0

    cdef int reserve(self, int workers) except -1:
        """Give tables to as many of the workers as memory allows, and return their number."""
        cdef int worker
        cdef Index size = (self.count + 1) * (8 * self.stride + 1)
        self.locks = None
        if workers * size >= LEAST_SHARED_BYTES and 1 < workers <= self.count // SHARER_CLUSTERS:
            self.locks = Buffer((self.count + 1) * sizeof(atomic[int]), True)
            return workers
        workers = <int>min(workers, max(LEAST_TABLES, TABLES_BYTES // size))
        if workers > self.table_count:
            while len(self.tables) < workers:
                self.tables.append(Buffer(size, True))
            self.addresses = Buffer(workers * sizeof(char*))
            for worker in range(workers):
                (<char**>self.addresses.data)[worker] = (<Buffer>self.tables[worker]).data
            self.table_count = workers
        return workers

    cdef inline int64_t* row(self, int table, Index cluster) noexcept nogil:
        return (<int64_t**>self.addresses.data)[table] + cluster * self.stride

    cdef inline uint8_t* touched(self, int table) noexcept nogil:
        return <uint8_t*>self.row(table, self.count + 1)

    cdef void lay_out(self, Layout* layout) noexcept:
        """For the jobs that call `record`."""
        self.point = add_part(layout, 8 * self.width)
        self.rests = add_part(layout, round_up(8 * self.width, LINE))
        self.moved = add_part(layout, 8 * self.grid.weight_digits)
        self.pieces = add_part(layout, 8 * self.width)

    cdef inline Ledger ledger(self, int table, double* rests) noexcept nogil:
        return Ledger(
            self.row(table, 0),
            self.touched(table),
            self.width,
            self.stride,
            self.grid.digits,
            self.grid.leading,
            <const double*>self.rounders.data,
            rests,
        )

    cdef void record(
        self,
        int worker,
        const Rows* points,
        const double* weights,
        const int32_t* labels,
        Index first,
        const Change* changes,
        Index count,
        Index lookahead,
        char* scratch,
    ) noexcept nogil:
        """Move rows from their labels' clusters, -1 or NULL for none, to others, in `changes`.

        Unless `lookahead` is 0, the rows that far ahead are wanted next.
        """
        cdef Moves moves
        moves.points, moves.weights, moves.labels = points[0], weights, labels
        moves.first, moves.changes, moves.count, moves.lookahead = first, changes, count, lookahead
        if self.locks is None:
            self.add_moves(worker, points, &moves, self.row(worker, self.count), scratch)
            self.touched(worker)[self.count] = 1
            return
        cdef int64_t* moved = <int64_t*>(scratch + self.moved)
        cdef Index at, old, new
        memset(moved, 0, 8 * self.grid.weight_digits)
        moves.count = 1
        for at in range(count):
            old = labels[first + changes[at].row] if labels != NULL else -1
            new, moves.changes = changes[at].label, changes + at
            if old >= 0 and at + 2 < count:
                prefetch_row(points, first + changes[at + 2].row)
            self.lock(min(old, new))
            self.lock(max(old, new))
            self.add_moves(0, points, &moves, moved, scratch)
            self.unlock(old)
            self.unlock(new)
        self.lock(self.count)
        for at in range(self.grid.weight_digits):
            self.row(0, self.count)[at] += moved[at]
        self.touched(0)[self.count] = 1
        self.unlock(self.count)

    cdef inline void lock(self, Index cluster) noexcept nogil:
        """-1 has no row."""
        while cluster >= 0 and (<atomic[int]*>self.locks.data)[cluster].exchange(1):
            yield_thread()

    cdef inline void unlock(self, Index cluster) noexcept nogil:
        if cluster >= 0:
            (<atomic[int]*>self.locks.data)[cluster].store(0, memory_order_release)

    cdef void add_moves(
        self, int worker, const Rows* points, const Moves* moves, int64_t* moved, char* scratch
    ) noexcept nogil:
        """To a worker's table, and their weight to the digits of `moved`."""
        cdef Ledger ledger = self.ledger(worker, <double*>(scratch + self.rests))
        if self.grid.weight_digits == 1 and self.grid.weight_exponent == 0:
            moved[0] += kernels.move_points(&ledger, moves)
            return
        cdef const Change* changes = moves.changes
        cdef const int32_t* labels = moves.labels
        cdef const double* weights = moves.weights
        cdef Index first = moves.first, count = moves.count
        cdef const double* point
        cdef int64_t* into
        cdef int64_t* out_of
        cdef Index at, row
        cdef Weight weight
        cdef int32_t old
        cdef int factor
        for at in range(count):
            row = first + changes[at].row
            old = labels[row] if labels != NULL else -1
            if old >= 0 and at + FETCHED_AHEAD < count:
                prefetch_row(points, first + changes[at + FETCHED_AHEAD].row)
            into = self.row(worker, changes[at].label)
            out_of = NULL
            ledger.touched[changes[at].label] = 1
            if old >= 0:
                out_of = self.row(worker, old)
                ledger.touched[old] = 1
            weight = split_weight(
                weights[row], self.grid.bits, self.grid.weight_exponent, self.grid.weight_digits
            )
            for factor in range(weight.count):
                moved[weight.lowest + factor] += weight.factors[factor]
                into[weight.lowest + factor] += weight.factors[factor]
                if old >= 0:
                    out_of[weight.lowest + factor] -= weight.factors[factor]
            point = read_rows(points, row, 1, <double*>(scratch + self.point))
            self.move_long(point, &weight, into, out_of, scratch)

    cdef void move_long(
        self,
        const double* point,
        const Weight* weight,
        int64_t* into,
        int64_t* out_of,
        char* scratch,
    ) noexcept nogil:
        """The long multiplication of a weight by a point's digits."""
        cdef double* rests = <double*>(scratch + self.rests)
        cdef int64_t* pieces = <int64_t*>(scratch + self.pieces)
        cdef Index column, at, width = self.width
        cdef int digit, index
        cdef int64_t factor
        cdef double rest, rounder
        cdef uint64_t any_piece, any_rest
        memcpy(rests, point, 8 * width)
        for digit in range(self.grid.digits - 1, -1, -1):
            rounder = (<const double*>self.rounders.data)[digit]
            any_piece = any_rest = 0
            for column in range(width):
                rest = rests[column]
                pieces[column] = take_digit(rest, rounder)
                rests[column] = rest
                any_piece |= pieces[column]
                any_rest |= bits_of(rest)
            for index in range(weight.count if any_piece else 0):
                factor = weight.factors[index]
                at = self.grid.weight_digits + (digit + weight.lowest + index) * width
                for column in range(width):
                    into[at + column] += pieces[column] * factor
                if out_of != NULL:
                    for column in range(width):
                        out_of[at + column] -= pieces[column] * factor
            if any_rest << 1 == 0:
                break

    cdef void gather(self, Index first, Index stop) noexcept nogil:
        """Move the other workers' share of some clusters into the first table."""
        cdef uint8_t* touched = self.touched(0)
        cdef uint8_t* other
        cdef uint8_t any_touched
        cdef Index cluster, size = (stop - first) * self.stride
        cdef int table
        for table in range(1, self.table_count):
            other, any_touched = self.touched(table), 0
            for cluster in range(first, stop):
                any_touched |= other[cluster]
            if any_touched:
                kernels.drain_digits(self.row(0, first), self.row(table, first), size)
                for cluster in range(first, stop):
                    touched[cluster] |= other[cluster]
                    other[cluster] = 0

    def absorb(self, Sums other not None):
        """Add sums that were gathered elsewhere on the same grid."""
        if (other.count, other.stride) != (self.count, self.stride):
            raise ValueError("the sums differ in shape")
        cdef Index cluster, at, stride = self.stride
        cdef int table
        for cluster in range(self.count + 1):
            for table in range(other.table_count):
                if other.touched(table)[cluster]:
                    for at in range(stride):
                        self.row(0, cluster)[at] += other.row(table, cluster)[at]
                    self.touched(0)[cluster] = 1

    def __add__(self, Sums other not None):
        both = Sums(self.grid, self.count, self.width)
        both.absorb(self)
        both.absorb(other)
        return both

    def renumber(self, order):
        """Give cluster i the sums that cluster order[i] had."""
        self.gather(0, self.count)
        size = 8 * self.stride
        table = (<Buffer>self.tables[0]).bytes()[:self.count * size].reshape(-1, size)
        moved = np.flatnonzero(order != np.arange(self.count))
        table[moved] = table[order[moved]]
        memset(self.touched(0), 1, self.count)

    cdef object whole_number(self, const int64_t* digits, int count, Index stride):
        total = 0
        cdef int digit
        for digit in range(count - 1, -1, -1):
            total = (total << self.grid.bits) + digits[digit * stride]
        return total

    cdef object weight_of(self, Index cluster):
        self.gather(cluster, cluster + 1)
        whole = self.whole_number(self.row(0, cluster), self.grid.weight_digits, 1)
        return rounded_ratio(whole, 1, self.grid.weight_exponent) if self.grid.weighted else whole

    def sizes(self):
        """Return each cluster's count of points or, with weights, its total weight."""
        return [self.weight_of(cluster) for cluster in range(self.count)]

    def take_moved(self):
        """Return the count or weight of the points that changed cluster, and start again from 0."""
        moved = self.weight_of(self.count)
        memset(self.row(0, self.count), 0, 8 * self.grid.weight_digits)
        return moved


cdef object rounded_ratio(numerator, denominator, exponent):
    """numerator × 2^exponent / denominator. Python rounds a quotient of integers correctly."""
    if exponent < 0:
        return numerator / (denominator << -exponent)
    return (numerator << exponent) / denominator
