// What a row costs in a cluster: its squared distance plus the cluster's price.
#pragma once

#include <limits>
#include <numeric>

#include "base/points.h"

namespace kmeans_fast::sizes {

constexpr double infinity = std::numeric_limits<double>::infinity();

// Rows are asked of memory this many before they are read one by one.
constexpr Index fetched_ahead = 8;

// A pair of a cluster and a row is the place of its entry in a tile's table.
inline std::int32_t lane_of(std::int32_t pair) { return pair & (tile_points - 1); }
inline std::int32_t cluster_of(std::int32_t pair) { return pair >> tile_shift; }

// Up to 16 rows of one cluster, measured against all centroids. Each worker has one.
struct alignas(64) Tile {
    int count;
    const double* points[tile_points];
    double own[tile_points], rivals[tile_points];  // squared distances
    // [cluster][lane]: at most the cost, and the cost itself without bytes. The rows' own cluster
    // has infinity.
    double* table = nullptr;
    Nearest nearest;  // of the table

    Space<double> rows, columns, squares;
    Space<std::int32_t> words, pairs;
};

// A few of the clusters, with what a table needs of them.
struct Shortlist {
    std::vector<std::int32_t> clusters;  // padded as the kernels need
    std::vector<double> prices;
    std::vector<Doubt> doubts;

    Index size() const { return Index(prices.size()); }
};

class Costs {
  public:
    Costs(const Points& all_points, Index cluster_count)
        : points(all_points),
          clusters(cluster_count),
          in_bytes(points.has_bytes() && clusters >= least_byte_clusters &&
                   clusters * points.width >= least_byte_values),
          list_(round_up(clusters, 8), 0) {
        std::iota(list_.begin(), list_.begin() + clusters, 0);
        if (in_bytes) bytes_.allocate(clusters, points.width);
    }

    // They must stay as they are until the next call.
    void use(const double* centroids) {
        centroids_ = centroids;
        doubts_.clear();
        for (Index cluster = 0; in_bytes && cluster < clusters; ++cluster) {
            bytes_.pack(points.kernels, cluster, centroid(cluster), points.origin.data(),
                        points.width, false);
            const Doubt doubt = doubt_of(bytes_.rows().digests[cluster]);
            doubts_.push_back({2 * doubt.rounding, 2 * (doubt.length + doubt.rounding)});
        }
    }

    const double* centroid(Index cluster) const { return centroids_ + cluster * points.width; }

    double square(const double* point, Index cluster) const {
        return points.square(point, centroid(cluster));
    }

    // The cycles that a row of a full tile takes.
    double row_cost() const {
        const auto width = double(points.width);
        return 60 + 2 * width + double(clusters) * (in_bytes ? 1 + width / 100 : 0.5 + width / 8);
    }

    void fetch_row(Index row) const {
        if (!points.is_cached()) return points.fetch(row, false);
        const auto* values = reinterpret_cast<const char*>(points.read(row, nullptr));
        points.kernels.prefetch_bytes(values, 8 * points.width);
    }

    // What `measure` will read of these rows.
    void fetch(const std::int32_t* rows, Index count) const {
        for (Index at = 0; at < std::min<Index>(count, tile_points); ++at) {
            fetch_row(rows[at]);
            if (in_bytes) points.fetch(rows[at], true);
        }
    }

    // Measures the first of `count` rows, and fetches the next from memory.
    void measure(Tile& tile, Index own, const std::int32_t* rows, Index count,
                 const double* prices) const {
        const Index width = points.width;
        fetch(rows + std::min<Index>(count, tile_points), count - tile_points);
        tile.count = int(std::min<Index>(count, tile_points));
        make_room(tile);
        double* space = tile.rows.at_least(tile_points * width);
        for (int lane = 0; lane < tile.count; ++lane)
            tile.points[lane] = points.read(rows[lane], space + lane * width);

        double roundings[tile_points], lengths[tile_points];
        if (in_bytes)
            estimate(tile, rows, list_.data(), clusters, roundings, lengths);
        else
            measure_exactly(tile, rows);
        double* own_entries = tile.table + own * tile_points;
        for (int lane = 0; lane < tile.count; ++lane)
            tile.own[lane] = in_bytes ? square(tile.points[lane], own) : own_entries[lane];
        std::fill_n(own_entries, tile_points, infinity);
        points.kernels.price_tile(tile.table, clusters, prices, in_bytes ? doubts_.data() : nullptr,
                                  roundings, lengths, &tile.nearest);
    }

    Shortlist shortlist(const std::vector<std::int32_t>& few, const double* prices) const {
        Shortlist list{few, {}, {}};
        for (const std::int32_t cluster : few) {
            list.prices.push_back(prices[cluster]);
            list.doubts.push_back(doubts_[cluster]);
        }
        list.clusters.resize(round_up(list.size(), 8));
        return list;
    }

    // From bytes alone, fills only the tile's `nearest`, with places in the list.
    void glance(Tile& tile, Index own, const std::int32_t* rows, Index count,
                const Shortlist& list) const {
        for (Index at = tile_points; at < std::min<Index>(count, 2 * tile_points); ++at)
            points.fetch(rows[at], true);
        tile.count = int(std::min<Index>(count, tile_points));
        make_room(tile);
        double roundings[tile_points], lengths[tile_points];
        estimate(tile, rows, list.clusters.data(), list.size(), roundings, lengths);
        for (Index at = 0; at < list.size(); ++at)
            if (list.clusters[at] == own)
                std::fill_n(tile.table + at * tile_points, tile_points, infinity);
        points.kernels.price_tile(tile.table, list.size(), list.prices.data(), list.doubts.data(),
                                  roundings, lengths, &tile.nearest);
    }

