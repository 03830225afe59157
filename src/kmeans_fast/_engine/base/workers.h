// A parallel loop for work in C++, on the call's thread pool. It answers Ctrl-C as it goes.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <new>

#include "base/thread_pool.h"
#include "simd/kernels.h"

namespace kmeans_fast {

// A signal handler or the progress callback has raised an exception, which Python now holds.
struct Interrupted {};

struct Workers {
    const Kernels* kernels;
    ThreadPool* pool;  // It is open.
    int limit;         // Work that takes memory for each thread may lower it.

    int size() const { return limit; }

    // Calls visit(item, worker) for each item. `cost` is a guess at the cycles of all of them.
    template <class Visit>
    void each(std::ptrdiff_t count, double cost, Visit visit) const {
        if (count == 0) return;
        const int wanted = std::min(limit, pool->workers_for(cost));
        const int workers = int(std::min<std::ptrdiff_t>(wanted, count));
        std::atomic<bool> out_of_memory{false};
        auto task = [&](std::ptrdiff_t first, std::ptrdiff_t stop, int worker) {
            if (out_of_memory) return;  // The failed task may have left its workspace half made.
            try {
                for (auto item = first; item < stop; ++item) visit(item, worker);
            } catch (const std::bad_alloc&) {
                out_of_memory = true;
            }
        };
        const ThreadPool::Work work = [](void* context, std::ptrdiff_t first, std::ptrdiff_t stop,
                                         int worker) {
            (*static_cast<decltype(task)*>(context))(first, stop, worker);
        };
        const auto step = ThreadPool::task_size(count, 1 + cost / double(count), workers);
        pool->hire_and_wait(workers);
        if (pool->run(work, &task, count, step, workers) != 0) throw Interrupted();
        if (out_of_memory) throw std::bad_alloc();
    }

    // Answers Ctrl-C in the course of serial work.
    void poll() const {
        each(1, 0, [](std::ptrdiff_t, int) {});
    }
};

}  // namespace kmeans_fast
