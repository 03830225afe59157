// The cheapest ways out of one cluster. Only a few are listed, and bounds stand for all others:
// where a shortest path runs into a bound, the border is surveyed anew.
#pragma once

#include "members.h"

namespace kmeans_fast::sizes {

// The move of a row to another cluster.
struct Move {
    double rise;  // of its squared distance
    std::int32_t row;

    // The order is total, so that every standard library's heap has the same top.
    bool operator>(const Move& other) const {
        return rise != other.rise ? rise > other.rise : row > other.row;
    }
    bool operator<(const Move& other) const { return other > *this; }
};

// The moves to one cluster. Some may be of rows that have since left.
struct Exit {
    double least;  // at most the rise of any move, listed or not
    double floor;  // at most the rise of those that did not fit
    std::int32_t target;
    Index depth;              // It keeps from this many moves to twice as many.
    std::vector<Move> moves;  // a heap

    void offer(Move move) {
        if (!(move.rise < floor)) return;
        least = std::min(least, move.rise);
        moves.push_back(move);
        if (Index(moves.size()) < 2 * depth)
            std::push_heap(moves.begin(), moves.end(), std::greater<>());
        else
            prune();
    }

    void prune() {
        if (Index(moves.size()) > depth) {
            std::nth_element(moves.begin(), moves.begin() + depth, moves.end());
            floor = moves[depth].rise;
            moves.resize(depth);
        }
        std::make_heap(moves.begin(), moves.end(), std::greater<>());
    }

    // Returns the cheapest move, or null if the floor is all that is known.
    const Move* best(const Members& members, Index cluster) {
        while (!moves.empty() && members.label(moves[0].row) != cluster) {
            std::pop_heap(moves.begin(), moves.end(), std::greater<>());
            moves.pop_back();
        }
        least = moves.empty() ? floor : moves[0].rise;
        return moves.empty() ? nullptr : moves.data();
    }
};

struct Offer {
    Move move;
    std::int32_t target;
};

// What a survey reads, and one worker's space for it.
struct Survey {
    const Costs& costs;
    const Members& members;
    const double* prices;
    Tile* tiles;                      // for each worker, or else just one
    const Workers* workers;           // Null while each worker has a border of its own.
    std::vector<std::int32_t> slots;  // of each target among the exits, or -1
    std::vector<std::int32_t> rows;
    std::vector<double> values;
    std::vector<std::vector<Offer>> offers;  // of each tile of a batch
};

class Border {
  public:
    // `price` is that at which the members chose. They are surveyed when they are first needed.
    void begin(Index cluster, double price, Index imbalance) {
        cluster_ = cluster;
        first_price_ = price;
        wanted_rows_ = std::max({least_rows, rows_per_move * imbalance, wanted_rows_ * 2 / 3});
        wanted_exits_ = std::max(least_exits, wanted_exits_ * 3 / 4);
        is_surveyed_ = false;
    }

    // Up to this price of the cluster, no move beyond the exits pays, as other prices only rise.
    double ceiling() const { return std::min(row_ceiling(), exit_ceiling_); }

    Exit* begin() { return exits_.data(); }
    Exit* end() { return exits_.data() + exit_count_; }

    void welcome(std::int32_t row) {
        if (is_surveyed_) arrivals_.push_back(row);
    }

    void catch_up(Survey& survey) {
        if (!is_surveyed_) return resurvey(survey);
        if (arrivals_.empty()) return;
        list(survey, arrivals_);
        arrivals_.clear();
    }

    void raise_ceiling(Survey& survey) {
        if (exit_ceiling_ < row_ceiling())
            wanted_exits_ *= 2;
        else
            wanted_rows_ *= row_growth;
        resurvey(survey);
    }

