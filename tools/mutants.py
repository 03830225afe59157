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
    Mutant("slack: half the margin above a score", "simd/screens/slack_screen.h",
           "int32_t(«2 * run_centroids»)", "run_centroids", "low_bits"),
    Mutant("slack: no margin below a score", "simd/screens/slack_screen.h",
           "second), splat(int32_t(«-run_centroids»))", "0", "late_place"),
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
    Mutant("estimates: 16 bits without the point's residual", "simd/screens/pair_estimate.h",
           "shift = «add(x.residual, c.residual)»", "c.residual", "took_from_the_point"),
    Mutant("estimates: 16 bits without the centroid's residual", "simd/screens/pair_estimate.h",
           "shift = «add(x.residual, c.residual)»", "x.residual", "took_from_the_centroid"),
    Mutant("estimates: 8 bits without the point's residual", "simd/screens/pair_estimate.h",
           "«multiply(x.residual, c.length)»", "Number{}", "took_from_the_point"),
    Mutant("estimates: 8 bits without the centroid's residual", "simd/screens/pair_estimate.h",
           "«multiply(x.length, c.residual)»", "Number{}", "took_from_the_centroid"),
    Mutant("estimates: half of Cauchy-Schwarz", "simd/screens/pair_estimate.h",
           "«add(lost, lost)»", "lost", "took_from_the_point"),
    Mutant("estimates: residuals are a quarter short", "simd/screens/pack_row.h",
           "* step * «upward» +", "0.75f", "took_from_the_point"),
    Mutant("estimates: no least residual", "simd/screens/pack_row.h",
           "+ «least_residual»;", "0.0f", "underflow_to_zero"),
    Mutant("estimates: a 64th of the rounding share for pairs", "simd/screens/pair_screen.h",
           "rounding_(«rounding_share»", "0x1p-25f", "cancellation"),
    Mutant("estimates: a 64th of the rounding share for heads", "simd/screens/head_screen.h",
           "«rounding_share»)", "0x1p-25f", "cancellation"),
    Mutant("estimates: rows out of range are packed", "simd/screens/pack_row.h",
           "«!(spread.square < largest_length * largest_length)»", "false", "beyond_float32"),
    Mutant("estimates: rows out of range lose little", "simd/screens/pack_row.h",
           "useless_bound, «useless_bound»}", "0.0f", "beyond_float32"),
    Mutant("estimates: 16-bit norms are too long", "simd/screens/pack_row.h",
           "(«46200» -", "46500", "largest_dot_products"),
    Mutant("estimates: a point's strands are too long", "simd/screens/pack_row.h",
           "strand / «253»", "270", "largest_dot_products", "avx2"),
    Mutant("estimates: a centroid's strands are too long", "simd/screens/pack_row.h",
           "strand / «124»", "133", "largest_dot_products", "avx2"),
    # Bounds for pairs
    Mutant("pairs: group drifts are rounded down", "assign/pairs.pxi",
           "«ceil(min(self.drifts()[index], LARGEST_BOUND))»",
           "floor(min(self.drifts()[index], LARGEST_BOUND))", "whole_drift"),
    Mutant("pairs: a group drifts as its last centroid", "assign/pairs.pxi",
           "«group_drifts[group]», <uint16_t>", "0", "whole_drift"),
    Mutant("pairs: upper bounds do not drift", "simd/screens/pair_screen.h",
           "if («drift > 0»)", "false", "whole_drift"),
    Mutant("pairs: upper bounds round to nearest", "simd/screens/pair_screen.h",
           "(1 + «0x1p-22f»)", "0.0f", "still_raise"),
    Mutant("pairs: the centroid left behind gets no bound", "assign/pairs.pxi",
           "if «tile.labels[lane] >= 0»:", "False", "can_return"),
    # Heads
    Mutant("heads: less for rounding", "assign/axes.pxi",
           "HEAD_ERROR = «3.75»", "2.6", "heads_allow_for_rounding"),
    Mutant("heads: far heads are not pulled in", "assign/axes.pxi",
           "«gauge.shrinking_scale(head[head_axes])»", "gauge.scale", "beyond_the_radius"),
    Mutant("heads: the window starts late", "simd/screens/head_screen.h",
           "head_[0] - «span», 0)", "span * 9 / 10", "window"),
    Mutant("heads: the window ends a bin early", "simd/screens/head_screen.h",
           "+ span, «1»)", "0", "window"),
    # Exact distances
    Mutant("distances: rough ones are trusted", "base/distances.pxi",
           "(width + 3) * «1e-15»", "0", "order_of_the_contract"),
    # Means
    Mutant("means: long digits take the short division", "update/means.pxi",
           "return «excess >> 52 == 0»", "True", "fill_their_digits"),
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
