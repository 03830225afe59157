// Squared distances from a tile of points, or of means, to listed means: from bytes or in float64.
#pragma once

#include "partition.h"

namespace kmeans_fast::search {

// Means for the tables, padded as the kernels need.
class MeanList {
  public:
    MeanList(Space<std::int32_t>& space, Index most) : list_(space.at_least(most + 8)) {}

    void add_if(bool is_wanted, std::int32_t cluster) {
        list_[count_] = cluster;
        count_ += is_wanted;
    }
    void pad() { std::fill_n(list_ + count_, 8, list_[0]); }
    const std::int32_t* data() const { return list_; }
    Index size() const { return count_; }

  private:
    std::int32_t* const list_;
    Index count_ = 0;
};

// The cycles of one table.
inline double table_cost(const Points& points, bool in_bytes, Index means) {
    const auto width = double(points.width);
    return in_bytes ? 200 + 2 * width + double(means) * (8 + width / 7)
                    : 100 + 12 * width + double(means) * (4 + 1.6 * width);
}

inline double* table_space(Workspace& workspace, const MeanList& list) {
    return workspace.squares.at_least(round_up(list.size(), 8) * tile_points);
}

// From the rows that have been gathered in the workspace's tile.
inline const double* double_table(Partition& partition, Workspace& workspace,
                                  const MeanList& list) {
    double* squares = table_space(workspace, list);
    partition.points.kernels.tile_distances(workspace.tile.data(), partition.mean(0), list.data(),
                                            round_up(list.size(), 4), partition.points.width,
                                            squares);
    return squares;
}

inline const double* byte_table(Partition& partition, Workspace& workspace, const MeanList& list,
                                const Bytes& bytes, const std::int32_t* rows) {
    double* squares = table_space(workspace, list);
    partition.points.kernels.search.byte_squares(
        &bytes.rows(), rows, &partition.bytes.rows(), list.data(), list.size(),
        workspace.words.at_least(bytes.rows().stride / 4 * tile_points), squares);
    return squares;
}

inline const double* point_table(Partition& partition, Workspace& workspace, const MeanList& list,
                                 bool in_bytes, const std::int32_t* rows) {
    const Points& points = partition.points;
    if (in_bytes) return byte_table(partition, workspace, list, points.bytes, rows);
    points.gather(rows, tile_points, workspace.tile.at_least(points.width * tile_points));
    return double_table(partition, workspace, list);
}

inline const double* mean_table(Partition& partition, Workspace& workspace, const MeanList& list,
                                bool in_bytes, const std::int32_t* clusters) {
    const Points& points = partition.points;
    if (!in_bytes) {
        const Rows means =
            rows_over(partition.mean(0), Index(partition.clusters.size()), points.width);
        Index listed[tile_points];
        std::copy_n(clusters, tile_points, listed);
        points.kernels.gather_tile(&means, listed, tile_points,
                                   workspace.tile.at_least(points.width * tile_points));
        return double_table(partition, workspace, list);
    }
    std::int32_t rows[tile_points];
    workspace.bytes.allocate(tile_points, points.width);
    for (int lane = 0; lane < tile_points; ++lane) {
        rows[lane] = lane;
        workspace.bytes.pack(points.kernels, lane, partition.mean(clusters[lane]),
                             points.origin.data(), points.width, true);
    }
    return byte_table(partition, workspace, list, workspace.bytes, rows);
}

}  // namespace kmeans_fast::search
