// Mends the sizes by successive shortest paths on the graph of the clusters.
//
// Each cluster hands a quota of rows, within the limits, to one more node: the sink. Every row
// stays where it costs least, and a cluster costlier than the sink has the greatest quota, a
// cheaper one the least. So once each size equals its quota, the prices prove that the assignment
// is optimal.
#pragma once

#include <stdexcept>
#include <tuple>

#include "border.h"

namespace kmeans_fast::sizes {

// No path is left, which finite distances rule out.
struct PointsChanged : std::invalid_argument {
    PointsChanged() : invalid_argument("points changed while they were being read") {}
};

class Paths {
  public:
    // `prices` has one for each cluster, then the sink's.
    Paths(const Costs& costs, const Workers& workers, std::vector<Tile>& tiles, Members& members,
          std::vector<double>& prices, Index fewest, Index most)
        : costs_(costs),
          workers_(workers),
          members_(members),
          prices_(prices),
          sink_(std::int32_t(costs.clusters)),
          fewest_(fewest),
          most_(most),
          borders_(sink_),
          survey_{costs,        members,  prices.data(),
                  tiles.data(), &workers, std::vector<std::int32_t>(sink_, -1),
                  {},           {},       {}},
          nodes_(sink_ + 1) {
        for (Tile& tile : tiles)
            surveys_.push_back(
                {costs, members, prices.data(), &tile, nullptr, survey_.slots, {}, {}, {}});
    }

    // Sets the quotas that the prices allow, and returns how many rows are in excess of them.
    Index set_quotas() {
        Index total = 0;
        nodes_[sink_].excess = -members_.count;
        for (Index cluster = 0; cluster < sink_; ++cluster) {
            Node& node = nodes_[cluster];
            const auto size = Index(members_.of(cluster).size());
            node.quota = prices_[cluster] > prices_[sink_]   ? most_
                         : prices_[cluster] < prices_[sink_] ? fewest_
                                                             : std::clamp(size, fewest_, most_);
            node.excess = size - node.quota;
            nodes_[sink_].excess += node.quota;
            total += std::max<Index>(node.excess, 0);
        }
        return total + std::max<Index>(nodes_[sink_].excess, 0);
    }

    Index excess(Index cluster) const { return nodes_[cluster].excess; }

    // Follows set_quotas, which gave `excess`.
    void mend(Index excess) {
        if (excess == 0) return;
        double rows = 0;
        for (Index cluster = 0; cluster < sink_; ++cluster) {
            borders_[cluster].begin(cluster, prices_[cluster], std::abs(nodes_[cluster].excess));
            rows += double(borders_[cluster].wanted_rows());
        }
        const auto were_needed = std::count(is_needed_.begin(), is_needed_.end(), true);
        is_needed_.assign(sink_, false);
        if (excess * clusters_per_path >= sink_ || 2 * were_needed > sink_)
            workers_.each(sink_, rows * costs_.row_cost(), [&](Index cluster, int worker) {
                borders_[cluster].catch_up(surveys_[worker]);
            });
        // The sink takes any row at first. It then serves all clusters that lack some, by one
        // search.
        for (std::int32_t cluster = 0; cluster < sink_; ++cluster)
            while (nodes_[cluster].excess > 0) send(cluster, 1);
        while (nodes_[sink_].excess > 0) {
            const auto lacks = [](const Node& node) { return node.excess < 0; };
            send(sink_, std::count_if(nodes_.begin(), nodes_.end(), lacks));
        }
    }

  private:
    // A search is taken to pass this many clusters. If most will be, threads survey all beforehand.
    static constexpr Index clusters_per_path = 4;

    struct Node {
        Index quota = 0, excess = 0;
        // Of the current search.
        double length = infinity;
        bool is_reached = false;
        std::int32_t from = 0;
        Move move{};
        std::int32_t survey = 0;  // counts those of its border, whose bounds the next outdates
    };

    enum Kind : std::int32_t { end, passage, floor, ceiling };

    // A path reaches `node`, or runs into a bound of the border of `from`.
    struct Event {
        double length;
        Kind kind;
        std::int32_t node, from, survey;

        bool operator>(const Event& other) const {
            if (length != other.length) return length > other.length;
            return std::tie(kind, node, from, survey) >
                   std::tie(other.kind, other.node, other.from, other.survey);
        }
    };

    // Sends rows from `source` to this many of the nearest nodes that take them.
    void send(std::int32_t source, Index wanted) {
        source_ = source;
        wanted_ = wanted;
        search();
        for (const std::int32_t at : touched_) {
            Node& node = nodes_[at];
            if (node.is_reached) prices_[at] += now_ - node.length;
            node.length = infinity;
            node.is_reached = false;
        }
        for (const std::int32_t last : ends_) {
            while (nodes_[source].excess > 0 && takes(last) && is_unpruned(last)) {
                carry(last);
                if (++steps_ % polled_steps == 0) workers_.poll();
            }
        }
        // A quota between the limits needs the sink's very price, which rounding may have missed.
        for (const std::int32_t at : touched_) {
            const Index quota = nodes_[at].quota;
            if (at != sink_ && fewest_ < quota && quota < most_) prices_[at] = prices_[sink_];
        }
    }

    bool takes(std::int32_t node) const {
        return node == sink_ ? source_ != sink_ : nodes_[node].excess < 0;
    }

