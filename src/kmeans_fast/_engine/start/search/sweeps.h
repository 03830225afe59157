// Hartigan's moves (1975): a point changes cluster if that lowers the error, counting its own pull
// on both means. Threads judge the points against the means as they stood. Each proposal is then
// checked against the means as they are, so that every move lowers the error.
#pragma once

#include "moves.h"
#include "neighbours.h"

namespace kmeans_fast::search {

// When sweeps end, if points still move.
struct Stop {
    double tolerance;  // at one that gains less than this share of the error
    int most;
    double goal = 0;          // once this error seems out of reach
    double limit = infinity;  // at this count of work, though not before `least` sweeps
    int least = 1;
};

class Sweeps {
  public:
    explicit Sweeps(Partition& partition)
        : partition_(partition),
          points_(partition.points),
          neighbours_(partition),
          moves_(partition),
          drift_share_(std::min(1.0, 2 / std::sqrt(double(points_.width)))) {}

    void set_neighbour_count(Index count) { neighbours_.wanted = count; }

    // Takes in what has changed, so that neighbours and prices are current.
    void catch_up() {
        partition_.close_step();
        neighbours_.update();
    }

    // Returns the error.
    double descend(const Stop& stop) {
        double error = partition_.total_error();
        for (int number = 1; number <= stop.most; ++number) {
            sweep();
            const double before = std::exchange(error, partition_.total_error()),
                         gain = before - error;
            partition_.workers.report();
            if (!(gain > stop.tolerance * error) ||
                (stop.goal > 0 && gain * hopeful_sweeps < error - stop.goal))
                break;
            if (number >= stop.least && partition_.workers.spent() > stop.limit) break;
        }
        return error;
    }

    // Sweeps in which a point may also move at a small loss, less in each. Points near a border
    // then go back and forth and pull on both means, which lets those out of shallow optima.
    void anneal(double heat, int count) {
        for (int left = count; left > 0; --left) {
            heat_ = heat * left / count;
            sweep();
            partition_.workers.report();
        }
        heat_ = 0;
    }

  private:
    // A goal is out of reach if this many more sweeps like the last would not get there.
    static constexpr double hopeful_sweeps = 4;

    double sweep_cost(Index rows) const {
        const Index rivals = std::min(neighbours_.wanted, partition_.count());
        return double(rows) * table_cost(points_, points_.has_bytes(), rivals) / tile_points;
    }

    // Over the clusters near a change.
    void sweep() {
        const auto live = partition_.live();
        proposals_.resize(partition_.clusters.size());
        for (auto& proposals : proposals_) proposals.clear();
        Index changed_rows = 0;
        for (const std::int32_t cluster : live)
            if (partition_.clusters[cluster].drift > 0)
                changed_rows += partition_.clusters[cluster].size();
        partition_.workers.each(
            Index(live.size()), sweep_cost(changed_rows) / 2,
            [&](Index at, int worker) { judge(live[at], partition_.workspaces[worker]); });
        moves_.grant(proposals_, heat_);
        catch_up();
    }

    // Lists a cluster and its rivals, and winds its clock on by their drift. If the cluster itself
    // has not changed, only those that have are rivals.
    MeanList rivals_of(std::int32_t index, Workspace& workspace) {
        Cluster& cluster = partition_.clusters[index];
        MeanList rivals(workspace.list, Index(cluster.neighbours.size()) + 1);
        rivals.add_if(true, index);
        const Price& own = partition_.prices[index];
        const double rest = std::max(own.weight - points_.usual_weight, own.weight / 2);
        const double saving = cluster.radius * cluster.radius * own.slope * own.weight / rest;
        double drift = 0;
        for (const Neighbour& neighbour : cluster.neighbours) {
            const Cluster& other = partition_.clusters[neighbour.cluster];
            if (!(cluster.drift > 0 || other.drift > 0) || !other.is_live() ||
                neighbour.cluster == index)
                continue;
            const double beyond = std::max(
                neighbour.gap - cluster.radius - (cluster.total_drift + other.total_drift) / 2,
                0.0);
            const Price& price = partition_.prices[neighbour.cluster];
            const bool is_rival = beyond * beyond * price.usual_factor + price.offset <= saving;
            rivals.add_if(is_rival, neighbour.cluster);
            drift = std::max(drift, is_rival ? other.drift : 0);
        }
        rivals.pad();
        cluster.clock += drift_share_ * (cluster.drift + drift);
        return rivals;
    }

    void judge(std::int32_t index, Workspace& workspace) {
        Cluster& cluster = partition_.clusters[index];
        const MeanList rivals = rivals_of(index, workspace);
        double cost = 3.0 * double(cluster.neighbours.size());
        if (rivals.size() > 1 && cluster.size() > 1) {
            const bool is_whole = cluster.drift > 0, in_bytes = partition_.suits_bytes(index);
            std::int32_t* open = workspace.pairs.at_least(cluster.size() + 1);
            Index count = 0;
            for (Index at = 0; at < cluster.size(); ++at) {
                open[count] = std::int32_t(at);
                count += cluster.members[at].due <= cluster.clock;
            }
            if (is_whole && count == cluster.size()) cluster.clock = cluster.radius = 0;
            cluster.is_touched |= is_whole;
            for (Index first = 0; first < count; first += tile_points) {
                const auto used = int(std::min<Index>(tile_points, count - first));
                for (Index at = first + tile_points;
                     !points_.is_cached() && at < std::min(count, first + 2 * tile_points); ++at)
                    points_.fetch(cluster.members[open[at]].row, in_bytes);
                judge_tile(index, workspace, rivals, open + first, used, in_bytes, is_whole);
                cost += table_cost(points_, in_bytes, rivals.size()) + 200;
            }
            cost += double(cluster.size());
        }
        partition_.workers.charge(cost);
    }

    void judge_tile(std::int32_t index, Workspace& workspace, const MeanList& rivals,
                    const std::int32_t* places, int used, bool in_bytes, bool is_whole) {
        Cluster& cluster = partition_.clusters[index];
        std::int32_t rows[tile_points];
        double weights[tile_points], slacks[tile_points], targets[tile_points];
        bool are_usual = true;
        for (int lane = 0; lane < tile_points; ++lane) {
            const Member& member = cluster.members[places[std::min(lane, used - 1)]];
            rows[lane] = member.row;
            weights[lane] = member.weight;
            are_usual &= weights[lane] == points_.usual_weight;
        }
        const double* squares = point_table(partition_, workspace, rivals, in_bytes, rows);
        points_.kernels.search.judge_tile(squares, rivals.data(), rivals.size(),
                                          partition_.prices.data(), weights, are_usual, heat_,
                                          slacks, targets);
        // A cluster that is no rival now may become one, so no slack is trusted far.
        const double most_slack = std::sqrt(cluster.scatter / cluster.weight);
        double farthest = 0;
        for (int lane = 0; lane < used; ++lane) {
            if (is_whole)
                cluster.members[places[lane]].due =
                    cluster.clock + std::min(slacks[lane], most_slack);
            if (slacks[lane] < 0)
                proposals_[index].push_back({index, places[lane], std::int32_t(targets[lane])});
            farthest = std::max(farthest, squares[lane]);
        }
        cluster.radius = std::max(cluster.radius, std::sqrt(farthest));
    }

    Partition& partition_;
    const Points& points_;
    Neighbours neighbours_;
    Moves moves_;
    // In many columns, a mean's drift is nearly at right angles to the way to any one point.
    const double drift_share_;
    double heat_ = 0;
    std::vector<std::vector<Proposal>> proposals_;
};

}  // namespace kmeans_fast::search
