"""Inputs on which a bound is nearly tight. tools/check_margins.py shows that each margin is needed.

Coordinates are in the quantiser's units: the Hamerly filter rounds them to whole numbers, and its
radius is 32,000.
"""

import numpy as np
import oracle
import pytest
from rounds import STRATEGIES, assert_labels_follow, widened

from kmeans_fast._engine import quantiser_plan

FILTERS = STRATEGIES[1:]
ESTIMATING = STRATEGIES[3:]
ROWS = 512


def in_quantiser(rows):
    """Repeat the rows, and put anchors where the engine probes, so that it finds a known quantiser.

    That has its centre at 0 and a scale of 1.
    """
    rows = np.asarray(rows, np.float64)
    width = rows.shape[1]
    points = np.resize(rows, (ROWS, width))
    # The rows that place the quantiser must cancel.
    probed, norm = quantiser_plan(ROWS)
    axes = np.eye(max(count for count in (1, 2, 4, 8) if count <= width), width) * norm
    points[probed] = np.resize(np.vstack([axes, -axes]), (len(probed), width))
    return points


def assert_bundles_follow(points, path):
    """In one column. The anchors get centroids of their own, or they would blunt every bundle."""
    anchors = np.array([[-1], [1]]) * quantiser_plan(ROWS)[1]
    assert_labels_follow(points, [np.vstack([each, anchors]) for each in path], ESTIMATING)


def sweep(middle, arm, span, *, steps=12, shares=(1, 1), aside=0, copies=1):
    """Points on a short line, and two centroids whose border crosses them and comes back.

    The centroids start at middle ± arm and move along that line, where the triangle inequality is
    tight, each by its share of the way. The points lie `aside` from it.
    """
    middle, arm = np.asarray(middle, np.float64), np.asarray(arm, np.float64)
    along = arm / np.abs(arm).max()
    along *= span / np.linalg.norm(along)
    rows = middle + aside + np.random.default_rng(0).random((ROWS, 1)) * along
    start = np.array([middle - arm, middle + arm])
    way = np.outer(shares, along) * 2 / sum(shares)
    times = np.linspace(0, 1, steps + 1)
    path = [np.repeat(start + time * way, copies, axis=0) for time in [*times, *times[-2::-1]]]
    return in_quantiser(rows), path


def assert_slack_survives_the_worst_rounding(width, place, gap):
    """Rounding hides 2√width of a near tie, which a tiny move then tips over.

    The point rounds to `place` in each column, the first centroid to `gap` below it, and the last
    to `gap` + 2 above.
    """
    half = 0.5 - 1e-6
    first, last = place - gap - half, place + gap + 2 - half
    others = [30_000 / np.sqrt(width)] * 30
    path = [np.outer([first, *others, last - move], np.ones(width)) for move in (0, 1e-5)]
    assert_labels_follow(in_quantiser(np.full((1, width), place + half)), path, ["hamerly"])


@pytest.mark.parametrize("width", [1, 4, 64])
def test_slack_allows_for_rounding_that_all_goes_one_way(width):
    assert_slack_survives_the_worst_rounding(width, 0, 2000)


def test_slack_allows_for_float32_on_top_of_the_worst_rounding():
    # For a few of these gaps, both roots also round the wrong way.
    for gap in range(11_840, 11_920):
        assert_slack_survives_the_worst_rounding(3, 2, gap)


def test_slack_allows_for_halved_squares_on_top_of_the_worst_rounding():
    # What halving takes from an odd square matters at the shortest distances.
    for place in range(4):
        for gap in range(4):
            assert_slack_survives_the_worst_rounding(1, place, gap)


@pytest.mark.parametrize("rival", [1, 8, 9])
def test_slack_finds_a_second_centroid_in_the_same_run_the_same_place_or_neither(rival):
    points, path = sweep([0], [3000], 100)
    spread = [np.full((16, 1), 20_000.0) for _ in path]
    for centroids, pair in zip(spread, path, strict=True):
        centroids[[0, rival]] = pair
    assert_labels_follow(points, spread, ["hamerly"])


def at_lengths(rng, lengths, width):
    rows = rng.normal(size=(len(lengths), width))
    return rows * (lengths / np.linalg.norm(rows, axis=1))[:, None]


@pytest.mark.parametrize("width", [2, 8])
@pytest.mark.parametrize("centroid_lengths", [(1e4, 3e4), (2e4, 4e4), (3e4, 2e5)], ids=str)
def test_rows_and_centroids_beyond_the_radius_get_exact_labels(width, centroid_lengths):
    rng = np.random.default_rng(0)
    points = in_quantiser(at_lengths(rng, rng.permutation(np.geomspace(1e4, 3e5, ROWS)), width))
    path = [at_lengths(rng, rng.uniform(*centroid_lengths, 9), width) for _ in range(4)]
    assert_labels_follow(points, path, FILTERS)


