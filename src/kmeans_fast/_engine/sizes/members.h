// The rows of each cluster, with bounds that spare most of them a new measurement in each round.
#pragma once

#include "costs.h"

namespace kmeans_fast::sizes {

struct Member {
    double distance;        // at least that to its own centroid
    double rival_distance;  // at most that to the rival's
    double rest;            // at most its cost in any third cluster
    std::int32_t row;
    std::int32_t rival;  // the next best cluster when it was last measured
};

class Members {
  public:
    // Of one row in 2 to the power `stride_shift`. At first they are dealt out blindly.
    Members(const Costs& costs, const Workers& workers, std::vector<Tile>& tiles, int stride_shift)
        : count(((costs.points.count - 1) >> stride_shift) + 1),
          costs_(costs),
          workers_(workers),
          tiles_(tiles),
          shift_(stride_shift),
          lists_(costs.clusters),
          labels_(count),
          places_(count) {
        for (auto& list : lists_) list.reserve(count / costs.clusters + 1);
        for (Index at = 0; at < count; ++at)
            add(unmeasured(std::int32_t(at << shift_)), at * costs.clusters / count);
    }

    const std::vector<Member>& of(Index cluster) const { return lists_[cluster]; }
    std::int32_t label(std::int32_t row) const { return labels_[row >> shift_]; }

    // At most what any move would add to its cost, at the prices of the last `choose`.
    double margin(const Member& member, Index cluster) const {
        const double there = member.rival_distance * member.rival_distance + prices_[member.rival];
        return std::min(member.rest, there) - prices_[cluster] - member.distance * member.distance;
    }

    void move(std::int32_t row, Index cluster) {
        remove(row);
        add(unmeasured(row), cluster);
    }

    // Puts each row in the cluster where it costs least. In a tie it stays.
    void choose(const std::vector<double>& prices) {
        const Drift drift = drift_since_last(prices);
        Index used = 0;
        for (Index cluster = 0; cluster < costs_.clusters; ++cluster) {
            for (Index first = 0; first < Index(lists_[cluster].size()); first += piece_rows) {
                if (used == Index(pieces_.size())) pieces_.emplace_back();
                pieces_[used].cluster = cluster;
                pieces_[used++].first = first;
            }
        }
        workers_.each(used, double(count) * costs_.row_cost(), [&](Index piece, int worker) {
            choose_in(pieces_[piece], tiles_[worker], drift);
        });
        for (Index piece = 0; piece < used; ++piece) {
            for (const Leaver& leaver : pieces_[piece].leavers)
                add(remove(leaver.row), leaver.target);
            pieces_[piece].leavers.clear();
            if (piece % polled_pieces == 0) workers_.poll();
        }
    }

    // This many clusters can drift far, and this many get much cheaper, without loosening the
    // bounds.
    Index most_movers() const {
        const bool pays = costs_.in_bytes && costs_.clusters >= least_clusters_for_movers;
        return pays ? costs_.clusters / clusters_per_mover : 0;
    }

    const Index count;

  private:
    // A task's rows. More fill their tiles better; fewer share a few clusters among more threads.
    static constexpr Index piece_rows = 2048, polled_pieces = 64;
    // Of this many clusters, the one that drifts most and the one that gets cheapest are measured
    // against all rows, so as not to loosen every bound. That pays only beside a long table.
    static constexpr Index clusters_per_mover = 32, least_clusters_for_movers = 256;
    // Costs that are closer than this share of their terms are tied. Prices make many so.
    static constexpr double tie_share = 0x1p-48;

    struct Leaver {
        std::int32_t row, target;
    };
    struct Piece {
        Index cluster, first;
        std::vector<Leaver> leavers;
    };
    // What has changed since the bounds were right.
    struct Drift {
        std::vector<double> drifts;
        double most_drift = 0, least_price = infinity, least_rise = infinity;
        Shortlist movers;  // They count in neither most_drift nor least_rise, and are measured.
    };

    static Member unmeasured(std::int32_t row) { return {infinity, 0, -infinity, row, 0}; }

    void add(Member member, Index cluster) {
        labels_[member.row >> shift_] = std::int32_t(cluster);
        places_[member.row >> shift_] = std::int32_t(lists_[cluster].size());
        lists_[cluster].push_back(member);
    }

    Member remove(std::int32_t row) {
        std::vector<Member>& list = lists_[label(row)];
        const std::int32_t place = places_[row >> shift_];
        const Member member = list[place];
        list[place] = list.back();
        places_[list.back().row >> shift_] = place;
        list.pop_back();
        return member;
    }

    static double greatest_but(Index few, std::vector<double> values) {
        for (double& value : values)  // The caller may have changed a row since it was checked.
            if (std::isnan(value)) value = infinity;
        std::nth_element(values.begin(), values.begin() + few, values.end(), std::greater<>());
        return values[few];
    }

