// A sparse row's nearest centroids, by the contract's distance. Products in float32 rule most out,
// products in float64 nearly all others, and the contract settles the rest. See docs/proofs.md.
#pragma once

#include <optional>

#include "columns.h"
#include "ties.h"

namespace kmeans_fast::sparse {

struct Candidate {
    double low, high;  // about the contract's distance
    std::int32_t cluster;
};

// What one thread works in.
struct alignas(128) Desk {
    Space<float> scores;
    Space<double> totals;
    std::vector<Candidate> candidates;
};

struct Verdict {
    std::int32_t label;
    double slack;  // The label stands until its centroid and any other have drifted so far in all.
};

// Threads may share one, between calls of `prepare`.
class Nearest {
  public:
    explicit Nearest(const Centroids& centroids) : centroids_(centroids) {}

    // Call it whenever the centroids were read. No value of a row exceeds `largest` in magnitude.
    void prepare(double largest, const Caller& caller) {
        kernels_ = caller.kernels;
        int exponent;
        std::frexp(
            std::min(std::max({1e-140, largest, std::sqrt(centroids_.largest_square)}), 1e153),
            &exponent);
        scale_ = std::ldexp(1.0, -exponent);
        unit_ = std::ldexp(1.0, 2 * exponent);
        floor_ = 1e-28 * unit_ + least_square;
        Crew crew(caller);
        columns_.fill(centroids_, scale_, crew);
        squares_.assign(columns_.stride(), HUGE_VALF);
        const std::vector<double>& squares = centroids_.squares;
        for (Index at = 0; at < centroids_.count(); ++at) squares_[at] = float(squares[at] / unit_);
        nearest_origin_ =
            std::int32_t(std::min_element(squares.begin(), squares.end()) - squares.begin());
        ties_.emplace(centroids_);
    }

    // Calls visit(row, desk).
    template <class Visit>
    void each(const Rows& rows, const Caller& caller, Visit visit) const {
        Crew crew(caller);
        std::vector<Desk> desks(crew.size());
        // Any row may be tied, and Ctrl-C waits for a task.
        const double row_cost =
            rows.count > many_rows ? dear_row : 100 + double(centroids_.count());
        each_row(crew, rows, row_cost, columns_.value_cost(),
                 [&](Index row, int worker) { visit(row, desks[worker]); });
    }

    Verdict judge(const Line& row, double square, Desk& desk) {
        if (row.count == 0) return {nearest_origin_, 0};
        if (const double share = screen_share(row); share < most_share) {
            const TwoLeast two = screen(row, share, desk);
            const Index best = std::min<Index>(two.cluster, centroids_.count() - 1);
            const double high = bounds(two.least, best, square, share).high;
            const double low = bounds(two.second, best, square, share).low;
            if (high < low) {
                const double margin = rounding_share(centroids_.width);
                return {std::int32_t(best),
                        std::sqrt(low) * (1 - margin) - std::sqrt(high) * (1 + margin)};
            }
        }
        settle(row, square, 1, desk);
        return {desk.candidates[0].cluster, 0};
    }

    // Writes the labels of the `count` nearest, in order.
    void rank(const Line& row, Index count, std::int32_t* labels, Desk& desk) {
        if (const double share = screen_share(row); share < most_share) screen(row, share, desk);
        settle(row, square_of(row), count, desk);
        for (Index at = 0; at < count; ++at) labels[at] = desk.candidates[at].cluster;
    }

  private:
    // A row of so many nonzeros that the screen's error is this share of its squares skips it.
    static constexpr double most_share = 0.1;
    static constexpr Index many_rows = 1024;
    static constexpr double dear_row = 1e4;
    // The cycles for a value of a dense centroid, and for a step through two lists of columns.
    static constexpr double lookup_cost = 8, merge_cost = 6;

    double screen_share(const Line& row) const {
        return double(row.count + 8) * 0x1p-23 + 2 * rounding_share(centroids_.width);
    }

    TwoLeast screen(const Line& row, double share, Desk& desk) const {
        return kernels_->sparse.screen(columns_.table(), &row, -2 * scale_, squares_.data(),
                                       float(1 - 2 * share),
                                       desk.scores.at_least(columns_.stride()));
    }

