# Which strategy suits a shard: by its shape and by a probe of a few of its rows.
# Uses: simd/kernels, base/buffers, base/team, assign/gauge, assign/origins, assign/strategy,
#   assign/plain, assign/slack, assign/direct, assign/places, assign/head_probe, assign/pairs,
#   assign/probe

# With fewer rows, packing the centroids costs more than measuring every distance.
cdef Index LEAST_SCREENED_ROWS = 32
# A bundle's bounds pay from this product of the count of centroids and the width, to which the
# cost of a score adds so many columns.
cdef Index LEAST_BOUNDED_VALUES = 8000
cdef Index SCORE_COLUMNS = 8
# From this width on they pay for any count: the slack's one scale gets coarse, and its rows slow.
cdef Index LEAST_BOUNDED_WIDTH = 128
# Without them the pair screen is the quicker from this width on, and may pay in eight bits.
cdef Index LEAST_PAIR_WIDTH = 32
# From this width on it wins any short run, which ends before the slack closes many rows.
cdef Index LEAST_SHORT_WIDTH = 48
# A short run has up to a round for every so many columns, and no more than so many.
cdef double SHORT_ROUND_COLUMNS = 4, MOST_SHORT_ROUNDS = 16
# Bundles cost a sort, in cycles for a row, and a second packing. In the first rounds they close
# about this share of the pairs, and their upkeep takes as long as so many centroids.
cdef double SORTING_COST = 60, EARLY_CLOSED_SHARE = 0.3, OWN_CENTROIDS = 20
# In so many rounds they pay even for a few centroids: bundles whose own have settled are not read.
cdef double PATIENT_ROUNDS = 20
# In so few they close little, unless this share of the first means is clearly beyond a row's own.
cdef double HASTY_ROUNDS = 6, LEAST_CLEAR_PAIRS = 0.25
# Below this product, remote groups are measured in float64 sooner than they are told apart.
cdef Index LEAST_REMOTE_VALUES = 200
# The proofs of the screens' margins hold up to these sizes.
cdef Index WIDEST_PAIRS = 1 << 16
cdef Index WIDEST_SLACK = 1 << 24
cdef Index MOST_PAIR_CENTROIDS = 1 << 25

# Below this many products, a probe costs more than a better strategy could save.
cdef double LEAST_PROBED_PRODUCTS = 2e7
# The slack screen takes so many times as long over wide rows as the pair screen.
cdef double SLACK_COST = 1.5
# Bounds from earlier rounds leave about this share of the products, for eight bits to save on.
# The first round or two leave all.
cdef double BOUNDED_SHARE = 0.4


cdef struct Terms:
    double row_budget  # in bytes
    double rounds  # at most
    bint is_reused, reads_are_dear
    bint sorts  # Pairs that keep a packed copy also keep bounds.


cdef Strategy select_strategy(const Round* round, Strategy opening, name, Terms terms, Team team):
    """`name` overrides the selection. `opening` is the first round's strategy, in the second."""
    cdef Index width = round.points.width, count = round.centroids.count
    cdef Index rows = round.points.count
    if name == "plain" or (name is None and (rows < LEAST_SCREENED_ROWS or width > WIDEST_SLACK)):
        return Plain.__new__(Plain)
    cdef bint is_chosen = name is None
    cdef bint repays_probe = <double>rows * count * width >= LEAST_PROBED_PRODUCTS
    cdef bint is_short = repays_probe and is_short_run(round, terms)
    is_short &= round.guesses == NULL or isinstance(opening, Pairs)  # With guesses it would sort.
    cdef bint may_be_direct = is_chosen and opening is None and not is_short
    if may_be_direct and suits_direct(round, may_keep_copy(round, terms)):
        name = "direct"
    if name is None and (width > WIDEST_PAIRS or count > MOST_PAIR_CENTROIDS):
        name = "slack"
    cdef bint probes = name is None and repays_probe
    cdef Gauge gauge = None
    if not (opening is None or isinstance(opening, Direct)):
        gauge = (<Screening>opening).gauge
    if gauge is None and probes and count * width >= LEAST_REMOTE_VALUES:
        gauge = gauge_of_groups(&round.points, most_origins(round, terms.row_budget))
    if gauge is None:
        gauge = gauge_around(&round.points)
    cdef bint is_large = count * (width + SCORE_COLUMNS) >= LEAST_BOUNDED_VALUES
    is_large |= width >= LEAST_BOUNDED_WIDTH or is_short
    if name is None and terms.is_reused and not (is_large or gauge.origin_count > 1):
        name = "slack"
    # Bundles need labels to be sorted by, and the first means are a fairer probe than a start.
    terms.sorts = round.guesses != NULL or sorting_pays(round, gauge, terms.rounds)
    terms.sorts &= not isinstance(opening, Direct)  # Its own bounds have closed too little.
    cdef bint is_opening = terms.is_reused and terms.sorts and round.guesses == NULL
    is_opening &= name not in ("slack", "direct")
    terms.is_reused &= not is_opening
    cdef Probe probe
    probes &= name is None and width >= LEAST_PAIR_WIDTH
    if probes:
        probe = probe_rows(round, gauge)
        if opening is not None and terms.rounds <= HASTY_ROUNDS:
            terms.sorts &= probe.clear_pairs >= LEAST_CLEAR_PAIRS
    if name is None:
        name = quickest_screen(round, gauge, terms, &probe if probes else NULL)
    cdef Strategy strategy = new_screen(round, gauge, name, opening, terms, team)
    if opening is not None:  # Its pages have been touched already.
        (<Screening>strategy).previous = (<Screening>opening).previous
    strategy.is_opening = is_opening
    if is_chosen and name == "direct" and not terms.reads_are_dear:
        (<Direct>strategy).may_yield = bundling_within(terms, round, gauge, 16).rows > 0
    return strategy