    // Dijkstra's algorithm. A length is what the prices leave of the rises along a path.
    void search() {
        events_.clear(), touched_.clear(), ends_.clear();
        now_ = 0;
        horizon_ = infinity;
        relax(source_, source_, 0, {});
        while (Index(ends_.size()) < wanted_) {
            if (events_.empty()) throw PointsChanged();
            std::pop_heap(events_.begin(), events_.end(), std::greater<>());
            const Event event = events_.back();
            events_.pop_back();
            now_ = event.length;
            if (event.kind == end || event.kind == passage)
                reach(event.node);
            else if (event.survey == nodes_[event.from].survey)
                pass_bound(event);
        }
    }

    void reach(std::int32_t at) {
        Node& node = nodes_[at];
        if (node.is_reached) return;
        node.is_reached = true;
        if (takes(at)) ends_.push_back(at);
        if (Index(ends_.size()) == wanted_) return;
        if (++steps_ % polled_steps == 0) workers_.poll();
        if (at == sink_) {
            for (std::int32_t cluster = 0; cluster < sink_; ++cluster)
                if (nodes_[cluster].quota > fewest_)
                    relax(cluster, at, node.length + (prices_[cluster] - prices_[at]), {});
            return;
        }
        if (node.quota < most_) relax(sink_, at, node.length + (prices_[sink_] - prices_[at]), {});
        is_needed_[at] = true;
        borders_[at].catch_up(survey_);
        leave(at);
    }

    void pass_bound(const Event& event) {
        Border& border = borders_[event.from];
        if (event.kind == ceiling) {
            border.raise_ceiling(survey_);
            workers_.poll();
            ++nodes_[event.from].survey;
            leave(event.from);
        } else if (!nodes_[event.node].is_reached) {
            Exit& exit = *border.exit_to(event.node);
            border.deepen(exit, survey_);
            take_exit(event.from, exit);
        }
    }

    void leave(std::int32_t cluster) {
        for (Exit& exit : borders_[cluster]) take_exit(cluster, exit);
        const Node& node = nodes_[cluster];
        const double room = borders_[cluster].ceiling() - prices_[cluster];
        await({node.length + room, ceiling, cluster, cluster, node.survey});
    }

    void take_exit(std::int32_t cluster, Exit& exit) {
        const Node &node = nodes_[cluster], &target = nodes_[exit.target];
        const auto length = [&] {
            return node.length + (exit.least + prices_[exit.target] - prices_[cluster]);
        };
        if (target.is_reached || !(length() < std::min(target.length, horizon_))) return;
        if (const Move* move = exit.best(members_, cluster))
            relax(exit.target, cluster, length(), *move);
        else
            await({length(), floor, exit.target, cluster, node.survey});
    }

    void relax(std::int32_t at, std::int32_t from, double length, Move move) {
        Node& node = nodes_[at];
        length = std::max(length, now_);  // Rounding may have left an edge below zero.
        if (!(length < std::min(node.length, horizon_))) return;
        if (node.length == infinity) touched_.push_back(at);
        node.length = length, node.from = from, node.move = move;
        await({length, takes(at) ? end : passage, at, at, 0});
        if (takes(at) && wanted_ == 1) horizon_ = length;
    }

    void await(Event event) {
        event.length = std::max(event.length, now_);
        if (!(event.length < horizon_)) return;
        events_.push_back(event);
        std::push_heap(events_.begin(), events_.end(), std::greater<>());
    }

    // Whether the path to `last` still costs nothing. A row that has gone may have had a twin.
    bool is_unpruned(std::int32_t last) {
        for (std::int32_t at = last; at != source_; at = nodes_[at].from) {
            Node& node = nodes_[at];
            if (at == sink_) {
                if (nodes_[node.from].quota == most_) return false;
            } else if (node.from == sink_) {
                if (node.quota == fewest_) return false;
            } else if (members_.label(node.move.row) != node.from) {
                Exit* exit = borders_[node.from].exit_to(at);
                const Move* twin = exit ? exit->best(members_, node.from) : nullptr;
                if (!twin || twin->rise != node.move.rise) return false;
                node.move = *twin;
            }
        }
        return true;
    }

    void carry(std::int32_t last) {
        --nodes_[source_].excess;
        ++nodes_[last].excess;
        for (std::int32_t at = last; at != source_; at = nodes_[at].from) {
            Node& node = nodes_[at];
            if (at == sink_) {
                ++nodes_[node.from].quota;
            } else if (node.from == sink_) {
                --node.quota;
            } else {
                members_.move(node.move.row, at);
                borders_[at].welcome(node.move.row);
            }
        }
    }

    // Looks for Ctrl-C after this many nodes or rows: each look costs as much as a few of them.
    static constexpr Index polled_steps = 64;

    const Costs& costs_;
    const Workers& workers_;
    Members& members_;
    std::vector<double>& prices_;
    const std::int32_t sink_;
    const Index fewest_, most_;
    std::vector<Border> borders_;
    Survey survey_;
    std::vector<Survey> surveys_;  // for each worker
    std::vector<Node> nodes_;
    std::vector<bool> is_needed_;  // whether a search of this round has passed the cluster
    Index steps_ = 0;

    std::int32_t source_ = 0;
    Index wanted_ = 0;
    double now_ = 0, horizon_ = 0;  // The search has come so far, and will end no later.
    std::vector<Event> events_;
    std::vector<std::int32_t> touched_, ends_;
};

}  // namespace kmeans_fast::sizes
