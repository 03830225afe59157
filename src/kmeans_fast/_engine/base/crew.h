// For long work in C++: shares its steps among a team's threads, answers Ctrl-C, and reports.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <new>

#include "base/team.h"
#include "simd/kernels.h"

namespace kmeans_fast {

struct Caller {
    const Kernels* kernels;
    Threads* threads;
    int thread_count;
    Threads::Poll poll;
    // Hears of the clusters so far, or of steps with a total of 0. Nonzero ends the search.
    int (*report)(void* listener, bool is_seeding, std::ptrdiff_t done, std::ptrdiff_t total);
    void* listener;
};

// The caller's poll or progress callback has raised an exception, which Python now holds.
struct Interrupted {};

enum class Phase { seeding, searching };

class Crew {
  public:
    explicit Crew(const Caller& caller) : caller_(caller) {}

    int size() const { return caller_.thread_count; }

    // Calls visit(item, worker) for each item. `cost` is a guess at the cycles of all of them.
    template <class Visit>
    void each(std::ptrdiff_t count, double cost, Visit visit) {
        if (count == 0) return;
        const int workers = int(std::min({double(size()), double(count), 1 + cost / worker_cost}));
        const double wanted =
            std::max(workers > 1 ? workers * tasks_per_worker : 1, cost / task_cost);
        const auto tasks = std::ptrdiff_t(std::min(wanted, double(count)));
        std::atomic<bool> out_of_memory{false};
        auto task = [&](std::ptrdiff_t number, int worker) {
            if (out_of_memory) return;  // The failed task may have left its workspace half made.
            try {
                for (auto item = count * number / tasks; item < count * (number + 1) / tasks;
                     ++item)
                    visit(item, worker);
            } catch (const std::bad_alloc&) {
                out_of_memory = true;
            }
        };
        const Threads::Work work = [](void* context, std::ptrdiff_t number, int worker) {
            (*static_cast<decltype(task)*>(context))(number, worker);
        };
        caller_.threads->hire_and_wait(workers);
        if (caller_.threads->run(work, &task, tasks, workers, caller_.poll) != 0)
            throw Interrupted();
        if (out_of_memory) throw std::bad_alloc();
    }

    // Answers Ctrl-C in the course of serial work.
    void poll() {
        each(1, 0, [](std::ptrdiff_t, int) {});
    }

    // A count of the work, in rough cycles. Budgets follow this, never the time.
    void charge(double cycles) {
        spent_.fetch_add(std::int64_t(cycles), std::memory_order_relaxed);
    }
    double spent() const { return double(spent_); }

    void begin(Phase phase, std::ptrdiff_t total) {
        phase_ = phase;
        reports_ = 0;
        tell(0, total);
    }

    // The clusters so far, while seeding.
    void report(std::ptrdiff_t done, std::ptrdiff_t total) {
        if (spent() > reported_ + report_cost) tell(done, total);
    }

    // A step of a search whose end is not known.
    void report() {
        if (phase_ == Phase::searching && spent() > reported_ + report_cost) tell(++reports_, 0);
    }

  private:
    void tell(std::ptrdiff_t done, std::ptrdiff_t total) {
        reported_ = spent();
        if (caller_.report(caller_.listener, phase_ == Phase::seeding, done, total) != 0)
            throw Interrupted();
    }

    // A report takes the GIL, so there is at most one for each so much work.
    static constexpr double report_cost = 3e7;
    // A step gets a worker for each so much of its work. Less would be spent on passing memory.
    static constexpr double worker_cost = 6e4;
    // Longer tasks cost less to hand out; more and shorter ones even out the load.
    static constexpr double task_cost = 1e7, tasks_per_worker = 8;

    const Caller caller_;
    Phase phase_ = Phase::seeding;
    std::ptrdiff_t reports_ = 0;
    double reported_ = 0;
    std::atomic<std::int64_t> spent_{0};
};

// SplitMix64. The standard library's distributions vary by platform.
class Random {
  public:
    explicit Random(std::uint64_t seed) : state_(seed) {}

    std::uint64_t next() { return scramble(state_ += 0x9E3779B97F4A7C15ULL); }

    double uniform() { return double(next() >> 11) * 0x1p-53; }

  private:
    std::uint64_t state_;
};

}  // namespace kmeans_fast
