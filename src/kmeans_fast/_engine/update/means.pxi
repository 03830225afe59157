# The update: each exact sum divided by its exact weight, rounded once. Twofold doubles decide
# nearly every quotient and know when they cannot; integers of any size divide the rest.
# Uses: simd/kernels, base/buffers, base/rows, base/vectors, base/scratch, base/team, update/digits,
#   update/sums

cdef enum:
    UNTOUCHED, MOVED, UNDECIDED

# Digits worth less than this are left to the error term, which keeps all else clear of underflow.
cdef int LEAST_EXPONENT = -900
cdef double LEFT_OUT = ldexp(1, LEAST_EXPONENT + 64)
cdef double LEAST_SUM = ldexp(1, -700)
# Far above the relative error of a quotient of two twofolds.
cdef double TWOFOLD_ERROR = ldexp(1, -95)
# Short rows are gathered and divided together, up to so many digits, be they touched or not.
cdef Index RUN_DIGITS = 256


cdef struct Twofold:
    # high + low is within `error` of a number.
    double high, low, error


cdef inline double upper_half(double value) noexcept nogil:
    cdef double spread = value * 134217729.0
    return spread - (spread - value)


cdef inline double product_error(double a, double b) noexcept nogil:
    """What a * b loses to rounding (Dekker)."""
    cdef double a_high = upper_half(a), b_high = upper_half(b)
    cdef double a_low = a - a_high, b_low = b - b_high
    return ((a_high * b_high - a * b) + a_high * b_low + a_low * b_high) + a_low * b_low


cdef inline void add_to_twofold(Twofold* number, double term) noexcept nogil:
    number.error += fabs(add_exactly(&number.low, add_exactly(&number.high, term)))


cdef inline Twofold add_digits(
    const int64_t* digits, int count, Index stride, const double* units
) noexcept nogil:
    cdef Twofold number = Twofold(0, 0, 0)
    cdef int place
    cdef int64_t digit
    cdef double rounded
    for place in range(count - 1, -1, -1):
        digit = digits[place * stride]
        if units[place] == 0:
            number.error += LEFT_OUT if digit else 0
            continue
        rounded = <double>digit
        if place == count - 1:
            number.high = rounded * units[place]
        else:
            add_to_twofold(&number, rounded * units[place])
        if digit != <int64_t>rounded:
            add_to_twofold(&number, <double>(digit - <int64_t>rounded) * units[place])
    number.low = add_exactly(&number.high, number.low)
    return number


cdef inline bint divide(
    Twofold total, Twofold weight, bint whole_weight, double* mean
) noexcept nogil:
    """Return whether `mean` is certain. `whole_weight`: it is an integer below 2^49."""
    cdef double quotient = total.high / weight.high
    if total.error == 0 and total.low == 0 and (whole_weight or total.high == 0):
        mean[0] = quotient + 0.0  # One division of exact operands; a zero mean is +0.0.
        return True
    cdef double rest = (total.high - quotient * weight.high) - product_error(quotient, weight.high)
    cdef double lost = add_exactly(&rest, total.low)
    cdef double correction = (rest - quotient * weight.low) / weight.high
    mean[0] = quotient + correction
    if fabs(total.high) < LEAST_SUM:
        return False
    if whole_weight and total.error == 0 and lost == 0:
        return True  # The correction lands on a midpoint only if the true quotient does.
    cdef double doubt = 2 * (total.error + fabs(quotient) * weight.error) / weight.high
    doubt += fabs(quotient) * TWOFOLD_ERROR
    return quotient + (correction - doubt) == quotient + (correction + doubt)


cdef inline double unit_of(int exponent) noexcept nogil:
    return ldexp(1, exponent) if exponent >= LEAST_EXPONENT else 0


cdef struct Divider:
    # Working space for `divide_row`.
    uint64_t* marks  # for each column
    double* units  # for each digit of a weight, then of a sum
    int top  # the weight's top digit that they were made for, or -1


cdef inline int divide_row(
    Grid grid, Divider* divider, const int64_t* row, Index width, double* mean
) noexcept nogil:
    """`row` is laid out as in Sums. Return UNTOUCHED if it has no weight, UNDECIDED or MOVED."""
    cdef int place, top = grid.weight_digits - 1
    cdef double* units = divider.units + grid.weight_digits
    cdef const double* leading_units = units + grid.digits - grid.leading
    cdef const int64_t* sums = row + grid.weight_digits
    while top >= 0 and row[top] == 0:
        top -= 1
    if top < 0:
        return UNTOUCHED
    # In units of the weight's top digit, nothing overflows whatever the weights are.
    if top != divider.top:
        divider.top = top
        for place in range(top + 1):
            divider.units[place] = unit_of((place - top) * grid.bits)
        for place in range(top + grid.digits):
            units[place] = unit_of(grid.exponent + (place - top) * grid.bits)
    cdef bint whole_weight = top == 0 and row[0] >> 49 == 0
    cdef bint is_usual = whole_weight and leading_units[0] >= LEAST_SUM
    cdef Ledger ledger
    ledger.width, ledger.digits, ledger.leading = width, grid.digits, grid.leading
    if is_usual and not kernels.divide_leading(
        sums, &ledger, leading_units, <double>row[0], mean, divider.marks
    ):
        return MOVED
    cdef Twofold total, weight = add_digits(row, top + 1, 1, divider.units)
    cdef bint certain = True
    cdef Index column
    for column in range(width):
        if not is_usual or divider.marks[column]:
            total = add_digits(sums + column, top + grid.digits, width, units)
            certain &= divide(total, weight, whole_weight, mean + column)
    return MOVED if certain else UNDECIDED


