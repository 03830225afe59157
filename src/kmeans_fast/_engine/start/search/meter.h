// Counts a search's work, for its budgets and its reports of progress.
#pragma once

#include <cstdint>

#include "base/workers.h"

namespace kmeans_fast {

struct Listener {
    // Hears of the clusters so far, or of steps with a total of 0. Nonzero ends the search.
    int (*report)(void* context, bool is_seeding, std::ptrdiff_t done, std::ptrdiff_t total);
    void* context;
};

enum class Phase { seeding, searching };

class MeteredWorkers : public Workers {
  public:
    MeteredWorkers(const Workers& workers, Listener listener)
        : Workers(workers), listener_(listener) {}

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
        if (listener_.report(listener_.context, phase_ == Phase::seeding, done, total) != 0)
            throw Interrupted();
    }

    // A report takes the GIL, so there is at most one for each such amount of work.
    static constexpr double report_cost = 3e7;

    const Listener listener_;
    Phase phase_ = Phase::seeding;
    std::ptrdiff_t reports_ = 0;
    double reported_ = 0;
    std::atomic<std::int64_t> spent_{0};
};

}  // namespace kmeans_fast
