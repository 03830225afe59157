# Jobs in Cython, and the thread pool as Python holds it. Costs are rough counts of CPU cycles.
# Uses: base/buffers, base/scratch

cdef extern from "<base/thread_pool.h>" namespace "kmeans_fast" nogil:
    cppclass NativePool "kmeans_fast::ThreadPool":
        void open(int limit, int (*poll)() noexcept nogil) except +
        void close()
        int limit()
        bint is_worth_opening(double cost)
        int workers_for(double cost)
        double shared_seconds()
        int run(
            void (*work)(void*, ptrdiff_t, ptrdiff_t, int) noexcept nogil,
            void* context,
            ptrdiff_t count,
            ptrdiff_t step,
            int workers,
        )

    ptrdiff_t task_size "kmeans_fast::ThreadPool::task_size"(ptrdiff_t, double, int)
    bint prepare_to_throw()
    unsigned machine_threads "std::thread::hardware_concurrency"()

# Threads beyond the machine's would only take memory. A few are granted even so, which lets a small
# machine try what a larger one does.
cdef unsigned LEAST_LIMIT = 8


@cython.no_gc
cdef class Job:
    """Work on a range of items that can be cut anywhere."""
    # Short work keeps the GIL, which can take milliseconds to get back, unless this is set.
    cdef bint frees_gil

    cdef void lay_out(self, Layout* layout) noexcept:
        """Add the parts of a worker's scratch memory, and remember their offsets."""
        pass

    cdef void work(self, Index first, Index stop, int worker, char* scratch) noexcept nogil:
        pass


cdef struct Tasks:
    void* job
    char* scratch
    Index scratch_size  # for each worker


cdef void run_task(void* context, ptrdiff_t first, ptrdiff_t stop, int worker) noexcept nogil:
    cdef Tasks* tasks = <Tasks*>context
    (<Job>tasks.job).work(first, stop, worker, tasks.scratch + worker * tasks.scratch_size)


cdef extern from *:
    # The same function, declared so that Cython leaves its exception for ThreadPool.run to raise.
    int check_signals_quietly "PyErr_CheckSignals"() noexcept


cdef int poll_signals() noexcept nogil:
    with gil:
        return check_signals_quietly()


cdef int raise_pending() except -1:
    return -1


@cython.final
cdef class ThreadPool:
    """The threads of one call, as a context manager that joins them.

    Within the context, the calling thread is in the default floating-point mode, as the others are.

    `threads` is a count, or a function that gives one: small jobs never need to ask.
    """
    cdef object threads
    cdef NativePool native
    cdef Space[char] scratch
    cdef Mode callers_mode

    def __cinit__(self, threads):
        self.threads = threads

    def __enter__(self):
        if not prepare_to_throw():
            raise MemoryError
        self.callers_mode.capture()
        set_default_mode()
        return self

    def __exit__(self, _kind, _error, _traceback):
        self.native.close()
        self.callers_mode.restore()

    @property
    def shared_seconds(self):
        """For profiles: the time so far in jobs that several threads shared."""
        return self.native.shared_seconds()

    cdef int open(self) except -1:
        if self.native.limit() == 0:
            wanted = self.threads() if callable(self.threads) else self.threads
            self.native.open(min(wanted, max(machine_threads(), LEAST_LIMIT)), poll_signals)
        return 0

    cdef int workers_for(self, double cost) except -1:
        if self.native.is_worth_opening(cost):
            self.open()
        return self.native.workers_for(cost)

    cdef int run(self, Job job, Index count, Index step, int workers) except -1:
        """Cut `count` items into tasks of `step`, and give each worker scratch memory."""
        cdef Layout layout = Layout(0, NULL)
        job.lay_out(&layout)
        cdef int worker, interrupted = 0
        workers = <int>max(1, min(workers, (count + step - 1) // step))
        cdef Index size = workers * layout.size + 2 * LINE  # Vectors may run past the last part.
        cdef Tasks tasks = Tasks(<void*>job, self.scratch.at_least(size), layout.size)
        forbid_bytes(tasks.scratch, size)
        for worker in range(workers if guards_memory else 0):
            layout = Layout(0, tasks.scratch + worker * tasks.scratch_size)
            job.lay_out(&layout)
        if self.native.limit() == 0 and not job.frees_gil:
            self.native.run(run_task, &tasks, count, step, 1)
        else:
            with nogil:
                interrupted = self.native.run(run_task, &tasks, count, step, workers)
        allow_bytes(tasks.scratch, size)
        return raise_pending() if interrupted else 0

    cdef int spread(self, Job job, Index count, double item_cost) except -1:
        """Run a job that needs no say in how it is cut."""
        cdef int workers = self.workers_for(count * item_cost)
        return self.run(job, count, task_size(count, item_cost, workers), workers)
