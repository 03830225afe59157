# A view of a caller's matrix, and how its rows are read.
# Uses: simd/kernels


cdef Rows rows_of(object matrix) except *:
    cdef Py_buffer view
    PyObject_GetBuffer(matrix, &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT)
    cdef char code = view.format[1] if view.format[1] else view.format[0]
    cdef Rows rows
    try:
        if view.ndim != 2:
            raise TypeError("the engine reads matrices")
        rows = Rows(<const char*>view.buf, view.shape[0], view.shape[1], kind_of(code))
    finally:
        PyBuffer_Release(&view)
    return rows


cdef inline ValueKind kind_of(char code) except *:
    """From a format character of the buffer protocol."""
    if code == c"d":
        return ValueKind.float64
    if code == c"f":
        return ValueKind.float32
    if code == c"e":
        return ValueKind.float16
    if code == c"b":
        return ValueKind.int8
    if code == c"B":
        return ValueKind.uint8
    raise TypeError("the engine reads values of float64, float32, float16, uint8 or int8")


cdef Rows doubles_of(object matrix) except *:
    cdef Rows rows = rows_of(matrix)
    if rows.kind != ValueKind.float64:
        raise TypeError("the engine needs a matrix of float64 here")
    return rows


cdef inline bint fits_float32(const Rows* rows) noexcept nogil:
    """Whether float32 holds every value of this kind exactly."""
    return rows.kind != ValueKind.float64


cdef inline const double* read_rows(
    const Rows* rows, Index first, Index count, double* space
) noexcept nogil:
    """Return rows as doubles: in place if they are doubles, else widened into `space`."""
    if rows.kind == ValueKind.float64:
        return <const double*>rows.data + first * rows.width
    kernels.widen_values(rows, first * rows.width, (first + count) * rows.width, space)
    return space


cdef inline void prefetch_row(const Rows* rows, Index row) noexcept nogil:
    kernels.prefetch_bytes(row_address(rows[0], row), min(rows.width * value_bytes(rows[0]), 4096))


cdef inline Index probed_row(Index index, Index count) noexcept nogil:
    """Steps by the golden ratio, which cannot fall in with a period in the data."""
    cdef double turns = index * 0.6180339887498949
    return <Index>((turns - <Index>turns) * count)


cdef inline double value_at(const Rows* rows, Index row, Index column) noexcept nogil:
    cdef double value
    kernels.widen_values(rows, row * rows.width + column, row * rows.width + column + 1, &value)
    return value