    // Lists more moves of an exit that has none left. That takes two distances a row, and not k.
    void deepen(Exit& exit, Survey& survey) {
        const Costs& costs = survey.costs;
        const std::vector<std::int32_t>& rows = near_rows(survey);
        const auto count = Index(rows.size()), width = costs.points.width;
        survey.values.resize(count);
        const auto measure = [&](Index at, int worker) {
            if (at + fetched_ahead < count) costs.fetch_row(rows[at + fetched_ahead]);
            const double* point =
                costs.points.read(rows[at], survey.tiles[worker].rows.at_least(width));
            survey.values[at] = costs.square(point, exit.target) - costs.square(point, cluster_);
        };
        survey.workers->each(count, 3 * double(count) * costs.points.row_cost(), measure);
        exit.depth = std::max(exit.depth * depth_growth, count / rows_per_deep_move);
        exit.least = exit.floor = infinity;
        for (Index at = 0; at < count; ++at)
            if (survey.values[at] < infinity) exit.moves.push_back({survey.values[at], rows[at]});
        exit.prune();
        exit.best(survey.members, cluster_);
    }

    Exit* exit_to(Index target) {
        Exit* exit = std::find_if(begin(), end(), [&](Exit& one) { return one.target == target; });
        return exit == end() ? nullptr : exit;
    }

    Index wanted_rows() const { return wanted_rows_; }

  private:
    // More rows, exits and moves for each make a survey costlier, and the next one less likely.
    static constexpr Index least_rows = 12, rows_per_move = 4, row_growth = 4, least_exits = 12;
    static constexpr Index least_depth = 4, rows_per_listed_move = 128;
    static constexpr Index depth_growth = 3, rows_per_deep_move = 16;
    // Threads share batches of up to this many tiles. In a longer one, the bounds are more out of
    // date.
    static constexpr Index most_batch_tiles = 64;
    // The margin of the wanted rows is guessed from about this many of them.
    static constexpr Index probed_rows = 32;

    // For the rows that were not measured.
    double row_ceiling() const { return first_price_ + margin_; }

    void resurvey(Survey& survey) {
        margin_ = wanted_margin(survey);
        exit_ceiling_ = infinity;
        exit_count_ = 0;
        arrivals_.clear();
        is_surveyed_ = true;
        list(survey, near_rows(survey));
    }

    const std::vector<std::int32_t>& near_rows(Survey& survey) const {
        survey.rows.clear();
        for (const Member& member : survey.members.of(cluster_))
            if (!(survey.members.margin(member, cluster_) >= margin_))
                survey.rows.push_back(member.row);
        return survey.rows;
    }

    // About as many members as are wanted have less.
    double wanted_margin(Survey& survey) {
        const std::vector<Member>& members = survey.members.of(cluster_);
        std::vector<double>& margins = survey.values;
        const auto size = Index(members.size());
        if (wanted_rows_ >= size) {
            wanted_rows_ = std::max(size, least_rows);
            return infinity;
        }
        const Index stride = std::max<Index>(wanted_rows_ / probed_rows, 1);
        margins.clear();
        for (Index at = 0; at < size; at += stride)
            margins.push_back(std::max(0.0, survey.members.margin(members[at], cluster_)));
        const auto nth = margins.begin() + wanted_rows_ / stride;
        if (nth == margins.end()) return infinity;
        std::nth_element(margins.begin(), nth, margins.end());
        return *nth;
    }

    // Batches grow, since the first rows set bounds that spare the later ones most of the work.
    void list(Survey& survey, const std::vector<std::int32_t>& rows) {
        const Costs& costs = survey.costs;
        const auto count = Index(rows.size());
        number_exits(survey);
        costs.fetch(rows.data(), count);
        for (Index first = 0; first < count;) {
            const Index tiles = std::min(
                {1 + first / tile_points, most_batch_tiles, (count - first - 1) / tile_points + 1});
            if (tiles > Index(survey.offers.size())) survey.offers.resize(tiles);
            const auto visit = [&](Index number, int worker) {
                const Index at = first + number * tile_points;
                Tile& tile = survey.tiles[worker];
                costs.measure(tile, cluster_, &rows[at], count - at, survey.prices);
                double limits[tile_points];
                for (int lane = 0; lane < tile.count; ++lane)
                    limits[lane] = tile.own[lane] + ceiling();
                const Costs::Pairs pairs = costs.within(tile, limits);
                if (at == 0) lower_ceiling(survey, tile, pairs);
                gather(survey, tile, pairs, &rows[at], survey.offers[number]);
            };
            if (survey.workers && tiles > 1)
                survey.workers->each(tiles, double(tiles * tile_points) * costs.row_cost(), visit);
            else
                for (Index number = 0; number < tiles; ++number) visit(number, 0);
            for (Index number = 0; number < tiles; ++number)
                for (const Offer& offer : survey.offers[number]) accept(offer, survey);
            first += tiles * tile_points;
        }
        for (const Exit& exit : *this) survey.slots[exit.target] = -1;
    }

