# A shard remembers a block of rows between rounds: labels, bounds and a packed copy. An array in
# memory, a block of a file and a Dask partition are each one shard.
# Uses: simd/kernels, base/buffers, base/rows, base/distances, base/scratch, base/thread_pool,
#   assign/strategy, assign/pairs, assign/plan, assign/selection

# The default budget: this much for each value, and a flat allowance.
BUDGET_PER_VALUE = 7
cdef double BUDGET_ALLOWANCE = 32e6
# A label, an upper bound and one lower bound.
LEAST_ROW_BYTES = 10
# A block's rows stay in the second-level cache from packing to summing.
cdef Index BLOCK_VALUES = 32768
cdef Index BLOCK_ROWS = 4096


@cython.final
cdef class MarkUnpruned(Job):
    cdef Round round
    cdef Strategy strategy
    cdef uint8_t* marks

    cdef void lay_out(self, Layout* layout) noexcept:
        self.strategy.lay_out(&self.round, layout)

    cdef void work(self, Index first, Index stop, int worker, char* scratch) noexcept nogil:
        self.strategy.mark_unpruned(&self.round, first, stop - first, scratch, self.marks + first)


@cython.final
@cython.auto_pickle(True)
cdef class Shard:
    """The rows stay with the caller, who passes the same ones to every call.

    `reused`: more rounds may follow the first, so bounds and a packed copy are worth keeping.
    `budget`: the most bytes to keep for the rows; LEAST_ROW_BYTES a row are kept in any case.
    `reads_are_costly`: prefer bounds that leave rows unread. `strategy` overrides the selection:
    "plain", "hamerly", "direct", "pairs8", "pairs16" or "prefixes". A shard pickles, and
    copy.deepcopy shares its packed rows. After an exception it is of no more use.
    """
    cdef readonly bint has_tied  # whether a label, in any round, may have hung on the indices
    cdef public double most_rounds  # A hint, which only saves time.
    cdef bint reused, reads_are_costly
    cdef object budget, strategy_name, guesses
    cdef Strategy strategy
    cdef Buffer label_space
    cdef Index count, width, centroid_count

    def __init__(self, bint reused, budget=None, bint reads_are_costly=False, strategy=None):
        self.reused, self.budget, self.reads_are_costly = reused, budget, reads_are_costly
        self.strategy_name, self.most_rounds = strategy, INFINITY

    @staticmethod
    def fixed_bytes(centroid_count, width):
        """At most what a shard keeps whatever its rows: centroids three times, and a quantiser."""
        return centroid_count * (14 * width + 224) + 160 * width + 8192

    def suggest(self, guesses):
        """Before the first round: int32 labels that are mostly right. They only save time."""
        self.guesses = guesses

    cdef void end_round(self, bint has_tied) noexcept:
        self.has_tied |= has_tied
        self.guesses = None

    def unpruned_rows(self, centroids, ThreadPool pool):
        """Return a mask of the only rows that assign, given these centroids next, will read."""
        if self.strategy is None:
            raise ValueError("the first round reads every row")
        if self.strategy.is_provisional or not self.strategy.prunes_rows():
            return np.ones(self.count, bool)
        cdef MarkUnpruned job = MarkUnpruned.__new__(MarkUnpruned)
        job.round.points, job.round.has_labels = rows_over(NULL, self.count, self.width), True
        self.take_centroids(&job.round, doubles_of(centroids), pool)
        marks = new_array(self.count, bool)
        job.strategy, job.marks = self.strategy, <uint8_t*>address_of(marks)
        cdef int workers = self.size_blocks(&job.round, pool)
        pool.run(job, self.count, job.round.block_rows, workers)
        return marks

    @property
    def strategy_in_use(self):
        """The name of the last round's strategy. The second round may select another."""
        name = type(self.strategy).__name__.lower()
        return f"{name}{(<Pairs>self.strategy).bits}" if name == "pairs" else name

    @property
    def sorts_rows(self):
        """Whether the last round's strategy keeps the rows sorted by label, with bounds."""
        return isinstance(self.strategy, Pairs) and (<Pairs>self.strategy).bounds is not None

    @property
    def prefix_width(self):
        """How many axes the prefixes of the last round had."""
        if not isinstance(self.strategy, Pairs) or (<Pairs>self.strategy).prefixes is None:
            return 0
        return (<Pairs>self.strategy).prefixes.width

    @property
    def origin_count(self):
        """How many remote groups of rows a filtering strategy has found."""
        return (<Filtering?>self.strategy).quantiser.origin_count

    @property
    def labels(self):
        """A view of the int32 labels, which the next round changes."""
        return self.label_space.bytes()[:4 * self.count].view(np.int32)

    cdef int begin_round(
        self, Round* round, Rows points, Rows centroids, ThreadPool pool
    ) except -1:
        round.points = points
        round.has_labels = self.strategy is not None
        round.is_first = not round.has_labels or self.strategy.is_provisional
        if not round.has_labels:
            self.count, self.width = round.points.count, round.points.width
            self.centroid_count = centroids.count
            self.label_space = Buffer(4 * round_up(self.count, tile_points))
        elif round.points.count != self.count or round.points.width != self.width:
            raise ValueError("a shard needs the same rows in every round")
        return self.take_centroids(round, centroids, pool)

    cdef int take_centroids(self, Round* round, Rows centroids, ThreadPool pool) except -1:
        cdef Shape shape
        round.centroids = centroids
        round.labels = <int32_t*>self.label_space.data
        if round.centroids.count != self.centroid_count or round.centroids.width != self.width:
            raise ValueError("a shard needs as many centroids, of its own width, in every round")
        if not 0 < self.centroid_count < 2147483647:
            raise ValueError("there must be from 1 to 2,147,483,646 centroids")
        round.guesses = round.labels if round.has_labels else NULL
        if self.guesses is not None and not round.has_labels:
            round.guesses = self.checked_guesses()
        if round.is_first:
            shape = self.shape_of(round)
            self.strategy = select_strategy(round, &shape, self.strategy, self.strategy_name, pool)
            if self.strategy.reorders() and not round.has_labels:
                memset(round.labels, 255, self.label_space.size)  # No block would find its own.
        return self.strategy.prepare(round, pool)

    cdef const int32_t* checked_guesses(self) except NULL:
        guesses = self.guesses
        if guesses.dtype != np.int32 or guesses.shape != (self.count,):
            raise ValueError("each row needs an int32 guess")
        if guesses.min() < 0 or guesses.max() >= self.centroid_count:
            raise ValueError("each guess must be the index of a centroid")
        return <const int32_t*>address_of(guesses)

    cdef Shape shape_of(self, const Round* round) except *:
        return Shape(
            rows=self.count,
            width=self.width,
            centroids=self.centroid_count,
            value_bytes=value_bytes(round.points),
            is_float32=round.points.kind == ValueKind.float32,
            rounds=self.most_rounds,
            row_budget=self.row_budget(),
            is_reused=self.reused,
            reads_are_costly=self.reads_are_costly,
            has_guesses=round.guesses != NULL,
            byte_products=kernels.byte_products,
        )

    cdef double row_budget(self) except? -1:
        cdef double size = BUDGET_PER_VALUE * self.width * self.count + BUDGET_ALLOWANCE
        if self.budget is not None:
            size = min(size, self.budget)
        return size / max(self.count, 1) - 4  # The label takes four bytes.

    cdef int size_blocks(self, Round* round, ThreadPool pool) except -1:
        """Set the size of the blocks, and return the number of workers."""
        cdef int workers = pool.workers_for(self.count * self.strategy.row_cost(round))
        cdef double worst_cost = <double>self.centroid_count * (self.width + 2) / 4
        cdef Index rows = task_size(self.count, worst_cost, workers)
        rows = min(rows, BLOCK_ROWS, BLOCK_VALUES // self.width + 1)
        round.block_rows = round_up(rows, self.strategy.block_unit())
        return <int>min(workers, max(1, tiles_in(self.count)))