@pytest.mark.parametrize("width", [2, 8])
def test_rows_and_centroids_beyond_float32_get_exact_labels(width):
    rng = np.random.default_rng(0)
    points = in_quantiser(at_lengths(rng, 10 ** rng.uniform(0, 45, ROWS), width))
    path = [at_lengths(rng, 10 ** rng.uniform(least, 45, 20), width) for least in (0, 11, 13, 0)]
    assert_labels_follow(points, path, FILTERS)


@pytest.mark.parametrize("shares", [(1, 1), (1, 0), (0, 1), (3, 1), (1, 3)], ids=str)
@pytest.mark.parametrize("span", [4, 3000])
def test_bounds_give_way_by_the_whole_drift_of_both_centroids(shares, span):
    points, path = sweep([0], [8000], span, shares=shares)
    assert_labels_follow(points, path, FILTERS, budgets=(None, 0))
    assert_bundles_follow(points, path)


def test_a_point_can_return_to_the_centroid_that_it_left():
    assert_labels_follow(*sweep([0], [8000], 100, steps=1), FILTERS, budgets=(None, 0))


def test_bounds_allow_for_their_conversion_to_float32():
    # Beyond the radius the slack comes from exact distances, whose last float32 bit is 1/16.
    assert_labels_follow(*sweep([1e5], [1e6 + 0.01], 0.2, steps=40), FILTERS)


def test_drifts_too_small_for_a_float32_sum_still_loosen_the_slack():
    creep = [[[1e5], [1.1e6 - 0.03 * step]] for step in range(400)]
    assert_labels_follow(in_quantiser([[1e5 + 1]]), [*creep, [[1e5], [1e5 + 1.5]]], ["hamerly"])


@pytest.mark.parametrize("shares", [(1, 0), (0, 1)], ids=["own", "other"])
def test_drifts_of_less_than_a_unit_still_loosen_a_bundles_bounds(shares):
    creep = [np.array([[-200], [240]]) - 0.4 * step * np.c_[list(shares)] for step in range(110)]
    assert_bundles_follow(in_quantiser([[0]]), creep)


def test_a_bundles_bound_holds_for_the_row_that_is_farthest_from_its_centroid():
    # The other rows lie near their centroid, where the same excess of squares is a larger gap.
    rows = np.full((8, 1), -9000.0)
    rows[0] = 0
    path = [[[-10_000], [second]] for second in (11_000, 11_000, 11_000, 9900)]
    assert_bundles_follow(in_quantiser(rows), path)


def test_first_bounds_hold_for_a_row_halfway_between_two_centroids():
    path = [[[-5000], [5000 + lead]] for lead in (20, 20, -20)]
    assert_bundles_follow(in_quantiser([[0]]), path)


@pytest.mark.parametrize("leads", [[-20], [20, 20, -20]], ids=["one round", "bundles"])
def test_lengths_rule_out_no_centroid_straight_beyond_the_longest_row(leads):
    path = [[[-10_000], [110_000 + lead]] for lead in leads]
    assert_labels_follow(in_quantiser([[50_000]]), path, ESTIMATING)


def test_lengths_rule_out_nothing_for_a_row_out_of_range():
    assert_labels_follow(in_quantiser([[1e13]]), [[[0], [1e6]]], ESTIMATING)


def assert_products_decide(rows, path):
    """Only in so many columns do products narrow the candidates."""
    path = [widened(np.asarray(centroids, np.float64)) for centroids in path]
    assert_labels_follow(in_quantiser(widened(np.asarray(rows, np.float64))), path, ["pairs16"])


def test_products_allow_for_what_rounding_took_from_the_point():
    # The point's first column rounds to zero, on the other side of the border.
    assert_products_decide([[0.3, 20_000]], [[[-19_999.71, 0], [20_000.29, 0]]])


def test_products_allow_for_what_rounding_took_from_the_centroids():
    # Their second columns round to zero, after which the first centroid seems the nearer.
    assert_products_decide([[0, 20_000]], [[[-19_999.45, -0.3], [20_000, 0.3]]])


def test_products_allow_for_what_rounding_took_from_the_centroids_lengths():
    rng = np.random.default_rng(0)
    path = [at_lengths(rng, 20_000 + rng.random(40) / 100, 16) for _ in range(4)]
    assert_products_decide([[0]], path)


def test_products_rule_out_nothing_for_a_row_out_of_range():
    assert_products_decide([[1e13]], [[[0], [1e6]]])


@pytest.mark.parametrize("shares", [(1, 0), (0, 1)], ids=["own", "other"])
def test_a_close_call_is_measured_again_if_either_centroid_moves(shares):
    assert_labels_follow(*sweep([0, 0], [8000, 3000], 0.01, shares=shares), ESTIMATING)


def test_drifts_that_underflow_in_float32_still_count():
    assert_labels_follow(*sweep([0], [1e-43], 1e-44, steps=40), FILTERS)


