#include "thread_pool.h"

#include <algorithm>
#include <cstdlib>
#include <exception>

#include "float_mode.h"

namespace kmeans_fast {
namespace {

using Clock = std::chrono::steady_clock;

// Each further thread starts once a call has done this much more work.
constexpr double start_cost = 1.5e6;
// A job gets a worker for each such amount of its work. Less would be spent on passing memory.
constexpr double worker_cost = 2.5e4;
// The longest task. Longer ones cost less to hand out; shorter ones answer Ctrl-C sooner.
constexpr double task_cost = 1.5e7;
// More tasks for each worker even out the load.
constexpr std::ptrdiff_t tasks_per_worker = 8;

// Polling takes the GIL. Longer gaps cost less; shorter ones answer Ctrl-C sooner.
constexpr std::chrono::milliseconds poll_gap{50};
// How long an idle worker stays awake. Waking costs as much as a short round; spinning burns CPU.
constexpr std::chrono::microseconds spin_time{500};

// Far more than the state for exceptions takes, even where each allocation takes a page.
constexpr std::size_t exception_room = 1 << 14;

}  // namespace

bool prepare_to_throw() {
    // Volatile, or the compiler would drop both calls.
    void* volatile room = std::malloc(exception_room);
    if (room == nullptr) return false;
    std::free(room);
    [[maybe_unused]] volatile int count = std::uncaught_exceptions();
    return true;
}

void ThreadPool::open(int limit, Poll poll) {
    shares_.reset(new Share[static_cast<std::size_t>(limit)]);
    limit_ = limit;
    poll_ = poll;
    polled_ = Clock::now();
}

void ThreadPool::close() {
    limit_ = 0;
    if (threads_.empty()) return;
    {
        std::lock_guard<std::mutex> lock(mutex_);
        closing_ = true;
        ++generation_;
    }
    wake_.notify_all();
    for (std::thread& thread : threads_) thread.join();
    threads_.clear();
    closing_ = false;
}

bool ThreadPool::is_worth_opening(double cost) const { return cost_so_far_ + cost >= start_cost; }

int ThreadPool::workers_for(double cost) {
    cost_so_far_ += cost;
    const double most =
        std::min({double(limit_), cost / worker_cost, 1 + cost_so_far_ / start_cost});
    return int(std::max(1.0, most));
}

std::ptrdiff_t ThreadPool::task_size(std::ptrdiff_t count, double item_cost, int workers) {
    if (workers > 1) count /= workers * tasks_per_worker;
    return std::ptrdiff_t(std::max(1.0, std::min(double(count), task_cost / item_cost)));
}

void ThreadPool::hire(int workers) {
    if (static_cast<int>(threads_.size()) + 1 >= workers) return;
    // Starting a thread allocates, so the new ones wait until all are started.
    std::lock_guard<std::mutex> lock(mutex_);
    try {
        for (int worker = static_cast<int>(threads_.size()) + 1; worker < workers; ++worker) {
            threads_.emplace_back(&ThreadPool::serve, this, worker);
            ++busy_;
        }
    } catch (const std::exception&) {
        // The system has no more threads to give. Those that exist take over the others' shares.
    }
}

void ThreadPool::hire_and_wait(int workers) {
    hire(workers);
    while (busy_ != 0) std::this_thread::yield();
}

void ThreadPool::serve(int worker) {
    {
        std::lock_guard<std::mutex> lock(mutex_);
        const bool is_ready = prepare_to_throw();
        --busy_;
        if (!is_ready) return;
    }
    Mode::set_default();
    unsigned seen = 0;
    for (;;) {
        const Clock::time_point bedtime = Clock::now() + spin_time;
        while (generation_ == seen && Clock::now() < bedtime) std::this_thread::yield();
        {
            std::unique_lock<std::mutex> lock(mutex_);
            wake_.wait(lock, [&] { return generation_ != seen; });
            seen = generation_;
            if (closing_) return;
            if (!is_shared_ || worker >= workers_) continue;
            ++busy_;
        }
        take_tasks(worker, nullptr);
        --busy_;
    }
}

void ThreadPool::take_tasks(int worker, Poll poll) {
    for (int turn = 0; turn < workers_; ++turn) {
        Share& share = shares_[static_cast<std::size_t>((worker + turn) % workers_)];
        for (std::ptrdiff_t task; verdict_ == 0 && (task = share.next++) < share.stop;) {
            work_(context_, task * step_, std::min(count_, (task + 1) * step_), worker);
            if (poll != nullptr && Clock::now() - polled_ > poll_gap) {
                verdict_ = poll();
                polled_ = Clock::now();
            }
        }
    }
}

int ThreadPool::run(Work work, void* context, std::ptrdiff_t count, std::ptrdiff_t step,
                    int workers) {
    if (limit_ == 0) {  // The work is too short to need polls.
        for (std::ptrdiff_t first = 0; first < count; first += step)
            work(context, first, std::min(count, first + step), 0);
        return 0;
    }
    const std::ptrdiff_t tasks = (count + step - 1) / step;
    // Only shared jobs are timed, as a search makes thousands of short serial ones.
    const Clock::time_point began = workers > 1 ? Clock::now() : polled_;
    {
        std::lock_guard<std::mutex> lock(mutex_);
        work_ = work;
        context_ = context;
        count_ = count;
        step_ = step;
        workers_ = workers;
        verdict_ = 0;
        for (int worker = 0; worker < workers; ++worker) {
            Share& share = shares_[static_cast<std::size_t>(worker)];
            share.next = tasks * worker / workers;
            share.stop = tasks * (worker + 1) / workers;
        }
        is_shared_ = workers > 1;
        if (is_shared_) ++generation_;
    }
    if (workers > 1) {
        wake_.notify_all();
        hire(workers);
    }
    take_tasks(0, poll_);
    {
        std::lock_guard<std::mutex> lock(mutex_);
        is_shared_ = false;
    }
    while (busy_ != 0) std::this_thread::yield();
    if (workers > 1) shared_ += Clock::now() - began;
    return verdict_;
}

}  // namespace kmeans_fast
