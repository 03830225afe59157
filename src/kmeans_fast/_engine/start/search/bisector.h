// The best way to split one cluster in two across its principal axis, and what that truly gains. A
// large error is no sign of a fault, but a large gain is.
#pragma once

#include "partition.h"

namespace kmeans_fast::search {

// How hard to look for the axis. It starts towards a point drawn by its error.
struct Care {
    int power_steps;
    Index rows_per_column, most_rows;  // that the steps run on
    bool takes_outlier = false;        // No axis: only the remotest member is split off.
};

// Enough to tell well-separated groups apart, and for any split that sweeps will improve.
constexpr Care fair_care{4, 4, 48};
// Enough to find an axis that barely stands out, as that to a small class beside a large one.
constexpr Care great_care{8, 16, 256};

class Bisector {
  public:
    Bisector(Partition& partition, Index index, Workspace& workspace, std::uint64_t seed)
        : partition_(partition),
          points_(partition.points),
          kernels_(points_.kernels.search),
          cluster_(partition.clusters[index]),
          mean_(partition.mean(index)),
          workspace_(workspace),
          random_(seed),
          space_(workspace.row.at_least(points_.width)),
          axis_(partition.half(index)),
          values_(workspace.values.at_least(cluster_.size())),
          roughly_(partition.reads_roughly(cluster_)) {}

    void bisect(const Care& care) {
        cluster_.gain = cluster_.outlier_error = cluster_.churn = 0;
        cluster_.is_touched = true;
        if (cluster_.size() < 2) return;
        const double total = measure_members();
        if (!(total > 0 && total < infinity)) return;
        if (care.takes_outlier) {
            for (Member& member : cluster_.members) member.is_beyond = false;
            cluster_.members[outlier_].is_beyond = true;
            measure_gain();
            return partition_.workers.charge(double(cluster_.size()) * points_.row_cost() + 400);
        }
        if (!find_axis(care, total)) return;
        partition_.visit_rows(cluster_, space_, [&](Index at, const double* row) {
            values_[at] = points_.project(row, mean_, axis_);
        });
        if (mark_sides()) measure_gain();
        partition_.workers.charge(double(cluster_.size()) * (2.5 * points_.row_cost() + 10) + 400);
    }

  private:
    // More bins find a better split, in more time.
    static constexpr int most_bins = 32;
    // In many more columns than rows, each row is nearly an axis of its own. Taking most of that
    // off each step lets a faint common one show sooner.
    static constexpr Index wide_ratio = 4;
    static constexpr double shift_share = 0.7;

    double weight_at(Index at) const { return cluster_.members[at].weight; }

    // Leaves their squared distances in values_, and returns the mean of those.
    double measure_members() {
        const double unit = 1 / cluster_.weight, usual = cluster_.scatter * unit;
        double total = 0;
        partition_.visit_rows(cluster_, space_, [&](Index at, const double* row) {
            values_[at] = points_.square(row, mean_);
            total += values_[at] * (weight_at(at) * unit);
            const double excess = (values_[at] - usual) * weight_at(at);
            if (excess > cluster_.outlier_error) cluster_.outlier_error = excess, outlier_ = at;
        });
        return total;
    }

    // Power steps on rows drawn by their error, as unit gaps: they have the cluster's covariance on
    // average, and a few remote rows are among them.
    bool find_axis(const Care& care, double total) {
        const Index width = points_.width, stride = round_up(width, 16);
        const double unit = 1 / cluster_.weight;
        const Index draws =
            care.power_steps ? std::min(care.most_rows, care.rows_per_column * (1 + width)) : 1;
        const Index most = std::min(draws, cluster_.size());
        float* gaps = workspace_.gaps.at_least((most + 6) * stride);
        float *axis = gaps + (most + 4) * stride, *next = axis + stride;
        const double step = total / double(draws), start = random_.uniform() * total;
        double due = random_.uniform() * step, passed = 0;
        Index count = 0, first = 0;
        for (Index at = 0; at < cluster_.size() && count < draws; ++at) {
            const double share = values_[at] * (weight_at(at) * unit);
            if (!((passed += share) > due)) continue;
            due += (std::floor((passed - due) / step) + 1) * step;
            const double factor = std::sqrt(std::max(share, step) / total) / std::sqrt(values_[at]);
            kernels_.narrow_gap(points_.read(cluster_.members[at].row, space_, roughly_), mean_,
                                factor, width, gaps + count * stride);
            if (passed - share <= start) first = count;
            ++count;
        }
        if (count == 0) return false;
        std::fill_n(gaps + count * stride, 3 * stride, 0.0f);
        std::copy_n(gaps + first * stride, stride, axis);
        const auto shift = float(width >= wide_ratio * count ? shift_share / double(count) : 0);
        // A step shrinks the axis by a few times the count of rows, so these few cannot underflow.
        for (int number = 0; number < care.power_steps && number <= width && count > 2; ++number) {
            kernels_.power_step(gaps, round_up(count, 4), stride, axis, next);
            for (Index column = 0; column < stride; ++column)
                axis[column] = next[column] - shift * axis[column];
        }
        std::copy_n(axis, width, axis_);
        partition_.workers.charge(double(count * (care.power_steps + 2)) *
                                  (10 + double(width) / 8));
        return true;
    }

