# The order in which the pair filter takes a shard's rows. Those of one origin lie together and
# start a new bundle; with labels to go by, so do those of one cluster.
# Uses: simd/kernels, base/buffers, base/rows, base/thread_pool, assign/quantiser, assign/strategy

# Clusters are put in order of nearness if they fill fewer bundles than this, and if there are
# enough rows to pay for measuring each centroid against each pivot.
cdef Index MOST_CLUSTER_BUNDLES = 8
cdef Index LEAST_PIVOT_ROWS = 256
cdef Index MOST_PIVOTS = 256


cdef object clusters_in_turn(
    const Round* round, Quantiser quantiser, Index bundle_rows, ThreadPool pool
):
    """The int32 labels. A bundle spans several, so those near one pivot come together."""
    cdef Index at, count = round.centroids.count, width = round.centroids.width, size = 8 * width
    cdef Index pivot_count = min(<Index>sqrt(<double>count), MOST_PIVOTS)
    cdef Index most_rows = MOST_CLUSTER_BUNDLES * bundle_rows * count
    if not LEAST_PIVOT_ROWS * pivot_count < round.points.count < most_rows:
        return np.arange(count, dtype=np.int32)
    cdef Buffer pivots = Buffer(pivot_count * size)
    for at in range(pivot_count):
        memcpy(pivots.data + at * size, round.centroids.data + probed_row(at, count) * size, size)
    nearest = find_anchors(&round.centroids, width, quantiser, pivots, pivot_count, pool).bytes()
    return np.argsort(nearest, kind="stable").astype(np.int32)


@cython.final
cdef class SortRows(Job):
    """Either pass of a counting sort by origin and label. Each task has counters of its own."""
    cdef const uint8_t* origins  # or NULL
    cdef const int32_t* guesses  # or NULL
    cdef Index label_count, task_rows, stride
    cdef int32_t* counters  # [task][origin][label]
    cdef int32_t* order  # NULL in the first pass
    cdef int32_t* labels

    cdef void work(self, Index first, Index stop, int worker, char* scratch) noexcept nogil:
        cdef int32_t* counters = self.counters + first // self.task_rows * self.stride
        cdef Index row, key
        cdef int32_t place, label
        for row in range(first, stop):
            label = self.guesses[row] if self.guesses != NULL else 0
            key = label + (self.origins[row] * self.label_count if self.origins != NULL else 0)
            place = counters[key]
            counters[key] = place + 1
            if self.order != NULL:
                self.order[place] = <int32_t>row
            if self.labels != NULL:
                self.labels[place] = label


@cython.final
@cython.auto_pickle(True)
cdef class Places:
    cdef Index count  # one for each row, and the gaps between origins
    cdef Index origin_count
    cdef Buffer spans  # the first place of each origin, and the one after its last row
    cdef Buffer order  # the row in each place, or None for the place itself
    cdef Buffer labels  # by place, once the rows are sorted by them
    cdef Buffer origins  # by row, until then, if there are several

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

    cdef Places by_label(
        self, const Round* round, Quantiser quantiser, Index bundle_rows, ThreadPool pool
    ):
        """Each origin's rows in the order of the round's guesses."""
        turns = clusters_in_turn(round, quantiser, bundle_rows, pool)
        return self.sorted(round.points.count, round.guesses, turns, bundle_rows, pool)

    cdef Places sorted(
        self, Index rows, const int32_t* guesses, turns, Index unit, ThreadPool pool
    ):
        """`turns` lists the labels in their order. Each origin starts at a multiple of `unit`."""
        cdef SortRows job = SortRows.__new__(SortRows)
        job.guesses, job.label_count = guesses, len(turns)
        if self.origins is not None:
            job.origins = <const uint8_t*>self.origins.data
        job.stride = round_up(self.origin_count * job.label_count, LINE)
        cdef int tasks = <int>min(pool.workers_for(10.0 * rows), 1 + rows // (8 * job.stride))
        cdef Buffer counters = Buffer(4 * tasks * job.stride, True)
        job.task_rows, job.counters = (rows + tasks - 1) // tasks, <int32_t*>counters.data
        pool.run(job, rows, job.task_rows, tasks)
        cdef Places places = new_places(self.origin_count)
        cdef const int32_t* labels = <const int32_t*>address_of(turns)
        cdef int32_t* counter
        cdef Index origin, task, stop
        cdef int32_t label
        for origin in range(self.origin_count):
            stop = places.count
            for label in labels[:job.label_count]:
                for task in range(tasks):
                    counter = job.counters + task * job.stride + origin * job.label_count + label
                    counter[0], stop = <int32_t>stop, stop + counter[0]
            places.span_of(origin)[0], places.span_of(origin)[1] = places.count, stop
            places.count = round_up(stop, unit)
        places.order = Buffer(4 * places.count, True)
        places.order.final = True
        if guesses != NULL:
            places.labels = Buffer(4 * places.count, True)
        job.order, job.labels = <int32_t*>places.order.data, places.own_labels()
        pool.run(job, rows, job.task_rows, tasks)
        return places


cdef Places new_places(Index origin_count):
    cdef Places places = Places.__new__(Places)
    places.origin_count = origin_count
    places.spans = Buffer(2 * sizeof(Index) * origin_count, True)
    return places


cdef Places places_by_origin(const Round* round, Quantiser quantiser, ThreadPool pool):
    cdef Places places = new_places(quantiser.origin_count)
    if quantiser.origin_count == 1:
        places.count = places.span_of(0)[1] = round.points.count
        return places
    cdef Index columns = telling_columns(&round.points, quantiser)
    cdef Buffer origins = find_anchors(
        &round.points, columns, quantiser, quantiser.centre, quantiser.origin_count, pool
    )
    places.origins = origins
    places = places.sorted(round.points.count, NULL, np.zeros(1, np.int32), most_filtered, pool)
    places.origins = origins
    return places
