"""partial_fit on wide sparse batches."""

import pickle

import numpy as np
import pytest
from checks import assert_same_bits
from sparse_data import topics

from kmeans_fast import fit

sparse = pytest.importorskip("scipy.sparse")
MiniBatchKMeans = pytest.importorskip("kmeans_fast.sklearn").MiniBatchKMeans

DENSE, CLASSES = topics(4000, 2000, 6, 30)
POINTS = sparse.csr_array(DENSE)


def streamed(model, points):
    for start in range(0, points.shape[0], 200):
        model.partial_fit(points[start : start + 200])
    return model


@pytest.fixture(autouse=True)
def small_reservoir(monkeypatch):
    monkeypatch.setattr("kmeans_fast._start.reservoir._LEAST_ROWS", 0)


@pytest.mark.parametrize("is_sorted", [False, True])
def test_one_pass_comes_near_a_fit_on_all_rows(is_sorted):
    points = POINTS[np.argsort(CLASSES)] if is_sorted else POINTS
    assert -streamed(MiniBatchKMeans(6), points).score(POINTS) < 1.02 * fit(POINTS, 6).inertia


def test_numbers_stay_and_memory_does_not_grow():
    model = streamed(MiniBatchKMeans(6), POINTS)
    labels = model.predict(POINTS)
    for _ in range(2):
        assert (streamed(model, POINTS).predict(POINTS) == labels).mean() > 0.95
        assert len(pickle.dumps(model)) < 0.7 * len(pickle.dumps(POINTS)) + 200_000


def test_it_goes_on_from_a_pickle_also_with_dense_batches():
    model = streamed(MiniBatchKMeans(6), POINTS[:1000])
    other = streamed(pickle.loads(pickle.dumps(model)), DENSE[1000:])
    assert_same_bits(other.cluster_centers_, streamed(model, POINTS[1000:]).cluster_centers_)


def test_it_goes_on_from_a_fit():
    model = MiniBatchKMeans(6).fit(POINTS[:2000])
    before = model.score(POINTS)
    assert streamed(model, POINTS[2000:]).score(POINTS) > 1.01 * before
