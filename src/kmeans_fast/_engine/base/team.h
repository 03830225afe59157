// The threads of one call. They start when work first needs them and are joined by the destructor,
// so nothing is left alive to break fork().
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace kmeans_fast {

// Sets up this thread's state for C++ exceptions, or returns false if memory is too short for it.
// Otherwise the first throw would allocate that state, and glibc ends the process if it cannot.
bool prepare_to_throw();

class Threads {
  public:
    using Work = void (*)(void* context, std::ptrdiff_t task, int worker);
    using Poll = int (*)();

    explicit Threads(int limit);
    ~Threads();

    // Runs tasks 0 to count - 1 on up to `workers` threads, of which the caller is worker 0.
    // The caller polls between tasks; a nonzero answer abandons the rest and is returned.
    int run(Work work, void* context, std::ptrdiff_t count, int workers, Poll poll);

    // Call it before a run whose tasks allocate, or they could take the memory that a starting
    // worker has found for prepare_to_throw.
    void hire_and_wait(int workers);

    // The time spent in runs with more than one worker. All other time is serial.
    double shared_seconds() const { return shared_.count(); }

  private:
    // Each worker starts on a run of neighbouring tasks, the same in every round, which keeps its
    // rows in its own cache. Then it helps with the others' runs.
    struct Share {
        std::atomic<std::ptrdiff_t> next;
        std::ptrdiff_t stop;
        char separation[112];  // Keeps the counters on different cache lines.
    };

    void hire(int workers);
    void serve(int worker);
    void take_tasks(int worker, Poll poll);

    std::unique_ptr<Share[]> shares_;
    std::vector<std::thread> threads_;
    std::mutex mutex_;
    std::condition_variable wake_;
    std::atomic<unsigned> generation_{0};
    std::atomic<int> busy_{0};  // workers that are starting or taking tasks
    std::atomic<int> verdict_{0};
    std::chrono::steady_clock::time_point polled_;
    std::chrono::duration<double> shared_{0};
    Work work_ = nullptr;
    void* context_ = nullptr;
    int workers_ = 0;
    bool open_ = false;
    bool closing_ = false;
};

}  // namespace kmeans_fast