cdef int divide_integers(Sums sums, const int64_t* row, Index width, double* mean) except -1:
    cdef Index column
    weight = sums.whole_number(row, sums.grid.weight_digits, 1)
    row += sums.grid.weight_digits
    for column in range(width):
        total = sums.whole_number(row + column, sums.sum_digits, width)
        mean[column] = rounded_ratio(total, weight, sums.grid.exponent)
    return PyErr_CheckSignals()


@cython.final
cdef class Update(Job):
    cdef Sums sums
    cdef double* centroids
    cdef bint spherical
    cdef bint has_usual  # whether kernels.place_means may try the clusters first
    cdef double[2] leading_units
    cdef Part mean, marks, units

    cdef void take(self, Sums sums, double* centroids, bint spherical) noexcept:
        cdef Grid grid = sums.grid
        cdef int place, others = grid.digits - grid.leading
        self.sums, self.centroids, self.spherical = sums, centroids, spherical
        for place in range(grid.leading):
            self.leading_units[place] = unit_of(grid.exponent + (others + place) * grid.bits)
        self.has_usual = (
            not spherical and grid.weight_digits == 1 and self.leading_units[0] >= LEAST_SUM
        )

    cdef void lay_out(self, Layout* layout) noexcept:
        self.mean = add_part(layout, 8 * self.sums.width)
        self.marks = add_part(layout, 8 * self.sums.width)
        self.units = add_part(layout, 8 * (self.sums.grid.weight_digits + self.sums.sum_digits))

    cdef void work(self, Index first, Index stop, int worker, char* scratch) noexcept nogil:
        """Leaves each cluster's outcome in its flag in the sums."""
        cdef Divider divider = Divider(
            <uint64_t*>(scratch + self.marks), <double*>(scratch + self.units), -1
        )
        cdef Index run = max(1, RUN_DIGITS // self.sums.stride)
        while first < stop:
            self.move_run(first, min(first + run, stop), &divider, <double*>(scratch + self.mean))
            first += run

    cdef void move_run(
        self, Index cluster, Index stop, Divider* divider, double* mean
    ) noexcept nogil:
        cdef Ledger ledger = self.sums.ledger(0, NULL)
        cdef int outcome
        self.sums.gather(cluster, stop)
        while cluster < stop:
            if self.has_usual:
                cluster = kernels.place_means(
                    &ledger, cluster, stop, self.leading_units, self.centroids
                )
            if cluster < stop and ledger.touched[cluster]:
                outcome = divide_row(
                    self.sums.grid, divider, self.sums.row(0, cluster), ledger.width, mean
                )
                ledger.touched[cluster] = self.place(cluster, mean) if outcome == MOVED else outcome
            cluster += 1

    cdef int place(self, Index cluster, double* mean) noexcept nogil:
        cdef Index width = self.sums.width
        cdef double* centroid = self.centroids + cluster * width
        if self.spherical and not normalise(mean, mean, width):
            return UNTOUCHED
        cdef Index column = 0
        while column < width and centroid[column] == mean[column]:
            column += 1
        memcpy(centroid, mean, 8 * width)  # Even if they are equal, a zero's sign may differ.
        return MOVED if column < width else UNTOUCHED

    cdef int decide(self, Index cluster) except -1:
        cdef Buffer space = Buffer(8 * self.sums.width)
        divide_integers(self.sums, self.sums.row(0, cluster), self.sums.width, <double*>space.data)
        return self.place(cluster, <double*>space.data)


def update(sums, centroids, bint spherical, Team team, bint afresh=False, bint is_trial=False):
    """Move the centroids, in place, to their clusters' means. Return whether any changed.

    Only clusters that gained or lost a point are looked at, unless `afresh` says that the caller
    has moved centroids since the last update. A trial only tells.
    """
    if type(sums) is not Sums:  # Those of sparse rows do their own.
        return sums.update(centroids, spherical, team, afresh, is_trial)
    table = centroids.copy() if is_trial else centroids
    return move_centroids(sums, doubles_of(table), spherical, team, afresh)


cdef bint move_centroids(Sums sums, Rows rows, bint spherical, Team team, bint afresh) except -1:
    if rows.count != sums.count or rows.width != sums.width:
        raise ValueError("the centroids and the sums differ in shape")
    cdef Update job = Update.__new__(Update)
    job.take(sums, <double*>rows.data, spherical)
    cdef uint8_t* flags = sums.touched(0)
    if afresh:
        memset(flags, 1, sums.count)
    cdef Index cluster
    cdef bint changed = False
    team.spread(job, sums.count, sums.stride * (8 + sums.table_count))
    for cluster in range(sums.count):
        if flags[cluster] == UNDECIDED:
            flags[cluster] = job.decide(cluster)
        changed |= flags[cluster] == MOVED
        flags[cluster] = UNTOUCHED
    return changed
