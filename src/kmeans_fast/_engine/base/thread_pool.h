// The threads of one call, and the rules by which all work is shared among them. They start when
// work first needs them and are joined by `close`, so nothing is left alive to break fork().
// Costs are rough counts of CPU cycles.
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

class ThreadPool {
  public:
    using Work = void (*)(void* context, std::ptrdiff_t first, std::ptrdiff_t stop, int worker);
    using Poll = int (*)();

    ~ThreadPool() { close(); }

    // Allows up to `limit` threads, the calling one included. None starts until a job needs it.
    // The calling thread runs `poll` between tasks; a nonzero answer abandons the rest of the job.
    void open(int limit, Poll poll);
    void close();
    int limit() const { return limit_; }  // 0 unless it is open

    // Whether the work so far, with this much more, is worth starting and joining threads.
    bool is_worth_opening(double cost) const;

    // How many workers a job of this cost gets. The cost counts towards the work so far.
    int workers_for(double cost);

    // How many of a job's items make one task.
    static std::ptrdiff_t task_size(std::ptrdiff_t count, double item_cost, int workers);

    // Cuts `count` items into tasks of `step`, and runs them on up to `workers` threads, of which
    // the calling one is worker 0. Returns 0, or the poll's nonzero answer.
    int run(Work work, void* context, std::ptrdiff_t count, std::ptrdiff_t step, int workers);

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
    Poll poll_ = nullptr;
    std::ptrdiff_t count_ = 0, step_ = 1;
    double cost_so_far_ = 0;
    int limit_ = 0, workers_ = 0;
    bool is_shared_ = false;  // Other workers may join the current job.
    bool closing_ = false;
};

}  // namespace kmeans_fast
