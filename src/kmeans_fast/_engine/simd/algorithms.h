// Included by each instruction set, inside its anonymous namespace and after its vector operations.
// Nothing here may use a standard-library template or inline function: the linker could pick a
// wide copy of it for every CPU.

#include "common.h"
#include "survey.h"
#include "distances.h"
#include "slack_screen.h"
#include "pack_row.h"
#include "pair_dots.h"
#include "pair_estimate.h"
#include "pair_screen.h"
#include "head_screen.h"

// constexpr, so that the table is filled by the compiler and no wide code runs at load time.
constexpr Kernels kernels_named(const char* name) {
    return {name,         survey_doubles,    survey_floats,    rough_distance,
            tile_nearest, tile_distances,    pack_values,      wear_slack,
            screen_slack, frame_row<double>, frame_row<float>, pack_row,
            wear_pairs,   screen_pairs,      project_row,      screen_heads,
            widen<float>, widen<uint8_t>,    prefetch_bytes};
}
