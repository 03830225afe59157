# The weight, mean and error of any run of sorted values, in a few steps each.
#
# Differences of prefix sums would cancel. Here every term is positive, so a run's figures keep
# their relative precision whatever lies outside the run, and for any range of weights.
# Uses: base/buffers, base/thread_pool

cdef enum:
    # Values to a section, as bits. Runs inside a section are added up on demand; with longer
    # sections that takes more time, and the bridges take less memory.
    SECTION_BITS = 5
    SECTION = 1 << SECTION_BITS


cdef struct Span:
    double weight
    double lead  # from the first value to the mean
    double trail  # from the mean to the last value
    double error


cdef inline Span joined(Span left, double gap, Span right) noexcept nogil:
    cdef double weight = left.weight + right.weight, apart = left.trail + gap + right.lead
    cdef double left_share = left.weight / weight, right_share = right.weight / weight
    # The larger share cannot underflow.
    cdef double pull = min(left.weight, right.weight) * max(left_share, right_share)
    return Span(
        weight,
        left.lead + apart * right_share,
        right.trail + apart * left_share,
        left.error + right.error + pull * apart * apart,
    )


cdef inline int top_bit(Index number) noexcept nogil:
    return <int>(bits_of(<double>number) >> 52) - 1023


@cython.final
cdef class Spans(Job):
    """A run is the tail of one section, two bridges and the head of another section.

    At each level, the sections form groups of 2^(level + 1). A section's bridge spans those between
    it and the middle of its group, and has no weight if there are none.
    """
    cdef readonly Index count
    cdef Index sections
    cdef const double* values
    cdef const double* weights
    cdef Span* heads
    cdef Span* tails
    cdef Span* bridges
    cdef object held

    def __cinit__(self, values, weights, ThreadPool pool):
        """The values rise and lie less than 1 apart. The weights are positive."""
        if not 0 < len(values) == len(weights):
            raise ValueError("the values and their weights differ in length, or are empty")
        self.count, self.sections = len(values), (len(values) + SECTION - 1) // SECTION
        self.values = <const double*>address_of(values)
        self.weights = <const double*>address_of(weights)
        cdef int level, levels = top_bit(self.sections) + 1
        cdef Buffer space = Buffer((2 * self.count + levels * self.sections) * sizeof(Span))
        self.held = values, weights, space
        self.heads = <Span*>space.data
        self.tails = self.heads + self.count
        self.bridges = self.tails + self.count
        pool.spread(self, self.sections, 30.0 * SECTION)
        for level in range(levels):
            with nogil:
                self.bridge(level)
            PyErr_CheckSignals()

    cdef inline Span single(self, Index at) noexcept nogil:
        return Span(self.weights[at], 0, 0, 0)

    cdef inline Span join_at(self, Span left, Index border, Span right) noexcept nogil:
        return joined(left, self.values[border] - self.values[border - 1], right)

    cdef void work(self, Index first, Index stop, int worker, char* scratch) noexcept nogil:
        cdef Index section, low, high, step
        cdef Span head, tail
        for section in range(first, stop):
            low = section * SECTION
            high = min(low + SECTION, self.count) - 1
            head, tail = self.single(low), self.single(high)
            self.heads[low], self.tails[high] = head, tail
            for step in range(1, high - low + 1):
                head = self.join_at(head, low + step, self.single(low + step))
                tail = self.join_at(self.single(high - step), high - step + 1, tail)
                self.heads[low + step], self.tails[high - step] = head, tail

    cdef void bridge(self, int level) noexcept nogil:
        cdef Span* row = self.bridges + level * self.sections
        cdef Index half = <Index>1 << level, middle = half, at
        while middle < self.sections:
            row[middle - 1] = Span(0, 0, 0, 0)
            for at in range(middle - 1, middle - half, -1):
                row[at - 1] = self.tails[at * SECTION]
                if at < middle - 1:
                    row[at - 1] = self.join_at(row[at - 1], (at + 1) * SECTION, row[at])
            row[middle] = Span(0, 0, 0, 0)
            for at in range(middle, min(middle + half, self.sections) - 1):
                row[at + 1] = self.tails[at * SECTION]
                if at > middle:
                    row[at + 1] = self.join_at(row[at], at * SECTION, row[at + 1])
            middle += 2 * half

    cdef inline Span span(self, Index first, Index stop) noexcept nogil:
        cdef Index low = first >> SECTION_BITS, high = (stop - 1) >> SECTION_BITS, at
        cdef Span left, right
        if low == high:
            left = self.single(first)
            for at in range(first + 1, stop):
                left = self.join_at(left, at, self.single(at))
            return left
        cdef int level = top_bit(low ^ high)
        cdef Index middle = high >> level << level
        cdef const Span* row = self.bridges + level * self.sections
        left, right = self.tails[first], self.heads[stop - 1]
        if low + 1 < middle:
            left = self.join_at(left, (low + 1) * SECTION, row[low])
        if middle < high:
            right = self.join_at(row[high], high * SECTION, right)
        return self.join_at(left, middle * SECTION, right)

    cdef inline double moment(self, Index first, Index stop, double* weight) noexcept nogil:
        """A run's weight × lead, and its weight. Unlike its error, they take no division."""
        cdef Index low = first >> SECTION_BITS, high = (stop - 1) >> SECTION_BITS, at
        cdef const double* values = self.values
        cdef double origin = values[first], total = 0, moment = 0
        if low == high:
            for at in range(first, stop):
                total += self.weights[at]
                moment += self.weights[at] * (values[at] - origin)
            weight[0] = total
            return moment
        cdef int level = top_bit(low ^ high)
        cdef const Span* tail = self.tails + first
        cdef const Span* left = self.bridges + level * self.sections + low
        cdef const Span* right = left + (high - low)
        cdef const Span* head = self.heads + (stop - 1)
        weight[0] = (tail.weight + left.weight) + (right.weight + head.weight)
        return (
            tail.weight * tail.lead
            + left.weight * (values[(low + 1) * SECTION] - origin + left.lead)
        ) + (
            right.weight * (values[(high >> level << level) * SECTION] - origin + right.lead)
            + head.weight * (values[high * SECTION] - origin + head.lead)
        )

    def between(self, borders):
        """Return the weight, lead, trail and error of the run between each two int64 borders."""
        cdef const int64_t* border = checked_borders(borders, self.count)
        cdef Index run, runs = len(borders) - 1
        results = new_array((runs, 4))
        cdef Span* spans = <Span*>address_of(results)
        with nogil:
            for run in range(runs):
                spans[run] = self.span(border[run], border[run + 1])
        return results


cdef const int64_t* checked_borders(object borders, Index count) except NULL:
    cdef const int64_t* border = <const int64_t*>address_of(borders)
    cdef Index at, last = len(borders) - 1
    cdef bint is_sound = borders.itemsize == 8 and last > 0
    is_sound = is_sound and border[0] == 0 and border[last] == count
    for at in range(last):
        is_sound = is_sound and border[at] < border[at + 1]
    if not is_sound:
        raise ValueError("borders must rise from 0 to the count of values")
    return border
