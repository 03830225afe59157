// The clusters of sparse rows as sums, stored by column and kept current from move to move.
#pragma once

#include "sparse/columns.h"
#include "tally.h"

namespace kmeans_fast::sparse {

// The rows of each cluster.
using Members = std::vector<std::vector<std::int32_t>>;

class Clusters {
  public:
    Clusters(const Sample& rows, const Kernels& kernels)
        : sample(rows), labels(rows.rows.count, -1), slacks(rows.rows.count), kernels_(kernels) {}

    // Makes room for this many clusters, and adds up the rows afresh. A slot without rows is free.
    void rebuild(Index slots) {
        const CsrRows& rows = sample.rows;
        if (sums_.begin(slots, rows.width)) {
            std::fill_n(sums_.places(), rows.width, Place{0, 0});
            for (Index at = 0; at < rows.nonzeros(); ++at) ++sums_.places()[rows.columns[at]].count;
            users_.resize(sums_.allot(rows.width));
        }
        sums_.clear(0, rows.width);
        tallies.assign(slots, {});
        peaks_.assign(slots, {});
        churns.resize(slots, HUGE_VAL);
        weights_.assign(sums_.stride(), 0);
        squares_.assign(sums_.stride(), 0);
        terms_.assign(sums_.stride(), HUGE_VAL);
        for (Index row = 0; row < rows.count; ++row)
            if (labels[row] >= 0) enter(row, labels[row]);
        is_vague_ = false;
    }

    // Call it after a run of moves.
    void refresh() {
        if (is_vague_) rebuild(slots());
    }

    Index slots() const { return Index(tallies.size()); }
    Index stride() const { return sums_.stride(); }
    bool is_live(Index cluster) const { return tallies[cluster].size > 0; }
    Index count() const {
        return std::count_if(tallies.begin(), tallies.end(),
                             [](const Tally& tally) { return tally.size > 0; });
    }

    // The higher, the lower the error.
    double merit() const {
        double total = 0;
        for (Index cluster = 0; cluster < slots(); ++cluster)
            total += is_live(cluster) ? terms_[cluster] : 0;
        return total;
    }

    Members members() const {
        Members lists(slots());
        for (Index cluster = 0; cluster < slots(); ++cluster)
            lists[cluster].reserve(tallies[cluster].size);
        for (std::int32_t row = 0; row < sample.rows.count; ++row)
            lists[labels[row]].push_back(row);
        return lists;
    }

    // The cycles of meeting every cluster with every row.
    double pass_cost() const {
        return double(sample.rows.count) * (150 + 2 * double(stride())) +
               double(sample.rows.nonzeros()) * sums_.value_cost();
    }

    // Of the row, without its weight, with each sum.
    void products(Index row, double* totals) const {
        const Line line = sample.rows.line(row);
        kernels_.sparse.products(sums_.table(), &line, totals);
    }

    // The cluster other than its own that it costs the row least to join, or -1. Leaves its
    // products in `space`, which has the stride.
    std::int32_t next_for(Index row, double* space) const {
        products(row, space);
        const Standings standings{weights_.data(), squares_.data(), terms_.data(), stride(),
                                  sample.metric.spherical};
        const std::int32_t other = kernels_.sparse.cheapest_join(
            &standings, sample.weights[row], sample.squares[row], labels[row], space);
        return other < slots() && is_live(other) && other != labels[row] ? other : -1;
    }

    // The cluster that the row should be in. Notes its slack. `space` has the stride.
    std::int32_t best_for(Index row, double* space) {
        const std::int32_t own = labels[row], other = next_for(row, space);
        if (other < 0) return std::max(own, 0);
        if (own < 0) return other;
        const double cost = moving(row, other, space[own], space[other]);
        slacks[row] = cost > 0 ? cost / sample.weights[row] : 0;
        return cost < 0 ? other : own;
    }

    // Moves the row if that lowers the error, or if it has no cluster yet.
    void try_move(Index row, std::int32_t to) {
        if (labels[row] < 0 || moving(row, to, product(row, labels[row]), product(row, to)) < 0)
            move(row, to);
    }

    void move(Index row, std::int32_t to) {
        if (labels[row] >= 0) leave(row, labels[row]);
        enter(row, to);
        slacks[row] = 0;
        churns[labels[row] = to] += sample.weights[row];
    }

    // To make room for the means. Nothing may meet the sums again before a `rebuild`.
    void drop_sums() {
        sums_ = {};
        users_ = std::vector<std::int32_t>();
    }

