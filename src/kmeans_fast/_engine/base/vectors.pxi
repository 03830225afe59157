# Arithmetic on single rows and values.
# Uses: simd/kernels


cdef bint normalise(const double* row, double* unit, Index width) noexcept nogil:
    """Return false for a zero row. `unit` may be `row`."""
    cdef Extent extent = Extent(0, INFINITY)
    cdef double total = 0
    cdef int exponent
    cdef Index column
    cdef Rows rows = rows_over(row, 1, width)
    kernels.survey_values(&rows, 0, width, &extent)
    if extent.largest == 0:
        return False
    frexp(extent.largest, &exponent)
    # Two factors, since one alone could overflow. Only the second product can round.
    cdef double first = ldexp(1, 600 if exponent < -900 else 0)
    cdef double second = ldexp(1, -exponent - (600 if exponent < -900 else 0))
    for column in range(width):
        unit[column] = row[column] * first * second
        total += unit[column] * unit[column]
    total = sqrt(total)
    for column in range(width):
        unit[column] /= total
    return True


cdef inline double add_exactly(double* total, double term) noexcept nogil:
    """Add, and return what the rounding lost (Knuth's two-sum)."""
    cdef double before = total[0]
    total[0] = before + term
    cdef double taken = total[0] - before
    return (before - (total[0] - taken)) + (term - taken)
