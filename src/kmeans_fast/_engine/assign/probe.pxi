# How hard a shard's rows are to label, judged by the exact distances of a few.
# Uses: simd/kernels, base/rows, assign/quantiser, assign/strategy

# A larger probe judges better; one thread measures it. So a small shard gets fewer rows.
cdef Index LEAST_PROBE_ROWS = 4, MOST_PROBE_ROWS = 24, ROWS_PER_PROBE_ROW = 256
cdef Index PROBE_CENTROIDS = 256
# Eight bits move a row by about this share of its length.
cdef double EIGHT_BIT_RESIDUAL = 0.008
# That holds until its largest value is this many times its typical one, and then grows with it.
cdef double USUAL_PEAK = 3.5
# A row's slack outlasts most rounds if its second centroid is this many times as far as its first.
cdef double CLEAR_RATIO = 1.25
# From this width on the pair filter beats Hamerly's even without bounds, and eight bits may pay.
cdef Index LEAST_PAIR_WIDTH = 32


cdef struct Probe:
    # For each row on average.
    double near_tie_rows  # Eight bits cannot tell its nearest centroid.
    double near_tie_pairs  # the candidates that are then measured
    double clear_rows
    double far_pairs  # the share of the centroids that are that far


cdef struct Rounding:
    double length, residual


cdef Rounding to_eight_bits(const double* row, const double* centre, Index width) noexcept:
    cdef double peak = 0, length = sqrt(kernels.rough_distance(row, centre, width))
    cdef Index column
    for column in range(width):
        peak = max(peak, abs(row[column] - centre[column]))
    peak *= sqrt(<double>width) / USUAL_PEAK
    return Rounding(length, EIGHT_BIT_RESIDUAL * max(length, peak))


cdef Probe probe_rows(const Round* round, Quantiser quantiser) except *:
    cdef Index width = round.points.width, count = min(round.centroids.count, PROBE_CENTROIDS)
    cdef Index number, index, nearest, close, near
    cdef Buffer space = Buffer(8 * (count + width))
    cdef double* squares = <double*>space.data
    cdef const double* table = <const double*>round.centroids.data
    cdef const double* point
    cdef const double* centre
    cdef Index rows = round.points.count // ROWS_PER_PROBE_ROW
    rows = min(max(rows, LEAST_PROBE_ROWS), MOST_PROBE_ROWS)
    cdef double error, share = 1.0 / rows
    cdef Rounding row, centroid
    # So few rows may miss the close ones, which cost most. Half of one is counted beforehand.
    cdef Probe probe = Probe(share / 2, share, 0, 0)
    # The centroids that are left out bring more rivals, but also a nearer winner.
    cdef double unprobed = sqrt(sqrt(<double>round.centroids.count / count))
    for number in range(rows):
        point = read_rows(&round.points, probed_row(number, round.points.count), 1, squares + count)
        nearest = close = near = 0
        for index in range(count):
            squares[index] = kernels.rough_distance(point, table + index * width, width)
            if squares[index] < squares[nearest]:
                nearest = index
        centre = quantiser.origin(quantiser.nearest_origin(point, width), width)
        row = to_eight_bits(point, centre, width)
        centroid = to_eight_bits(table + nearest * width, centre, width)
        error = 2 * (row.residual * centroid.length + row.length * centroid.residual)
        for index in range(count):
            close += squares[index] <= squares[nearest] + 2 * error
            near += squares[index] <= squares[nearest] * CLEAR_RATIO * CLEAR_RATIO
        probe.near_tie_rows += share * (close > 1)
        probe.near_tie_pairs += share * (close > 1) * close * unprobed
        probe.clear_rows += share * (near == 1)
        probe.far_pairs += share * (count - near) / count
    return probe
