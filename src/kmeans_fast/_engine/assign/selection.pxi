# Which strategy suits a shard: by its shape and by a probe of a few of its rows.
# Uses: simd/kernels, base/buffers, base/team, assign/gauge, assign/origins, assign/strategy,
#   assign/plain, assign/slack, assign/direct, assign/places, assign/head_probe, assign/pairs,
#   assign/probe, assign/sorting

# With fewer rows, packing the centroids costs more than measuring every distance.
cdef Index LEAST_SCREENED_ROWS = 32
# A bundle's bounds pay from this product of the count of centroids and the width, to which the
# cost of a score adds so many columns.
cdef Index LEAST_BOUNDED_VALUES = 8000
cdef Index SCORE_COLUMNS = 8
# From this width on they pay for any count: the slack's one scale gets coarse, and its rows slow.
cdef Index LEAST_BOUNDED_WIDTH = 128
# From this width on, pairs wins a short run even without them: the slack has no time to close rows.
cdef Index LEAST_SHORT_WIDTH = 48
# It then wins a long one too, if a row's 8-bit products take so many cycles.
cdef Index LEAST_BOUNDED_CYCLES = 62
# A short run has up to a round for every so many columns, and no more than so many.
cdef double SHORT_ROUND_COLUMNS = 4, MOST_SHORT_ROUNDS = 16
# Below this product, remote groups are measured in float64 sooner than they are told apart.
cdef Index LEAST_REMOTE_VALUES = 200
# Or below this one, if the slack's screen could tell few rows. Against a group's spread, its error
# grows with the width times the factor by which the groups shrink the scale.
cdef Index LEAST_VERY_REMOTE_VALUES = 80
cdef double VERY_REMOTE = 2000
# In fewer rounds, a packed copy does not earn its making against measuring rows as they lie.
cdef double LEAST_COPIED_ROUNDS = 4
# The proofs of the screens' margins hold up to these sizes.
cdef Index WIDEST_PAIRS = 1 << 16
cdef Index WIDEST_SLACK = 1 << 24
cdef Index MOST_PAIR_CENTROIDS = 1 << 25

# Below this many products, a probe costs more than a better strategy could save.
cdef double LEAST_PROBED_PRODUCTS = 2e7
# The slack screen takes so many times as long over wide rows as the pair screen.
cdef double SLACK_COST = 1.5
# After their first round, bounds leave this share of the products for eight bits to save on, and
# less of it the more pairs are clear.
cdef double BOUNDED_SHARE = 0.6, MOST_SPARED_SHARE = 0.9
# Rounds on a packed copy have about this share of the probe's contests, as the centroids settle.
cdef double LASTING_CONTESTS = 0.6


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
    cdef bint wants_pairs = repays_probe and is_short_run(round, terms)
    wants_pairs &= round.guesses == NULL or isinstance(opening, Pairs)  # Guesses would sort it.
    cdef Gauge gauge = None
    if is_chosen and opening is None and suits_direct(round, may_keep_copy(round, terms)):
        wants_pairs = repays_probe and copy_beats_direct(round, terms)
        name = None if wants_pairs else "direct"
        gauge = gauge_around(&round.points)  # Direct needs no groups, and pairs has found none.
    if name is None and (width > WIDEST_PAIRS or count > MOST_PAIR_CENTROIDS):
        name = "slack"
    cdef bint probes = name is None and repays_probe
    if not (opening is None or isinstance(opening, Direct)):
        gauge = (<Screening>opening).gauge
    if gauge is None:
        gauge = choose_gauge(round, terms, probes)
    wants_pairs &= not gauge.spans_groups  # No screen tells their rows, but slack closes them.
    if name is None and terms.is_reused and not (wants_pairs or suits_pairs(round, gauge)):
        name = "slack"
    cdef double least_clear = 0
    if opening is not None:
        least_clear = least_clear_pairs(round, gauge, terms.rounds)
    cdef Probe found
    cdef const Probe* probe = NULL
    probes &= name is None and (width >= LEAST_PAIR_WIDTH or least_clear > 0)
    if probes:
        found, probe = probe_rows(round, gauge), &found
    # Bundles need labels to be sorted by, and the first means are a fairer probe than a start.
    terms.sorts = round.guesses != NULL or sorting_pays(round, gauge, terms.rounds, probe)
    terms.sorts &= not isinstance(opening, Direct)  # Its own bounds have closed too little.
    terms.sorts &= not (probes and probe.clear_pairs < least_clear)
    cdef bint is_opening = terms.is_reused and terms.sorts and round.guesses == NULL
    is_opening &= name not in ("slack", "direct")
    terms.is_reused &= not is_opening
    if name is None:
        name = quickest_screen(round, gauge, terms, probe)
    cdef Strategy strategy = new_screen(round, gauge, name, opening, terms, team)
    if opening is not None:  # Its pages have been touched already.
        (<Screening>strategy).previous = (<Screening>opening).previous
    strategy.is_opening = is_opening
    if is_chosen and name == "direct" and not terms.reads_are_dear:
        (<Direct>strategy).may_yield = bundling_within(terms, round, gauge, 16).rows > 0
    return strategy


