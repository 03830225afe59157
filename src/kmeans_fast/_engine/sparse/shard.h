// What is remembered of sparse rows from round to round: one bound for each.
#pragma once

#include "nearest.h"
#include "sums.h"

namespace kmeans_fast::sparse {

class Shard {
  public:
    explicit Shard(const CsrRows& rows) : rows_(rows), nearest_(centroids_), states_(rows.count) {
        rounded_.at_least(rows.nonzeros() + 1);
    }

    // `labels` are those of the last call, if there was one. `mover` may be the sums of those, if
    // nothing else has moved the centroids since.
    void assign(const double* dense, Index count, const Sums* mover, std::int32_t* labels,
                const Workers& workers) {
        if (mover && !is_first_ && dense == centroids_.dense(0))
            centroids_.follow(mover->news(), workers, drift_);
        else
            centroids_.read(dense, count, rows_.width, rows_.nonzeros(), workers, &drift_);
        if (!drift_.end()) return;
        nearest_.prepare(workers);
        const bool is_first = std::exchange(is_first_, false);
        nearest_.each_run(rows_, workers, [&](Index first, Index stop, Workspace& workspace) {
            for (Index row = first; is_first && row < stop; ++row) {
                rows_.fetch_after(row, *workers.kernels);
                states_[row].length = round_line(rows_.line(row), rounded(row), *workers.kernels);
            }
            Index unpruned[batch_rows], unpruned_count = stop - first;
            if (drift_.is_bounded() && --workspace.rest < 0)
                unpruned_count = loosen(first, stop, labels, *workers.kernels, workspace, unpruned);
            else
                std::iota(unpruned, unpruned + unpruned_count, first);
            for (const Index* row = unpruned; row < unpruned + unpruned_count; ++row)
                nearest_.enter(rows_, *row, rounded(*row), states_[*row].length, workspace);
            nearest_.judge(rows_, workspace, [&](Index row, Verdict verdict) {
                labels[row] = verdict.label;
                states_[row].slack = verdict.slack;
            });
        });
    }

  private:
    // Loosening takes this many cycles for a nonzero. Where it prunes too few rows to be worth
    // that, a thread filters all rows of its next runs, which renews their slacks.
    static constexpr double loosening_cost = 3, kept_gain = 0.75;
    static constexpr Index rested_runs = 15;

    struct State {
        Length length;
        double slack;
    };

    std::int16_t* rounded(Index row) const {
        return rounded_.data() + (rows_.starts[row] - rows_.starts[0]);
    }

    // Takes the drift off these rows' slacks. Lists those that may change label, and counts them.
    Index loosen(Index first, Index stop, const std::int32_t* labels, const Kernels& kernels,
                 Workspace& workspace, Index* unpruned) {
        const std::int64_t *starts = rows_.starts, base = starts[first];
        const auto nonzeros = Index(starts[stop] - base);
        std::uint64_t* totals = workspace.loosens.at_least(nonzeros + 1);
        kernels.sparse.add_up_drift(rows_.columns + base, rounded(first), nonzeros, drift_.ranges(),
                                    totals);
        const double share = rounding_share(rows_.width);
        Index count = 0;
        for (Index row = first; row < stop; ++row) {
            State& state = states_[row];
            const std::uint64_t total = totals[starts[row + 1] - base] - totals[starts[row] - base];
            const double loosened =
                state.slack - drift_.loss(labels[row], total, state.length.step);
            state.slack = loosened * (1 - 0x1p-50);  // So that rounding adds nothing.
            const double squares = state.length.square + centroids_.squares[labels[row]];
            unpruned[count] = row;
            count += !(state.slack > share * squares + least_square);
        }
        const double closed = 1 - double(count) / double(stop - first);
        workspace.gain = workspace.gain * kept_gain +
                         closed * nearest_.cost(stop - first, nonzeros) -
                         loosening_cost * double(nonzeros);
        if (workspace.gain < 0) workspace.rest = rested_runs;
        return count;
    }

    const CsrRows rows_;
    Centroids centroids_;
    Drift drift_;
    Nearest nearest_;
    std::vector<State> states_;
    Space<std::int16_t> rounded_;
    bool is_first_ = true;
};

// Writes `count` labels for each row, the nearest first. `nearest` has been prepared.
inline void rank_lines(const CsrRows& rows, Nearest& nearest, Index count, std::int32_t* labels,
                       const Workers& workers) {
    nearest.each_run(rows, workers, [&](Index first, Index stop, Workspace& workspace) {
        std::int16_t* rounded =
            workspace.rounded.at_least(Index(rows.starts[stop] - rows.starts[first]));
        for (Index row = first; row < stop; ++row) {
            const Line line = rows.line(row);
            rows.fetch_after(row, *workers.kernels);
            nearest.enter(rows, row, rounded, round_line(line, rounded, *workers.kernels),
                          workspace);
            rounded += line.count;
        }
        if (count > 1) return nearest.rank(rows, count, labels, workspace);
        nearest.judge(rows, workspace,
                      [&](Index row, Verdict verdict) { labels[row] = verdict.label; });
    });
}

}  // namespace kmeans_fast::sparse
