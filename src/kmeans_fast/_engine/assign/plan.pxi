# Which strategy suits a shard: a pure function of its shape and of what a look at a few rows found.
# Every plan gives the same labels. Costs are in CPU cycles for a row.
# Uses: simd/kernels, assign/floats, assign/probe

# With fewer rows, packing the centroids costs more than measuring every distance.
cdef Index LEAST_FILTERED_ROWS = 32
# Below this many multiplications, a probe costs more than a better plan could save.
cdef double LEAST_PROBED_PRODUCTS = 2e7
# The proofs of the error margins hold up to these sizes.
cdef Index WIDEST_PAIRS = 1 << 16, WIDEST_HAMERLY = 1 << 24, MOST_PAIR_CENTROIDS = 1 << 25

# The direct strategy needs few centroids: one column of all of them must fit in 32 bytes. If a
# packed copy of the rows can be kept, that copy is faster for more than four centroids.
cdef Index MOST_DIRECT_BYTES = 32, MOST_DIRECT_CENTROIDS = 4
# It also needs wide rows: 30 columns, and 25 more for each centroid.
cdef Index LEAST_DIRECT_WIDTH = 30, DIRECT_CENTROID_COLUMNS = 25
# In fewer rounds, making a packed copy takes longer than it saves over reading the rows in place.
cdef double LEAST_COPIED_ROUNDS = 4

# A bound for each centroid is worth keeping once k × (d + 8) reaches 8,000. The 8 stands for the
# fixed cost of scoring a centroid, in columns.
cdef Index LEAST_BOUNDED_VALUES = 8000, SCORE_COLUMNS = 8
# From this width on it is worth keeping for any k, as Hamerly's single scale gets too coarse.
cdef Index LEAST_BOUNDED_WIDTH = 128

# Sorting a row into its bundle takes 60 cycles. Updating its bounds then costs as much in each
# round as scoring 20 centroids.
cdef double SORTING_COST = 60, OWN_CENTROIDS = 20
# In the first rounds, bundles prune a share of the pairs that grows with the probe's far pairs.
cdef double LEAST_PRUNED_SHARE = 0.3, MOST_PRUNED_SHARE = 0.8
# In a longer run they are always worth it, as a bundle whose centroids stand still is not read.
cdef double LONG_ROUNDS = 32
# A larger bundle shares its bounds among more rows: they take less memory, and rule out less.
cdef Index MOST_BUNDLE_ROWS = 1024
# A bundle holds up to this share of an average cluster, if memory does not ask for more.
cdef double BUNDLE_SHARE = 0.25
# What any bundle costs in a round, as this many bytes of bounds.
cdef double LEAST_BOUNDS_BYTES = 4096
# A row's order, label and upper bound.
cdef Index PLACE_BYTES = 12

# The Hamerly filter takes this many times as long over wide rows as the pair filter.
cdef double HAMERLY_COST = 1.5
# After their first round, bounds leave this share of the products, and less with more far pairs.
cdef double BOUNDED_SHARE = 0.6, MOST_SPARED_SHARE = 0.9
# Later rounds have about this share of the probe's near ties, as the centroids converge.
cdef double LASTING_NEAR_TIES = 0.6


cdef enum Method:
    PLAIN, HAMERLY, DIRECT, PAIRS


cdef struct Shape:
    Index rows, width, centroids
    Index value_bytes  # of a row's values
    bint is_float32
    double rounds  # at most
    double row_budget  # the bytes that may be taken for each row
    bint is_reused  # More rounds may follow this one.
    bint reads_are_costly  # The rows lie in a file, so leaving them unread counts for more.
    bint has_guesses  # There are labels to sort the rows by.
    int byte_products  # The CPU multiplies about this many bytes in a cycle.


cdef struct Findings:
    Index origin_count  # 1, or the count of remote groups
    bint is_probed
    Probe probe


cdef struct Plan:
    Method method
    int bits  # for pairs: 8 or 16
    bint keeps_packed  # a packed copy of the rows, from round to round
    Index bundle_rows  # for pairs: the rows that share bounds, or 0 if none are kept
    double spare_bytes  # what those leave of the budget
    bint is_provisional  # It serves one round, whose labels the next plan sorts the rows by.


