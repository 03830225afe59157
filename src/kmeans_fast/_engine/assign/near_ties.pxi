# What the pair filter reports of a block: rows with a new winner, and rows with several candidates.
# Those wait until their values have been fetched, and are then measured: first in float32, if
# that is their type, and then those that are still close in float64.
# Uses: simd/kernels, base/rows, base/distances, assign/floats, assign/strategy

# The queue is emptied when it holds this many numbers. A longer one outlasts the cache.
cdef Index QUEUED_NUMBERS = 512


cdef struct NearTies:
    const Round* round
    const float* drifts
    void* floats  # FloatCentroids, or NULL
    Index first  # The block's first place, which changes count rows from.
    Index bundle  # the first place of the bundle that is being filtered
    const int32_t* order  # the row in each place, or NULL for the place itself
    int32_t* placed_labels  # the labels by place, or NULL
    bint fetches_rows  # They have not just been read.
    Change* changes  # the end of the list
    int32_t* queue  # for each row: its place from `first`, a count, and as many candidates
    Index queued
    double* row  # working space
    double* roughs  # working space


cdef inline Index queue_bytes(Index centroid_count) noexcept nogil:
    return 4 * (QUEUED_NUMBERS + centroid_count + 3)


cdef inline Index row_in(const int32_t* order, Index place) noexcept nogil:
    return order[place] if order != NULL else place


cdef inline int32_t label_in(const NearTies* near_ties, Index place) noexcept nogil:
    if near_ties.placed_labels != NULL:
        return near_ties.placed_labels[place]
    return near_ties.round.labels[row_in(near_ties.order, place)]


cdef inline void award(NearTies* near_ties, Index place, int32_t winner) noexcept nogil:
    cdef Index row = row_in(near_ties.order, place)
    near_ties.changes[0] = Change(<int32_t>(row - near_ties.first), winner)
    near_ties.changes += winner != label_in(near_ties, place)
    if near_ties.placed_labels != NULL:
        near_ties.placed_labels[place] = winner
        # Its neighbours are other threads' rows, so the row's label is seldom in this one's cache.
        kernels.prefetch_bytes(<const char*>(near_ties.round.labels + row), 1)


cdef void enter_candidates(
    void* listener, ptrdiff_t row, const int32_t* candidates, ptrdiff_t count
) noexcept nogil:
    cdef NearTies* near_ties = <NearTies*>listener
    cdef Index at, kept = 0, place = near_ties.bundle + row
    if count == 1:
        award(near_ties, place, candidates[0])
        return
    cdef int32_t* entry = near_ties.queue + near_ties.queued
    cdef int32_t own = label_in(near_ties, place)
    # Centroids that stood still have lost to the row's own before, if that did too.
    cdef bint all_count = near_ties.round.is_first or near_ties.drifts[own] > 0
    for at in range(count):
        entry[2 + kept] = candidates[at]
        kept += all_count | (near_ties.drifts[candidates[at]] > 0) | (candidates[at] == own)
    if kept == 1:
        award(near_ties, place, entry[2])
    elif kept > 1:
        entry[0], entry[1] = <int32_t>(place - near_ties.first), <int32_t>kept
        near_ties.queued += 2 + kept
        if near_ties.fetches_rows:
            prefetch_row(&near_ties.round.points, row_in(near_ties.order, place))
        if near_ties.queued >= QUEUED_NUMBERS:
            check_near_ties(near_ties)


cdef Index keep_close(
    FloatCentroids floats, const float* point, int32_t* candidates, Index count, double* lowers
) noexcept nogil:
    """Drop the candidates that float32 rules out, and return how many are left."""
    cdef Index at, kept = 0
    cdef double length, upper = INFINITY
    for at in range(count):
        length = sqrt(kernels.float_distance(point, floats.row(candidates[at]), floats.width))
        lowers[at] = floats.lower(length, floats.error(candidates[at]))
        upper = min(upper, floats.upper(length, floats.error(candidates[at])))
    for at in range(count):
        candidates[kept] = candidates[at]
        kept += not lowers[at] > upper
    return kept


cdef void check_near_ties(NearTies* near_ties) noexcept nogil:
    cdef int32_t* entry = near_ties.queue
    cdef int32_t* following
    cdef const Round* round = near_ties.round
    cdef const double* point
    cdef Index place, row, count, winner
    while entry < near_ties.queue + near_ties.queued:
        place = near_ties.first + entry[0]
        following = entry + 2 + entry[1]  # A CPU may have dropped the first request for its row.
        if following < near_ties.queue + near_ties.queued and near_ties.fetches_rows:
            prefetch_row(&round.points, row_in(near_ties.order, near_ties.first + following[0]))
        row, count, winner = row_in(near_ties.order, place), entry[1], 0
        if near_ties.floats != NULL:
            count = keep_close(
                <FloatCentroids>near_ties.floats,
                <const float*>round.points.data + row * round.points.width,
                entry + 2,
                count,
                near_ties.roughs,
            )
        if count > 1:
            point = read_rows(&round.points, row, 1, near_ties.row)
            winner = nearest_among(
                point, &round.centroids, entry + 2, count, near_ties.roughs, round.ties
            )
        award(near_ties, place, entry[2 + winner])
        entry = following
    near_ties.queued = 0
