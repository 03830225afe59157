# The grid of exponents on which simd/digits.h splits values and weights into integer digits.
# Digits are narrow enough to be added as int64.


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
