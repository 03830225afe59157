// Hartigan's moves. Threads judge a batch of rows against the sums as they stood. Each proposal is
// then checked against the sums as they are, so that every move lowers the error.
#pragma once

#include "clusters.h"

namespace kmeans_fast::sparse {

class Sweeps {
  public:
    Sweeps(Clusters& clusters, MeteredWorkers& workers)
        : clusters_(clusters), workers_(workers), spaces_(workers.size()) {}

    // Gives each row from `first` on to the cluster that it costs least to join.
    void admit(Index first) {
        for (auto row = std::int32_t(first); row < count(); ++row)
            add(row, std::min<Index>(batch(), row / 8));
        flush();
    }

    // Over all rows. Returns the gain.
    double sweep() { return sweep_within(HUGE_VAL); }

    // Over the rows of least slack, which make nearly all moves for a while. Ends after a sweep
    // that gains no more than `least_gain`, and returns the gain of all.
    double descend_near(double least_gain, int most) {
        // The rows come in a random order, so the first tell the quantile.
        std::vector<double> slacks(clusters_.slacks.begin(),
                                   clusters_.slacks.begin() + std::min(count(), probed_rows));
        const auto limit = slacks.begin() + Index(close_share * double(slacks.size()));
        std::nth_element(slacks.begin(), limit, slacks.end());
        double total = 0, gain = HUGE_VAL;
        for (int number = 0; number < most && gain > least_gain; ++number)
            total += gain = sweep_within(*limit);
        return total;
    }

    // Both kinds in turn, until they gain no more than `least_gain`.
    void descend(double least_gain, int most) {
        for (int number = 0; number < most; ++number) {
            const double gain = sweep();
            if (!(gain > 0 &&
                  gain + descend_near(least_gain / local_sweeps, local_sweeps) > least_gain))
                break;
        }
    }

  private:
    // Smaller batches judge by fresher sums; larger ones keep the threads busier.
    static constexpr Index batches = 32, least_batch = 16, most_batch = 4096;
    // More rows and more sweeps of them miss fewer moves, and leave fewer sweeps for all rows.
    static constexpr double close_share = 0.25;
    static constexpr int local_sweeps = 4;
    static constexpr Index probed_rows = 1024;

    Index count() const { return clusters_.sample.rows.count; }
    Index batch() const { return std::clamp(count() / batches, least_batch, most_batch); }

    double sweep_within(double slack) {
        const double before = clusters_.merit();
        for (std::int32_t row = 0; row < count(); ++row)
            if (clusters_.slacks[row] <= slack) add(row, batch());
        flush();
        clusters_.refresh();
        workers_.report();
        return clusters_.merit() - before;
    }

    void add(std::int32_t row, Index batch) {
        rows_.push_back(row);
        if (Index(rows_.size()) >= batch) flush();
    }

    void flush() {
        const double cost = clusters_.pass_cost() * double(rows_.size()) / double(count());
        proposals_.resize(rows_.size());
        workers_.each(Index(rows_.size()), cost, [&](Index at, int worker) {
            proposals_[at] =
                clusters_.best_for(rows_[at], spaces_[worker].at_least(clusters_.stride()));
        });
        for (std::size_t at = 0; at < rows_.size(); ++at)
            if (proposals_[at] != clusters_.labels[rows_[at]])
                clusters_.try_move(rows_[at], proposals_[at]);
        workers_.charge(cost);
        rows_.clear();
    }

    Clusters& clusters_;
    MeteredWorkers& workers_;
    std::vector<Space<double>> spaces_;
    std::vector<std::int32_t> rows_, proposals_;
};

}  // namespace kmeans_fast::sparse
