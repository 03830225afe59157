# Looks at a few of a shard's rows, asks for a plan, and sets up the strategy that it names.
# Uses: simd/kernels, base/buffers, base/thread_pool, assign/quantiser, assign/origins,
#   assign/strategy, assign/hamerly, assign/direct, assign/places, assign/prefix_probe,
#   assign/pairs, assign/probe, assign/plan

# Below this product of the count of centroids and the width, remote groups are measured in float64
# sooner than they are told apart.
cdef Index LEAST_REMOTE_VALUES = 200


cdef Strategy select_strategy(
    const Round* round, const Shape* shape, Strategy earlier, name, ThreadPool pool
):
    """`earlier` is the strategy that has served until now, or None. `name` overrides the plan."""
    cdef Findings found = Findings(1, False, Probe(0, 0, 0, 0))
    cdef Method method = method_for(shape, 1)
    if name == "plain" or (name is None and method == PLAIN):
        return Plain.__new__(Plain)
    cdef bint looks = name is None and method != DIRECT and is_probe_worthwhile(shape)
    cdef Quantiser quantiser = None
    if earlier is not None:
        quantiser = (<Filtering>earlier).quantiser
    elif looks and shape.centroids * shape.width >= LEAST_REMOTE_VALUES:
        quantiser = quantiser_of_groups(&round.points, most_origins(shape))
    if quantiser is not None:
        found.origin_count = quantiser.origin_count
        method = method_for(shape, found.origin_count)
    if quantiser is None or (name is None and method != PAIRS and quantiser.origin_count > 1):
        quantiser = quantiser_around(&round.points)
    if looks and method == PAIRS and shape.width >= LEAST_PAIR_WIDTH:
        found.is_probed, found.probe = True, probe_rows(round, quantiser)

    cdef Plan plan = plan_for(shape, &found) if name is None else plan_named(shape, &found, name)
    cdef Filtering strategy
    if plan.method == PAIRS:
        strategy = new_pairs(round, shape, &plan, quantiser, earlier, name == "prefixes", pool)
    else:
        strategy = Hamerly() if plan.method == HAMERLY else Direct()
        (<Hamerly>strategy).allocate(round, quantiser, plan.keeps_packed)
    if earlier is not None:  # Its pages have been touched already.
        strategy.previous = (<Filtering>earlier).previous
    strategy.is_provisional = plan.is_provisional
    return strategy


cdef Pairs new_pairs(
    const Round* round,
    const Shape* shape,
    const Plan* plan,
    Quantiser quantiser,
    Strategy earlier,
    bint forces_prefixes,
    ThreadPool pool,
):
    cdef Pairs pairs = Pairs.__new__(Pairs)
    if isinstance(earlier, Pairs):
        pairs.allocate(round, quantiser, plan.bits, (<Pairs>earlier).places)
    else:
        pairs.allocate(round, quantiser, plan.bits, places_by_origin(round, quantiser, pool))
    if plan.bundle_rows > 0:
        pairs.keep_bounds(round, plan.bundle_rows, pool)
    elif plan.keeps_packed:
        pairs.keep_tiles()
        return pairs  # Prefixes would need the rows sorted.
    # Prefixes need upper bounds, and so labels. A single round keeps none of them.
    if not shape.has_guesses or quantiser.origin_count > 1 or shape.rows > INT32_MAX // 2:
        return pairs
    cdef Index most = widest_prefix(round, plan.spare_bytes if shape.is_reused else INFINITY)
    if forces_prefixes:
        most = min(most, round_up(shape.width // 3, tile_points))
    else:
        most = min(most, most_axes(round, plan.bits))
    if most > 0:
        pairs.try_prefixes(round, most, forces_prefixes, pool)
    return pairs


cdef Index most_origins(const Shape* shape) noexcept:
    """Their tables may take half of what the order of the rows leaves of the budget."""
    if shape.rows > INT32_MAX // 2:
        return 1
    cdef double size = origin_bytes(shape.centroids, shape.width, 16)
    cdef double room = (shape.row_budget - 5) * shape.rows / 2
    return <Index>(1 + min(room / size, shape.rows / shape.centroids))
