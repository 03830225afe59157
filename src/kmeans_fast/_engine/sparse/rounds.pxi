# Assign and update for sparse rows.
# Uses: simd/kernels, base/buffers, base/rows, base/vectors, base/thread_pool, base/workers,
#   update/digits, update/sums, update/means, sparse/rows

cdef extern from "<sparse/sums.h>" namespace "kmeans_fast::sparse" nogil:
    struct Digits:
        int bits, exponent, digits, weight_exponent, weight_digits

    cppclass ClusterSum "kmeans_fast::sparse::Sums::Cluster":
        vector[int32_t] columns
        vector[int64_t] row
        vector[double] mean
        cpp_bool is_touched

    enum:
        no_mean "kmeans_fast::sparse::Sums::no_mean"
        has_mean "kmeans_fast::sparse::Sums::has_mean"
        undecided "kmeans_fast::sparse::Sums::undecided"

    cppclass LineSums "kmeans_fast::sparse::Sums":
        LineSums(const Digits&, ptrdiff_t, ptrdiff_t) except +
        void record(
            const CsrRows&, const double*, const int32_t*, const int32_t*, const Workers&
        ) except +
        bint update(
            double*,
            bint,
            int (*)(void*, const int64_t*, ptrdiff_t, double*, uint64_t*, double*) noexcept nogil,
            void*,
            const Workers&,
        ) except +
        bint place(ptrdiff_t, bint, double*)
        vector[ClusterSum] clusters
        cpp_bool is_trial

cdef extern from "<sparse/shard.h>" namespace "kmeans_fast::sparse" nogil:
    cppclass LineShard "kmeans_fast::sparse::Shard":
        LineShard(const CsrRows&) except +
        void assign(const double*, ptrdiff_t, const LineSums*, int32_t*, const Workers&) except +


cdef int divide_line(
    void* sums, const int64_t* row, ptrdiff_t width, double* mean, uint64_t* marks, double* units
) noexcept nogil:
    cdef Divider divider = Divider(marks, units, -1)
    cdef int outcome = divide_row((<SparseSums>sums).grid, &divider, row, width, mean)
    if outcome == UNDECIDED:
        return undecided
    if outcome == UNTOUCHED or ((<SparseSums>sums).spherical and not normalise(mean, mean, width)):
        return no_mean
    return has_mean


@cython.final
cdef class SparseSums:
    """As Sums, with `tally` and `update`. The weights must be a copy that no user holds."""
    cdef Grid grid
    cdef LineSums* sums
    cdef Sums totals  # of one column of zeros, for the weights
    cdef Index width
    cdef bint spherical

    def __cinit__(self, Grid grid not None, Index count, Index width):
        self.grid, self.width, self.totals = grid, width, Sums(grid, count, 1)
        cdef Digits digits = Digits(
            grid.bits, grid.exponent, grid.digits, grid.weight_exponent, grid.weight_digits
        )
        self.sums = new LineSums(digits, count, width)

    def __dealloc__(self):
        del self.sums

    def tally(self, CsrMatrix points not None, weights, labels, ThreadPool pool, earlier=None):
        tally(self.totals, new_zeros((len(points), 1)), weights, labels, pool, earlier)
        cdef const double* factors = NULL
        cdef const int32_t* before = NULL
        if weights is not None:
            factors = <const double*>address_of(weights)
        if earlier is not None:
            before = <const int32_t*>address_of(earlier)
        cdef const int32_t* after = <const int32_t*>address_of(labels)
        cdef Workers workers = workers_of(pool)
        with nogil:
            self.sums.record(points.lines, factors, after, before, workers)

    def update(self, centroids, bint spherical, ThreadPool pool, bint afresh, bint is_trial=False):
        """A trial only tells whether any centroid would change."""
        cdef Rows rows = doubles_of(centroids)
        if rows.count != self.totals.count or rows.width != self.width:
            raise ValueError("the centroids and the sums differ in shape")
        cdef double* table = <double*>rows.data
        cdef Workers workers = workers_of(pool)
        cdef Index cluster
        cdef bint changed
        self.spherical, self.sums.is_trial = spherical, is_trial
        with nogil:
            changed = self.sums.update(table, afresh, divide_line, <void*>self, workers)
        for cluster in range(rows.count):
            if self.sums.clusters[cluster].is_touched:
                changed |= self.decide(cluster, table)
        return changed

    cdef bint decide(self, Index cluster, double* centroids) except -1:
        cdef Index width = self.sums.clusters[cluster].columns.size()
        cdef double* mean = self.sums.clusters[cluster].mean.data()
        divide_integers(self.totals, self.sums.clusters[cluster].row.data(), width, mean)
        cdef bint is_known = not self.spherical or normalise(mean, mean, width)
        return self.sums.place(cluster, is_known, centroids)

    def sizes(self):
        return self.totals.sizes()

    def take_moved(self):
        return self.totals.take_moved()


@cython.final
cdef class SparseShard:
    """Keeps the rows' labels and bounds. After an exception it is of no more use."""
    cdef CsrMatrix points
    cdef LineShard* shard
    cdef Index centroid_count
    cdef readonly object labels

    def __cinit__(self, CsrMatrix points not None):
        self.points = points

    def __dealloc__(self):
        del self.shard

    def forget(self):
        """Free all but the labels. A further round filters every row."""
        del self.shard
        self.shard = NULL

    def assign(self, weights, centroids, SparseSums sums not None, ThreadPool pool, bint follows):
        """Label each point with its nearest centroid, and record the changes.

        `follows`: since the last call, only updates of these sums have moved the centroids.
        """
        cdef Rows rows = doubles_of(centroids)
        if self.shard == NULL:
            self.shard = new LineShard(self.points.lines)
        earlier = self.labels
        if earlier is None:
            self.centroid_count = rows.count
        if rows.count != self.centroid_count or rows.width != self.points.lines.width:
            raise ValueError("a shard needs as many centroids, of its own width, in every round")
        self.labels = new_array(len(self.points), np.int32) if earlier is None else earlier.copy()
        cdef int32_t* labels = <int32_t*>address_of(self.labels)
        cdef Workers workers = workers_of(pool)
        cdef const LineSums* mover = sums.sums if follows else NULL
        with nogil:
            self.shard.assign(<const double*>rows.data, rows.count, mover, labels, workers)
        sums.tally(self.points, weights, self.labels, pool, earlier)
