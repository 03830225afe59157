// From one cluster to many, by the splits that gain most. The first clusters come from the first
// rows, which are a random draw, and the other rows join as the clusters multiply.
#pragma once

#include "bisections.h"
#include "sweeps.h"

namespace kmeans_fast::search {

class Growth {
  public:
    Growth(Partition& partition, Bisections& bisections, Sweeps& sweeps)
        : partition_(partition),
          points_(partition.points),
          workers_(partition.workers),
          bisections_(bisections),
          sweeps_(sweeps) {}

    // Starts from a label for each row, and fills the clusters that have none.
    void resume(const std::int32_t* labels, Index wanted) {
        wanted_ = wanted;
        enrol(labels, points_.count);
        while (partition_.count() < wanted && split_best(wanted)) continue;
        sweeps_.catch_up();
    }

    // Ends with fewer clusters only if no distance is left.
    void grow(Index wanted, Index rows) {
        wanted_ = wanted;
        grow_on(rows, wanted);
    }

    // Returns whether any rows were still to join.
    bool admit_all() {
        if (admitted_ == points_.count) return false;
        admit(points_.count);
        sweeps_.catch_up();
        return true;
    }

  private:
    // Each stage has this many times the clusters of the one before. More make fewer stages, but
    // leave more splits to be made on all rows.
    static constexpr Index stage_ratio = 8;
    // These trade an early stage's time against the good that it does the next.
    static constexpr Index rows_per_early_cluster = 64;
    static constexpr Stop early_stop{3e-3, 4};
    // A cluster whose gain is below this share of the largest waits for the halves of others. Lower
    // shares take fewer steps, but split whole groups while other clusters still hold several. The
    // second share is for the last splits, which leave few others to make up for a mistake.
    static constexpr double least_share = 0.02, least_late_share = 0.1;

    void grow_on(Index rows, Index clusters) {
        // Each row that joins is measured against all clusters so far, so those must be few.
        const Index fewer =
            std::min(clusters / stage_ratio, Index(4 * std::sqrt(double(clusters))));
        if (fewer > std::max<Index>(partition_.count(), 1)) {
            grow_on(std::min(rows, fewer * rows_per_early_cluster), fewer);
            sweeps_.descend(early_stop);
        }
        admit(rows);
        for (Cluster& cluster : partition_.clusters) cluster.churn = infinity;
        while (partition_.count() < clusters && split_best(clusters))
            workers_.report(partition_.count(), wanted_);
        sweeps_.catch_up();
    }

    // The halves of a cluster may gain more than other clusters do, so only some are split at once.
    bool split_best(Index clusters) {
        bisections_.renew(0, fair_care);
        const Ranking ranking = bisections_.by_gain();
        const Index missing = clusters - partition_.count();
        const Index most = std::min(Index(ranking.size()),
                                    missing <= 1 + clusters / 16 ? missing : missing / 2 + 1);
        std::vector<std::int32_t> parents;
        for (Index at = 0; at < most; ++at) {
            const double share = ranking[at].first / ranking[0].first;
            const bool is_late = 2 * most >= missing && 2 * at >= most;
            if (share < (is_late ? least_late_share : least_share)) break;
            parents.push_back(ranking[at].second);
        }
        return !bisections_.split(parents).empty();
    }

    // Gives each further row to the cluster that it costs least to join.
    void admit(Index rows) {
        if (rows <= admitted_) return;
        std::vector<std::int32_t> labels(rows - admitted_, 0);
        if (partition_.count() > 1) label(labels);
        enrol(labels.data(), rows);
    }

    void enrol(const std::int32_t* labels, Index rows) {
        for (Index row = admitted_; row < rows; ++row)
            partition_.clusters[labels[row - admitted_]].members.push_back(
                {points_.weights[row], std::int32_t(row)});
        admitted_ = rows;
        const auto live = partition_.live();
        workers_.each(Index(live.size()), partition_.pass_cost(live), [&](Index at, int worker) {
            partition_.measure(live[at], partition_.workspaces[worker]);
            partition_.renew(live[at]);
        });
    }

    void label(std::vector<std::int32_t>& labels) {
        const auto live = partition_.live();
        // If many clusters are too tight for bytes, those would mix up their rows.
        const auto tight = partition_.where(
            [](const Cluster& cluster) { return !cluster.suits_bytes && cluster.size() > 1; });
        const bool in_bytes = points_.has_bytes() && 4 * tight.size() < live.size();
        const auto count = Index(labels.size()), tiles = round_up(count, tile_points) / tile_points;
        const double cost = double(tiles) * table_cost(points_, in_bytes, Index(live.size()));
        workers_.charge(cost);
        workers_.each(tiles, cost, [&](Index tile, int worker) {
            Workspace& workspace = partition_.workspaces[worker];
            MeanList means(workspace.list, Index(live.size()) + 1);
            means.add_if(true, live[0]);  // in the place of the rows' own cluster
            for (const std::int32_t cluster : live) means.add_if(true, cluster);
            means.pad();
            const Index first = tile * tile_points,
                        used = std::min<Index>(tile_points, count - first);
            std::int32_t rows[tile_points];
            double weights[tile_points], slacks[tile_points], targets[tile_points];
            for (int lane = 0; lane < tile_points; ++lane) {
                rows[lane] = std::int32_t(admitted_ + first + std::min<Index>(lane, used - 1));
                weights[lane] = points_.usual_weight;
            }
            points_.kernels.search.judge_tile(
                point_table(partition_, workspace, means, in_bytes, rows), means.data(),
                means.size(), partition_.prices.data(), weights, true, 0, slacks, targets);
            for (int lane = 0; lane < used; ++lane)
                labels[first + lane] = std::int32_t(targets[lane]);
        });
    }

    Partition& partition_;
    const Points& points_;
    MeteredWorkers& workers_;
    Bisections& bisections_;
    Sweeps& sweeps_;
    Index wanted_ = 0, admitted_ = 0;
};

}  // namespace kmeans_fast::search
