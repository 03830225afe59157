// Keeps the clusters' bisections, ranks them by gain, and splits along them.
#pragma once

#include "bisector.h"

namespace kmeans_fast::search {

// Minus a gain and its cluster, so that the largest sorts first and a tie goes to the lower slot.
using Ranking = std::vector<std::pair<double, std::int32_t>>;

class Bisections {
  public:
    Bisections(Partition& partition, Random& random) : partition_(partition), random_(random) {}

    void bisect(const std::vector<std::int32_t>& clusters, const Care& care) {
        const std::uint64_t seed = random_.next();
        partition_.workers.each(
            Index(clusters.size()), 3 * partition_.pass_cost(clusters), [&](Index at, int worker) {
                Bisector(partition_, clusters[at], partition_.workspaces[worker],
                         seed + std::uint64_t(clusters[at]))
                    .bisect(care);
            });
    }

    // Bisects the clusters of which more than this share of the weight has come or gone.
    void renew(double share, const Care& care) {
        bisect(partition_.where(
                   [&](const Cluster& cluster) { return cluster.churn > share * cluster.weight; }),
               care);
    }

    // Each gain is multiplied by a factor(cluster).
    template <class Factor>
    Ranking by_gain(Factor factor) const {
        Ranking ranking;
        for (const std::int32_t index :
             partition_.where([](const Cluster& cluster) { return cluster.gain > 0; }))
            ranking.emplace_back(
                -partition_.clusters[index].gain * factor(partition_.clusters[index]), index);
        std::sort(ranking.begin(), ranking.end());
        partition_.workers.charge(60 * double(ranking.size()));
        return ranking;
    }

    Ranking by_gain() const {
        return by_gain([](const Cluster&) { return 1.0; });
    }

    // Their splits must be fresh. Drops the parents that have none, and returns the others' new
    // halves.
    std::vector<std::int32_t> split(std::vector<std::int32_t>& parents) {
        const auto is_whole = [&](std::int32_t index) {
            return !(partition_.clusters[index].gain > 0);
        };
        parents.erase(std::remove_if(parents.begin(), parents.end(), is_whole), parents.end());
        std::vector<std::int32_t> slots;
        for (std::int32_t slot = 0; slots.size() < parents.size(); ++slot)
            if (!partition_.clusters[slot].is_live()) slots.push_back(slot);
        partition_.workers.each(Index(parents.size()), partition_.pass_cost(parents) / 4,
                                [&](Index at, int worker) {
                                    part(parents[at], slots[at], partition_.workspaces[worker]);
                                });
        return slots;
    }

  private:
    // Gives the members beyond a cluster's split to a free slot.
    void part(Index index, Index slot, Workspace& workspace) {
        auto &members = partition_.clusters[index].members,
             &taken = partition_.clusters[slot].members;
        taken.resize(members.size());
        std::size_t kept = 0, count = 0;
        for (const Member member : members) {
            members[kept] = taken[count] = member;
            kept += !member.is_beyond;
            count += member.is_beyond;
        }
        members.resize(kept);
        taken.resize(count);
        Cluster &one = partition_.clusters[index], &other = partition_.clusters[slot];
        const Standing whole = one;
        const double *way = partition_.half(index), back = whole.beyond.weight / whole.rest.weight;
        double *mean = partition_.mean(index), *other_mean = partition_.mean(slot);
        for (Index column = 0; column < partition_.points.width; ++column) {
            other_mean[column] = mean[column] + way[column];
            mean[column] -= way[column] * back;
        }
        static_cast<Mass&>(one) = whole.rest;
        static_cast<Mass&>(other) = whole.beyond;
        for (const Index half : {index, slot}) {
            partition_.renew(half);
            // The half may be too tight for what the split knew of it.
            const Cluster& cluster = partition_.clusters[half];
            if (cluster.scatter < whole.scatter * least_kept_share ||
                cluster.suits_bytes < whole.suits_bytes)
                partition_.measure(half, workspace);
        }
    }

    Partition& partition_;
    Random& random_;
};

}  // namespace kmeans_fast::search
