# The bridge to the search, which runs in C++ from start to end without the GIL: its steps are too
# many and too short to come back to Python in between.
# Uses: base/buffers, base/vectors, base/thread_pool, base/workers, passes/survey, sparse/rows

cdef extern from "<start/search/meter.h>" namespace "kmeans_fast" nogil:
    struct Listener:
        int (*report)(void*, cpp_bool, ptrdiff_t, ptrdiff_t) except -1 nogil
        void* context

cdef extern from "<start/search/search.h>" namespace "kmeans_fast::search" nogil:
    struct Effort:
        cpp_bool makes_swaps
        double extra_swaps
        ptrdiff_t neighbours_per_column

    cppclass Search:
        ptrdiff_t find(ptrdiff_t clusters, Effort effort, double* means) except +
        ptrdiff_t mend(ptrdiff_t clusters, double work, int32_t* labels, double* means) except +
        double largest_square() except +
        vector[int32_t] found_labels

    Search* new_dense_search(const Input&, const Workers&, Listener) except +
    Search* new_thin_search(const Input&, const Workers&, Listener) except +


cdef int tell(void* listener, cpp_bool seeds, ptrdiff_t done, ptrdiff_t total) except -1 with gil:
    """An exception stays set while the search unwinds, as that of Ctrl-C does."""
    if (<Searcher>listener).report is not None:
        (<Searcher>listener).report("seeding" if seeds else "searching", done, total or None)
    return 0


@cython.final
cdef class Searcher:
    """Searches the int64 `rows` of a matrix, or of a CsrMatrix.

    It is of use only within the pool's context, and not after an exception.
    """
    cdef Search* search
    cdef Index width
    cdef bint spherical
    cdef ThreadPool pool
    cdef object kept, report

    def __cinit__(self, points, rows, weights, bint spherical, uint64_t seed, ThreadPool pool):
        cdef bint is_sparse = isinstance(points, CsrMatrix)
        cdef Input input = input_of(points.values.reshape(-1, 1) if is_sparse else points, rows)
        input.weights = <const double*>address_of(weights)
        input.spherical, input.seed = spherical, seed
        if is_sparse:
            input.matrix.count, input.matrix.width = points.shape
            input.is_thin = points.is_thin
            input.starts = <const int64_t*>address_of(points.starts)
            input.columns = <const int32_t*>address_of(points.columns)
        self.kept, self.width = (points, rows, weights), input.matrix.width
        self.spherical, self.pool = spherical, pool
        cdef Workers workers = workers_of(pool)
        cdef Listener listener = Listener(tell, <void*>self)
        with nogil:
            if input.is_thin:
                self.search = new_thin_search(input, workers, listener)
            else:
                self.search = new_dense_search(input, workers, listener)

    def __dealloc__(self):
        del self.search

    def mend(self, labels, Index clusters, double work):
        """In place of find: improve the clusters of these labels, with this many cycles for swaps.

        Return the means, which are fewer if no distance is left, and the new labels.
        """
        means, labels = new_zeros((clusters, self.width)), labels.astype(np.int32)
        if len(labels) != len(self.kept[1]) or labels.min() < 0 or labels.max() >= clusters:
            raise ValueError("each row needs the label of a cluster")
        cdef double* table = <double*>address_of(means)
        cdef int32_t* own = <int32_t*>address_of(labels)
        with nogil:
            clusters = self.search.mend(clusters, work, own, table)
        return means[:clusters], labels

    def find(self, Index clusters, effort, report):
        """Return the means of this many clusters, or of fewer if no distance is left.

        Each call goes on from the last. `report` gets (phase, done, total).
        """
        means = new_zeros((clusters, self.width))
        cdef double* table = <double*>address_of(means)
        cdef Index row
        cdef Effort own = Effort(
            effort.makes_swaps, effort.extra_swaps, effort.neighbours_per_column
        )
        self.report = report
        with nogil:
            clusters = self.search.find(clusters, own, table)
        means = means[:clusters]
        if not survey(means, self.pool)[0] < INFINITY:
            raise ValueError("points changed while they were being read")
        if self.spherical:
            for row in range(clusters):
                if not normalise(table + row * self.width, table + row * self.width, self.width):
                    table[row * self.width] = 1  # Its points cancel, so any direction is as good.
        means += 0.0  # Copies of a row may differ in the sign of a zero.
        return means

    def largest_square(self):
        """After find: the largest squared distance from a searched row to its mean."""
        cdef double square
        with nogil:
            square = self.search.largest_square()
        return square

    def labels(self):
        """After find: the index of each searched row's mean, or None if the rows are thin."""
        cdef Index count = self.search.found_labels.size()
        if count == 0:
            return None
        labels = new_array(count, np.int32)
        memcpy(address_of(labels), self.search.found_labels.data(), 4 * count)
        return labels