    // Of the borders between bins along the axis, takes that which parts the most scatter.
    bool mark_sides() {
        const Index size = cluster_.size();
        double low = infinity, high = -infinity;
        for (Index at = 0; at < size; ++at) {
            low = std::min(low, values_[at]);
            high = std::max(high, values_[at]);
        }
        const double span = high - low;
        if (!(span > 1e-300 && span < infinity)) return false;
        const int bins = int(std::min<Index>(most_bins, 2 * size));
        const double scale = bins / span;
        double weights[most_bins] = {}, sums[most_bins] = {}, weights_beyond[most_bins],
               sums_beyond[most_bins];
        for (Index at = 0; at < size; ++at) {
            values_[at] = std::min(ordered((values_[at] - low) * scale), bins - 0.5);
            weights[int(values_[at])] += weight_at(at);
            sums[int(values_[at])] += weight_at(at) * values_[at];
        }
        double weight = 0, sum = 0, best = 0;
        for (int bin = bins - 1; bin > 0; --bin) {
            weights_beyond[bin] = weight += weights[bin];
            sums_beyond[bin] = sum += sums[bin];
        }
        int border = bins / 2;
        weight = sum = 0;
        for (int bin = 1; bin < bins; ++bin) {
            weight += weights[bin - 1];
            sum += sums[bin - 1];
            if (weights[bin] == 0) continue;
            const double gap = sums_beyond[bin] / weights_beyond[bin] - sum / weight;
            const double parted =
                Partition::added_scatter({weight, 0}, {weights_beyond[bin], 0}, gap * gap);
            if (parted > best) best = parted, border = bin;
        }
        // The lighter side is the one beyond, as it is the quicker and the more exact to add up.
        const bool is_upper = 2 * weights_beyond[border] <= cluster_.weight;
        Index beyond = 0;
        for (Index at = 0; at < size; ++at)
            beyond += cluster_.members[at].is_beyond = (values_[at] >= border) == is_upper;
        return 0 < beyond && beyond < size;
    }

    void measure_gain() {
        const Index width = points_.width;
        Mass &beyond = cluster_.beyond = {}, &rest = cluster_.rest = {};
        // Without branches, as the sides are in no order.
        std::int32_t *const places = workspace_.pairs.at_least(cluster_.size() + 1), *end = places;
        double weights[2] = {};
        for (Index at = 0; at < cluster_.size(); ++at) {
            const bool is_beyond = cluster_.members[at].is_beyond;
            weights[0] += weight_at(at) * !is_beyond;
            weights[1] += weight_at(at) * is_beyond;
            *end = std::int32_t(at);
            end += is_beyond;
        }
        rest.weight = weights[0], beyond.weight = weights[1];
        std::fill_n(axis_, width, 0.0);
        const double unit = 1 / beyond.weight;
        double spread = 0, shift = 0;
        for (const std::int32_t* place = places; place < end; ++place) {
            const Member& member = cluster_.members[*place];
            const double share = member.weight * unit;
            spread += share * points_.add_gap(points_.read(member.row, space_, roughly_), mean_,
                                              share, axis_);
        }
        for (Index column = 0; column < width; ++column) shift += axis_[column] * axis_[column];
        const double stretch = cluster_.weight / rest.weight, square = shift * stretch * stretch;
        beyond.scatter = beyond.weight * std::max(spread - shift, 0.0);
        rest.scatter = std::max(
            cluster_.scatter - beyond.scatter - Partition::added_scatter(beyond, rest, square),
            0.0);
        // A gain that rounding hides is still a way to one more cluster.
        cluster_.gain = std::max(std::numeric_limits<double>::min(),
                                 partition_.joining_cost(beyond, rest, square));
    }

    Partition& partition_;
    const Points& points_;
    const SearchKernels& kernels_;
    Cluster& cluster_;
    const double* const mean_;
    Workspace& workspace_;
    Random random_;
    double *const space_, *const axis_, *const values_;
    const bool roughly_;
    Index outlier_ = 0;
};

}  // namespace kmeans_fast::search
