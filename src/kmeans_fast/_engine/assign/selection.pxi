# Which strategy suits a shard: by its shape and by a probe of a few of its rows.
# Uses: simd/kernels, base/rows, assign/gauge, assign/origins, assign/strategy, assign/plain,
#   assign/slack, assign/pairs

# With fewer rows, packing the centroids costs more than measuring every distance.
cdef Py_ssize_t LEAST_SCREENED_ROWS = 32
# A bundle's bounds pay from this product of the count of centroids and the width, to which the
# cost of a score adds so many columns.
cdef Py_ssize_t LEAST_BOUNDED_VALUES = 5000
cdef Py_ssize_t SCORE_COLUMNS = 8
# Without them the pair screen is the quicker from this width on, and may pay in eight bits.
cdef Py_ssize_t LEAST_PAIR_WIDTH = 32
# Below this product, remote groups are measured in float64 sooner than they are told apart.
cdef Py_ssize_t LEAST_REMOTE_VALUES = 200
# The proofs of the screens' margins hold up to these sizes.
cdef Py_ssize_t WIDEST_PAIRS = 1 << 16
cdef Py_ssize_t WIDEST_SLACK = 1 << 24
cdef Py_ssize_t MOST_PAIR_CENTROIDS = 1 << 30

# Below this many products, a probe costs more than a better strategy could save.
cdef double LEAST_PROBED_PRODUCTS = 2e7
# A larger probe judges better; one thread measures it.
cdef Py_ssize_t PROBE_ROWS = 16
cdef Py_ssize_t PROBE_CENTROIDS = 512
# An 8-bit estimate of a squared distance is off by about this share of ‖x‖‖c‖.
cdef double EIGHT_BIT_ERROR = 0.035
# Bounds from earlier rounds leave about this share of the products, for eight bits to save on.
cdef double BOUNDED_SHARE = 0.4


cdef Strategy select_strategy(const Round* round, name, double row_budget, bint reads_are_dear):
    """`name` overrides the selection."""
    cdef Py_ssize_t width = round.points.width, count = round.centroids.count
    cdef Py_ssize_t rows = round.points.count
    if name == "plain" or (name is None and (rows < LEAST_SCREENED_ROWS or width > WIDEST_SLACK)):
        return Plain.__new__(Plain)
    if name is None and (width > WIDEST_PAIRS or count > MOST_PAIR_CENTROIDS):
        name = "slack"
    cdef bint probes = name is None and <double>rows * count * width >= LEAST_PROBED_PRODUCTS
    cdef Gauge gauge = None
    if probes and count * width >= LEAST_REMOTE_VALUES:
        gauge = gauge_of_groups(&round.points, most_origins(round, row_budget))
    if gauge is None:
        gauge = gauge_around(&round.points)
    if name is None:
        name = screen_for(round, gauge, row_budget, probes)
    cdef Slack slack
    if name == "slack":
        slack = Slack.__new__(Slack)
        slack.allocate(round, gauge, round.is_reused and row_budget >= 4 + 2 * width)
        return slack
    cdef Pairs pairs = Pairs.__new__(Pairs)
    pairs.allocate(round, gauge, {"pairs8": 8, "pairs16": 16}[name], row_budget)
    return pairs


cdef str screen_for(const Round* round, Gauge gauge, double row_budget, bint probes):
    cdef Py_ssize_t width = round.points.width, count = round.centroids.count
    cdef bint is_large = count * (width + SCORE_COLUMNS) >= LEAST_BOUNDED_VALUES
    cdef bint is_wide = width >= LEAST_PAIR_WIDTH, is_remote = gauge.origin_count > 1
    if not (is_remote or (is_large if round.is_reused else is_wide)):
        return "slack"
    cdef bint keeps_8 = choose_bundle(round, gauge, 8, row_budget) > 0
    cdef bint keeps_16 = choose_bundle(round, gauge, 16, row_budget) > 0
    if probes and is_wide and eight_bits_pay(round, gauge, keeps_8, keeps_16):
        return "pairs8"
    # With no room for a packed copy, only the slack leaves any row unread.
    return "pairs16" if keeps_16 or is_remote or not round.is_reused else "slack"


cdef Py_ssize_t most_origins(const Round* round, double row_budget) noexcept:
    """Their tables may take half of what the order of the rows leaves of the budget."""
    cdef Py_ssize_t rows = round.points.count, width = round.points.width
    if rows > INT32_MAX // 2:
        return 1
    cdef double size = origin_bytes(round.centroids.count, width, 16)
    return <Py_ssize_t>(1 + min((row_budget - 4) * rows / 2 / size, rows / round.centroids.count))


cdef bint eight_bits_pay(const Round* round, Gauge gauge, bint keeps_8, bint keeps_16) except -1:
    """Whether they save more on products and reading than their close calls cost to measure."""
    cdef Py_ssize_t width = round.points.width, count = min(round.centroids.count, PROBE_CENTROIDS)
    cdef Py_ssize_t number, index, nearest, close, close_rows = 0, close_pairs = 0
    cdef Buffer space = Buffer(8 * PROBE_ROWS * (count + width))
    cdef double* squares = <double*>space.data
    cdef const double* table = <const double*>round.centroids.data
    cdef vector[const double*] points
    cdef const double* centre
    cdef double error
    for number in range(PROBE_ROWS):
        index = probed_row(number, round.points.count)
        points.push_back(
            read_rows(&round.points, index, 1, squares + PROBE_ROWS * count + number * width)
        )
    for index in range(count):
        for number in range(PROBE_ROWS):
            squares[number * count + index] = kernels.rough_distance(
                points[number], table + index * width, width
            )
    for number in range(PROBE_ROWS):
        nearest = close = 0
        for index in range(count):
            if squares[index] < squares[nearest]:
                nearest = index
        centre = gauge.origin(gauge.nearest_origin(points[number], width), width)
        error = EIGHT_BIT_ERROR * sqrt(kernels.rough_distance(points[number], centre, width))
        error *= sqrt(kernels.rough_distance(table + nearest * width, centre, width))
        for index in range(count):
            close += squares[index] <= squares[nearest] + 2 * error
        close_rows += close > 1
        close_pairs += close if close > 1 else 0
        squares += count
    # In cycles for a row.
    cdef double products = round.centroids.count * width / 128.0, reading = width / 5.0
    cdef double eight = products + round.centroids.count / 8.0, sixteen = 2 * products
    cdef double packing = reading * round.points.item_size + width / 2.0
    eight = eight * BOUNDED_SHARE + reading if keeps_8 else eight + packing
    sixteen = sixteen * BOUNDED_SHARE + 2 * reading if keeps_16 else sixteen + packing
    cdef double unprobed = sqrt(<double>round.centroids.count / count)
    cdef double calls = close_pairs * unprobed * (40 + width / 3.0)
    calls += close_rows * (150 + (reading * round.points.item_size if keeps_8 else 0))
    return eight + calls / PROBE_ROWS < sixteen
