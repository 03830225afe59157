"""fit from an earlier Clustering or Model."""

import numpy as np
import pytest
from checks import assert_same_bits, assert_same_fit
from hard_data import case

from kmeans_fast import Model, fit


def test_it_is_the_run_from_the_earlier_centroids_in_their_order():
    points, start = case("blobs", (600, 5, 9))
    earlier = fit(points[:300], start)
    expected = fit(points, earlier.centroids)
    assert expected.iterations > 2
    assert_same_fit(fit(points, earlier), expected)
    assert_same_fit(fit(points, earlier.model), expected)


def test_the_metric_carries_over_and_a_fixed_point_stays_one():
    points, start = case("blobs", (600, 40, 30))
    earlier = fit(points, start, metric="cosine")
    for later in (fit(points, earlier), fit(points, earlier.model, metric="cosine")):
        assert (later.metric, later.iterations) == ("cosine", 1)
        assert_same_bits(later.centroids, earlier.centroids)


@pytest.mark.parametrize(("own", "other"), [("cosine", "euclidean"), ("euclidean", "cosine")])
def test_another_metric_is_refused(own, other):
    with pytest.raises(ValueError, match=f"metric is '{other}', but clusters has the metric"):
        fit([[1, 2]], Model([[1, 0]], metric=own), metric=other)


def test_columns_are_checked_and_kept():
    frame = pytest.importorskip("pandas").DataFrame({"x": [0.0, 5.0], "y": [1.0, 9.0]})
    earlier = fit(frame, 2)
    assert fit(frame.to_numpy(), earlier).columns == ("x", "y")
    assert fit(frame, Model(earlier.centroids)).columns == ("x", "y")
    with pytest.raises(ValueError, match="another order"):
        fit(frame[["y", "x"]], earlier)


def test_one_column_may_be_flat_and_a_cluster_without_points_stays():
    later = fit(np.array([1.0, 3.0]), Model([[50], [0]]))
    assert later.centroids.tolist() == [[50], [2]]
