# Splitting values and weights without error into integer digits, on a grid of exponents. Digits are
# narrow enough to be added as int64.
# Uses: base/bits


@cython.final
cdef class Grid:
    """value = Σ digit[i] × 2^(exponent + i × bits), and the same for weights.

    The `leading` digits, one or two, hold nearly every value whole.
    """
    cdef readonly int bits, exponent, digits, leading, weight_exponent, weight_digits
    cdef readonly bint weighted

    def __init__(self, int bits, int exponent, int digits, int leading, int weight_exponent,
                 int weight_digits, bint weighted):
        self.bits, self.exponent, self.digits, self.leading = bits, exponent, digits, leading
        self.weight_exponent, self.weight_digits = weight_exponent, weight_digits
        self.weighted = weighted


cdef struct Weight:
    # Its nonzero digits and their places.
    int count
    int64_t[8] factors
    int[8] places


cdef extern from *:
    # Pointers to memory that nothing else in the function touches.
    ctypedef int64_t* Digits "int64_t* __restrict"


cdef inline bint move_digits(
    const double* point,
    Py_ssize_t width,
    const double* rounders,
    int64_t weight,
    bint has_low,
    Digits into_high,
    Digits into_low,
    bint leaves,
    Digits out_of_high,
    Digits out_of_low,
) noexcept nogil:
    """Move the leading digits of a point. Return whether it has more.

    Adding 1.5 × 2^52 units rounds a value to whole units, whose count is then in its low bits.
    Called with constant flags, this vectorises.
    """
    cdef Py_ssize_t column
    cdef double rest, lifted, high = rounders[0], low = (rounders - 1)[0] if has_low else 0
    cdef int64_t piece
    cdef uint64_t any_rest = 0
    for column in range(width):
        lifted = point[column] + high
        rest = point[column] - (lifted - high)
        piece = <int64_t>(bits_of(lifted) - bits_of(high)) * weight
        into_high[column] += piece
        if leaves:
            out_of_high[column] -= piece
        if has_low:
            lifted = rest + low
            rest -= lifted - low
            piece = <int64_t>(bits_of(lifted) - bits_of(low)) * weight
            into_low[column] += piece
            if leaves:
                out_of_low[column] -= piece
        any_rest |= bits_of(rest)
    return any_rest << 1 != 0


cdef inline bint move_leading(
    const double* point,
    Py_ssize_t width,
    const double* rounder,
    int64_t weight,
    int leading,
    int64_t* into,
    int64_t* out_of,
) noexcept nogil:
    """Spells out the cases of move_digits. The pointers are those of the top digit."""
    if leading == 1 and out_of == NULL:
        return move_digits(point, width, rounder, weight, False, into, NULL, False, NULL, NULL)
    if leading == 1:
        return move_digits(point, width, rounder, weight, False, into, NULL, True, out_of, NULL)
    if out_of == NULL:
        return move_digits(
            point, width, rounder, weight, True, into, into - width, False, NULL, NULL
        )
    return move_digits(
        point, width, rounder, weight, True, into, into - width, True, out_of, out_of - width
    )


cdef void split_weight(Grid grid, double value, Weight* weight) noexcept nogil:
    cdef int power, bits = grid.bits
    cdef uint64_t digit, whole = split_double(value, &power)
    cdef int shift = power - 1074 - grid.weight_exponent
    if shift < 0:  # Only zeros are shifted out.
        whole, shift = whole >> min(-shift, 63), 0
    cdef int place = shift // bits
    shift %= bits
    weight.count = 0
    while whole and place < grid.weight_digits:  # The caller may have changed the weight since.
        digit = (whole << shift) & ((<uint64_t>1 << bits) - 1)
        weight.factors[weight.count], weight.places[weight.count] = digit, place
        weight.count += digit != 0
        whole >>= bits - shift
        shift = 0
        place += 1
