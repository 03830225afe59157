# Cutting sorted values into runs: roughly by halving, or at the least error plus a price for each.
# Uses: base/buffers, start/line_spans

cdef enum:
    # Steps between two looks at Ctrl-C and reports of progress.
    STEPS_AT_A_TIME = 1 << 18
    HALVINGS_AT_A_TIME = 1 << 16

ctypedef pair[Index, Index] Ends
ctypedef pair[double, Ends] RankedRun


def halve_runs(Spans spans not None, Index wanted):
    """Return the borders of `wanted` runs, from halving the range of the worst again and again."""
    if not 0 < wanted <= spans.count:
        raise ValueError("there must be a value for each run")
    cdef Buffer space = Buffer(wanted * sizeof(RankedRun))
    cdef RankedRun* heap = <RankedRun*>space.data
    borders = new_array(wanted + 1, np.int64)
    cdef int64_t* border = <int64_t*>address_of(borders)
    cdef const double* values = spans.values
    cdef Index runs = 1, first, stop, low, high, middle
    cdef double half
    heap[0] = ranked_run(spans, 0, spans.count)
    border[0], border[wanted] = 0, spans.count
    while runs < wanted:
        with nogil:
            for _ in range(min(wanted - runs, HALVINGS_AT_A_TIME)):
                pop_heap(heap, heap + runs)
                first, stop = heap[runs - 1].second.first, heap[runs - 1].second.second
                low, high, half = first + 1, stop - 1, (values[first] + values[stop - 1]) / 2
                while low < high:
                    middle = (low + high) // 2
                    if values[middle] > half:
                        high = middle
                    else:
                        low = middle + 1
                border[runs] = low
                heap[runs - 1] = ranked_run(spans, first, low)
                push_heap(heap, heap + runs)
                heap[runs] = ranked_run(spans, low, stop)
                runs += 1
                push_heap(heap, heap + runs)
        PyErr_CheckSignals()
    borders.sort()
    return borders


cdef inline RankedRun ranked_run(Spans spans, Index first, Index stop) noexcept nogil:
    """A single value cannot be halved, so it ranks below a run whose error has vanished."""
    return RankedRun(spans.span(first, stop).error if stop - first > 1 else -1, Ends(first, stop))


cdef struct Prefix:
    # The best way to cut the values before a place. Its price is kept out of its error, which may
    # be far smaller.
    double error
    Index runs
    Index previous  # the place where its last run starts


cdef struct Reign:
    # A run that ends at `since` or later had best start at `place`, until the next reign.
    Index place, since


cdef struct Comparison:
    # Between two places for the start of a run, of which the later is at the value `first`.
    Index first
    double weight, reach  # of the values between them: the weight, and from their mean to `first`
    double handicap  # what the later place costs more, before any value from `first` on counts


@cython.final
cdef class Cutter:
    """The least-weight subsequence of Hirschberg and Larmore (1987), on some allowed borders.

    Once a later start is the better one for a run, it stays so as the run grows. The starts that
    may still be best therefore form a queue, and each place joins and leaves it once at most.
    """
    cdef Spans spans
    cdef const int64_t* places
    cdef Index last, front, back
    cdef Prefix* prefixes
    cdef Reign* reigns
    cdef double price
    cdef object held

    def __cinit__(self, Spans spans not None, places):
        self.spans, self.places = spans, checked_borders(places, spans.count)
        self.last = len(places) - 1
        cdef Buffer space = Buffer(len(places) * (sizeof(Prefix) + sizeof(Reign)))
        self.held = places, space
        self.prefixes = <Prefix*>space.data
        self.reigns = <Reign*>(self.prefixes + self.last + 1)

    def cut(self, double price, report):
        """Return the borders with the least error + price × runs, and their error."""
        self.price, self.front, self.back = price, 0, 0
        self.prefixes[0], self.reigns[0] = Prefix(0, 0, 0), Reign(0, 1)
        cdef Index place = 0, run
        while place < self.last:
            report()
            with nogil:
                for _ in range(min(self.last - place, STEPS_AT_A_TIME)):
                    place += 1
                    self.end_at(place)
                    if place < self.last:
                        self.enqueue(place)
            PyErr_CheckSignals()
        cdef Prefix whole = self.prefixes[self.last]
        borders = new_array(whole.runs + 1, np.int64)
        cdef int64_t* border = <int64_t*>address_of(borders)
        for run in range(whole.runs, -1, -1):
            border[run] = self.places[place]
            place = self.prefixes[place].previous
        return borders, whole.error

    cdef inline void end_at(self, Index place) noexcept nogil:
        while self.front < self.back and self.reigns[self.front + 1].since <= place:
            self.front += 1
        cdef Index start = self.reigns[self.front].place
        cdef double error = self.spans.span(self.places[start], self.places[place]).error
        cdef const Prefix* before = self.prefixes + start
        self.prefixes[place] = Prefix(before.error + error, before.runs + 1, start)

    cdef inline Comparison comparison(self, Index earlier, Index later) noexcept nogil:
        cdef Index first = self.places[later]
        cdef Span gap = self.spans.span(self.places[earlier], first)
        cdef const Prefix* one = self.prefixes + earlier
        cdef const Prefix* other = self.prefixes + later
        return Comparison(
            first,
            gap.weight,
            self.spans.values[first] - self.spans.values[first - 1] + gap.trail,
            other.error - one.error - gap.error + self.price * (other.runs - one.runs),
        )

    cdef inline bint later_wins(self, const Comparison* comparison, Index end) noexcept nogil:
        """The error of the values that both runs share is left out: it could drown the rest."""
        cdef double weight
        cdef double moment = self.spans.moment(comparison.first, self.places[end], &weight)
        cdef double apart = comparison.reach + moment / weight
        cdef double share = max(weight, comparison.weight) / (weight + comparison.weight)
        return comparison.handicap <= min(weight, comparison.weight) * share * apart * apart

    cdef inline void enqueue(self, Index place) noexcept nogil:
        cdef Index lost, won = 0, step = 1, middle  # ends at which `place` loses and wins
        cdef Comparison comparison
        while True:
            comparison = self.comparison(self.reigns[self.back].place, place)
            lost = max(self.reigns[self.back].since, place + 1)
            if not self.later_wins(&comparison, lost):
                break
            if self.back == self.front:
                self.reigns[self.back] = Reign(place, lost)
                return
            won = lost
            self.back -= 1

        # The new reign mostly begins near the last one, so the steps start small and double.
        if won:
            while won - step > lost and self.later_wins(&comparison, won - step):
                won -= step
                step *= 2
            lost = max(lost, won - step)
        elif self.later_wins(&comparison, self.last):
            while lost + step < self.last and not self.later_wins(&comparison, lost + step):
                lost += step
                step *= 2
            won = min(lost + step, self.last)
        else:
            return
        while won - lost > 1:
            middle = (lost + won) // 2
            if self.later_wins(&comparison, middle):
                won = middle
            else:
                lost = middle
        self.back += 1
        self.reigns[self.back] = Reign(place, won)
