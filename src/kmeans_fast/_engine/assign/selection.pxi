# Which strategy suits a shard: by its shape and, for wide rows, by a probe of a few of them.
# Uses: simd/kernels, base/rows, base/distances, assign/gauge, assign/strategy, assign/plain,
#   assign/slack, assign/pairs, assign/axes, assign/heads

# With fewer rows, packing the centroids costs more than measuring every distance.
cdef Py_ssize_t LEAST_SCREENED_ROWS = 32
# Handling pairs one by one pays from this width, count of centroids, and product of the two.
cdef Py_ssize_t LEAST_PAIR_WIDTH = 64
cdef Py_ssize_t LEAST_PAIR_CENTROIDS = 32
cdef Py_ssize_t LEAST_PAIR_VALUES = 8192
# The proofs of the screens' margins and the packing of their indices hold up to these sizes.
cdef Py_ssize_t WIDEST_PAIRS = 1 << 16
cdef Py_ssize_t WIDEST_SLACK = 1 << 24
cdef Py_ssize_t MOST_PAIR_CENTROIDS = 1 << 24

# Below this many pairs, the probe costs more than a better strategy could save.
cdef double LEAST_PROBED_PAIRS = 2e5
# A larger probe judges better; one thread measures it.
cdef Py_ssize_t PROBE_ROWS = 24
cdef Py_ssize_t PROBE_CENTROIDS = 256
# Heads pay if they leave at most this share of the pairs to estimate.
cdef double HEAD_SHARE = 0.06
# An 8-bit estimate of a squared distance is off by about this share of ‖x‖‖c‖.
cdef double EIGHT_BIT_ERROR = 0.04
# Bounds from earlier rounds leave up to this share of the estimates, for eight bits to save on.
cdef double BOUNDED_SHARE = 0.5


cdef Strategy select_strategy(const Round* round, name, double row_budget, bint reads_are_dear):
    """`name` overrides the selection. Heads read every row, so not where reads are dear."""
    cdef Py_ssize_t width = round.points.width, count = round.centroids.count
    if name is None:
        if round.points.count < LEAST_SCREENED_ROWS or width > WIDEST_SLACK:
            name = "plain"
        elif not (
            LEAST_PAIR_WIDTH <= width <= WIDEST_PAIRS
            and LEAST_PAIR_CENTROIDS <= count <= MOST_PAIR_CENTROIDS
            and width * count >= LEAST_PAIR_VALUES
        ):
            name = "slack"
        elif <double>round.points.count * count < LEAST_PROBED_PAIRS:
            name = "pairs16"
    if name == "plain":
        return Plain.__new__(Plain)
    cdef Gauge gauge = gauge_around(&round.points)
    cdef Slack slack
    if name == "slack":
        slack = Slack.__new__(Slack)
        slack.allocate(round, gauge, row_budget >= 4 + 2 * width)
        return slack

    cdef Buffer axes = principal_axes(&round.points, gauge) if name in (None, "heads") else None
    cdef Shares shares
    if name is None:
        shares = probe_screens(round, gauge, <const double*>axes.data)
        # In cycles: what eight bits save on an estimate, over what measuring a close call costs.
        limit = (width / 64.0) / (100 + width / 2.5) * (BOUNDED_SHARE if row_budget > 0 else 1)
        name = "pairs8" if shares.eight_bits <= limit else "pairs16"
        if shares.heads <= HEAD_SHARE and not reads_are_dear:
            name = "heads"
    cdef Heads heads
    if name == "heads":
        heads = Heads.__new__(Heads)
        heads.allocate(round, gauge, axes, row_budget)
        return heads
    cdef Pairs pairs = Pairs.__new__(Pairs)
    pairs.allocate(round, gauge, {"pairs8": 8, "pairs16": 16}[name], row_budget)
    return pairs


cdef struct Shares:
    # Of the centroids, those besides the nearest that a screen could not rule out.
    double heads, eight_bits


cdef Shares probe_screens(const Round* round, Gauge gauge, const double* axes) except *:
    cdef Py_ssize_t width = round.points.width, count = min(round.centroids.count, PROBE_CENTROIDS)
    cdef Py_ssize_t number, index, by_heads = -PROBE_ROWS, by_eight_bits = -PROBE_ROWS
    cdef Buffer space = Buffer(8 * ((2 + head_columns) * count + width))
    cdef double* heads = <double*>space.data
    cdef double* norms = heads + head_columns * count
    cdef double* squares = norms + count
    cdef const double* centre = <const double*>gauge.centre.data
    cdef const double* table = <const double*>round.centroids.data
    cdef const double* point
    cdef double head[head_columns]
    cdef double error, upper, nearest
    for index in range(count):
        norms[index] = sqrt(kernels.rough_distance(table + index * width, centre, width))
        find_head(table + index * width, width, gauge, axes, heads + index * head_columns)
    for number in range(PROBE_ROWS):
        # Rows that the axes were not fitted to.
        index = probed_row(AXES_ROWS + number, round.points.count)
        point = read_rows(&round.points, index, 1, squares + count)
        find_head(point, width, gauge, axes, head)
        error = EIGHT_BIT_ERROR * sqrt(kernels.rough_distance(point, centre, width))
        upper = nearest = INFINITY
        for index in range(count):
            squares[index] = kernels.rough_distance(point, table + index * width, width)
            nearest = min(nearest, squares[index])
            upper = min(upper, squares[index] + error * norms[index])
        nearest = gauge.above(nearest) + HEAD_ERROR
        for index in range(count):
            by_eight_bits += squares[index] - error * norms[index] <= upper
            by_heads += distance(head, heads + index * head_columns, head_columns) <= nearest ** 2
    cdef double pairs = PROBE_ROWS * count
    return Shares(by_heads / pairs, by_eight_bits / pairs)
