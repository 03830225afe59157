# Whether a run repays sorting the rows into bundles with bounds.
# Uses: simd/kernels, assign/gauge, assign/strategy, assign/probe

# Bundles cost a sort, in cycles for a row, and a second packing. Their upkeep takes as long as so
# many centroids.
cdef double SORTING_COST = 60, OWN_CENTROIDS = 20
# In the first rounds they close a share of the pairs, which grows with the probe's clear ones.
cdef double LEAST_CLOSED_SHARE = 0.3, MOST_CLOSED_SHARE = 0.8
# In a long run they pay even for a few centroids: bundles whose own have settled are not read.
cdef double LONG_ROUNDS = 32
# That is sooner so among this many centroids or more, unless the rows are shapeless.
cdef double PATIENT_ROUNDS = 21
cdef Index LEAST_SETTLING_CENTROIDS = 16
# In so few they close little, unless this share of the first means is clearly beyond a row's own.
cdef double HASTY_ROUNDS = 6, LEAST_CLEAR_PAIRS = 0.25
# Longer runs need such a share too, up to this count and width. It is so many over the width.
cdef Index MOST_SHAPELESS_CENTROIDS = 256, WIDEST_SHAPELESS = 192
cdef double CLEAR_COLUMNS = 12
# In few columns they must beat the slack. Up to so many centroids, that takes this share.
cdef Index MOST_SLACK_CENTROIDS = 640
cdef double LEAST_NARROW_CLEAR_PAIRS = 0.6


cdef bint sorting_pays(const Round* round, Gauge gauge, double rounds, const Probe* probe) noexcept:
    """Costs are in cycles for a row."""
    cdef Index width = round.points.width, origins = gauge.origin_count
    cdef double count = <double>round.centroids.count / origins
    cdef double packing = width * (round.points.item_size / 5.0 + 0.5) + SORTING_COST
    cdef double pair = pair_columns(width, 16 if origins > 1 else 8) / kernels.byte_products
    cdef double clear = 0  # within a row's own group
    if probe != NULL:
        clear = max(1 - (1 - probe.clear_pairs) * origins, 0)
    cdef double closed = max(LEAST_CLOSED_SHARE, MOST_CLOSED_SHARE * clear * clear)
    if (rounds - 1.5) * pair * (closed * count - OWN_CENTROIDS) > packing:
        return True
    cdef bint settles_soon = round.centroids.count >= LEAST_SETTLING_CENTROIDS
    settles_soon &= probe == NULL or probe.clear_pairs >= LEAST_CLEAR_PAIRS
    return rounds > (PATIENT_ROUNDS if settles_soon else LONG_ROUNDS)


cdef double least_clear_pairs(const Round* round, Gauge gauge, double rounds) noexcept:
    """Below this share among the first means, the rows are too shapeless to be sorted after all."""
    cdef Index width = round.points.width, count = round.centroids.count
    if width >= LEAST_PAIR_WIDTH and rounds <= HASTY_ROUNDS:
        return LEAST_CLEAR_PAIRS
    if rounds > LONG_ROUNDS or gauge.origin_count > 1:
        return 0
    if width < LEAST_PAIR_WIDTH:
        return LEAST_NARROW_CLEAR_PAIRS if count <= MOST_SLACK_CENTROIDS else 0
    if count > MOST_SHAPELESS_CENTROIDS or width > WIDEST_SHAPELESS:
        return 0
    return min(CLEAR_COLUMNS / width, LEAST_CLEAR_PAIRS)
