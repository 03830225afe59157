# Sparse rows and their centroids. _rows.py completes the interface that they share with dense ones.
# Uses: simd/kernels, base/buffers, base/rows, base/thread_pool, base/workers

cdef extern from "<sparse/intake.h>" namespace "kmeans_fast::sparse" nogil:
    struct CsrRows:
        const int64_t* starts
        const int32_t* columns
        const double* values
        ptrdiff_t count, width

    struct Foreign:
        const char* indices
        ptrdiff_t index_size
        Rows values

    enum:
        index_out_of_range, repeated_column, stored_zero

    int take_rows(const Foreign&, const CsrRows&, int32_t*, double*, const Workers&) except +
    void hash_lines(const CsrRows&, uint64_t, uint64_t*, const Workers&) except +

cdef extern from "<sparse/distances.h>" namespace "kmeans_fast::sparse" nogil:
    cppclass CentroidLines "kmeans_fast::sparse::Centroids":
        void read(const double*, ptrdiff_t, ptrdiff_t, ptrdiff_t, const Workers&) except +
        void read(const CsrRows&) except +

    cppclass LineDistances "kmeans_fast::sparse::Distances":
        LineDistances(const CentroidLines&) except +
        void to_own(const CsrRows&, const int32_t*, ptrdiff_t, double*, const Workers&) except +
        void to_all(const CsrRows&, double*, const Workers&) except +

    void measure_lines(
        const CsrRows&, const CentroidLines&, const int32_t*, ptrdiff_t, double*, const Workers&
    ) except +

cdef extern from "<sparse/shard.h>" namespace "kmeans_fast::sparse" nogil:
    cppclass LineNearest "kmeans_fast::sparse::Nearest":
        LineNearest(const CentroidLines&) except +
        void prepare(const Workers&) except +

    void rank_lines(const CsrRows&, LineNearest&, ptrdiff_t, int32_t*, const Workers&) except +


@cython.final
cdef class NormaliseLines(Job):
    cdef const int64_t* starts
    cdef double* values

    cdef void work(self, Index first, Index stop, int worker, char* scratch) noexcept nogil:
        cdef Index row
        cdef double* values
        for row in range(first, stop):
            values = self.values + self.starts[row]
            normalise(values, values, self.starts[row + 1] - self.starts[row])


