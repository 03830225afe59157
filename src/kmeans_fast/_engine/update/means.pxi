# Means: each exact sum divided by its exact weight, rounded once. Twofold doubles decide
# nearly every quotient and know when they cannot; integers of any size divide the rest.
# Uses: simd/kernels, update/digits, update/sums

cdef enum:
    UNTOUCHED, MOVED, UNDECIDED

# Digits worth less than this are left to the error term, which keeps all else clear of underflow.
cdef int LEAST_EXPONENT = -900
cdef double LEFT_OUT = ldexp(1, LEAST_EXPONENT + 64)
cdef double LEAST_SUM = ldexp(1, -700)
# Far above the relative error of a quotient of two twofolds.
cdef double TWOFOLD_ERROR = ldexp(1, -95)
# Short rows are gathered and divided together, up to this many digits, be they touched or not.
cdef Index RUN_DIGITS = 256


cdef struct Twofold:
    # high + low is within `error` of a number.
    double high, low, error


cdef inline double upper_half(double value) noexcept nogil:
    cdef double spread = value * 134217729.0
    return spread - (spread - value)


cdef inline double product_error(double a, double b) noexcept nogil:
    """What a * b loses to rounding (Dekker)."""
    cdef double a_high = upper_half(a), b_high = upper_half(b)
    cdef double a_low = a - a_high, b_low = b - b_high
    return ((a_high * b_high - a * b) + a_high * b_low + a_low * b_high) + a_low * b_low


cdef inline void add_to_twofold(Twofold* number, double term) noexcept nogil:
    number.error += fabs(add_exactly(&number.low, add_exactly(&number.high, term)))


cdef inline Twofold add_digits(
    const int64_t* digits, int count, Index stride, const double* units
) noexcept nogil:
    cdef Twofold number = Twofold(0, 0, 0)
    cdef int place
    cdef int64_t digit
    cdef double rounded
    for place in range(count - 1, -1, -1):
        digit = digits[place * stride]
        if units[place] == 0:
            number.error += LEFT_OUT if digit else 0
            continue
        rounded = <double>digit
        if place == count - 1:
            number.high = rounded * units[place]
        else:
            add_to_twofold(&number, rounded * units[place])
        if digit != <int64_t>rounded:
            add_to_twofold(&number, <double>(digit - <int64_t>rounded) * units[place])
    number.low = add_exactly(&number.high, number.low)
    return number


cdef inline bint divide(
    Twofold total, Twofold weight, bint whole_weight, double* mean
) noexcept nogil:
    """Return whether `mean` is certain. `whole_weight`: it is an integer below 2^49."""
    cdef double quotient = total.high / weight.high
    if total.error == 0 and total.low == 0 and (whole_weight or total.high == 0):
        mean[0] = quotient + 0.0  # One division of exact operands; a zero mean is +0.0.
        return True
    cdef double rest = (total.high - quotient * weight.high) - product_error(quotient, weight.high)
    cdef double lost = add_exactly(&rest, total.low)
    cdef double correction = (rest - quotient * weight.low) / weight.high
    mean[0] = quotient + correction
    if fabs(total.high) < LEAST_SUM:
        return False
    if whole_weight and total.error == 0 and lost == 0:
        return True  # The correction lands on a midpoint only if the true quotient does.
    cdef double doubt = 2 * (total.error + fabs(quotient) * weight.error) / weight.high
    doubt += fabs(quotient) * TWOFOLD_ERROR
    return quotient + (correction - doubt) == quotient + (correction + doubt)


cdef inline double unit_of(int exponent) noexcept nogil:
    return ldexp(1, exponent) if exponent >= LEAST_EXPONENT else 0


cdef struct Divider:
    # Working space for `divide_row`.
    uint64_t* marks  # for each column
    double* units  # for each digit of a weight, then of a sum
    int top  # the weight's top digit that they were made for, or -1


cdef inline int divide_row(
    Grid grid, Divider* divider, const int64_t* row, Index width, double* mean
) noexcept nogil:
    """`row` is laid out as in Sums. Return UNTOUCHED if it has no weight, UNDECIDED or MOVED."""
    cdef int place, top = grid.weight_digits - 1
    cdef double* units = divider.units + grid.weight_digits
    cdef const double* leading_units = units + grid.digits - grid.leading
    cdef const int64_t* sums = row + grid.weight_digits
    while top >= 0 and row[top] == 0:
        top -= 1
    if top < 0:
        return UNTOUCHED
    # In units of the weight's top digit, nothing overflows whatever the weights are.
    if top != divider.top:
        divider.top = top
        for place in range(top + 1):
            divider.units[place] = unit_of((place - top) * grid.bits)
        for place in range(top + grid.digits):
            units[place] = unit_of(grid.exponent + (place - top) * grid.bits)
    cdef bint whole_weight = top == 0 and row[0] >> 49 == 0
    cdef bint is_usual = whole_weight and leading_units[0] >= LEAST_SUM
    cdef Ledger ledger
    ledger.width, ledger.digits, ledger.leading = width, grid.digits, grid.leading
    if is_usual and not kernels.divide_leading(
        sums, &ledger, leading_units, <double>row[0], mean, divider.marks
    ):
        return MOVED
    cdef Twofold total, weight = add_digits(row, top + 1, 1, divider.units)
    cdef bint certain = True
    cdef Index column
    for column in range(width):
        if not is_usual or divider.marks[column]:
            total = add_digits(sums + column, top + grid.digits, width, units)
            certain &= divide(total, weight, whole_weight, mean + column)
    return MOVED if certain else UNDECIDED


cdef int divide_integers(Sums sums, const int64_t* row, Index width, double* mean) except -1:
    cdef Index column
    weight = sums.whole_number(row, sums.grid.weight_digits, 1)
    row += sums.grid.weight_digits
    for column in range(width):
        total = sums.whole_number(row + column, sums.sum_digits, width)
        mean[column] = rounded_ratio(total, weight, sums.grid.exponent)
    return PyErr_CheckSignals()
