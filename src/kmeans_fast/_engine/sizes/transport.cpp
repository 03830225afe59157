#include "transport.h"

#include "bulk_steps.h"

namespace kmeans_fast::sizes {
namespace {

// The problem for all rows or for a share of them, with what is kept of it from round to round.
class Level {
  public:
    Level(const Costs& costs, const Workers& workers, std::vector<Tile>& tiles, int stride_shift,
          Index fewest, Index most)
        : members(costs, workers, tiles, stride_shift),
          costs_(costs),
          workers_(workers),
          tiles_(tiles),
          stride_shift_(stride_shift),
          fewest_(fewest),
          most_(most),
          prices_(costs.clusters + 1, 0.0),
          paths_(costs, workers, tiles, members, prices_, fewest, most) {}

    void solve() {
        const bool is_first = !has_prices_;
        has_prices_ = true;
        // Paths carry one row each, so a sample finds the prices first if these are far off.
        const double size = double(members.count) / double(costs_.clusters);
        const bool has_sample = size >= least_sampled_size;
        if (is_first && has_sample) take_sample_prices();
        Index excess = choose();
        if (!is_first && has_sample &&
            double(excess) > sampling_noise * double(costs_.clusters) * std::sqrt(size)) {
            take_sample_prices();
            excess = choose();
        }
        mend(step_in_bulk(excess));
        if (are_prices_inflated()) {
            std::fill(prices_.begin(), prices_.end(), 0.0);
            mend(choose());
        }
    }

    Members members;

  private:
    // A sample has one row in 2 to this power, and its limits are rounded outwards.
    static constexpr int sample_shift = 3;
    // Its prices leave about 1.1 √size rows of each cluster in excess, so it is of use only for
    // clusters this large, and only if this many times √size are in excess now.
    static constexpr double least_sampled_size = 128, sampling_noise = 2.5;
    // Rough cycles of a path with its surveys. More favours bulk steps.
    static constexpr double path_cost = 5e5;
    // Clusters whose prices fall together take rows from each other, so one fall may not do.
    static constexpr int most_falls = 2;
    // The sum of all paths is at most the inertia, so no price needs to be many times that.
    static constexpr double most_price_ratio = 16;

    Index choose() {
        members.choose(prices_);
        return paths_.set_quotas();
    }

    // Returns the excess that is left.
    Index step_in_bulk(Index excess) {
        const double pass_cost = double(members.count) * costs_.row_cost();
        // A rise opens the bounds of the rows that leave. A fall opens all, unless it is of movers.
        const auto fall = [&] {
            for (int number = 0; number < most_falls; ++number) {
                if (!lower_prices(members, paths_, workers_, prices_)) break;
                excess = choose();
            }
        };
        for (Index earlier = members.count * 2; excess * 4 < earlier * 3;) {
            earlier = excess;
            if (double(excess) * path_cost < pass_cost / 8 || excess * 2 < costs_.clusters) break;
            if (double(excess) * path_cost > pass_cost) fall();
            raise_prices(members, paths_, workers_, prices_);
            excess = choose();
        }
        if (members.most_movers() > 0 && excess > 0) fall();
        return excess;
    }

    // Only differences of prices matter, and they are most precise near zero.
    void mend(Index excess) {
        paths_.mend(excess);
        const auto [least, most] = std::minmax_element(prices_.begin(), prices_.end() - 1);
        const double zero = *least;
        prices_.back() = std::clamp(prices_.back(), zero, *most);
        for (double& price : prices_) price -= zero;
    }

    void take_sample_prices() {
        if (!sample_) {
            const Index count = ((members.count - 1) >> sample_shift) + 1;
            sample_ = std::make_unique<Level>(
                costs_, workers_, tiles_, stride_shift_ + sample_shift,
                fewest_ * count / members.count, (most_ * count - 1) / members.count + 1);
        }
        std::copy(prices_.begin(), prices_.end(), sample_->prices_.begin());
        sample_->solve();
        std::copy(sample_->prices_.begin(), sample_->prices_.end(), prices_.begin());
    }

    // Prices that a poor start once needed may be so high that they round the distances away.
    bool are_prices_inflated() const {
        double rest = *std::max_element(prices_.begin(), prices_.end()) / most_price_ratio;
        double* space = tiles_[0].rows.at_least(costs_.points.width);
        for (Index cluster = 0; cluster < costs_.clusters; ++cluster) {
            for (const Member& member : members.of(cluster)) {
                rest -= costs_.square(costs_.points.read(member.row, space), cluster);
                if (rest <= 0) return false;
            }
        }
        return true;
    }

    const Costs& costs_;
    const Workers& workers_;
    std::vector<Tile>& tiles_;
    const int stride_shift_;
    const Index fewest_, most_;
    std::vector<double> prices_;
    bool has_prices_ = false;
    Paths paths_;
    std::unique_ptr<Level> sample_;
};

class Work final : public Transport {
  public:
    Work(const Input& input, const Workers& workers, Index clusters, Index fewest, Index most)
        : rows_(input.rows),
          workers_(workers),
          points_(input, workers_),
          costs_(points_, clusters),
          tiles_(workers_.size()),
          level_(costs_, workers_, tiles_, 0, fewest, most),
          written_(points_.count, -1) {}

    void solve(const double* centroids, std::int32_t* labels) override {
        costs_.use(centroids);
        level_.solve();
        for (std::int32_t row = 0; row < points_.count; ++row) {
            const std::int32_t label = level_.members.label(row);
            if (written_[row] != label) labels[rows_[row]] = written_[row] = label;
        }
    }

  private:
    const std::int64_t* const rows_;
    const Workers workers_;
    const Points points_;
    Costs costs_;
    std::vector<Tile> tiles_;
    Level level_;
    std::vector<std::int32_t>
        written_;  // The caller's labels lie in an order that is slow to read.
};

}  // namespace

Transport* new_transport(const Input& input, const Workers& workers, Index clusters, Index fewest,
                         Index most) {
    return new Work(input, workers, clusters, fewest, most);
}

}  // namespace kmeans_fast::sizes
