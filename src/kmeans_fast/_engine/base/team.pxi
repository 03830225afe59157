# Spreading a job over threads, by the amount of work. Costs are rough counts of CPU cycles.
# Uses: base/buffers, base/scratch

cdef extern from "<base/team.h>" namespace "kmeans_fast" nogil:
    cppclass Threads:
        Threads(int limit) except +
        double shared_seconds()
        int run(
            void (*work)(void*, ptrdiff_t, int) noexcept nogil,
            void* context,
            ptrdiff_t count,
            int workers,
            int (*poll)() noexcept nogil,
        )

    bint prepare_to_throw()
    unsigned machine_threads "std::thread::hardware_concurrency"()

# Threads start once a call's work is worth starting and joining them.
cdef double START_COST = 1.5e6
# After that, a job gets a worker for each so much of its work.
cdef double WORKER_COST = 2e4
# Threads beyond the machine's would only take memory. A few are granted even so, which lets a small
# machine try what a larger one does.
cdef unsigned LEAST_LIMIT = 8
# The longest task. Longer ones cost less to hand out; shorter ones answer Ctrl-C sooner.
cdef double TASK_COST = 2e7
# Tasks for each worker. More of them even out the load.
cdef Index TASKS_PER_WORKER = 8


@cython.no_gc
cdef class Job:
    """Work on a range of items that can be cut anywhere."""

    cdef void lay_out(self, Layout* layout) noexcept:
        """Add the parts of a worker's scratch memory, and remember their offsets."""
        pass

    cdef void work(self, Index first, Index stop, int worker, char* scratch) noexcept nogil:
        pass


cdef struct Tasks:
    void* job
    Index count, step, scratch_size
    char* scratch


cdef void run_task(void* context, ptrdiff_t task, int worker) noexcept nogil:
    cdef Tasks* tasks = <Tasks*>context
    cdef Index first = task * tasks.step
    (<Job>tasks.job).work(
        first,
        min(first + tasks.step, tasks.count),
        worker,
        tasks.scratch + worker * tasks.scratch_size,
    )


cdef extern from *:
    # The same function, declared so that Cython leaves its exception for Team.run to raise.
    int check_signals_quietly "PyErr_CheckSignals"() noexcept


cdef int poll_signals() noexcept nogil:
    with gil:
        return check_signals_quietly()


cdef int raise_pending() except -1:
    return -1


@cython.final
cdef class Team:
    """The threads of one call, as a context manager that joins them.

    Within the context, the calling thread is in the default floating-point mode, as the others are.

    `threads` is a count, or a function that gives one: small jobs never need to ask.
    """
    cdef object threads
    cdef Threads* pool
    cdef int limit
    cdef double cost_so_far
    cdef Buffer scratch
    cdef Mode callers_mode

    def __cinit__(self, threads):
        self.threads = threads
        self.scratch = None

    def __enter__(self):
        if not prepare_to_throw():
            raise MemoryError
        self.callers_mode.capture()
        set_default_mode()
        return self

    def __exit__(self, _kind, _error, _traceback):
        del self.pool
        self.pool = NULL
        self.callers_mode.restore()

    def __dealloc__(self):
        del self.pool

    @property
    def shared_seconds(self):
        """For profiles: the time so far in jobs that several threads shared."""
        return self.pool.shared_seconds() if self.pool != NULL else 0.0

    cdef int open_pool(self) except -1:
        """No thread starts until a job needs it."""
        if self.pool == NULL:
            wanted = self.threads() if callable(self.threads) else self.threads
            self.limit = min(wanted, max(machine_threads(), LEAST_LIMIT))
            self.pool = new Threads(self.limit)
        return 0

    cdef int workers_for(self, double cost) except -1:
        self.cost_so_far += cost
        if self.cost_so_far < START_COST:
            return 1
        self.open_pool()
        return <int>max(1, min(self.limit, cost / WORKER_COST, 1 + self.cost_so_far / START_COST))

    cdef int run(self, Job job, Index count, Index step, int workers) except -1:
        """Cut `count` items into tasks of `step`, and give each worker scratch memory."""
        cdef Layout layout = Layout(0, NULL)
        job.lay_out(&layout)
        cdef Tasks tasks = Tasks(<void*>job, count, step, layout.size, NULL)
        cdef Index task, task_count = (count + step - 1) // step
        cdef int worker, interrupted = 0
        workers = <int>max(1, min(workers, task_count))
        if self.scratch is None or self.scratch.size < workers * tasks.scratch_size:
            self.scratch = Buffer(workers * tasks.scratch_size)
        tasks.scratch = self.scratch.data
        forbid_bytes(tasks.scratch, self.scratch.size)
        for worker in range(workers if guards_memory else 0):
            layout = Layout(0, tasks.scratch + worker * tasks.scratch_size)
            job.lay_out(&layout)
        if self.pool == NULL:  # Work this short keeps the GIL, which may be slow to come back.
            for task in range(task_count):
                run_task(&tasks, task, 0)
        else:
            with nogil:
                interrupted = self.pool.run(run_task, &tasks, task_count, workers, poll_signals)
        allow_bytes(tasks.scratch, self.scratch.size)
        return raise_pending() if interrupted else 0

    cdef int spread(self, Job job, Index count, double item_cost) except -1:
        """Run a job that needs no say in how it is cut."""
        cdef int workers = self.workers_for(count * item_cost)
        return self.run(job, count, task_size(count, item_cost, workers), workers)


cdef Index task_size(Index count, double item_cost, int workers) noexcept:
    if workers > 1:
        count = count // (workers * TASKS_PER_WORKER)
    return <Index>max(1, min(count, TASK_COST / item_cost))