cdef Plan plan_for(const Shape* shape, const Findings* found) noexcept:
    cdef Method method = method_for(shape, found.origin_count)
    if method != PAIRS:
        return simple_plan(shape, method)
    cdef bint sorts = is_sorting_worthwhile(shape, found)
    cdef Shape first = first_round_of(shape, sorts)
    cdef int bits = fastest_bits(&first, found, sorts)
    cdef Plan plan = simple_plan(&first, HAMERLY)
    if bits != 0:
        plan = pair_plan(&first, found.origin_count, bits, sorts)
    plan.is_provisional = shape.is_reused and not first.is_reused
    return plan


cdef Plan plan_named(const Shape* shape, const Findings* found, str name) except *:
    """For tests, which put every strategy through every input."""
    if name in ("plain", "hamerly", "direct"):
        return simple_plan(shape, {"plain": PLAIN, "hamerly": HAMERLY, "direct": DIRECT}[name])
    cdef bint sorts = is_sorting_worthwhile(shape, found)
    cdef Shape first = first_round_of(shape, sorts)
    cdef int bits = {"pairs8": 8, "pairs16": 16, "prefixes": 8}[name]
    cdef Plan plan = pair_plan(&first, found.origin_count, bits, sorts)
    plan.is_provisional = shape.is_reused and not first.is_reused
    return plan


def describe_plan(Shape shape, Findings found):
    """For tests: plan_for, on dicts, with the method by name."""
    cdef Plan plan = plan_for(&shape, &found)
    return <dict>plan | {"method": ["plain", "hamerly", "direct", "pairs"][plan.method]}


cdef Method method_for(const Shape* shape, Index origin_count) noexcept:
    """A probe may still find Hamerly's faster than pairs."""
    if shape.rows < LEAST_FILTERED_ROWS or shape.width > WIDEST_HAMERLY:
        return PLAIN
    if suits_direct(shape):
        # Few rows are pruned at first, unless they start from guesses or lie in remote groups.
        if origin_count > 1 or shape.has_guesses or not is_copy_worthwhile(shape):
            return DIRECT
    elif shape.is_reused and origin_count == 1 and shape.width < LEAST_BOUNDED_WIDTH:
        if shape.centroids * (shape.width + SCORE_COLUMNS) < LEAST_BOUNDED_VALUES:
            return HAMERLY
    return HAMERLY if shape.width > WIDEST_PAIRS or shape.centroids > MOST_PAIR_CENTROIDS else PAIRS


cdef bint suits_direct(const Shape* shape) noexcept:
    if shape.centroids * (4 if shape.is_float32 else 8) > MOST_DIRECT_BYTES:
        return False
    if may_keep_copy(shape) and shape.centroids > MOST_DIRECT_CENTROIDS:
        return False
    cdef Index least_width = LEAST_DIRECT_WIDTH + DIRECT_CENTROID_COLUMNS * shape.centroids
    return least_width <= shape.width <= WIDEST_FLOATS


cdef inline bint is_probe_worthwhile(const Shape* shape) noexcept:
    return <double>shape.rows * shape.centroids * shape.width >= LEAST_PROBED_PRODUCTS


cdef inline bint may_keep_copy(const Shape* shape) noexcept:
    """Of 16 bits a value, beside a bound for each row."""
    return shape.is_reused and shape.row_budget >= 4 + 2 * shape.width


cdef bint is_copy_worthwhile(const Shape* shape) noexcept:
    """In place of direct. In a long run, its bounds come to leave most rows unread."""
    if shape.reads_are_costly or not (may_keep_copy(shape) and is_probe_worthwhile(shape)):
        return False
    return LEAST_COPIED_ROUNDS <= shape.rounds <= LONG_ROUNDS


cdef bint is_sorting_worthwhile(const Shape* shape, const Findings* found) noexcept:
    if shape.has_guesses or shape.rounds > LONG_ROUNDS:
        return True
    cdef Index origins = found.origin_count
    cdef double packing = shape.width * (shape.value_bytes / 5.0 + 0.5) + SORTING_COST
    cdef double pair = pair_columns(shape.width, 16 if origins > 1 else 8) / shape.byte_products
    cdef double far = 0  # the share of far pairs within a row's own group
    if found.is_probed:
        far = max(1 - (1 - found.probe.far_pairs) * origins, 0)
    cdef double pruned = max(LEAST_PRUNED_SHARE, MOST_PRUNED_SHARE * far * far)
    cdef double saving = pair * (pruned * shape.centroids / origins - OWN_CENTROIDS)
    return (shape.rounds - 1.5) * saving > packing


