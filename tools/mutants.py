"""The mutations that check_margins.py applies. Each removes or shrinks one margin."""

from typing import NamedTuple


class Mutant(NamedTuple):
    name: str
    file: str  # from the engine's folder
    site: str  # text that occurs once in the file, with the expression to replace in « »
    replacement: str
    test: str  # part of the name of a test that must fail
    instruction_set: str = "portable"  # one that must run here for the margin to matter


# fmt: off
MUTANTS = [
    # The slack screen
    Mutant("slack: a tenth less for rounding", "assign/slack.pxi",
           "<float>(«2» * sqrt(<double>self.width)", "1.8", "slack_allows_for_rounding"),
    Mutant("slack: nothing for float32", "assign/slack.pxi",
           "self.width) + «0.25»)", "0", "slack_allows_for_float32"),
    Mutant("slack: nothing for halving", "simd/screens/slack_screen.h",
           "best), splat(int32_t(«1»))", "0", "halved_squares"),
    Mutant("slack: the second is sought among places only", "simd/screens/slack_screen.h",
           ".second, «runs[part].second»)", "leaders[part].second", "second_centroid"),
    Mutant("slack: far rows are trusted", "simd/screens/slack_screen.h",
           "to_floats(limit), slack, «zero»)", "slack", "beyond_the_radius"),
    Mutant("slack: far centroids are packed", "assign/slack.pxi",
           "if «square < screen_radius * screen_radius»:", "True", "beyond_the_radius"),
    Mutant("slack: far centroids are forgotten", "simd/screens/slack_screen.h",
           "if («centroids.nearest_far > 0»)", "false", "beyond_the_radius"),
    Mutant("slack: far centroids are measured from the centre", "simd/screens/slack_screen.h",
           "«root(to_floats(square))»", "zero", "beyond_the_radius"),
    Mutant("slack: a step lacks the own drift", "assign/slack.pxi",
           "steps[index] = «drifts[index]» +", "0", "whole_drift"),
    Mutant("slack: a step lacks the largest drift", "assign/slack.pxi",
           "== most else «most»)", "next_most", "whole_drift"),
    Mutant("slack: a step lacks the second drift", "assign/slack.pxi",
           "(«next_most» if drifts", "0", "whole_drift"),
    Mutant("slack: wear rounds to nearest", "simd/screens/slack_screen.h",
           "1.0f - «0x1p-22f»", "0.0f", "still_wear_the_slack"),
    # The gauge
    Mutant("gauge: drifts are a tenth short", "assign/strategy.pxi",
           "«kernels.rough_distance(centroid, previous, width)»",
           "0.81 * kernels.rough_distance(centroid, previous, width)", "whole_drift"),
    Mutant("gauge: MARGIN is one float32 rounding short", "assign/gauge.pxi",
           "MARGIN = ldexp(1, «-20»)", "-27", "conversion_to_float32"),
    Mutant("gauge: nothing for underflow in float32", "assign/gauge.pxi",
           "tiny = «1e-30»", "0", "underflow_in_float32"),
    Mutant("gauge: nothing for underflow in float64", "assign/gauge.pxi",
           "«1e-160» * sqrt", "0", "underflow_in_float64"),
    Mutant("gauge: the scale has no limit", "assign/gauge.pxi",
           "LARGEST_SCALE = «1e150»", "1e170", "underflow_in_float64"),
    # Estimates
    Mutant("estimates: 16 bits without the point's residual", "simd/screens/pair_scores.h",
           "add(«field(residual_field, part)», centroids)", "splat(0.0f)", "took_from_the_point"),
    Mutant("estimates: 16 bits without the centroid's residual", "simd/screens/pack_tile.h",
           "return «loss»;", "0.0f", "took_from_the_centroid"),
    Mutant("estimates: 8 bits without the point's residual", "simd/screens/pair_scores.h",
           "«multiply(residuals[part], length)»", "splat(0.0f)", "took_from_the_point"),
    Mutant("estimates: 8 bits without the centroid's residual", "simd/screens/pair_scores.h",
           "«multiply(lengths[part], residual)»", "splat(0.0f)", "took_from_the_centroid"),
    Mutant("estimates: half of Cauchy-Schwarz", "simd/screens/pack_tile.h",
           "«2» * fields[length_field]", "1", "took_from_the_point"),
    Mutant("estimates: residuals are a quarter short", "simd/screens/pack_tile.h",
           "step), «upward»)", "splat(0.75f)", "took_from_the_point"),
    Mutant("estimates: no least residual", "simd/screens/pack_tile.h",
           "splat(«least_residual»)", "0.0f", "underflow_to_zero"),
    Mutant("estimates: a 256th of the rounding share", "simd/screens/pack_tile.h",
           "return «0x1p-19f» +", "0x1p-27f", "cancellation"),
    Mutant("estimates: upper bounds keep the lower ones' share", "simd/screens/pair_scores.h",
           "1 + «5» * rounding_", "-2", "cancellation"),
    Mutant("estimates: rows out of range are packed", "simd/screens/pack_tile.h",
           "«longest * longest»", "3e38f", "beyond_float32"),
    Mutant("estimates: rows out of range get an upper bound", "simd/screens/pair_scores.h",
           "«far_square / 1000»", "3e38f", "beyond_float32"),
    Mutant("estimates: 16-bit norms are too long", "simd/screens/pack_tile.h",
           "«46200» -", "46500", "largest_dot_products"),
    Mutant("estimates: a point's strands are too long", "simd/screens/pack_tile.h",
           "strand, «253»", "270", "largest_dot_products", "avx2"),
    Mutant("estimates: a centroid's strands are too long", "simd/screens/pack_tile.h",
           "strand, «124»", "133", "largest_dot_products", "avx2"),
    # Bundles
    Mutant("bundles: drifts are rounded down", "assign/pairs.pxi",
           "+ «(drifts[index] > 0)»", "0", "less_than_a_unit"),
    Mutant("bundles: the rise is rounded down", "simd/screens/pair_screen.h",
           "least(rise + «1»,", "0", "less_than_a_unit"),
    Mutant("bundles: upper bounds do not rise", "simd/screens/pair_screen.h",
           "«bundle.is_new || any_moved(work.list, own_count, centroids)»", "bundle.is_new",
           "whole_drift"),
    Mutant("bundles: only their own centroids wake them", "simd/screens/pair_screen.h",
           "«any_moved(work.list, end - work.list, centroids)»", "false", "whole_drift"),
    Mutant("bundles: gaps are taken at half the longest reach", "simd/screens/pair_screen.h",
           "= «greatest_lane(longest)»", "greatest_lane(longest) / 2", "farthest_from"),
    Mutant("bundles: first bounds lack a tenth of the radius", "simd/screens/first_bounds.h",
           "«2» * radius", "1.9f", "first_bounds"),
    Mutant("bundles: a rival that stood still is dropped", "assign/contests.pxi",
           "or «contests.drifts[own] > 0»", "False", "measured_again"),
    Mutant("bundles: a rival that moved is dropped", "assign/contests.pxi",
           "(«contests.drifts[candidates[at]] > 0»)", "False", "measured_again"),
    # Heads
    Mutant("heads: rests are a thousandth short", "simd/screens/heads.h",
           "multiply(rest, «upward»)", "splat(0.999f)", "rests_that_point"),
    Mutant("heads: nothing for their rounding", "simd/screens/heads.h",
           "multiply(doubt, «upward»)", "zero", "their_own_rounding"),
    Mutant("heads: the axes are a twentieth too long", "assign/heads.pxi",
           "((«1 - MARGIN») / sqrt", "1.05", "lengthen_nothing"),
    # Exact distances
    Mutant("distances: rough ones are trusted", "base/distances.pxi",
           "(width + 3) * «1e-15»", "0", "order_of_the_contract"),
    # Means
    Mutant("means: long digits take the short division", "simd/screens/exact_sums.h",
           "«((lower + half) | (upper + half)) >> 52»", "0", "fill_their_digits"),
    Mutant("means: low digits take the short division", "simd/screens/exact_sums.h",
           "digit < «others»", "0", "tiny_column"),
    Mutant("means: no doubt about the quotient", "update/means.pxi",
           "TWOFOLD_ERROR = «ldexp(1, -95)»", "0", "fractional_weights"),
    Mutant("means: digits left out count for nothing", "update/means.pxi",
           "number.error += «LEFT_OUT»", "0", "speck"),
    Mutant("means: a rounded remainder is trusted", "update/means.pxi",
           "and «lost == 0»:", "True", "last_bit"),
    Mutant("sums: digits are too wide for the rounding", "../_sources/summary.py",
           "copies.bit_length(), «_WIDEST_DIGIT»)", "52", "fill_their_digits"),
    Mutant("sums: digits are too wide for the count", "../_sources/summary.py",
           "min(«_SUM_BITS» -", "64", "fill_their_digits"),
    Mutant("sums: digits are too wide for the weights", "../_sources/summary.py",
           "(«_SUM_BITS - 3» -", "65", "fill_their_digits"),
]
# fmt: on