    // The pairs whose entry is at most their lane's limit, in the order of the clusters.
    struct Pairs {
        const std::int32_t *first, *stop;
        const std::int32_t* begin() const { return first; }
        const std::int32_t* end() const { return stop; }
    };
    Pairs within(Tile& tile, double (&limits)[tile_points]) const {
        for (int lane = 0; lane < tile_points; ++lane)  // Infinity would take in the own cluster.
            limits[lane] = lane < tile.count ? std::min(limits[lane], greatest) : -infinity;
        std::int32_t* pairs = tile.pairs.at_least(clusters * tile_points + 8);
        return {pairs, points.kernels.search.list_within(tile.table, clusters, limits, pairs)};
    }

    // Makes the tile's nearest cluster the one of least cost. The second stays a lower bound.
    void find_rivals(Tile& tile, const double* prices) const {
        Nearest& nearest = tile.nearest;
        std::int32_t firsts[tile_points];
        double limits[tile_points];
        for (int lane = 0; lane < tile.count; ++lane) {
            firsts[lane] = std::int32_t(nearest.index[lane]);
            tile.rivals[lane] = square(tile.points[lane], firsts[lane]);
            limits[lane] = nearest.best[lane] = tile.rivals[lane] + prices[firsts[lane]];
        }
        if (!in_bytes) return;
        for (const std::int32_t pair : within(tile, limits)) {
            const std::int32_t lane = lane_of(pair), cluster = cluster_of(pair);
            if (cluster == firsts[lane] || tile.table[pair] >= nearest.best[lane]) continue;
            const double other = square(tile.points[lane], cluster);
            if (!(other + prices[cluster] < nearest.best[lane])) continue;
            tile.rivals[lane] = other;
            nearest.best[lane] = other + prices[cluster];
            nearest.index[lane] = cluster;
        }
    }

    const Points& points;
    const Index clusters;
    const bool in_bytes;

  private:
    static constexpr double greatest = std::numeric_limits<double>::max();
    // A table from bytes leaves a few distances to measure, so it pays only if it is this large.
    static constexpr Index least_byte_clusters = 16, least_byte_values = 2048;
    // With fewer rows than this, most of a tile's work would be for nothing.
    static constexpr int least_tiled_rows = 4;

    void make_room(Tile& tile) const {
        if (tile.table) return;
        const Index size = Index(list_.size()) * tile_points;
        tile.table = tile.squares.at_least(size);
        std::fill_n(tile.table, size, 0.0);  // Subnormals in unused lanes would be slow.
    }

    // Each byte is within half a step. The rest covers the rounding of doubles, and underflow.
    Doubt doubt_of(const Digest& digest) const {
        const double rounding = 0.501 * digest.step * std::sqrt(double(points.width));
        return {rounding + 1e-160, std::sqrt(digest.square) * (1 + 1e-9) + 1e-160};
    }

    // With x and c rounded to y and b, |x·c - y·b| <= |x - y| |b| + |x| |c - b|.
    void estimate(Tile& tile, const std::int32_t* rows, const std::int32_t* list, Index count,
                  double* roundings, double* lengths) const {
        const ByteRows& bytes = points.bytes.rows();
        std::int32_t padded[tile_points];
        for (int lane = 0; lane < tile_points; ++lane) {
            padded[lane] = rows[std::min(lane, tile.count - 1)];
            const Doubt doubt = doubt_of(bytes.digests[padded[lane]]);
            roundings[lane] = doubt.rounding;
            lengths[lane] = doubt.length;
        }
        if (tile.count < least_tiled_rows && list == list_.data()) {
            for (int lane = 0; lane < tile.count; ++lane)
                points.kernels.byte_lane(&bytes, rows[lane], &bytes_.rows(), clusters,
                                         tile.table + lane);
            return;
        }
        std::int32_t* words = tile.words.at_least(bytes.stride / 4 * tile_points);
        points.kernels.search.byte_squares(&bytes, padded, &bytes_.rows(), list, count, words,
                                           tile.table);
    }

    void measure_exactly(Tile& tile, const std::int32_t* rows) const {
        const Index width = points.width;
        if (tile.count < least_tiled_rows && width > tile_points) {
            for (Index cluster = 0; cluster < clusters; ++cluster)
                for (int lane = 0; lane < tile.count; ++lane)
                    tile.table[cluster * tile_points + lane] = square(tile.points[lane], cluster);
            return;
        }
        double* columns = tile.columns.at_least(width * tile_points);
        points.gather(rows, tile.count, columns);
        points.kernels.tile_distances(columns, centroids_, nullptr, clusters, width, tile.table);
    }

    const double* centroids_ = nullptr;
    std::vector<std::int32_t> list_;  // all clusters, padded
    Bytes bytes_;
    std::vector<Doubt> doubts_;  // doubled, as the product is in a squared distance
};

}  // namespace kmeans_fast::sizes
