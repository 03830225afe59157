// Changes the count of clusters: splits those that gain most, and merges the pairs that cost least.
#pragma once

#include "clusters.h"
#include "bisector.h"

namespace kmeans_fast::sparse {

class Swaps {
  public:
    // `bisecting` has no more threads than there is memory for bisectors.
    Swaps(Clusters& clusters, MeteredWorkers& workers, MeteredWorkers& bisecting,
          std::uint64_t seed)
        : clusters_(clusters),
          workers_(workers),
          bisecting_(bisecting),
          random_(seed),
          bisectors_(bisecting.size(), Bisector(clusters.sample)) {}

    // Returns how many it split, which is no more than are `wanted`.
    Index split(Index wanted, bool is_random) {
        const Members members = clusters_.members();
        renew_bisections(members, is_random);
        twins_.assign(members.size(), -1);
        std::vector<std::int32_t> stale, parents;
        std::vector<std::pair<double, std::int32_t>> ranking;
        for (std::int32_t at = 0; at < clusters_.slots(); ++at)
            if (members[at].size() > 1 && bisections_[at].gain > 0)
                ranking.emplace_back(-bisections_[at].gain * chance(is_random), at);
        std::sort(ranking.begin(), ranking.end());
        for (Index at = 0; at < std::min(wanted, Index(ranking.size())); ++at) {
            // The halves of the first may well gain more than these.
            if (ranking[at].first > patient_share * ranking[0].first) break;
            parents.push_back(ranking[at].second);
            if (clusters_.churns[parents.back()] > 0) stale.push_back(parents.back());
        }
        bisect(stale, members, is_random);

        std::int32_t slot = 0;
        for (const std::int32_t parent : parents) {
            while (clusters_.is_live(slot)) ++slot;
            for (const std::int32_t row : bisections_[parent].rows) clusters_.move(row, slot);
            twins_[twins_[slot] = parent] = slot;
            clusters_.churns[slot] = clusters_.churns[parent] = HUGE_VAL;
        }
        return Index(parents.size());
    }

    // Merges up to this many pairs, though not the halves of the last split. Returns how many.
    Index merge(Index wanted, bool is_random) {
        const Members members = clusters_.members();
        const std::vector<Merge> merges = by_cost(members, is_random);

        // One cluster may take in several, as that of the rows without a topic does.
        std::vector<char> has_taken(members.size(), false);
        Index count = 0;
        for (auto next = merges.begin(); next != merges.end() && count < wanted; ++next) {
            if (next->into < 0 || has_taken[next->from] || !clusters_.is_live(next->into)) continue;
            for (const std::int32_t row : members[next->from]) clusters_.move(row, next->into);
            has_taken[next->into] = true;
            ++count;
        }
        clusters_.refresh();
        return count;
    }

    // How many splits gain more than as many merges cost, each by this margin.
    Index count_faults(double margin) {
        const Members members = clusters_.members();
        renew_bisections(members, false);
        twins_.assign(members.size(), -1);
        std::vector<double> gains;
        for (const Bisection& each : bisections_) gains.push_back(each.gain);
        std::sort(gains.rbegin(), gains.rend());
        if (!(gains[0] > margin)) return 0;
        const std::vector<Merge> merges = by_cost(members, false);
        Index count = 0;  // The largest cluster's merge has an infinite cost, which ends the loop.
        while (gains[count] > merges[count].cost + margin) ++count;
        return count;
    }

    // Gives each row of the lighter or heavier half of the last split, which was of one cluster, to
    // the cluster that suits it next best. Returns whether that left none.
    bool scatter(bool is_lighter) {
        std::int32_t half = *std::max_element(twins_.begin(), twins_.end());
        const std::vector<Tally>& tallies = clusters_.tallies;
        if ((tallies[half].weight < tallies[twins_[half]].weight) != is_lighter)
            half = twins_[half];
        const std::vector<std::int32_t> rows = clusters_.members()[half];
        std::vector<std::int32_t> proposals(rows.size());
        std::vector<Space<double>> spaces(workers_.size());
        const double cost =
            clusters_.pass_cost() * double(rows.size()) / double(clusters_.sample.rows.count);
        workers_.each(Index(rows.size()), cost, [&](Index at, int worker) {
            proposals[at] =
                clusters_.next_for(rows[at], spaces[worker].at_least(clusters_.stride()));
        });
        workers_.charge(cost);
        for (std::size_t at = 0; at < rows.size(); ++at)
            if (proposals[at] >= 0) clusters_.move(rows[at], proposals[at]);
        clusters_.refresh();
        return !clusters_.is_live(half);
    }

