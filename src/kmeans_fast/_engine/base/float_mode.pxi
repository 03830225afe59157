# The contract holds in IEEE 754's default mode, whatever mode the caller's thread is in.

cdef extern from "base/float_mode.h" namespace "kmeans_fast" nogil:
    cppclass Mode:
        void capture()
        void restore()

    void set_default_mode "kmeans_fast::Mode::set_default"()


@cython.final
cdef class CallersMode:
    """The mode of the thread that made this, as a context for calling the caller's code back."""
    cdef Mode callers, outside

    def __cinit__(self):
        self.callers.capture()

    def __enter__(self):
        self.outside.capture()
        self.callers.restore()

    def __exit__(self, _kind, _error, _traceback):
        self.outside.restore()
