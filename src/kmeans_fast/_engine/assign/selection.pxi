# Looks at a few of a shard's rows, asks for a plan, and sets up the strategy that it names.
# Uses: simd/kernels, base/buffers, base/thread_pool, assign/gauge, assign/origins, assign/strategy,
#   assign/slack, assign/direct, assign/places, assign/head_probe, assign/pairs, assign/probe,
#   assign/plan

# Below this product of the count of centroids and the width, remote groups are measured in float64
# sooner than they are told apart.
cdef Index LEAST_REMOTE_VALUES = 200


cdef Strategy select_strategy(
    const Round* round, const Shape* shape, Strategy opening, name, ThreadPool pool
):
    """`opening` is the strategy that has served until now, or None. `name` overrides the plan."""
    cdef Findings found = Findings(1, False, Probe(0, 0, 0, 0))
    cdef Method method = method_for(shape, 1)
    if name == "plain" or (name is None and method == PLAIN):
        return Plain.__new__(Plain)
    cdef bint looks = name is None and method != DIRECT and is_probe_worthwhile(shape)
    cdef Gauge gauge = None
    if opening is not None:
        gauge = (<Screening>opening).gauge
    elif looks and shape.centroids * shape.width >= LEAST_REMOTE_VALUES:
        gauge = gauge_of_groups(&round.points, most_origins(shape))
    if gauge is not None:
        found.origin_count = gauge.origin_count
        method = method_for(shape, found.origin_count)
    if gauge is None or (name is None and method != PAIRS and gauge.origin_count > 1):
        gauge = gauge_around(&round.points)
    if looks and method == PAIRS and shape.width >= LEAST_PAIR_WIDTH:
        found.is_probed, found.probe = True, probe_rows(round, gauge)

    cdef Plan plan = plan_for(shape, &found) if name is None else plan_named(shape, &found, name)
    cdef Screening strategy
    if plan.method == PAIRS:
        strategy = new_pairs(round, shape, &plan, gauge, opening, name == "heads", pool)
    else:
        strategy = Slack() if plan.method == SLACK else Direct()
        (<Slack>strategy).allocate(round, gauge, plan.keeps_packed)
    if opening is not None:  # Its pages have been touched already.
        strategy.previous = (<Screening>opening).previous
    strategy.is_opening = plan.is_opening
    return strategy


cdef Pairs new_pairs(
    const Round* round,
    const Shape* shape,
    const Plan* plan,
    Gauge gauge,
    Strategy opening,
    bint forces_heads,
    ThreadPool pool,
):
    cdef Pairs pairs = Pairs.__new__(Pairs)
    if isinstance(opening, Pairs):
        pairs.allocate(round, gauge, plan.bits, (<Pairs>opening).places)
    else:
        pairs.allocate(round, gauge, plan.bits, places_by_origin(round, gauge, pool))
    if plan.bundle_rows > 0:
        pairs.keep_bounds(round, plan.bundle_rows, pool)
    elif plan.keeps_packed:
        pairs.keep_tiles()
        return pairs  # Heads would need the rows sorted.
    # Heads need upper bounds, and so labels. A single round keeps none of them.
    if not shape.has_guesses or gauge.origin_count > 1 or shape.rows > INT32_MAX // 2:
        return pairs
    cdef Index most = widest_head(round, plan.spare_bytes if shape.is_reused else INFINITY)
    if forces_heads:
        most = min(most, round_up(shape.width // 3, tile_points))
    else:
        most = min(most, most_axes(round, plan.bits))
    if most > 0:
        pairs.try_heads(round, most, forces_heads, pool)
    return pairs


cdef Index most_origins(const Shape* shape) noexcept:
    """Their tables may take half of what the order of the rows leaves of the budget."""
    if shape.rows > INT32_MAX // 2:
        return 1
    cdef double size = origin_bytes(shape.centroids, shape.width, 16)
    cdef double room = (shape.row_budget - 5) * shape.rows / 2
    return <Index>(1 + min(room / size, shape.rows / shape.centroids))
