// Leaves a local optimum: splits the clusters that gain most, merges as many pairs of those that
// cost least, and sweeps. A swap that does not lower the error is taken back.
#pragma once

#include "bisections.h"
#include "sweeps.h"

namespace kmeans_fast::search {

struct Stamina {
    double limit;     // on the count of work
    double patience;  // how many times the usual number of failures in a row to put up with
    double
        allowance;  // by how much of one cluster's error a swap may end above the best, and stand
};

class Swaps {
  public:
    Swaps(Partition& partition, Bisections& bisections, Sweeps& sweeps, Random& random)
        : partition_(partition),
          workers_(partition.workers),
          bisections_(bisections),
          sweeps_(sweeps),
          random_(random) {}

    // How many clusters the first swap splits. Many clusters have many faults to mend.
    static Index first_depth(Index clusters) {
        return std::min(clusters, std::max<Index>(3, clusters / 8));
    }

    // Calls keep() at each new best. Without an allowance, that is also where it ends.
    template <class Keep>
    void run(Stamina stamina, Keep keep) {
        const auto clusters = double(partition_.count());
        Index depth = first_depth(partition_.count());
        double best = partition_.total_error(), error = best, patience = 0, failures = 0;
        Index setbacks = 0;
        is_tried_.assign(partition_.clusters.size(), false);
        for (bool is_saved = false; best > 0 && workers_.spent() < stamina.limit;) {
            if (!std::exchange(is_saved, true)) {
                bisections_.renew(stale_share, great_care);
                patience = stamina.patience * usual_patience();
                partition_.save();
            }
            if (failures >= patience) break;
            const double goal =
                std::max(error, best * (1 + stamina.allowance * random_.uniform() / clusters));
            std::vector<std::int32_t> parents;
            if (failures > 0 && setbacks++ % outlier_period == 0) parents = bisect_outliers();
            const Kind kind = !parents.empty() ? Kind::outliers
                              : failures > 0   ? Kind::random
                                               : Kind::best;
            if (parents.empty()) parents = bisect_best(depth, kind == Kind::random);
            const double found = swap(parents, kind, goal, stamina.limit);
            const bool is_worthwhile =
                found < best * (1 - worthwhile_share * double(depth) / clusters);
            failures = is_worthwhile ? 0 : failures + 1;
            if (!is_worthwhile && kind != Kind::outliers) depth = std::max<Index>(1, depth / 2);
            if (found < best) {
                best = found;
                keep();
            }
            if (found < goal) {
                error = found;
                is_saved = false;
            } else {
                partition_.restore();
            }
        }
    }

    // Two swaps that split the clusters of large error, not only those of large gain. In many
    // columns they lower the error about as much, and leave sizes more even, which raises an
    // index's recall.
    void even_out(double limit) {
        for (int number = 0; number < 2 && workers_.spent() < limit; ++number) {
            bisections_.renew(stale_share, great_care);
            const double goal = partition_.total_error();
            partition_.save();
            const Ranking ranking = bisections_.by_gain([](const Cluster& cluster) {
                return 1 + error_share * std::min(cluster.scatter / cluster.gain, 1e6);
            });
            const auto parents = first_of(ranking, first_depth(partition_.count()));
            bisections_.bisect(parents, great_care);
            if (!(swap(parents, Kind::best, goal, limit) < goal)) return partition_.restore();
        }
    }

    // Swaps for as long as a split gains more than `ratio` times what a merge costs.
    void mend_faults(double ratio, const Care& care, double limit = infinity) {
        const std::vector<std::int32_t> no_twins(partition_.clusters.size(), -1);
        const Index clusters = partition_.count();
        for (Index most = first_depth(clusters); most > 0 && workers_.spent() < limit;) {
            bisections_.renew(stale_share, care);
            const Ranking gains = bisections_.by_gain();
            const auto merges = by_cost(no_twins, 0);  // A pair is usually listed twice.
            const Index bound = std::min({most, Index(gains.size()), Index(merges.size()) / 2});
            Index depth = 0;
            while (depth < bound && -gains[depth].first > ratio * merges[2 * depth].cost) ++depth;
            if (depth == 0) return;
            const double share = worthwhile_share * double(depth) / double(clusters);
            const double goal = partition_.total_error() * (1 - share);
            partition_.save();
            if (swap(bisect_best(depth, false), Kind::best, goal, workers_.spent()) < goal)
                continue;
            partition_.restore();
            most = depth / 2;
        }
    }

  private:
    // A cluster is split anew once this share of its weight has come or gone.
    static constexpr double stale_share = 0.1;
    // Of a cluster's error, this much counts as gain in evening out.
    static constexpr double error_share = 0.2;
    // A swap that gains less than this share of the error of the clusters that it splits has
    // failed.
    static constexpr double worthwhile_share = 1e-3;
    // Failures to put up with: for any data, and for each cluster of data without clear gaps.
    static constexpr double least_patience = 2, shapeless_patience = 30, patience_per_cluster = 6;
    // After failures, one swap in this many splits off outliers. An outlier is worth that if a
    // class of so many like it would pay for a merge.
    static constexpr Index outlier_period = 3;
    static constexpr double outlier_class = 12;
    // Sweeps between splitting and merging show which clusters are then of least use.
    static constexpr int middle_sweeps = 3, most_sweeps = 30, least_sweeps = 4;

    enum class Kind { best, random, outliers };

    struct Merge {
        double cost;
        std::int32_t one, other;
        bool operator<(const Merge& that) const {
            return cost != that.cost ? cost < that.cost : one < that.one;
        }
    };