cdef Shape first_round_of(const Shape* shape, bint sorts) noexcept:
    """Rows without labels cannot be sorted yet, so their first round keeps nothing."""
    cdef Shape first = shape[0]
    if sorts and not shape.has_guesses:
        first.is_reused = False
    return first


cdef int fastest_bits(const Shape* shape, const Findings* found, bint sorts) noexcept:
    """Of the pair filter: 8 or 16, or 0 if Hamerly's is faster than either."""
    cdef Index width = shape.width, origins = found.origin_count
    cdef bint keeps_8 = pair_plan(shape, origins, 8, sorts).keeps_packed
    cdef bint keeps_16 = pair_plan(shape, origins, 16, sorts).keeps_packed
    if width < LEAST_PAIR_WIDTH:
        return 16 if (keeps_16 and sorts) or origins > 1 else 0
    if not found.is_probed:
        return 16 if keeps_16 or not shape.is_reused else 0
    cdef const Probe* probe = &found.probe
    # Without bounds, other groups' centroids are still ruled out by their lengths.
    cdef double count = <double>shape.centroids / (1 if sorts else origins)
    cdef double products = count * width / shape.byte_products, reading = width / 5.0
    cdef double fetching = reading * shape.value_bytes, packing = fetching + width / 2.0
    cdef double eight = products + count / 8.0, sixteen = 2 * products
    cdef double slack = (HAMERLY_COST * sixteen + packing) * (1 - probe.clear_rows)
    cdef double share = BOUNDED_SHARE * (1 - MOST_SPARED_SHARE * probe.far_pairs ** 2)
    share = min(share + 1 / shape.rounds, 1) if sorts else 1
    eight = eight * share + reading if keeps_8 else eight + packing
    sixteen = sixteen * share + 2 * reading if keeps_16 else sixteen + packing
    # Near ties of float32 rows are mostly decided in float32, at half the cost.
    cdef double measuring = 30 + width / (8.0 if shape.is_float32 else 4.0)
    cdef double near_ties = probe.near_tie_pairs * measuring
    near_ties += probe.near_tie_rows * (150 + keeps_8 * fetching)
    eight += near_ties * (LASTING_NEAR_TIES if keeps_8 else 1)
    # With no room for a packed copy, only Hamerly's bounds leave any row unread.
    if shape.is_reused and not keeps_16 and origins == 1:
        if slack - shape.reads_are_costly * fetching * probe.clear_rows < min(eight, sixteen):
            return 0
    return 8 if eight < sixteen else 16


cdef Plan simple_plan(const Shape* shape, Method method) noexcept:
    return Plan(method, 0, method == HAMERLY and may_keep_copy(shape), 0, 0, False)


cdef Plan pair_plan(const Shape* shape, Index origin_count, int bits, bint sorts) noexcept:
    """With the smallest bundles that are worth their upkeep and fit the budget, if any do."""
    cdef Index rows = shape.rows, count = shape.centroids, others = origin_count - 1
    cdef double room = rows * shape.row_budget - others * origin_bytes(count, shape.width, bits)
    cdef double row_bytes = PLACE_BYTES + 4.0 * tile_size(shape.width, bits) / tile_points
    cdef double spare, bounds_bytes = 2 * round_up(count, tile_points)
    cdef Index places, size = most_filtered
    # Larger bundles are faster for as long as updating the bounds costs more than reading the rows.
    while 2 * size <= min(BUNDLE_SHARE * rows / count, MOST_BUNDLE_ROWS):
        if size * row_bytes >= 4 * max(bounds_bytes, LEAST_BOUNDS_BYTES):
            break
        size *= 2
    while shape.is_reused and size <= MOST_BUNDLE_ROWS:
        places = round_up(rows, size) + others * size
        spare = room - places * (row_bytes + bounds_bytes / size)
        if places < INT32_MAX and spare >= 0:
            return Plan(PAIRS, bits, True, size if sorts else 0, spare, False)
        size += most_filtered
    return Plan(PAIRS, bits, False, 0, 0, False)


cdef inline Index origin_bytes(Index count, Index width, int bits) noexcept:
    """Of an origin, and the centroids packed around it."""
    return (count + 1) * (4 * words_in(width, bits) + sizeof(Factors) + 4) + 12 * width + 320
