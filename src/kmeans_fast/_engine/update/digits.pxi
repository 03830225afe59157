# Splitting values and weights without error into integer digits, on a grid of exponents. Digits are
# narrow enough to be added as int64.


@cython.final
@cython.auto_pickle(True)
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
