# The bridge to the best assignment under limits on sizes, which runs in C++ without the GIL.
# Uses: simd/kernels, base/buffers, base/rows, base/thread_pool, base/workers

cdef extern from "sizes/transport.h" namespace "kmeans_fast::sizes" nogil:
    cppclass Transport:
        void solve(const double* centroids, int32_t* labels) except +

    Transport* new_transport(const Input&, const Workers&, ptrdiff_t, ptrdiff_t, ptrdiff_t) except +


@cython.final
cdef class Balancer:
    """Labels the int64 `rows` of a matrix so that each cluster has from `fewest` to `most` of them.

    Ties follow the order of `rows`. It is of use only within the pool's context, and not after an
    exception.
    """
    cdef Transport* transport
    cdef Index clusters, width
    cdef object kept
    cdef readonly object labels  # of all rows of the matrix: 0 for the others

    def __cinit__(self, points, rows, Index clusters, Index fewest, Index most, ThreadPool pool):
        cdef Rows matrix = rows_of(points)
        cdef Index count = len(rows)
        if not (0 <= fewest * clusters <= count <= most * clusters and most <= count):
            raise ValueError("the limits cannot be met")
        cdef Input input = input_of(points, rows)
        self.kept, self.clusters, self.width = (points, rows, pool), clusters, matrix.width
        self.labels = np.zeros(matrix.count, np.int32)
        cdef Workers workers = workers_of(pool)
        with nogil:
            self.transport = new_transport(input, workers, clusters, fewest, most)

    def __dealloc__(self):
        del self.transport

    def assign(self, centroids):
        """Make `labels` optimal for these centroids. Each call goes on from the last."""
        cdef Rows table = doubles_of(centroids)
        if table.count != self.clusters or table.width != self.width:
            raise ValueError("the centroids have changed in shape")
        cdef int32_t* labels = <int32_t*>address_of(self.labels)
        with nogil:
            self.transport.solve(<const double*>table.data, labels)
