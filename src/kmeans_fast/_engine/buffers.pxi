# Memory: buffers that the engine owns, and views of the callers' arrays.

cdef object new_array = np.empty
cdef object new_zeros = np.zeros
cdef object BYTE = np.dtype(np.uint8)

cdef enum:
    LINE = 64  # bytes in a cache line
    HUGE_PAGE = 1 << 21


cdef inline Py_ssize_t round_up(Py_ssize_t value, Py_ssize_t unit) noexcept nogil:
    return (value + unit - 1) // unit * unit


cdef char* address_of(object array) except? NULL:
    """The start of a contiguous array, which the caller keeps alive."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS)
    cdef char* address = <char*>view.buf
    PyBuffer_Release(&view)
    return address


@cython.final
@cython.no_gc
cdef class Buffer:
    """Bytes that start on a cache line, with spare ones after them for vectors to run into.

    numpy allocates them: it raises MemoryError, and asks for huge pages where they pay.
    """
    cdef char* data
    cdef Py_ssize_t size, offset
    cdef object array
    cdef bint final  # Written for the last time, so copies of a shard may share it.

    def __cinit__(self, Py_ssize_t size, bint zeroed=False, size_t unit=LINE):
        self.size = size
        cdef Py_ssize_t room = round_up(size + 2 * LINE, unit) + unit
        self.array = (new_zeros if zeroed else new_array)(room, BYTE)
        cdef char* start = address_of(self.array)
        self.offset = -<size_t>start % unit
        self.data = start + self.offset

    cdef object bytes(self):
        return self.array[self.offset:self.offset + self.size]

    def __reduce__(self):
        return Buffer, (self.size,), (self.bytes(), self.final)

    def __setstate__(self, state):
        content, self.final = state
        self.bytes()[:] = content

    def __deepcopy__(self, _memo):
        if self.final:
            return self
        # Dask makes a copy in every round, and faults on small pages would cost more than copying.
        cdef size_t unit = HUGE_PAGE if 2 * self.size > HUGE_PAGE else LINE
        cdef Buffer copy = Buffer(self.size, False, unit)
        with nogil:
            memcpy(copy.data, self.data, self.size)
        return copy


cdef inline char* carve(char** scratch, Py_ssize_t size) noexcept nogil:
    """Take the next piece of a worker's scratch memory; it uses up to `size + 2 * LINE` bytes."""
    cdef char* piece = scratch[0]
    scratch[0] += round_up(size, LINE) + LINE
    return piece


cdef struct Rows:
    # A contiguous matrix of float64, float32 or uint8, told apart by the size of an item.
    const char* data
    Py_ssize_t count, width, item_size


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
    const Rows* rows, Py_ssize_t first, Py_ssize_t count, double* space
) noexcept nogil:
    """Return rows as doubles: in place if they are doubles, else widened into `space`."""
    cdef Py_ssize_t size = count * rows.width
    cdef const char* start = rows.data + first * rows.width * rows.item_size
    if rows.item_size == 8:
        return <const double*>start
    if rows.item_size == 4:
        kernels.widen_floats(<const float*>start, size, space)
    else:
        kernels.widen_bytes(<const uint8_t*>start, size, space)
    return space


cdef inline void prefetch_row(const Rows* rows, Py_ssize_t row) noexcept nogil:
    cdef Py_ssize_t size = rows.width * rows.item_size
    kernels.prefetch_bytes(rows.data + row * size, min(size, 4096))
