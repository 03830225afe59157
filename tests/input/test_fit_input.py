"""The arguments that fit adds to those of k_means."""

import re
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from checks import assert_same_fit

from kmeans_fast import fit

POINTS = [[1.0, 0.0], [2.0, 1.0], [9.0, 9.0]]
either_start = pytest.mark.parametrize("clusters", [2, POINTS[:2]], ids=["count", "centroids"])


@either_start
@pytest.mark.parametrize(
    "weights",
    [
        (2, 0, 1),
        [Decimal(2), -0.0, Fraction(1)],
        np.array([2, -0.0, 1]),
        np.array([2, 0, 1], np.uint8),
        np.array([2, 0, 1], ">f8"),
        np.array([2.0, 9, 0, 9, 1])[::2],
        np.frombuffer(np.array([2.0, 0, 1]).tobytes()),
        np.ma.array([2, 0, 1]),
    ],
)
def test_weights_may_come_in_any_container(clusters, weights):
    expected = fit(POINTS, clusters, weights=np.array([2.0, 0.0, 1.0]))
    assert_same_fit(fit(POINTS, clusters, weights=weights), expected)


@pytest.mark.parametrize(("library", "options"), [("pandas", {"dtype": "Int64"}), ("polars", {})])
def test_weights_may_be_a_series_without_nulls(library, options):
    series = pytest.importorskip(library).Series
    expected = fit(POINTS, 2, weights=[2, 0, 1])
    assert_same_fit(fit(POINTS, 2, weights=series([2, 0, 1], **options)), expected)
    with pytest.raises(ValueError, match=r"weights\[1\] is missing"):
        fit(POINTS, 2, weights=series([2, None, 1], **options))


@either_start
@pytest.mark.parametrize(
    ("weights", "error", "message"),
    [
        ([1, -2, 1], ValueError, "weights[1] is -2.0, but a weight must not be negative"),
        ([1, 1, -5e-324], ValueError, "weights[2] is -5e-324"),
        ([1, np.nan, 1], ValueError, "weights[1] is NaN"),
        (np.array([1, 1, np.inf]), ValueError, "weights[2] is infinity"),
        ([1, 10**400, 1], ValueError, "weights[1] is too large for a float64"),
        ([0, -0.0, 0], ValueError, "weights are all zero"),
        ([1, 1], ValueError, "weights has length 2, but points has 3 rows"),
        (np.ones((3, 1)), ValueError, "weights has shape (3, 1)"),
        ([[1], [1], [1]], ValueError, "weights[0] is a sequence"),
        (np.ma.masked_equal([1, 2, 3], 2), ValueError, "weights[1] is masked"),
        ([1, "2", 3], TypeError, "weights[1] is the text '2'"),
        ([1, None, 3], TypeError, "weights[1] is None"),
        (np.ones(3, complex), TypeError, "weights[0] is the complex number"),
        (2.0, TypeError, "weights must be a sequence"),
        ("123", TypeError, "weights must be a sequence"),
    ],
)
def test_bad_weights_are_refused(clusters, weights, error, message):
    with pytest.raises(error, match=re.escape(message)):
        fit(POINTS, clusters, weights=weights)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"clusters": 0}, ValueError, "clusters must be at least 1, not 0"),
        ({"clusters": 2.0}, TypeError, "clusters must be"),
        ({"clusters": True}, TypeError, "clusters must be"),
        ({"clusters": "2"}, TypeError, "clusters must be"),
        ({"clusters": None}, TypeError, "clusters must be"),
        ({"clusters": 10**30}, ValueError, str(10**30)),
        ({"clusters": []}, ValueError, "clusters is empty"),
        ({"clusters": [[1]]}, ValueError, "2 coordinates, but those of clusters have 1"),
        ({"clusters": [[1, np.nan]]}, ValueError, "clusters[0][1] is NaN"),
        ({"metric": "manhattan"}, ValueError, "'euclidean' or 'cosine', not 'manhattan'"),
        ({"metric": None}, TypeError, "metric must be"),
        ({"seed": -1}, ValueError, "seed must be at least 0"),
        ({"seed": 0.5}, TypeError, "seed must be an integer"),
        ({"max_iterations": -1}, ValueError, "max_iterations must be at least"),
        ({"max_iterations": 1.5}, TypeError, "max_iterations must be an integer"),
        ({"threads": 0}, ValueError, "threads must be at least 1"),
        ({"progress": "yes"}, TypeError, "progress must be"),
    ],
)
def test_bad_options_are_refused(options, error, message):
    with pytest.raises(error, match=re.escape(message)):
        fit(POINTS, **{"clusters": 2, **options})


def test_counts_may_be_numpy_integers_or_of_any_size():
    assert_same_fit(fit(POINTS, np.uint8(2), max_iterations=10**30), fit(POINTS, 2))


@either_start
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("value", [np.nan, np.inf, 1e200])
def test_a_bad_point_is_named_if_it_has_any_weight(clusters, metric, value):
    for weights in (None, [1, 0, 1, 5e-324]):
        with pytest.raises(ValueError, match=r"points\[3\]\[1\] is"):
            fit([*POINTS, [1, value]], clusters, metric=metric, weights=weights)


def test_points_that_all_but_vanish_are_refused():
    with pytest.raises(ValueError, match="below 1e-150"):
        fit(np.array(POINTS) * 1e-200, 2)


def test_under_cosine_a_zero_centroid_is_named():
    with pytest.raises(ValueError, match=r"clusters\[1\] is all zero"):
        fit(POINTS, [[1, 1], [0, 0]], metric="cosine")


@pytest.mark.parametrize("clusters", [1, [[0]]])
def test_an_inertia_that_overflows_is_a_clear_error(clusters):
    with pytest.raises((ValueError, OverflowError), match="inertia"):
        fit([[-1e150], [1e150]], clusters, weights=[1e10, 1e10])
