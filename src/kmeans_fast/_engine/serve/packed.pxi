# Centroids that are packed once, to be ranked for any rows. The proof is in
# docs/internals/proofs.md.
# Uses: simd/kernels, base/buffers, base/rows, base/scratch, base/thread_pool

# The origin is the median of this many centroids, so that remote ones do not pull it away.
cdef Index ORIGIN_ROWS = 31
# The longest centroid, in the units of the scores. It leaves float32 room on both sides.
cdef double LONGEST_CENTROID = ldexp(1, 40)
cdef double LARGEST_UNIT = 1e160
# The share of the squared lengths that covers float32 arithmetic, twice over. As a share of a
# distance, it covers the contract's own rounding.
cdef double SCORE_ROUNDING = ldexp(1, -20)
# The proof holds up to this width.
cdef Index WIDEST_RANKED = 1 << 24


@cython.final
cdef class PackedCentroids:
    """Never changes, so threads may share it. It keeps the centroids, which must not change."""
    cdef object kept
    cdef Rows centroids
    cdef Buffer origin, words, steps, squares
    cdef Panels panels
    cdef double scale
    cdef double loss  # Rounding moves a row by at most this share of its length,
    cdef double tiny  # and underflow a distance by this much.

    def __cinit__(self, centroids, ThreadPool pool):
        self.kept, self.centroids = centroids, doubles_of(centroids)
        cdef Index count = self.centroids.count, width = self.centroids.width
        if not (0 < count < 2147483647 - panel_centroids and width > 0):
            raise ValueError("there must be from 1 to 2,147,483,614 centroids, with coordinates")
        self.find_units()
        cdef Index index, padded = round_up(count, panel_centroids)
        cdef Index word_count = (width + 1) // 2
        self.words = Buffer(4 * padded * word_count, True)
        self.steps, self.squares = Buffer(4 * padded, True), Buffer(4 * padded, True)
        self.panels = Panels(
            <const int32_t*>self.words.data,
            <const float*>self.steps.data,
            <const float*>self.squares.data,
            padded,
            word_count,
        )
        for index in range(count, padded):
            (<float*>self.squares.data)[index] = INFINITY
        cdef PackPanels job = PackPanels.__new__(PackPanels)
        job.packed = self
        if width <= WIDEST_RANKED:
            pool.spread(job, padded // panel_centroids, panel_centroids * (50.0 + 2 * width))

    cdef int find_units(self) except -1:
        cdef Index index, column, count = self.centroids.count, width = self.centroids.width
        cdef Index probed = min(count, ORIGIN_ROWS)
        cdef const double* table = <const double*>self.centroids.data
        cdef vector[double] values = vector[double](probed)
        cdef double largest = 0
        self.origin = Buffer(8 * width)
        cdef double* origin = <double*>self.origin.data
        with nogil:
            for column in range(width):
                for index in range(probed):
                    values[index] = table[index * count // probed * width + column]
                nth_element(values.begin(), values.begin() + probed // 2, values.end())
                origin[column] = values[probed // 2]
            for index in range(count):
                largest = max(largest, kernels.rough_distance(table + index * width, origin, width))
        self.scale = LONGEST_CENTROID / max(sqrt(largest), LONGEST_CENTROID / LARGEST_UNIT)
        self.loss = sqrt(<double>width) / (2 * row_steps) + 2 * SCORE_ROUNDING
        self.tiny = sqrt(<double>width) * (ldexp(1, -39) + 1e-160 * self.scale)
        return 0

    cdef inline void round_row(
        self, const double* row, double* space, int32_t* words, Rounded* rounded
    ) noexcept nogil:
        if self.centroids.width > WIDEST_RANKED:
            rounded[0] = Rounded(0, 0, 0)
            return
        cdef const double* origin = <const double*>self.origin.data
        kernels.ranking.round_row(
            row, origin, self.scale, self.centroids.width, space, words, rounded
        )

    cdef inline float limit(self, const Rounded* row, float score) noexcept nogil:
        """A centroid that scores above this is farther than all that score at most `score`."""
        cdef double slip = 3 * SCORE_ROUNDING, shift = 2 * self.loss * row.length + self.tiny
        cdef double rounded = sqrt(max(score + row.square * (1 + slip), 0) * (1 + slip))
        cdef double upper = (rounded + shift) / (1 - self.loss)
        cdef double reach = upper * (1 + self.loss) + shift
        return max(score, <float>(reach * reach * (1 + slip) - row.square * (1 - slip)))


@cython.final
cdef class PackPanels(Job):
    cdef PackedCentroids packed
    cdef Part placed, words

    cdef void lay_out(self, Layout* layout) noexcept:
        self.placed = add_part(layout, 8 * self.packed.centroids.width)
        self.words = add_part(layout, 4 * self.packed.panels.word_count)

    cdef void work(self, Index first, Index stop, int worker, char* scratch) noexcept nogil:
        cdef const Rows* centroids = &self.packed.centroids
        cdef Index index, lane, word, word_count = self.packed.panels.word_count
        cdef int32_t* words = <int32_t*>(scratch + self.words)
        cdef int32_t* panel
        cdef const double* centroid
        cdef Rounded rounded
        for index in range(first * panel_centroids, min(stop * panel_centroids, centroids.count)):
            centroid = <const double*>centroids.data + index * centroids.width
            self.packed.round_row(centroid, <double*>(scratch + self.placed), words, &rounded)
            (<float*>self.packed.steps.data)[index] = rounded.step
            (<float*>self.packed.squares.data)[index] = <float>rounded.square
            lane = index % panel_centroids
            panel = <int32_t*>self.packed.words.data + (index - lane) * word_count
            for word in range(word_count):
                panel[word * panel_centroids + lane] = words[word]