    // The live clusters', into zeros.
    void write_means(double* table) const {
        for (const std::vector<std::int32_t>& rows : members()) {
            double total = 0;
            for (const std::int32_t row : rows) total += sample.weights[row];
            for (const std::int32_t row : rows) {
                const Line line = sample.rows.line(row);
                const double share = sample.weights[row] / total / sample.scale;
                for (Index at = 0; at < line.count; ++at)
                    table[line.columns[at]] += share * line.values[at];
            }
            if (!rows.empty()) table += sample.rows.width;
        }
    }

    const Sample& sample;
    std::vector<std::int32_t> labels;  // -1 until a row has joined
    std::vector<double>
        slacks;  // what a row's cheapest move cost for its weight; 0 if it has moved
    std::vector<Tally> tallies;
    std::vector<double> churns;  // the weight that has come or gone since each was split

  private:
    static constexpr double least_kept_share = 1e-6;

    double moving(Index row, std::int32_t to, double own_product, double other_product) const {
        const Tally one = sample.tally(row);
        return sample.metric.joining(tallies[to], one, one.weight * other_product) -
               sample.metric.leaving(tallies[labels[row]], one, one.weight * own_product);
    }

    double product(Index row, std::int32_t cluster) const {
        const Line line = sample.rows.line(row);
        double total = 0;
        for (Index at = 0; at < line.count; ++at) {
            if (const double* strip = sums_.strip(line.columns[at])) {
                total += line.values[at] * strip[cluster];
            } else {
                const Place& place = sums_.places()[line.columns[at]];
                if (const Index found = find(place, cluster);
                    found < Index(place.first) + place.count)
                    total += line.values[at] * sums_.entries()[found].value;
            }
        }
        return total;
    }

    // The number of the cluster's entry in a list, or else of the next free one.
    Index find(const Place& place, std::int32_t cluster) const {
        Index at = place.first;
        while (at < Index(place.first) + place.count && sums_.entries()[at].cluster != cluster)
            ++at;
        return at;
    }

    // Adds the weighted row, or takes it out. Returns its product with the sum as that was.
    double add(Index row, std::int32_t cluster, int sign) {
        const Line line = sample.rows.line(row);
        Entry<double>* entries = sums_.entries();
        double total = 0;
        for (Index at = 0; at < line.count; ++at) {
            const double value = sample.weights[row] * line.values[at];
            const auto add_to = [&](double& sum) {
                total += value * std::exchange(sum, sum + sign * value);
            };
            if (double* strip = sums_.strip(line.columns[at])) {
                add_to(strip[cluster]);
                continue;
            }
            Place& place = sums_.places()[line.columns[at]];
            const Index found = find(place, cluster), end = Index(place.first) + place.count;
            if (found == end) entries[end] = {cluster, 0}, users_[end] = 0, ++place.count;
            add_to(entries[found].value);
            if ((users_[found] += sign) == 0)
                entries[found] = entries[end - 1], users_[found] = users_[end - 1], --place.count;
        }
        return total;
    }

    void enter(Index row, std::int32_t cluster) {
        const Tally tally = tallies[cluster].with(sample.tally(row), add(row, cluster, 1));
        peaks_[cluster] = {std::max(peaks_[cluster].weight, tally.weight),
                           std::max(peaks_[cluster].square, tally.square)};
        publish(cluster, tally);
    }

    void leave(Index row, std::int32_t cluster) {
        Tally tally = tallies[cluster].without(sample.tally(row), add(row, cluster, -1));
        churns[cluster] += sample.weights[row];
        if (tally.size == 0) {  // Rounding has left crumbs.
            tally = peaks_[cluster] = {};
            sums_.clear_strips(cluster);
        } else {
            const Tally& peak = peaks_[cluster];
            is_vague_ |= tally.weight < least_kept_share * peak.weight ||
                         tally.square < least_kept_share * least_kept_share * peak.square;
            tally.weight = std::max(tally.weight, 1e-16 * peak.weight);
        }
        publish(cluster, tally);
    }

    void publish(std::int32_t cluster, const Tally& tally) {
        tallies[cluster] = tally;
        weights_[cluster] = tally.weight;
        squares_[cluster] = tally.square;
        terms_[cluster] = tally.size ? sample.metric.term(tally) : HUGE_VAL;
    }

    const Kernels& kernels_;
    Columns<double> sums_;
    std::vector<std::int32_t> users_;  // how many rows each entry of a list adds up
    std::vector<Tally> peaks_;
    bool is_vague_ = false;  // Some sum is what was left of far larger numbers.
    std::vector<double> weights_, squares_, terms_;
};

}  // namespace kmeans_fast::sparse
