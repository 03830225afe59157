# What work in C++ gets of a team, and of the points.
# Uses: simd/kernels, base/team

cdef extern from "<base/points.h>" namespace "kmeans_fast" nogil:
    struct Input:
        Rows matrix
        const int64_t* starts
        const int32_t* columns
        cpp_bool is_thin
        const int64_t* rows
        const double* weights
        ptrdiff_t count
        cpp_bool spherical
        uint64_t seed

    struct Caller:
        const Kernels* kernels
        Threads* threads
        int thread_count
        int (*poll)() noexcept nogil
        int (*report)(void*, cpp_bool, ptrdiff_t, ptrdiff_t) except -1 nogil
        void* listener


cdef Caller caller_of(Team team) except *:
    """If Ctrl-C ends a job, `except +` passes on the exception that Python already holds."""
    team.open_pool()
    cdef Caller caller
    caller.kernels, caller.threads, caller.thread_count = kernels, team.pool, team.limit
    caller.poll = poll_signals
    caller.report = NULL
    caller.listener = NULL
    return caller
