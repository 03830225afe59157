// Included by each instruction set, inside its anonymous namespace and after its vector operations.
// Nothing here may use a standard-library template or inline function: the linker could pick a
// wide copy of it for every CPU.

#include "distances.h"
#include "exact_sums.h"
#include "prefixes.h"
#include "means.h"
#include "pack_tile.h"
#include "pair_filter.h"
#include "place_tile.h"
#include "priced_tile.h"
#include "search_rows.h"
#include "search_tiles.h"
#include "ranking.h"
#include "roots.h"
#include "hamerly_filter.h"
#include "sparse_products.h"
#include "sparse_rows.h"
#include "sparse_filter.h"
#include "sparse_sets.h"
#include "survey.h"

// constexpr, so that the table is filled by the compiler and no wide code runs at load time.
constexpr Kernels kernels_named(const char* name) {
    Kernels table{};
    table.name = name;
    table.byte_products = 2 * vector_bytes;
    table.centroid_offset = centroid_offset;
    table.ranking = ranking::kernels;
    table.survey_values = survey_values;
    table.widen_values = widen_values;
    table.rough_distance = rough_distance<double>;
    table.float_distance = rough_distance<float>;
    table.follow_rows = follow_rows;
    table.double_table = rough_table<double>;
    table.float_table = rough_table<float>;
    table.gather_tile = gather_tile;
    table.tile_nearest = tile_nearest;
    table.tile_distances = tile_distances;
    table.price_tile = price_tile;
    table.byte_lane = byte_lane;
    table.pack_values = pack_values;
    table.keep_centroids = keep_centroids;
    table.loosen_slack = loosen_slack;
    table.filter_hamerly = filter_hamerly;
    table.pack_points = pack_points;
    table.pack_centroids = pack_centroids;
    table.measure_centroids = measure_centroids;
    table.nearest_anchors = nearest_anchors;
    table.filter_pairs = filter_pairs;
    table.pack_point_prefixes = pack_point_prefixes;
    table.pack_centroid_prefixes = pack_centroid_prefixes;
    table.multiply_tile = multiply_tile;
    table.move_points = move_points;
    table.drain_digits = drain_digits;
    table.divide_leading = divide_leading;
    table.place_means = place_means;
    table.take_roots = take_roots;
    table.add_roots = add_roots;
    table.prefetch_bytes = prefetch_bytes;
    table.sparse = {list_nonzeros,   rank_columns,  20 * lanes,   rough_square, round_values,
                    add_up_drift,    prefetch_line, count_before, list_added,   rank_in_set,
                    sparse_products, sparse_filter, cheapest_join};
    table.search = {square_between, project,       add_gap,    pull,       pack_bytes,
                    unpack_bytes,   hash_values,   narrow_gap, power_step, byte_squares,
                    judge_tile,     bucket_minima, list_within};
    return table;
}