cdef class CsrMatrix:
    """CSR rows in arrays that no user holds: int64 starts from 0, int32 columns, float64 values.

    As with a matrix, a slice or an array of row numbers picks rows. `measure` gives the contract's
    distance, or for rows that are marked as thin reference.sparse_distance.
    """
    cdef readonly object starts, columns, values
    cdef public bint is_thin
    cdef CsrRows lines

    def __cinit__(self, starts, columns, values, Index width, bint is_thin=False):
        self.is_thin = is_thin
        self.starts, self.columns, self.values = starts, columns, values
        self.lines = CsrRows(
            <const int64_t*>address_of(starts),
            <const int32_t*>address_of(columns),
            <const double*>address_of(values),
            len(starts) - 1,
            width,
        )

    def take(self, indices, values, ThreadPool pool):
        """Fill the rows from int32 or int64 indices and float32 or float64 values, and sort them.

        Return whether an index is out of range, a column is repeated, and a value is zero.
        """
        cdef Foreign source
        source.indices, source.index_size = address_of(indices), indices.itemsize
        source.values = rows_of(values.reshape(-1, 1))
        cdef Workers workers = workers_of(pool)
        cdef int32_t* columns = <int32_t*>self.lines.columns
        cdef int flaws
        with nogil:
            flaws = take_rows(source, self.lines, columns, <double*>self.lines.values, workers)
        return (
            flaws & index_out_of_range != 0, flaws & repeated_column != 0, flaws & stored_zero != 0
        )

    def normalise(self, ThreadPool pool):
        """In place. A zero row stays."""
        cdef NormaliseLines job = NormaliseLines.__new__(NormaliseLines)
        job.starts, job.values = self.lines.starts, <double*>self.lines.values
        pool.spread(job, self.lines.count, 100 + 6.0 * len(self.values) / self.lines.count)

    @property
    def shape(self):
        return self.lines.count, self.lines.width

    def __len__(self):
        return self.lines.count

    def __getitem__(self, rows):
        if type(rows) is slice:
            first, stop, _ = rows.indices(self.lines.count)
            here = slice(self.starts[first], self.starts[stop])
            starts = self.starts[first:stop + 1] - here.start
            return type(self)(
                starts, self.columns[here], self.values[here], self.lines.width, self.is_thin
            )
        firsts = self.starts[:self.lines.count][rows]
        starts = np.append(np.int64(0), np.cumsum(self.starts[1:][rows] - firsts))
        cdef Index row, start, count, total = starts[len(firsts)]
        cdef CsrMatrix picked = type(self)(
            starts, new_array(total, np.int32), new_array(total), self.lines.width, self.is_thin
        )
        cdef const int64_t* sources = <const int64_t*>address_of(firsts)
        cdef const CsrRows* own = &picked.lines
        for row in range(own.count):
            count = own.starts[row + 1] - own.starts[row]
            start = own.starts[row]
            memcpy(<int32_t*>own.columns + start, self.lines.columns + sources[row], 4 * count)
            memcpy(<double*>own.values + start, self.lines.values + sources[row], 8 * count)
        return picked

    def dense(self):
        matrix = new_zeros(self.shape)
        cdef double* table = <double*>address_of(matrix)
        cdef Index row, at
        for row in range(self.lines.count):
            for at in range(self.lines.starts[row], self.lines.starts[row + 1]):
                table[row * self.lines.width + self.lines.columns[at]] = self.lines.values[at]
        return matrix

    def survey(self, ThreadPool pool):
        return survey(self.values.reshape(-1, 1), pool)

    def hashes(self, uint64_t key, ThreadPool pool):
        results = new_array(self.lines.count, np.uint64)
        cdef uint64_t* hashes = <uint64_t*>address_of(results)
        cdef Workers workers = workers_of(pool)
        with nogil:
            hash_lines(self.lines, key, hashes, workers)
        return results

    def prepared(self, centroids, ThreadPool pool):
        """The centroids in a form that serves many calls, for these rows or some of them."""
        if type(centroids) is not SparseCentroids:
            centroids = SparseCentroids(centroids, len(self.values), pool)
        if centroids.shape[1] != self.lines.width:
            raise ValueError("points and centroids differ in width")
        return centroids

    def nearest(self, centroids, Index count, ThreadPool pool):
        """Return the labels of each row's `count` nearest centroids, the nearest first."""
        cdef SparseCentroids own = self.prepared(centroids, pool)
        if not 0 < count <= len(own):
            raise ValueError("there must be as many centroids as are asked for")
        results = new_array((self.lines.count, count), np.int32)
        cdef int32_t* labels = <int32_t*>address_of(results)
        cdef Workers workers = workers_of(pool)
        own.prepare_to_rank(pool)
        with nogil:
            rank_lines(self.lines, own.nearest[0], count, labels, workers)
        return results

    def measure(self, labels, centroids, ThreadPool pool):
        """There may be a row of labels for each point."""
        cdef SparseCentroids own = self.prepared(centroids, pool)
        cdef LineDistances* distances = NULL
        if self.is_thin:
            distances = own.measuring()
        results = new_array(labels.shape)
        cdef const int32_t* chosen = <const int32_t*>address_of(labels)
        cdef double* table = <double*>address_of(results)
        cdef Index count = labels.size // max(self.lines.count, 1)
        cdef Workers workers = workers_of(pool)
        with nogil:
            if distances == NULL:
                measure_lines(self.lines, own.lines, chosen, count, table, workers)
            else:
                distances.to_own(self.lines, chosen, count, table, workers)
        return results

    def all_distances(self, centroids, ThreadPool pool):
        """The centroids may be sparse rows too."""
        cdef SparseCentroids own = self.prepared(centroids, pool)
        cdef LineDistances* distances = own.measuring()
        results = new_array((self.lines.count, len(own)))
        cdef double* table = <double*>address_of(results)
        cdef Workers workers = workers_of(pool)
        with nogil:
            distances.to_all(self.lines, table, workers)
        return results


@cython.final
cdef class SparseCentroids:
    """Centroids that do not change, as sparse rows meet them.

    Threads may share them after `prepare_to_rank`, for `nearest` and `measure`.
    """
    cdef object matrix
    cdef CentroidLines lines
    cdef LineDistances* distances
    cdef LineNearest* nearest

    def __cinit__(self, matrix, Index nonzeros, ThreadPool pool):
        self.matrix = matrix
        if isinstance(matrix, CsrMatrix):
            self.lines.read((<CsrMatrix>matrix).lines)
            return
        cdef Rows rows = doubles_of(matrix)
        cdef Workers workers = workers_of(pool)
        with nogil:
            self.lines.read(<const double*>rows.data, rows.count, rows.width, nonzeros, workers)

    def __dealloc__(self):
        del self.distances
        del self.nearest

    def __len__(self):
        return len(self.matrix)

    @property
    def shape(self):
        return self.matrix.shape

    cpdef prepare_to_rank(self, ThreadPool pool):
        if self.nearest != NULL:
            return
        cdef Workers workers = workers_of(pool)
        self.measuring()
        self.nearest = new LineNearest(self.lines)
        with nogil:
            self.nearest.prepare(workers)

    cdef LineDistances* measuring(self) except NULL:
        if self.distances == NULL:
            self.distances = new LineDistances(self.lines)
        return self.distances