@pytest.mark.parametrize("unit", [1e-162, 1e-165])
@pytest.mark.parametrize("arm", [1, 30, 3000])
def test_squares_that_underflow_in_float64_decide_as_in_the_contract(unit, arm):
    points, path = sweep([0], [arm], 10)
    assert_labels_follow(points * unit, [centroids * unit for centroids in path], FILTERS)


def test_distances_that_underflow_to_zero_tie():
    assert_labels_follow(in_quantiser([[0]]) * 1e-162, [[[1.5e-162], [1e-162]]], FILTERS)


@pytest.mark.parametrize("span", [0.3, 70])
def test_estimates_allow_for_what_rounding_took_from_the_point(span):
    # The point's first column rounds to zero, and the centroids lose nothing.
    assert_labels_follow(*sweep([0, 0], [20_000, 0], span, aside=[0, 20_000]), ESTIMATING)


@pytest.mark.parametrize("span", [2, 400])
def test_estimates_allow_for_what_rounding_took_from_the_centroid(span):
    points, path = sweep([0, 0], [10_000, 0], span, steps=40)
    assert_labels_follow(points, [np.add(pair, [0, 20_000]) for pair in path], ESTIMATING)
    # At 8 bits the loss counts by its product with the point, so that must lie along it.
    rows = np.outer(np.linspace(19_000, 21_000, ROWS), [1, 0])
    path = [[[shift, 20_000], [0, -20_000 + shift]] for shift in np.linspace(-span, span, 20)]
    assert_labels_follow(in_quantiser(rows), path, ESTIMATING)


@pytest.mark.parametrize("arm", [3, 100])
def test_estimates_allow_for_cancellation_in_float32(arm):
    # One column is packed without loss, so nothing else hides the error of ‖x‖² + ‖c‖² - 2x·c.
    assert_labels_follow(*sweep([23_000], [arm], 3), ESTIMATING)


@pytest.mark.parametrize("width", [8, 384, 800])
def test_the_largest_dot_products_fit_their_integers(width):
    # Equal columns give the largest total for a norm.
    rows = np.outer(np.linspace(-500, 500, 40), np.ones(width))
    path = [np.outer([-400, 30, 400], np.ones(width)) * sign for sign in (1, -1)]
    assert_labels_follow(in_quantiser(rows), path, ESTIMATING)


def assert_prefixes_follow(points, path, spanned):
    """The axes come from the second round, whose centroids are `spanned`."""
    spanned = np.resize(spanned, np.shape(path[0]))
    assert_labels_follow(points, [spanned, spanned, *path], ["prefixes"])


def test_prefixes_allow_for_rests_that_point_the_same_way():
    # The one axis is the first column, and all else lies in the second.
    assert_prefixes_follow(*sweep([0, 23_000], [0, 100], 3), [[9000, 0]])


def test_prefixes_allow_for_their_own_rounding():
    # Rows of one column lose nothing, but their coordinates on slanted axes do.
    rng = np.random.default_rng(0)
    points, path = sweep(np.eye(16)[0] * 23_000, np.eye(16)[0] * 100, 3, copies=8)
    for _ in range(10):
        assert_prefixes_follow(points, path, rng.normal(scale=3000, size=(16, 16)))


def test_the_axes_of_prefixes_lengthen_nothing():
    # Too long a product with a centroid on the far side would push it away.
    path = [[[-20_000], [rival], [1e6]] for rival in (59_900, 60_100)]
    # The anchors get bundles of their own.
    assert_prefixes_follow(in_quantiser([[20_000]]), path, [[20_000], [-24_000], [24_000]])


@pytest.mark.parametrize("width", [16, 300])
def test_close_candidates_are_measured_in_the_order_of_the_contract(width):
    # Permutations of one row are equally far from the diagonal, but for the order of the sum.
    rng = np.random.default_rng(0)
    centroids = rng.permuted(np.tile(rng.random(width), (40, 1)), axis=1)
    points = np.tile(rng.random((50, 1)), width)
    assert len(set(oracle.assign(points, centroids)[0])) > 1
    assert_labels_follow(points, [centroids], STRATEGIES)


def test_float32_copies_allow_for_the_rounding_of_a_centroid():
    rng = np.random.default_rng(0)
    points = (1000 + rng.normal(size=(ROWS, 16)) / 100).astype(np.float32)
    centroids = 1000 + rng.normal(size=16) / 100 + rng.normal(size=(8, 16)) * 3e-5
    assert_labels_follow(points, [centroids], ["pairs8", "direct"])


@pytest.mark.parametrize("length", [1, 1e-21, 2.0**64], ids=["sums", "underflow", "overflow"])
def test_float32_copies_allow_for(length):
    """The centroids are exact in float32, and nearly as far from every point."""
    rng = np.random.default_rng(0)
    points = (rng.normal(size=(ROWS, 64)) * length * 1e-7).astype(np.float32)
    directions = rng.normal(size=(8, 64))
    centroids = directions * length / np.linalg.norm(directions, axis=1, keepdims=True)
    if length < 1:
        points *= 1e4
    assert_labels_follow(points, [centroids.astype(np.float32)], ["pairs8", "direct"])