cdef inline bint may_keep_copy(const Round* round, Terms terms) noexcept:
    """Of 16 bits a value, beside the slack."""
    return terms.is_reused and terms.row_budget >= 4 + 2 * round.points.width


cdef bint is_short_run(const Round* round, Terms terms) noexcept:
    cdef Index width = round.points.width
    if not (LEAST_SHORT_WIDTH <= width < LEAST_BOUNDED_WIDTH and may_keep_copy(round, terms)):
        return False
    return terms.rounds <= min(width / SHORT_ROUND_COLUMNS, MOST_SHORT_ROUNDS)


cdef bint sorting_pays(const Round* round, Gauge gauge, double rounds) noexcept:
    """Costs are in cycles for a row."""
    cdef Index width = round.points.width, count = round.centroids.count
    cdef double packing = width * (round.points.item_size / 5.0 + 0.5) + SORTING_COST
    cdef int bits = 16 if gauge.origin_count > 1 else 8
    cdef double pair = pair_columns(width, bits) / kernels.byte_products
    cdef double saving = pair * (EARLY_CLOSED_SHARE * count / gauge.origin_count - OWN_CENTROIDS)
    return (rounds - 1.5) * max(saving, packing / PATIENT_ROUNDS) > packing


cdef Strategy new_screen(
    const Round* round, Gauge gauge, name, Strategy opening, Terms terms, Team team
):
    cdef Slack slack
    if name in ("slack", "direct"):
        slack = Slack() if name == "slack" else Direct()
        slack.allocate(round, gauge, may_keep_copy(round, terms))
        return slack
    cdef int bits = {"pairs8": 8, "pairs16": 16, "heads": 8}[name]
    cdef Pairs pairs = Pairs.__new__(Pairs)
    if isinstance(opening, Pairs):
        pairs.allocate(round, gauge, bits, (<Pairs>opening).places)
    else:
        pairs.allocate(round, gauge, bits, places_by_origin(round, gauge, team))
    cdef Bundling bundling = bundling_within(terms, round, gauge, bits)
    if bundling.rows > 0 and terms.sorts:
        pairs.keep_bounds(round, bundling.rows, team)
    elif bundling.rows > 0:
        pairs.keep_tiles()
        return pairs  # Heads would need the rows sorted.
    # Heads need upper bounds, and so labels. A single round keeps none of them.
    if round.guesses == NULL or gauge.origin_count > 1 or round.points.count > INT32_MAX // 2:
        return pairs
    cdef Index most = widest_head(round, bundling.spare_bytes if terms.is_reused else INFINITY)
    if name == "heads":
        most = min(most, round_up(round.points.width // 3, tile_points))
    else:
        most = 0 if pairs.has_first_bounds() else min(most, most_axes(round, bits))
    if most > 0:
        pairs.try_heads(round, most, name == "heads", team)
    return pairs


cdef Bundling bundling_within(Terms terms, const Round* round, Gauge gauge, int bits) noexcept:
    return choose_bundling(round, gauge, bits, terms.row_budget if terms.is_reused else 0)


cdef str quickest_screen(const Round* round, Gauge gauge, Terms terms, const Probe* probe):
    """Costs are in cycles for a row."""
    cdef Index width = round.points.width, count = round.centroids.count
    cdef bint keeps_8 = bundling_within(terms, round, gauge, 8).rows > 0
    cdef bint keeps_16 = bundling_within(terms, round, gauge, 16).rows > 0
    cdef bint needs_pairs = gauge.origin_count > 1
    if width < LEAST_PAIR_WIDTH:
        return "pairs16" if (keeps_16 and terms.sorts) or needs_pairs else "slack"
    if probe == NULL:
        return "pairs16" if keeps_16 or not terms.is_reused else "slack"
    cdef double products = <double>count * width / kernels.byte_products, reading = width / 5.0
    cdef double fetching = reading * round.points.item_size, packing = fetching + width / 2.0
    cdef double eight = products + count / 8.0, sixteen = 2 * products
    cdef double slack = (SLACK_COST * sixteen + packing) * (1 - probe.clear_rows)
    cdef double share = min(BOUNDED_SHARE + 1.5 / terms.rounds, 1) if terms.sorts else 1
    eight = eight * share + reading if keeps_8 else eight + packing
    sixteen = sixteen * share + 2 * reading if keeps_16 else sixteen + packing
    # Contests of float32 rows are mostly settled in float32, at half the cost.
    eight += probe.close_pairs * (30 + width / (8.0 if round.points.item_size == 4 else 4.0))
    eight += probe.close_rows * (150 + keeps_8 * fetching)
    # With no room for a packed copy, only the slack leaves any row unread.
    if terms.is_reused and not (keeps_16 or needs_pairs):
        if slack - terms.reads_are_dear * fetching * probe.clear_rows < min(eight, sixteen):
            return "slack"
    return "pairs8" if eight < sixteen else "pairs16"


cdef Index most_origins(const Round* round, double row_budget) noexcept:
    """Their tables may take half of what the order of the rows leaves of the budget."""
    cdef Index rows = round.points.count, width = round.points.width
    if rows > INT32_MAX // 2:
        return 1
    cdef double size = origin_bytes(round.centroids.count, width, 16)
    return <Index>(1 + min((row_budget - 5) * rows / 2 / size, rows / round.centroids.count))
