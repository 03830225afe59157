// What is remembered of sparse rows from round to round: one bound for each (Hamerly 2010).
#pragma once

#include "nearest.h"

namespace kmeans_fast::sparse {

class Shard {
  public:
    // No value of the rows exceeds `largest` in magnitude.
    Shard(const Rows& rows, double largest)
        : rows_(rows), largest_(largest), nearest_(centroids_), states_(rows.count) {}

    // `labels` are those of the last call, if there was one.
    void assign(const double* dense, Index count, std::int32_t* labels, const Caller& caller) {
        centroids_.read(dense, count, rows_.width, rows_.nonzeros(), caller);
        const std::vector<double>& drifts = centroids_.drifts;
        const Index wildest = std::max_element(drifts.begin(), drifts.end()) - drifts.begin();
        if (drifts[wildest] == 0) return;
        double next_drift = 0;
        for (Index at = 0; at < count; ++at)
            next_drift = std::max(next_drift, at == wildest ? 0 : drifts[at]);

        nearest_.prepare(largest_, caller);
        const bool is_first = std::exchange(is_first_, false);
        nearest_.each(rows_, caller, [&](Index row, Desk& desk) {
            State& state = states_[row];
            if (is_first) {
                state.square = square_of(rows_.line(row));
            } else {
                const double wear =
                    drifts[labels[row]] + (labels[row] == wildest ? next_drift : drifts[wildest]);
                state.slack =
                    (state.slack - wear) * (1 - 0x1p-50);  // So that rounding adds nothing.
                if (state.slack > least_slack) return;
            }
            const Verdict verdict = nearest_.judge(rows_.line(row), state.square, desk);
            labels[row] = verdict.label;
            state.slack = verdict.slack;
        });
    }

  private:
    // Distances that differ by less may be tied by underflow.
    static constexpr double least_slack = 1e-149;

    struct State {
        double square, slack;
    };

    const Rows rows_;
    const double largest_;
    Centroids centroids_;
    Nearest nearest_;
    std::vector<State> states_;
    bool is_first_ = true;
};

// Writes `count` labels for each row, the nearest first.
inline void rank_lines(const Rows& rows, double largest, const Centroids& centroids, Index count,
                       std::int32_t* labels, const Caller& caller) {
    Nearest nearest(centroids);
    nearest.prepare(largest, caller);
    nearest.each(rows, caller, [&](Index row, Desk& desk) {
        const Line line = rows.line(row);
        if (count == 1)
            labels[row] = nearest.judge(line, square_of(line), desk).label;
        else
            nearest.rank(line, count, labels + row * count, desk);
    });
}

}  // namespace kmeans_fast::sparse
