// Each cluster's nearest others: the only ones that its points may move to, or that it may merge
// with.
#pragma once

#include "tables.h"

namespace kmeans_fast::search {

class Neighbours {
  public:
    explicit Neighbours(Partition& partition) : partition_(partition) {}

    // Lists them anew for the clusters that have drifted, and offers those to the others.
    void update() {
        bool any_new = false;
        auto stale = partition_.where([&](const Cluster& cluster) {
            any_new |= cluster.total_drift == infinity;
            return has_drifted(cluster) || Index(cluster.neighbours.size()) > 3 * wanted;
        });
        if (stale.empty()) return;
        live_ = partition_.live();
        // With many stale ones, all are listed at once and on all threads, or they wait for more.
        const bool lists_all = Index(live_.size()) > 2 * wanted && 8 * stale.size() > live_.size();
        if (lists_all && !any_new && 2 * stale.size() < live_.size()) return;
        if (lists_all) return list_all();
        const auto rest = std::stable_partition(
            stale.begin(), stale.end(),
            [&](std::int32_t cluster) { return partition_.suits_bytes(cluster); });
        list({stale.begin(), rest}, true, false);
        list({rest, stale.end()}, false, false);
    }

    Index wanted = 0;  // about this many for each cluster

  private:
    // A share of a cluster's spread. A smaller one keeps the lists truer, at more cost.
    static constexpr double stale_drift = 0.5;

    static bool has_drifted(const Cluster& cluster) {
        const double square = cluster.total_drift * cluster.total_drift;
        return square == infinity ||
               (cluster.size() > 1 &&
                square * cluster.weight > stale_drift * stale_drift * cluster.scatter);
    }

    // Bytes also find the neighbours of a tight cluster, if those lie wide around it.
    void list_all() {
        if (!partition_.points.has_bytes()) return list(live_, false, true);
        list(live_, true, true);
        auto tight = partition_.where([](const Cluster& cluster) { return !cluster.suits_bytes; });
        const auto rest = std::stable_partition(
            tight.begin(), tight.end(),
            [&](std::int32_t cluster) { return partition_.has_wide_reach(cluster); });
        const Index count = rest - tight.begin();
        const double cost = double(count * wanted) * partition_.points.row_cost();
        partition_.workers.charge(cost);
        partition_.workers.each(count, cost, [&](Index at, int) { measure_gaps(tight[at]); });
        list({rest, tight.end()}, false, true);
    }

    void measure_gaps(std::int32_t index) {
        for (Neighbour& neighbour : partition_.clusters[index].neighbours)
            neighbour.gap = std::sqrt(partition_.points.square(partition_.mean(index),
                                                               partition_.mean(neighbour.cluster)));
    }

    void list(std::vector<std::int32_t> stale, bool in_bytes, bool lists_all) {
        const auto count = Index(stale.size()), others = Index(live_.size());
        if (count == 0) return;
        stale.resize(round_up(count, tile_points), stale.back());
        const Index tiles = Index(stale.size()) / tile_points;
        const double cost = double(tiles) * table_cost(partition_.points, in_bytes, others) +
                            double(count * std::min(others, wanted)) * 30;
        partition_.workers.charge(cost);
        const auto visit = [&](Index tile, int worker) {
            Workspace& workspace = partition_.workspaces[worker];
            MeanList means(workspace.list, others);
            for (const std::int32_t cluster : live_) means.add_if(true, cluster);
            means.pad();
            const std::int32_t* own = &stale[tile * tile_points];
            const auto used = int(std::min<Index>(tile_points, count - tile * tile_points));
            const double* squares = mean_table(partition_, workspace, means, in_bytes, own);
            select(workspace, squares, own, used);
            for (int lane = 0; lane < used && !lists_all; ++lane) offer(own[lane], squares + lane);
        };
        if (lists_all) return partition_.workers.each(tiles, cost, visit);
        for (Index tile = 0; tile < tiles;
             ++tile)  // Offers change others' lists, so one at a time.
            partition_.workers.each(1, 0, [&](Index, int) { visit(tile, 0); });
    }

    // Of 2m buckets' minima, the 0.8 m-th has about m squares at or below it. That needs no
    // sorting.
    void select(Workspace& workspace, const double* squares, const std::int32_t* own, int used) {
        const SearchKernels& kernels = partition_.points.kernels.search;
        const Index others = Index(live_.size()), buckets = 2 * wanted;
        double limits[tile_points];
        for (int lane = 0; lane < tile_points; ++lane) limits[lane] = lane < used ? infinity : -1;
        if (others > wanted + wanted / 2) {
            double* minima = workspace.values.at_least(buckets * (tile_points + 1));
            double *column = minima + buckets * tile_points,
                   *chosen = column + (others < 2 * buckets ? wanted : wanted * 4 / 5);
            kernels.bucket_minima(squares, others, buckets, minima);
            for (int lane = 0; lane < used; ++lane) {
                for (Index at = 0; at < buckets; ++at)
                    column[at] = ordered(minima[at * tile_points + lane]);
                std::nth_element(column, chosen, column + buckets);
                limits[lane] = *chosen;
            }
        }
        for (int lane = 0; lane < used; ++lane) {
            Cluster& cluster = partition_.clusters[own[lane]];
            cluster.neighbours.clear();
            cluster.neighbours.reserve(std::min(others, wanted + wanted / 4));
            cluster.reach = std::sqrt(limits[lane]);
            cluster.total_drift = 0;
        }
        std::int32_t* pairs = workspace.pairs.at_least(others * tile_points + 8);
        const std::int32_t* end = kernels.list_within(squares, others, limits, pairs);
        for (const std::int32_t* pair = pairs; pair < end; ++pair) {
            auto& neighbours = partition_.clusters[own[*pair % tile_points]].neighbours;
            if (Index(neighbours.size()) < buckets)  // Only ties make more.
                neighbours.push_back({live_[*pair / tile_points], std::sqrt(squares[*pair])});
        }
    }

    void offer(std::int32_t mover, const double* squares) {
        const auto place =
            std::size_t(std::lower_bound(live_.begin(), live_.end(), mover) - live_.begin());
        for (std::size_t at = 0; at < live_.size(); ++at) {
            Cluster& cluster = partition_.clusters[live_[at]];
            const double square = squares[at * tile_points];
            if (!(square <= cluster.reach * cluster.reach)) continue;
            auto& neighbours = cluster.neighbours;
            const auto is_it = [&](const Neighbour& neighbour) {
                return neighbour.cluster == mover;
            };
            // A list of all clusters tends to have each in its own place.
            const auto found = place < neighbours.size() && is_it(neighbours[place])
                                   ? neighbours.begin() + Index(place)
                                   : std::find_if(neighbours.begin(), neighbours.end(), is_it);
            if (found == neighbours.end())
                neighbours.push_back({mover, std::sqrt(square)});
            else
                found->gap = std::sqrt(square);
        }
    }

    Partition& partition_;
    std::vector<std::int32_t> live_;
};

}  // namespace kmeans_fast::search
