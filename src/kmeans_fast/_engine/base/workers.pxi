# What work in C++ gets of the thread pool, and of the points.
# Uses: simd/kernels, base/buffers, base/rows, base/thread_pool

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

    struct Workers:
        const Kernels* kernels
        NativePool* pool
        int limit


cdef Workers workers_of(ThreadPool pool) except *:
    """If Ctrl-C ends a job, `except +` passes on the exception that Python already holds."""
    pool.open()
    return Workers(kernels, &pool.native, pool.native.limit())


cdef Input input_of(matrix, rows) except *:
    """The int64 `rows` of a dense matrix, without weights."""
    cdef Input input
    memset(&input, 0, sizeof(input))
    input.matrix = rows_of(matrix)
    input.rows, input.count = <const int64_t*>address_of(rows), len(rows)
    return input
