// Grants the points' proposals to change cluster, each only if it lowers the error as things stand.
#pragma once

#include "partition.h"

namespace kmeans_fast::search {

struct Proposal {
    std::int32_t source, place, target;
};

class Moves {
  public:
    explicit Moves(Partition& partition) : partition_(partition), points_(partition.points) {}

    // `proposals` has a list for each slot, in the order of the places. A move may cost the share
    // `heat` more than it saves.
    void grant(const std::vector<std::vector<Proposal>>& proposals, double heat) {
        heat_ = heat;
        Index count = 0;
        for (const auto& own : proposals) count += Index(own.size());
        if (count == 0) return;
        const double cost = double(count) * 5 * points_.row_cost();
        partition_.workers.charge(cost);
        Index groups = 1;
        while (groups < most_groups && 8 * groups <= Index(proposals.size()) &&
               4 * double(groups * groups) * meeting_cost < cost)
            groups *= 2;
        meetings_.resize(std::max(meetings_.size(), std::size_t(groups * groups)));
        for (auto& meeting : meetings_) meeting.clear();
        for (const auto& own : proposals) {
            for (const Proposal& proposal : own) {
                const Index one = proposal.source & (groups - 1),
                            other = proposal.target & (groups - 1);
                meetings_[(one ^ other) * groups + std::min(one, other)].push_back(proposal);
            }
        }
        // In turn t, each group g meets g ^ t. No two meetings of a turn share a cluster.
        for (Index turn = 0; turn < groups; ++turn)
            partition_.workers.each(groups, cost / double(groups), [&](Index group, int worker) {
                meet(meetings_[turn * groups + group], partition_.workspaces[worker]);
            });
        const auto changed =
            partition_.where([](const Cluster& cluster) { return cluster.is_changed; });
        for (const std::int32_t index : changed) drop_leavers(index, proposals[index]);
    }

  private:
    // More groups keep more threads busy, in more turns.
    static constexpr Index most_groups = 64;
    // A meeting with less work than this would not be worth handing out.
    static constexpr double meeting_cost = 3e4;

    void meet(const std::vector<Proposal>& proposals, Workspace& workspace) {
        for (std::size_t at = 0; at < proposals.size(); ++at) {
            if (at + 2 < proposals.size() && !points_.is_cached()) {
                const Cluster& source = partition_.clusters[proposals[at + 2].source];
                points_.fetch(source.members[proposals[at + 2].place].row, source.suits_bytes);
                for (const std::int32_t cluster :
                     {proposals[at + 1].source, proposals[at + 1].target})
                    points_.kernels.prefetch_bytes(
                        reinterpret_cast<const char*>(partition_.mean(cluster)), 8 * points_.width);
            }
            move(proposals[at], workspace);
        }
    }

    void move(const Proposal& proposal, Workspace& workspace) {
        Cluster &source = partition_.clusters[proposal.source],
                &target = partition_.clusters[proposal.target];
        Member& member = source.members[proposal.place];
        const Mass point{member.weight, 0};
        Mass rest{source.weight - point.weight, 0};
        if (&source == &target || source.leavers + 1 == source.size() ||
            !(rest.weight > source.weight * least_rest_share))
            return;
        const double* row = points_.read(member.row, workspace.row.at_least(points_.width),
                                         partition_.reads_roughly(source) && target.suits_bytes);
        double *source_mean = partition_.mean(proposal.source),
               *target_mean = partition_.mean(proposal.target);
        // The point lies farther from the mean of the rest than from the mean that it pulls on.
        const double stretch = source.weight / rest.weight;
        const double away = points_.square(row, source_mean) * stretch * stretch;
        const double near = points_.square(row, target_mean);
        rest.scatter = std::max(source.scatter - Partition::added_scatter(rest, point, away), 0.0);
        if (!(partition_.joining_cost(target, point, near) <
              partition_.joining_cost(rest, point, away) * (1 + heat_ - 1e-12)))
            return;
        source.is_vague |=
            rest.scatter < source.scatter * least_kept_share || stretch * least_kept_share > 1;
        static_cast<Mass&>(source) = rest;
        target.scatter += Partition::added_scatter(target, point, near);
        target.weight += point.weight;
        target.radius = std::max(target.radius, std::sqrt(near));
        target.members.push_back({member.weight, member.row});
        member.row = -1;
        ++source.leavers;
        points_.kernels.search.pull(row, -point.weight / rest.weight, points_.width, source_mean);
        points_.kernels.search.pull(row, point.weight / target.weight, points_.width, target_mean);
        for (Cluster* cluster : {&source, &target}) {
            cluster->churn += point.weight;
            cluster->is_changed = cluster->is_touched = true;
        }
    }

    void drop_leavers(Index index, const std::vector<Proposal>& proposals) {
        Cluster& cluster = partition_.clusters[index];
        for (auto proposal = proposals.rbegin(); proposal != proposals.rend(); ++proposal) {
            if (cluster.members[proposal->place].row >= 0) continue;
            cluster.members[proposal->place] = cluster.members.back();
            cluster.members.pop_back();
        }
        cluster.leavers = 0;
        if (std::exchange(cluster.is_vague, false))
            partition_.measure(index, partition_.workspaces[0]);
    }

    Partition& partition_;
    const Points& points_;
    double heat_ = 0;
    std::vector<std::vector<Proposal>> meetings_;  // [turn][the lower of two groups]
};

}  // namespace kmeans_fast::search
