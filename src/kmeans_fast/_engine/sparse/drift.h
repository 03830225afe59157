// How much nearer a change of the centroids can have brought any of them to a row, against its own.
// The bound goes by columns: most change little, and a row meets few. See docs/internals/proofs.md.
#pragma once

#include "rows.h"

namespace kmeans_fast::sparse {

class Drift {
  public:
    void begin(Index count, Index width, int workers) {
        width_ = width;
        changes_.assign(count, {0, 0, false});
        spans_.resize(workers);
    }

    // Threads may tell of different clusters at once.
    void note(Index cluster, const Line before, double old_square, const Line after, double square,
              int worker) {
        spans_[worker].resize(width_);
        Span* spans = spans_[worker].data();
        const auto widen = [spans](std::int32_t column, double change) {
            spans[column].low = std::min(spans[column].low, float(change));
            spans[column].high = std::max(spans[column].high, float(change));
        };
        Index old = 0;
        for (Index at = 0; at < after.count; ++at) {
            const std::int32_t column = after.columns[at];
            for (; old < before.count && before.columns[old] < column; ++old)
                widen(before.columns[old], -before.values[old]);
            const bool is_shared = old < before.count && before.columns[old] == column;
            widen(column, after.values[at] - (is_shared ? before.values[old++] : 0));
        }
        for (; old < before.count; ++old) widen(before.columns[old], -before.values[old]);
        const double doubt = rounding_share(width_) * (square + old_square) + least_square;
        changes_[cluster] = {square - old_square + doubt, old_square - square + doubt, true};
    }

    void note_unknown(Index cluster) { changes_[cluster] = {HUGE_VAL, HUGE_VAL, true}; }

    // Returns whether any centroid changed.
    bool end() {
        bool is_any = false;
        fall_ = 0;
        for (const Change& change : changes_) {
            is_any |= change.is_any;
            fall_ = change.fall < HUGE_VAL ? std::max(fall_, change.fall) : HUGE_VAL;
        }
        Span* all = nullptr;
        for (std::vector<Span>& own : spans_) {
            if (own.empty()) continue;
            for (Index at = 0; all && at < width_; ++at)
                all[at] = {std::min(all[at].low, own[at].low),
                           std::max(all[at].high, own[at].high)};
            if (!all) all = own.data();
        }
        if (all && is_bounded()) round_up_spans(all);
        for (std::vector<Span>& own : spans_) own.clear();
        return is_any;
    }

    bool is_bounded() const { return fall_ < HUGE_VAL; }

    // Each column's, in units.
    const std::uint16_t* ranges() const { return ranges_.data(); }

    // Of a row's slack in squared distance. `total` is from the kernel add_up_drift.
    double loss(Index own, std::uint64_t total, double step) const {
        return changes_[own].rise + fall_ + double(std::int64_t(total)) * unit_ * step;
    }

  private:
    // The least and the greatest change of any centroid in a column. Both start at 0.
    struct Span {
        float low, high;
    };

    // Of a centroid's square, and never too low.
    struct Change {
        double rise, fall;
        bool is_any;
    };

    static constexpr float most_units = 65000;

    void round_up_spans(const Span* spans) {
        // Floats that are not negative have the order of their bits, and those vectorise.
        std::int32_t most = 0;
        for (Index at = 0; at < width_; ++at) {
            const float range = spans[at].high - spans[at].low;
            std::int32_t bits;
            std::memcpy(&bits, &range, 4);
            most = std::max(most, bits);
        }
        float widest;
        std::memcpy(&widest, &most, 4);
        if (widest == HUGE_VALF) return void(fall_ = HUGE_VAL);
        // A range is cut off, and gets 2 units: one for that, and one for rounding and underflow.
        const float scale = most_units / std::max(widest, 1e-30f);
        unit_ = 2 / double(scale);
        ranges_.resize(width_);
        for (Index at = 0; at < width_; ++at)
            ranges_[at] = std::uint16_t(int((spans[at].high - spans[at].low) * scale) + 2);
    }

    Index width_ = 0;
    std::vector<Change> changes_;
    std::vector<std::vector<Span>> spans_;  // a thread's, or empty
    std::vector<std::uint16_t> ranges_;
    double unit_ = 0, fall_ = 0;
};

}  // namespace kmeans_fast::sparse