cdef Gauge choose_gauge(const Round* round, Terms terms, bint seeks_groups):
    cdef Index values = round.centroids.count * round.points.width
    cdef Gauge groups = None
    cdef Index least = LEAST_REMOTE_VALUES
    if repays_copy(round, terms):
        least = LEAST_VERY_REMOTE_VALUES
    if seeks_groups and values >= least:
        groups = gauge_of_groups(&round.points, most_origins(round, terms.row_budget))
    if groups is not None and values >= LEAST_REMOTE_VALUES:
        return groups
    cdef Gauge whole = gauge_around(&round.points)
    whole.spans_groups = groups is not None
    if groups is None or round.centroids.count <= groups.origin_count + 1:
        return whole  # The rows of a group with one centroid are closed on any scale.
    return groups if groups.scale * round.points.width > VERY_REMOTE * whole.scale else whole


cdef bint suits_pairs(const Round* round, Gauge gauge) noexcept:
    cdef Index width = round.points.width, count = round.centroids.count
    if width >= LEAST_SHORT_WIDTH and count * width >= LEAST_BOUNDED_CYCLES * kernels.byte_products:
        return True
    if count * (width + SCORE_COLUMNS) >= LEAST_BOUNDED_VALUES:
        return True
    return width >= LEAST_BOUNDED_WIDTH or gauge.origin_count > 1


cdef bint copy_beats_direct(const Round* round, Terms terms) except -1:
    """Most rows stay open for a while, unless they start from guesses or lie in remote groups."""
    if terms.reads_are_dear or round.guesses != NULL or terms.rounds > LONG_ROUNDS:
        return False
    return repays_copy(round, terms) and gauge_of_groups(&round.points, MOST_ORIGINS) is None


cdef inline bint repays_copy(const Round* round, Terms terms) noexcept:
    return may_keep_copy(round, terms) and terms.rounds >= LEAST_COPIED_ROUNDS


cdef inline bint may_keep_copy(const Round* round, Terms terms) noexcept:
    """Of 16 bits a value, beside the slack."""
    return terms.is_reused and terms.row_budget >= 4 + 2 * round.points.width


cdef bint is_short_run(const Round* round, Terms terms) noexcept:
    cdef Index width = round.points.width
    if not (LEAST_SHORT_WIDTH <= width < LEAST_BOUNDED_WIDTH and may_keep_copy(round, terms)):
        return False
    return terms.rounds <= min(width / SHORT_ROUND_COLUMNS, MOST_SHORT_ROUNDS)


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
    cdef Index width = round.points.width
    # Without bounds, other groups' centroids are still ruled out by their lengths.
    cdef double count = <double>round.centroids.count / (1 if terms.sorts else gauge.origin_count)
    cdef bint keeps_8 = bundling_within(terms, round, gauge, 8).rows > 0
    cdef bint keeps_16 = bundling_within(terms, round, gauge, 16).rows > 0
    cdef bint needs_pairs = gauge.origin_count > 1
    if width < LEAST_PAIR_WIDTH:
        return "pairs16" if (keeps_16 and terms.sorts) or needs_pairs else "slack"
    if probe == NULL:
        return "pairs16" if keeps_16 or not terms.is_reused else "slack"
    cdef double products = count * width / kernels.byte_products, reading = width / 5.0
    cdef double fetching = reading * round.points.item_size, packing = fetching + width / 2.0
    cdef double eight = products + count / 8.0, sixteen = 2 * products
    cdef double slack = (SLACK_COST * sixteen + packing) * (1 - probe.clear_rows)
    cdef double share = BOUNDED_SHARE * (1 - MOST_SPARED_SHARE * probe.clear_pairs ** 2)
    share = min(share + 1 / terms.rounds, 1) if terms.sorts else 1
    eight = eight * share + reading if keeps_8 else eight + packing
    sixteen = sixteen * share + 2 * reading if keeps_16 else sixteen + packing
    # Contests of float32 rows are mostly settled in float32, at half the cost.
    cdef double measuring = 30 + width / (8.0 if round.points.item_size == 4 else 4.0)
    cdef double contests = probe.close_pairs * measuring
    contests += probe.close_rows * (150 + keeps_8 * fetching)
    eight += contests * (LASTING_CONTESTS if keeps_8 else 1)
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
