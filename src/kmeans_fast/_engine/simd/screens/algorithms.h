// Included by each instruction set, inside its anonymous namespace and after its vector operations.
// Nothing here may use a standard-library template or inline function: the linker could pick a
// wide copy of it for every CPU.

#include "distances.h"
#include "exact_sums.h"
#include "heads.h"
#include "pack_tile.h"
#include "pair_screen.h"
#include "priced_tile.h"
#include "search_rows.h"
#include "search_tiles.h"
#include "ranking.h"
#include "roots.h"
#include "slack_screen.h"
#include "sparse_products.h"
#include "sparse_rows.h"
#include "sparse_screen.h"
#include "sparse_sets.h"
#include "survey.h"

// constexpr, so that the table is filled by the compiler and no wide code runs at load time.
constexpr Kernels kernels_named(const char* name) {
    Kernels table{};
    table.name = name;
    table.byte_products = 2 * vector_bytes;
    table.centroid_offset = centroid_offset;
    table.ranking = ranking::kernels;
    table.survey_doubles = survey_doubles;
    table.survey_floats = survey_floats;
    table.rough_distance = rough_distance<double>;
    table.float_distance = rough_distance<float>;
    table.double_table = rough_table<double>;
    table.float_table = rough_table<float>;
    table.tile_nearest = tile_nearest;
    table.tile_distances = tile_distances;
    table.price_tile = price_tile;
    table.byte_lane = byte_lane;
    table.pack_values = pack_values;
    table.wear_slack = wear_slack;
    table.screen_slack = screen_slack;
    table.pack_points = pack_points;
    table.pack_centroids = pack_centroids;
    table.centroid_loss = centroid_loss;
    table.place_centroids = place_centroids;
    table.screen_pairs = screen_pairs;
    table.pack_point_heads = pack_point_heads;
    table.pack_centroid_heads = pack_centroid_heads;
    table.multiply_tile = multiply_tile;
    table.move_points = move_points;
    table.drain_digits = drain_digits;
    table.divide_leading = divide_leading;
    table.take_roots = take_roots;
    table.add_roots = add_roots;
    table.widen_floats = widen<float>;
    table.widen_bytes = widen<uint8_t>;
    table.prefetch_bytes = prefetch_bytes;
    table.sparse.list_nonzeros = list_nonzeros;
    table.sparse.most_ranked = 20 * lanes;
    table.sparse.rank_columns = rank_columns;
    table.sparse.rough_square = rough_square;
    table.sparse.round_values = round_values;
    table.sparse.add_up_wear = add_up_wear;
    table.sparse.prefetch_line = prefetch_line;
    table.sparse.count_before = count_before;
    table.sparse.list_added = list_added;
    table.sparse.rank_in_set = rank_in_set;
    table.sparse.products = sparse_products;
    table.sparse.screen = sparse_screen;
    table.sparse.cheapest_join = cheapest_join;
    table.search.square_between = square_between;
    table.search.project = project;
    table.search.add_gap = add_gap;
    table.search.pull = pull;
    table.search.pack_bytes = pack_bytes;
    table.search.unpack_bytes = unpack_bytes;
    table.search.hash_values = hash_values;
    table.search.narrow_gap = narrow_gap;
    table.search.power_step = power_step;
    table.search.tile_squares = tile_squares;
    table.search.byte_squares = byte_squares;
    table.search.judge_tile = judge_tile;
    table.search.bucket_minima = bucket_minima;
    table.search.list_within = list_within;
    return table;
}
