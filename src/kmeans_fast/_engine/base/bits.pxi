# Doubles taken apart, and added without error.


cdef inline uint64_t bits_of(double value) noexcept nogil:
    cdef uint64_t bits
    memcpy(&bits, &value, 8)
    return bits


cdef inline uint64_t split_double(double value, int* power) noexcept nogil:
    """Return the integer with abs(value) = integer * 2^(power - 1074)."""
    cdef uint64_t bits = bits_of(value), hidden = <uint64_t>1 << 52
    cdef int field = (bits >> 52) & 2047
    power[0] = max(field - 1, 0)
    return (bits & (hidden - 1)) | (hidden if field else 0)


cdef inline double add_exactly(double* total, double term) noexcept nogil:
    """Add, and return what the rounding lost (Knuth's two-sum)."""
    cdef double before = total[0]
    total[0] = before + term
    cdef double taken = total[0] - before
    return (before - (total[0] - taken)) + (term - taken)
