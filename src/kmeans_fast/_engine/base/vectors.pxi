# Arithmetic on single rows.
# Uses: simd/kernels


cdef bint normalise(const double* row, double* unit, Index width) noexcept nogil:
    """Return false for a zero row. `unit` may be `row`."""
    cdef Extent extent = Extent(0, INFINITY)
    cdef double total = 0
    cdef int exponent
    cdef Index column
    kernels.survey_doubles(row, width, &extent)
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
