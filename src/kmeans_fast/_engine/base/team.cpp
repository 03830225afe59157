#include "team.h"

#include <cstdlib>
#include <exception>

#include "float_mode.h"

namespace kmeans_fast {
namespace {

using Clock = std::chrono::steady_clock;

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

Threads::Threads(int limit)
    : shares_(new Share[static_cast<std::size_t>(limit)]), polled_(Clock::now()) {}

Threads::~Threads() {
    {
        std::lock_guard<std::mutex> lock(mutex_);
        closing_ = true;
        ++generation_;
    }
    wake_.notify_all();
    for (std::thread& thread : threads_) thread.join();
}

void Threads::hire(int workers) {
    if (static_cast<int>(threads_.size()) + 1 >= workers) return;
    // Starting a thread allocates, so the new ones wait until all are started.
    std::lock_guard<std::mutex> lock(mutex_);
    try {
        for (int worker = static_cast<int>(threads_.size()) + 1; worker < workers; ++worker) {
            threads_.emplace_back(&Threads::serve, this, worker);
            ++busy_;
        }
    } catch (const std::exception&) {
        // The system has no more threads to give. Those that exist take over the others' shares.
    }
}

void Threads::hire_and_wait(int workers) {
    hire(workers);
    while (busy_ != 0) std::this_thread::yield();
}

void Threads::serve(int worker) {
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
            if (!open_ || worker >= workers_) continue;
            ++busy_;
        }
        take_tasks(worker, nullptr);
        --busy_;
    }
}

void Threads::take_tasks(int worker, Poll poll) {
    for (int turn = 0; turn < workers_; ++turn) {
        Share& share = shares_[static_cast<std::size_t>((worker + turn) % workers_)];
        for (std::ptrdiff_t task; verdict_ == 0 && (task = share.next++) < share.stop;) {
            work_(context_, task, worker);
            if (poll != nullptr && Clock::now() - polled_ > poll_gap) {
                verdict_ = poll();
                polled_ = Clock::now();
            }
        }
    }
}

int Threads::run(Work work, void* context, std::ptrdiff_t count, int workers, Poll poll) {
    // Only shared jobs are timed, as a search makes thousands of short serial ones.
    const Clock::time_point began = workers > 1 ? Clock::now() : polled_;
    {
        std::lock_guard<std::mutex> lock(mutex_);
        work_ = work;
        context_ = context;
        workers_ = workers;
        verdict_ = 0;
        for (int worker = 0; worker < workers; ++worker) {
            Share& share = shares_[static_cast<std::size_t>(worker)];
            share.next = count * worker / workers;
            share.stop = count * (worker + 1) / workers;
        }
        open_ = workers > 1;
        if (open_) ++generation_;
    }
    if (workers > 1) {
        wake_.notify_all();
        hire(workers);
    }
    take_tasks(0, poll);
    {
        std::lock_guard<std::mutex> lock(mutex_);
        open_ = false;
    }
    while (busy_ != 0) std::this_thread::yield();
    if (workers > 1) shared_ += Clock::now() - began;
    return verdict_;
}

}  // namespace kmeans_fast