    // A score is within share × (2‖c‖² + ‖x‖²) of ‖c‖² (1 - 2 share) - 2 x·c, with half to spare.
    Candidate bounds(float score, Index cluster, double square, double share) const {
        const double middle = score * unit_ + square, doubt = share * square + floor_;
        return {middle - doubt, middle + doubt + 4 * share * centroids_.squares[cluster],
                std::int32_t(cluster)};
    }

    // Leaves the `count` nearest first among the desk's candidates, in order.
    void settle(const Line& row, double square, Index count, Desk& desk) {
        std::vector<Candidate>& list = desk.candidates;
        const double share = screen_share(row);
        list.resize(centroids_.count());
        for (std::int32_t at = 0; at < centroids_.count(); ++at) {
            if (row.count == 0)
                list[at] = {centroids_.squares[at], centroids_.squares[at], at};
            else
                list[at] = share < most_share ? bounds(desk.scores.data()[at], at, square, share)
                                              : Candidate{0, HUGE_VAL, at};
        }
        if (row.count > 0) narrow(row, square, count, desk);
        const auto is_nearer = [](const Candidate& one, const Candidate& other) {
            return one.low != other.low ? one.low < other.low : one.cluster < other.cluster;
        };
        std::partial_sort(list.begin(), list.begin() + count, list.end(), is_nearer);
    }

    // Until the candidates' lower bounds are in the order of their distances.
    void narrow(const Line& row, double square, Index count, Desk& desk) {
        std::vector<Candidate>& list = desk.candidates;
        const double all_at_once = ties_->cost(row);
        rule_out(list, count);
        if (lookup_cost * double(row.count) * double(list.size()) > all_at_once)
            return measure_all(row, desk);
        for (Candidate& each : list) {
            const double squares = square + centroids_.squares[each.cluster];
            const double middle = squares - 2 * product_with(row, centroids_.dense(each.cluster));
            const double doubt =
                rounding_share(row.count + centroids_.lines[each.cluster].count) * squares +
                least_square;
            each = middle + doubt < HUGE_VAL
                       ? Candidate{middle - doubt, middle + doubt, each.cluster}
                       : Candidate{0, HUGE_VAL, each.cluster};
        }
        rule_out(list, count);
        std::sort(list.begin(), list.end(),
                  [](const Candidate& one, const Candidate& other) { return one.low < other.low; });
        double reach = -HUGE_VAL, steps = 0;
        for (std::size_t at = 0; at < list.size(); ++at) {
            Candidate& each = list[at];
            const bool overlaps =
                each.low <= reach || (at + 1 < list.size() && list[at + 1].low <= each.high);
            reach = std::max(reach, each.high);
            if (!overlaps) continue;
            each.high = HUGE_VAL;
            steps += double(row.count + centroids_.lines[each.cluster].count);
        }
        if (merge_cost * steps > all_at_once) return measure_all(row, desk);
        for (Candidate& each : list)
            if (each.high == HUGE_VAL) each.low = distance(row, centroids_.lines[each.cluster]);
    }

    void measure_all(const Line& row, Desk& desk) {
        double* totals = desk.totals.at_least(2 * centroids_.count());
        ties_->measure(row, totals, totals + centroids_.count());
        for (Candidate& each : desk.candidates) each.low = totals[each.cluster];
    }

    // Drops those that lie beyond `count` others for certain.
    static void rule_out(std::vector<Candidate>& list, Index count) {
        const auto is_lower = [](const Candidate& one, const Candidate& other) {
            return one.high < other.high;
        };
        std::partial_sort(list.begin(), list.begin() + count, list.end(), is_lower);
        const double limit = list[count - 1].high;
        list.erase(std::remove_if(list.begin() + count, list.end(),
                                  [&](const Candidate& each) { return each.low > limit; }),
                   list.end());
    }

    const Centroids& centroids_;
    const Kernels* kernels_ = nullptr;
    Columns<float> columns_;
    std::vector<float> squares_;
    std::optional<Ties> ties_;
    double scale_ = 1, unit_ = 1, floor_ = 0;
    std::int32_t nearest_origin_ = 0;
};

}  // namespace kmeans_fast::sparse