    // Where every merge costs far more than any split gains, the clusters have been found.
    double usual_patience() {
        const Ranking gains = bisections_.by_gain();
        const auto merges = by_cost(std::vector<std::int32_t>(partition_.clusters.size(), -1), 0);
        if (gains.empty() || merges.empty()) return 0;
        least_merge_cost_ = merges[0].cost;
        const double hope = merges[0].cost > -gains[0].first ? -gains[0].first / merges[0].cost : 1;
        return least_patience +
               hope * hope *
                   (shapeless_patience + patience_per_cluster * double(partition_.count()));
    }

    // A random factor for a ranking: 1 at a strength of 0, and anything below at a strength of 1.
    double chance(double strength) {
        double product = 1;
        for (int number = 0; number < 3; ++number) product *= 1 - strength * random_.uniform();
        return product;
    }

    // Each cluster's cheapest merge with a neighbour other than its twin, the cheapest first.
    std::vector<Merge> by_cost(const std::vector<std::int32_t>& twins, double strength) {
        std::vector<Merge> merges;
        for (const std::int32_t index : partition_.live()) {
            Cluster& cluster = partition_.clusters[index];
            Neighbour* best = nullptr;
            double least = infinity;
            for (Neighbour& neighbour : cluster.neighbours) {
                const Cluster& other = partition_.clusters[neighbour.cluster];
                if (neighbour.cluster == index || neighbour.cluster == twins[index] ||
                    !other.is_live())
                    continue;
                const double cost =
                    Partition::added_scatter(cluster, other, neighbour.gap * neighbour.gap);
                if (cost < least) {
                    least = cost;
                    best = &neighbour;
                }
            }
            workers_.charge(4 * double(cluster.neighbours.size()) + partition_.points.row_cost() +
                            60);
            if (best == nullptr) continue;
            const double square =
                partition_.points.square(partition_.mean(index), partition_.mean(best->cluster));
            const double cost =
                partition_.joining_cost(cluster, partition_.clusters[best->cluster], square);
            best->gap = std::sqrt(square);
            merges.push_back({ordered(cost / chance(strength)), index, best->cluster});
        }
        std::sort(merges.begin(), merges.end());
        return merges;
    }

    static std::vector<std::int32_t> first_of(const Ranking& ranking, Index most) {
        std::vector<std::int32_t> clusters;
        for (Index at = 0; at < std::min(most, Index(ranking.size())); ++at)
            clusters.push_back(ranking[at].second);
        return clusters;
    }

    // Bisects the clusters that gain most, or a random choice that favours those.
    std::vector<std::int32_t> bisect_best(Index depth, bool is_random) {
        const double strength = is_random ? random_.uniform() : 0;
        const auto parents =
            first_of(bisections_.by_gain([&](const Cluster&) { return chance(strength); }), depth);
        const std::uint64_t draw = random_.next() % 6;  // Half the random splits have 0 to 2 steps.
        bisections_.bisect(parents, is_random && draw < 3 ? Care{int(draw), 4, 64} : great_care);
        return parents;
    }

    // A small class may be scattered over several clusters, so that no split shows its gain. Its
    // points are then the remotest in theirs, and one that is split off alone draws the others.
    std::vector<std::int32_t> bisect_outliers() {
        Ranking ranking;
        for (const std::int32_t index : partition_.live()) {
            const double error = partition_.clusters[index].outlier_error;
            if (!is_tried_[index] && outlier_class * error > least_merge_cost_)
                ranking.emplace_back(-error, index);
        }
        std::sort(ranking.begin(), ranking.end());
        const auto parents = first_of(ranking, first_depth(partition_.count()));
        for (const std::int32_t parent : parents) is_tried_[parent] = true;
        bisections_.bisect(parents, {0, 0, 0, true});
        return parents;
    }

    // Returns the error, or infinity if the count of clusters could not be kept.
    double swap(std::vector<std::int32_t> parents, Kind kind, double goal, double limit) {
        const double tolerance =
            worthwhile_share * double(parents.size()) / double(partition_.count());
        const auto slots = bisections_.split(parents);
        if (slots.empty()) return infinity;
        sweeps_.catch_up();
        sweeps_.descend({tolerance, middle_sweeps});

        // The halves of a split may not merge again, but an outlier that drew no others goes home.
        std::vector<std::int32_t> twins(partition_.clusters.size(), -1);
        for (std::size_t at = 0; kind != Kind::outliers && at < slots.size(); ++at) {
            twins[slots[at]] = parents[at];
            twins[parents[at]] = slots[at];
        }
        const double strength = kind == Kind::random ? random_.uniform() : 0;
        for (std::size_t left = slots.size(), merged; left > 0; left -= merged)
            if ((merged = merge(by_cost(twins, strength), left)) == 0) return infinity;
        return sweeps_.descend({tolerance, most_sweeps, goal, limit, least_sweeps});
    }

    // Makes up to this many merges, no two of the same cluster.
    std::size_t merge(const std::vector<Merge>& merges, std::size_t wanted) {
        std::vector<char> is_taken(partition_.clusters.size(), false);
        std::size_t count = 0;
        // The last sweep's changes are still to be judged.
        for (Cluster& cluster : partition_.clusters) cluster.is_changed = cluster.drift > 0;
        for (auto next = merges.begin(); next != merges.end() && count < wanted; ++next) {
            if (is_taken[next->one] || is_taken[next->other]) continue;
            is_taken[next->one] = is_taken[next->other] = true;
            partition_.merge(std::min(next->one, next->other), std::max(next->one, next->other));
            ++count;
        }
        sweeps_.catch_up();
        return count;
    }

    Partition& partition_;
    MeteredWorkers& workers_;
    Bisections& bisections_;
    Sweeps& sweeps_;
    Random& random_;
    double least_merge_cost_ = 0;
    std::vector<char> is_tried_;  // whether a cluster's outlier has been split off before
};

}  // namespace kmeans_fast::search