    // Spares a first tile the exits that would be closed again at once.
    void lower_ceiling(Survey& survey, const Tile& tile, Costs::Pairs pairs) {
        std::vector<double>& least = survey.values;
        least.clear();
        std::int32_t target = -1;
        for (const std::int32_t pair : pairs) {
            if (cluster_of(pair) != target) least.push_back(infinity), target = cluster_of(pair);
            least.back() = std::min(least.back(), tile.table[pair] - tile.own[lane_of(pair)]);
        }
        if (Index(least.size()) <= 2 * wanted_exits_) return;
        const auto nth = least.begin() + 2 * wanted_exits_;
        std::nth_element(least.begin(), nth, least.end());
        exit_ceiling_ = std::min(exit_ceiling_, *nth);
    }

    // The moves of a tile's rows that no bound covers.
    void gather(const Survey& survey, const Tile& tile, Costs::Pairs pairs,
                const std::int32_t* rows, std::vector<Offer>& offers) const {
        offers.clear();
        for (const std::int32_t pair : pairs) {
            const std::int32_t lane = lane_of(pair), target = cluster_of(pair);
            const double least = tile.table[pair] - tile.own[lane];
            const std::int32_t slot = survey.slots[target];
            if (least >= ceiling()) continue;
            if (slot >= 0 && least - survey.prices[target] >= exits_[slot].floor) continue;
            const double rise = survey.costs.square(tile.points[lane], target) - tile.own[lane];
            offers.push_back({{rise, rows[lane]}, target});
        }
    }

    void accept(const Offer& offer, Survey& survey) {
        if (!(offer.move.rise + survey.prices[offer.target] < ceiling())) return;
        if (survey.slots[offer.target] < 0) open_exit(survey, offer.target);
        exits_[survey.slots[offer.target]].offer(offer.move);
    }

    void open_exit(Survey& survey, std::int32_t target) {
        if (exit_count_ == 2 * wanted_exits_) close_costly_exits(survey);
        if (exit_count_ == Index(exits_.size())) exits_.emplace_back();
        Exit& exit = exits_[exit_count_];  // A closed one still has its memory.
        exit.least = exit.floor = infinity;
        exit.target = target;
        exit.depth = least_depth + wanted_rows_ / rows_per_listed_move;
        exit.moves.clear();
        survey.slots[target] = std::int32_t(exit_count_++);
    }

    void close_costly_exits(Survey& survey) {
        const auto rank = [&](const Exit& exit) {
            return std::pair(exit.least + survey.prices[exit.target], exit.target);
        };
        std::sort(begin(), end(), [&](const Exit& a, const Exit& b) { return rank(a) < rank(b); });
        for (const Exit& exit : *this) survey.slots[exit.target] = -1;
        exit_count_ = wanted_exits_;
        exit_ceiling_ = std::min(exit_ceiling_, rank(exits_[exit_count_]).first);
        number_exits(survey);
    }

    void number_exits(Survey& survey) const {
        for (Index slot = 0; slot < exit_count_; ++slot)
            survey.slots[exits_[slot].target] = std::int32_t(slot);
    }

    Index cluster_ = 0, wanted_rows_ = 0, wanted_exits_ = 0, exit_count_ = 0;
    double first_price_ = 0;
    double margin_ = 0;        // The rows with less were measured.
    double exit_ceiling_ = 0;  // for the clusters to which there is no exit
    bool is_surveyed_ = false;
    std::vector<Exit> exits_;
    std::vector<std::int32_t> arrivals_;  // since the survey
};

}  // namespace kmeans_fast::sizes