  private:
    // A cluster is split anew once this share of its weight has come or gone.
    static constexpr double stale_share = 0.3;
    // A cluster whose gain is below this share of the largest waits.
    static constexpr double patient_share = 0.02;

    struct Merge {
        double cost;
        std::int32_t from, into;
    };

    double chance(bool is_random) { return is_random ? 1 - random_.uniform() : 1; }

    void renew_bisections(const Members& members, bool is_random) {
        bisections_.resize(members.size());
        std::vector<std::int32_t> stale;
        for (std::int32_t at = 0; at < clusters_.slots(); ++at)
            if (!(clusters_.churns[at] <= stale_share * clusters_.tallies[at].weight))
                stale.push_back(at);
        bisect(stale, members, is_random);
    }

    // A merge for each slot, the cheapest first.
    std::vector<Merge> by_cost(const Members& members, bool is_random) {
        std::vector<Merge> merges(members.size());
        std::vector<Space<double>> spaces(workers_.size());
        workers_.each(clusters_.slots(), clusters_.pass_cost(), [&](Index at, int worker) {
            merges[at] = cheapest(std::int32_t(at), members[at],
                                  spaces[worker].at_least(2 * clusters_.stride()));
        });
        workers_.charge(clusters_.pass_cost() / 2);
        for (Merge& each : merges) each.cost /= chance(is_random);
        std::stable_sort(merges.begin(), merges.end(), [](const Merge& one, const Merge& other) {
            return one.cost < other.cost;
        });
        return merges;
    }

    void bisect(const std::vector<std::int32_t>& list, const Members& members, bool is_random) {
        const std::uint64_t seed = random_.next();
        const double before = bisecting_.spent();
        const double cost = 50 * double(clusters_.sample.rows.nonzeros()) * double(list.size()) /
                            double(members.size());
        bisecting_.each(Index(list.size()), cost, [&](Index at, int worker) {
            bisections_[list[at]] = bisectors_[worker].bisect(
                members[list[at]], scramble(seed + std::uint64_t(at)), is_random, bisecting_);
            clusters_.churns[list[at]] = 0;
        });
        workers_.charge(bisecting_.spent() - before);
    }

    // Into a cluster of more rows, so that each pair is priced once and few rows move.
    Merge cheapest(std::int32_t from, const std::vector<std::int32_t>& rows, double* totals) const {
        Merge best{HUGE_VAL, from, -1};
        const std::vector<Tally>& tallies = clusters_.tallies;
        const auto is_unpruned = [&](std::int32_t into) {
            return into != twins_[from] &&
                   std::pair(tallies[into].size, into) > std::pair(tallies[from].size, from);
        };
        std::int32_t into = 0;
        while (into < clusters_.slots() && !is_unpruned(into)) ++into;
        if (rows.empty() || into == clusters_.slots()) return best;
        const Index stride = clusters_.stride();
        std::fill_n(totals, stride, 0.0);
        for (const std::int32_t row : rows) {
            clusters_.products(row, totals + stride);
            const double weight = clusters_.sample.weights[row];
            for (Index at = 0; at < stride; ++at) totals[at] += weight * totals[stride + at];
        }
        for (; into < clusters_.slots(); ++into) {
            if (!is_unpruned(into)) continue;
            const double cost =
                clusters_.sample.metric.joining(tallies[from], tallies[into], totals[into]);
            if (cost < best.cost) best = {cost, from, into};
        }
        return best;
    }

    Clusters& clusters_;
    MeteredWorkers &workers_, &bisecting_;
    Random random_;
    std::vector<Bisector> bisectors_;
    std::vector<Bisection> bisections_;
    std::vector<std::int32_t> twins_;
};

}  // namespace kmeans_fast::sparse
