# A view of a caller's matrix, and how its rows are read.
# Uses: simd/kernels


cdef struct Rows:
    # A contiguous matrix of float64, float32 or uint8, told apart by the size of an item.
    const char* data
    Index count, width, item_size


cdef inline bint is_sparse(object points) noexcept:
    """Sparse rows have no buffer. The passes leave their work to a method of the same name."""
    return not PyObject_CheckBuffer(points)


cdef Rows rows_of(object matrix) except *:
    cdef Py_buffer view
    PyObject_GetBuffer(matrix, &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT)
    cdef char code = view.format[1] if view.format[1] else view.format[0]
    cdef bint readable = view.ndim == 2 and code in b"dfB"
    cdef Rows rows
    if readable:
        rows = Rows(<const char*>view.buf, view.shape[0], view.shape[1], view.itemsize)
    PyBuffer_Release(&view)
    if not readable:
        raise TypeError("the engine reads matrices of float64, float32 or uint8")
    return rows


cdef Rows doubles_of(object matrix) except *:
    cdef Rows rows = rows_of(matrix)
    if rows.item_size != 8:
        raise TypeError("the engine needs a matrix of float64 here")
    return rows


cdef inline const double* read_rows(
    const Rows* rows, Index first, Index count, double* space
) noexcept nogil:
    """Return rows as doubles: in place if they are doubles, else widened into `space`."""
    cdef Index size = count * rows.width
    cdef const char* start = rows.data + first * rows.width * rows.item_size
    if rows.item_size == 8:
        return <const double*>start
    if rows.item_size == 4:
        kernels.widen_floats(<const float*>start, size, space)
    else:
        kernels.widen_bytes(<const uint8_t*>start, size, space)
    return space


cdef inline void prefetch_row(const Rows* rows, Index row) noexcept nogil:
    cdef Index size = rows.width * rows.item_size
    kernels.prefetch_bytes(rows.data + row * size, min(size, 4096))


cdef inline Index probed_row(Index index, Index count) noexcept nogil:
    """Steps by the golden ratio, which cannot fall in with a period in the data."""
    cdef double turns = index * 0.6180339887498949
    return <Index>((turns - <Index>turns) * count)


cdef inline double value_at(const Rows* rows, Index row, Index column) noexcept nogil:
    cdef Rows values = Rows(rows.data, rows.count * rows.width, 1, rows.item_size)
    cdef double space
    return read_rows(&values, row * rows.width + column, 1, &space)[0]
