# The exact sum of a vector, for inertia and total weight. Each double is a 53-bit integer times a
# power of two, so the terms are added as integers, in one pair of bins for each power.
# Uses: simd/kernels, base/buffers

cdef enum:
    POWERS = 4096 + 64  # of a product of two doubles, and of its upper parts
    INFINITE_POWER = 2046  # what split_double gives for infinity and NaN

# The power of two that a total of 1 stands for.
TOTAL_EXPONENT = -2 * 1074


cdef inline void add_wide(uint64_t* bins, int power, uint64_t term) noexcept nogil:
    bins[2 * power] += term
    bins[2 * power + 1] += bins[2 * power] < term


def exact_total(values, weights=None):
    """Return Σ weight × value in units of 2^TOTAL_EXPONENT. Neither is negative."""
    cdef Rows rows = doubles_of(values.reshape(-1, 1))
    cdef const double* value = <const double*>rows.data
    cdef const double* weight = NULL
    if weights is not None:
        weight = <const double*>address_of(weights)
    cdef Buffer space = Buffer(16 * POWERS, True)
    cdef uint64_t* bins = <uint64_t*>space.data
    cdef uint64_t first, second, low = (1 << 27) - 1
    cdef Index at
    cdef int power, other
    cdef bint is_finite = True
    with nogil:
        for at in range(rows.count):
            first = split_double(value[at], &power)
            is_finite &= power < INFINITE_POWER
            if weight == NULL:
                add_wide(bins, power + 1074, first)
                continue
            second = split_double(weight[at], &other)
            is_finite &= other < INFINITE_POWER
            power += other
            add_wide(bins, power, (first & low) * (second & low))
            add_wide(
                bins, power + 27, (first >> 27) * (second & low) + (first & low) * (second >> 27)
            )
            add_wide(bins, power + 54, (first >> 27) * (second >> 27))
    if not is_finite:
        raise ValueError("points or weights changed while they were being read")
    total = 0
    for power in range(POWERS):
        if bins[2 * power] or bins[2 * power + 1]:
            total += (bins[2 * power] + (<object>bins[2 * power + 1] << 64)) << power
    return total