    Drift drift_since_last(const std::vector<double>& prices) {
        const Index width = costs_.points.width;
        const double *first = costs_.centroid(0), *stop = costs_.centroid(costs_.clusters);
        if (centroids_.empty()) centroids_.assign(first, stop), prices_ = prices;
        Drift drift;
        std::vector<double> falls;
        for (Index cluster = 0; cluster < costs_.clusters; ++cluster) {
            drift.drifts.push_back(std::sqrt(costs_.square(&centroids_[cluster * width], cluster)));
            falls.push_back(prices_[cluster] - prices[cluster]);
            drift.least_price = std::min(drift.least_price, prices_[cluster]);
        }
        const Index few = most_movers();
        drift.most_drift = greatest_but(few, drift.drifts);
        drift.least_rise = -greatest_but(few, falls);
        std::vector<std::int32_t> movers;
        for (std::int32_t cluster = 0; few > 0 && cluster < costs_.clusters; ++cluster)
            if (drift.drifts[cluster] > drift.most_drift || falls[cluster] > -drift.least_rise)
                movers.push_back(cluster);
        drift.movers = costs_.shortlist(movers, prices.data());
        centroids_.assign(first, stop);
        prices_ = prices;
        return drift;
    }

    // The rows whose bounds leave a doubt, and their places in the piece.
    struct Open {
        std::int32_t rows[piece_rows], places[piece_rows];
        Index count = 0;

        void add(std::int32_t row, Index place) {
            rows[count] = row;
            places[count++] = std::int32_t(place);
        }
    };

    void loosen_bounds(Member* members, Index size, Index own, Tile& tile,
                       const Drift& drift) const {
        std::int32_t rows[piece_rows];
        for (Index at = 0; at < size; ++at) {
            // A centroid at distance s that drifts by t is then at a square of s² - 2st or more.
            Member& member = members[at];
            const double reach = std::sqrt(std::max(member.rest - drift.least_price, 0.0));
            member.rest += drift.least_rise - 2 * drift.most_drift * reach;
            member.distance += drift.drifts[own];
            member.rival_distance =
                std::max(member.rival_distance - drift.drifts[member.rival], 0.0);
            rows[at] = member.row;
        }
        for (Index first = 0; drift.movers.size() > 0 && first < size; first += tile_points) {
            costs_.glance(tile, own, rows + first, size - first, drift.movers);
            const Nearest& nearest = tile.nearest;
            for (int lane = 0; lane < tile.count; ++lane) {
                Member& member = members[first + lane];
                const bool is_rival =
                    drift.movers.clusters[Index(nearest.index[lane])] == member.rival;
                member.rest =
                    std::min(member.rest, (is_rival ? nearest.second : nearest.best)[lane]);
            }
        }
    }

    void choose_in(Piece& piece, Tile& tile, const Drift& drift) {
        const Index own = piece.cluster, width = costs_.points.width;
        Member* members = lists_[own].data() + piece.first;
        const Index size = std::min(piece_rows, Index(lists_[own].size()) - piece.first);
        loosen_bounds(members, size, own, tile, drift);
        Open to_rival, to_all;
        for (Index at = 0; at < size; ++at) {
            const Member& member = members[at];
            if (margin(member, own) > 0) continue;
            const bool is_duel = member.rest > member.distance * member.distance + prices_[own];
            (is_duel ? to_rival : to_all).add(member.row, at);
        }

        double* space = tile.rows.at_least(width);
        for (Index at = 0; at < to_rival.count; ++at) {
            if (at + fetched_ahead < to_rival.count)
                costs_.fetch_row(to_rival.rows[at + fetched_ahead]);
            Member& member = members[to_rival.places[at]];
            const double* point = costs_.points.read(member.row, space);
            set_bounds(member, costs_.square(point, own), costs_.square(point, member.rival),
                       piece);
        }

        costs_.fetch(to_all.rows, to_all.count);
        for (Index first = 0; first < to_all.count; first += tile_points) {
            costs_.measure(tile, own, to_all.rows + first, to_all.count - first, prices_.data());
            costs_.find_rivals(tile, prices_.data());
            const Nearest& nearest = tile.nearest;
            for (int lane = 0; lane < tile.count; ++lane) {
                Member& member = members[to_all.places[first + lane]];
                member.rival = std::int32_t(nearest.index[lane]);
                member.rest = std::max(nearest.best[lane], nearest.second[lane]);
                set_bounds(member, tile.own[lane], tile.rivals[lane], piece);
            }
        }
    }

    // Chooses between a member's cluster and its rival, from the squared distances to both.
    void set_bounds(Member& member, double own, double other, Piece& piece) const {
        const double price = prices_[piece.cluster];
        if (other + prices_[member.rival] < own + price - tie_share * (own + std::abs(price))) {
            piece.leavers.push_back({member.row, member.rival});
            member.rival = std::int32_t(piece.cluster);
            std::swap(own, other);
        }
        member.distance = std::sqrt(own);
        member.rival_distance = std::sqrt(other);
    }

    const Costs& costs_;
    const Workers& workers_;
    std::vector<Tile>& tiles_;
    const int shift_;
    std::vector<std::vector<Member>> lists_;
    std::vector<std::int32_t> labels_, places_;
    std::vector<double> centroids_, prices_;  // that the bounds refer to
    std::vector<Piece> pieces_;
};

}  // namespace kmeans_fast::sizes
