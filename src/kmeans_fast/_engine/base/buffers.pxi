# Memory that can outlive a call and be pickled, and the addresses of the callers' arrays.

cdef object new_array = np.empty
cdef object new_zeros = np.zeros
cdef object BYTE = np.dtype(np.uint8)

cdef enum:
    LINE = 64  # bytes in a cache line
    HUGE_PAGE = 1 << 21
    SMALL_BUFFER = 1 << 14  # Up to this size, calling numpy would cost more than the memory does.


cdef inline Index round_up(Index value, Index unit) noexcept nogil:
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

    numpy allocates the larger ones: it raises MemoryError, and asks for huge pages where they pay.
    """
    cdef char* data
    cdef Index size, offset
    cdef object array
    cdef bint final  # Written for the last time, so copies of a shard may share it.

    def __cinit__(self, Index size, bint zeroed=False, size_t unit=LINE):
        self.size = size
        cdef Index room = round_up(size + 2 * LINE, unit) + unit
        cdef char* start
        if room <= SMALL_BUFFER:
            self.array = PyByteArray_FromStringAndSize(NULL, room)
            start = PyByteArray_AsString(self.array)
            memset(start, 0, room if zeroed else 0)
        else:
            self.array = (new_zeros if zeroed else new_array)(room, BYTE)
            start = address_of(self.array)
        self.offset = -<size_t>start % unit
        self.data = start + self.offset

    cdef object bytes(self):
        return np.frombuffer(self.array, BYTE, self.size, self.offset)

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
