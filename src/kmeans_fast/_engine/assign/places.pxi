# The order in which the pair screen takes a shard's rows. Those of one origin lie together and
# start a new bundle; with labels to go by, so do those of one cluster.
# Uses: simd/kernels, base/buffers, base/rows, base/team, assign/gauge, assign/origins,
#   assign/strategy, assign/contests

# Clusters are put in order of nearness if they fill fewer bundles than this, and if there are
# enough rows to pay for measuring each centroid against each pivot.
cdef Index MOST_CLUSTER_BUNDLES = 8
cdef Index LEAST_PIVOT_ROWS = 256


cdef inline int32_t guess_of(const Round* round, Index row) noexcept nogil:
    return round.guesses[row] if round.guesses != NULL else 0


cdef object clusters_in_turn(const Round* round, Index bundle_rows, Team team):
    """The int32 labels. A bundle spans several, so those near one pivot come together."""
    cdef Index at, pivot, count = round.centroids.count, size = 8 * round.centroids.width
    cdef Gauge pivots = Gauge.__new__(Gauge)
    pivots.origin_count = <Index>sqrt(<double>count)
    cdef Index most_rows = MOST_CLUSTER_BUNDLES * bundle_rows * count
    if not LEAST_PIVOT_ROWS * pivots.origin_count < round.points.count < most_rows:
        return np.arange(count, dtype=np.int32)
    pivots.centre = Buffer(pivots.origin_count * size)
    for at in range(pivots.origin_count):
        pivot = probed_row(at, count)
        memcpy(pivots.centre.data + at * size, round.centroids.data + pivot * size, size)
    nearest = new_array(count, np.int32)
    find_origins(&round.centroids, pivots, <int32_t*>address_of(nearest), team)
    return np.argsort(nearest, kind="stable").astype(np.int32)


@cython.final
@cython.auto_pickle(True)
cdef class Places:
    cdef Index count  # one for each row, and the gaps between origins
    cdef Index origin_count
    cdef Buffer spans  # the first place of each origin, and the one after its last row
    cdef Buffer order  # the row in each place, or None for the place itself
    cdef Buffer labels  # by place, once the rows are sorted by them

    cdef inline Index* span_of(self, Index origin) noexcept nogil:
        return <Index*>self.spans.data + 2 * origin

    cdef inline const int32_t* rows(self) noexcept nogil:
        if self.order is None:
            return NULL
        return <const int32_t*>self.order.data

    cdef inline int32_t* own_labels(self) noexcept nogil:
        if self.labels is None:
            return NULL
        return <int32_t*>self.labels.data

    cdef Places by_label(self, const Round* round, Index bundle_rows, Team team):
        """A counting sort of each origin's rows by the round's guesses."""
        turns = clusters_in_turn(round, bundle_rows, team)
        cdef const int32_t* labels_in_turn = <const int32_t*>address_of(turns)
        cdef Places sorted = new_places(self.origin_count)
        cdef Index origin, place, row, stop, first = 0, count = round.centroids.count
        cdef Index* span
        for origin in range(self.origin_count):
            sorted.count += round_up(self.span_of(origin)[1] - self.span_of(origin)[0], bundle_rows)
        sorted.order, sorted.labels = Buffer(4 * sorted.count, True), Buffer(4 * sorted.count, True)
        sorted.order.final = True
        cdef Buffer counts = Buffer(4 * count)
        cdef const int32_t* before = self.rows()
        cdef int32_t* starts = <int32_t*>counts.data
        cdef int32_t* labels = sorted.own_labels()
        cdef int32_t label
        for origin in range(self.origin_count):
            span = self.span_of(origin)
            memset(starts, 0, counts.size)
            for place in range(span[0], span[1]):
                starts[guess_of(round, row_in(before, place))] += 1
            stop = first
            for label in labels_in_turn[:count]:
                starts[label], stop = <int32_t>stop, stop + starts[label]
                for place in range(starts[label], stop):
                    labels[place] = label
            for place in range(span[0], span[1]):
                row = row_in(before, place)
                (<int32_t*>sorted.order.data)[starts[guess_of(round, row)]] = <int32_t>row
                starts[guess_of(round, row)] += 1
            sorted.span_of(origin)[0], sorted.span_of(origin)[1] = first, stop
            first = round_up(stop, bundle_rows)
        return sorted


cdef Places new_places(Index origin_count):
    cdef Places places = Places.__new__(Places)
    places.origin_count = origin_count
    places.spans = Buffer(2 * sizeof(Index) * origin_count, True)
    return places


cdef Places places_by_origin(const Round* round, Gauge gauge, Team team):
    cdef Places places = new_places(gauge.origin_count)
    cdef Index row, origin, rows = round.points.count
    if gauge.origin_count == 1:
        places.count = places.span_of(0)[1] = rows
        return places
    cdef int32_t* origins = round.labels  # They are not in use yet.
    find_origins(&round.points, gauge, origins, team)
    for row in range(rows):
        places.span_of(origins[row])[1] += 1
    for origin in range(gauge.origin_count):
        places.span_of(origin)[0] = places.count
        places.count += round_up(places.span_of(origin)[1], most_screened)
        places.span_of(origin)[1] = places.span_of(origin)[0]
    places.order = Buffer(4 * places.count, True)
    for row in range(rows):
        (<int32_t*>places.order.data)[places.span_of(origins[row])[1]] = <int32_t>row
        places.span_of(origins[row])[1] += 1
    places.order.final = True
    return places
