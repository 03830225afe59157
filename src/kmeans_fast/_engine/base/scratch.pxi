# A worker's scratch memory. A job states each part once, and gets the part's offset in return.
# Uses: base/buffers

cdef extern from "base/sanitizer.h" namespace "kmeans_fast" nogil:
    const bint guards_memory
    void forbid_bytes(const char* first, size_t count)
    void allow_bytes(const char* first, size_t count)

cdef extern from "<base/space.h>" namespace "kmeans_fast" nogil:
    cppclass Space[Value]:
        Value* at_least(ptrdiff_t count) except +

ctypedef Index Part


cdef struct Layout:
    Index size
    char* guarded  # Under AddressSanitizer, one worker's memory, whose parts are to be allowed.


cdef inline Part add_part(Layout* layout, Index size) noexcept:
    """A part starts on a cache line, and a line that belongs to none follows it."""
    cdef Part part = layout.size
    layout.size += round_up(size, LINE) + LINE
    if layout.guarded != NULL:
        allow_bytes(layout.guarded + part, size)
    return part
