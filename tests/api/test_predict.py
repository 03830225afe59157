"""The Clustering that fit returns: predict, immutability, repr and pickling."""

import copy
import pickle
import pickletools
import re

import numpy as np
import oracle
import pytest
from checks import assert_same_bits, assert_same_fit, on_every_instruction_set
from hard_data import HAMERLY, KINDS, STRATEGY_SHAPES, case

from kmeans_fast import fit

FIELDS = ["centroids", "labels", "sizes", "inertia", "iterations", "converged", "moved"]
COLUMNS = {"a": [0.0, 1.0, 9.0], "b": [0.0, 1.0, 7.0], "c": [1.0, 1.0, 1.0]}


@pytest.fixture(scope="module")
def clustering():
    return fit(*case("blobs", HAMERLY))


@pytest.fixture(params=["pandas", "polars"])
def frame_of(request):
    library = pytest.importorskip(request.param)
    return lambda names: library.DataFrame({name: COLUMNS.get(name, [0] * 3) for name in names})


@pytest.mark.parametrize("strategy", STRATEGY_SHAPES)
@pytest.mark.parametrize("kind", KINDS)
def test_predict_is_exact(kind, strategy):
    points, start = case(kind, STRATEGY_SHAPES[strategy])
    result = fit(start, start)  # Its centroids are rows, so that ties stay ties.
    expected, _ = oracle.assign(points, result.centroids)
    for name, labels in on_every_instruction_set(result.predict, points):
        assert_same_bits(labels, expected, name)


@pytest.mark.parametrize("scale", [1e-300, 1e-9, 1e9, 1e140])
def test_predict_takes_points_of_another_scale_than_the_fit(clustering, scale):
    points = case("blobs", HAMERLY, seed=1)[0] * scale
    assert_same_bits(clustering.predict(points), oracle.assign(points, clustering.centroids)[0])


def test_a_tiny_batch_is_fine_even_beside_centroids_at_zero():
    assert fit([[-1], [1]], 1).predict([[1e-200]]).tolist() == [0]


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "i8", "f2", "f4", ">f8", "O"])
def test_predict_takes_any_dtype(clustering, dtype):
    points = np.random.default_rng(0).integers(3, size=(100, 5)).astype(dtype)
    expected, _ = oracle.assign(points, clustering.centroids)
    assert_same_bits(clustering.predict(points), expected)
    assert_same_bits(clustering.predict(points.tolist()), expected)


def test_a_large_batch_is_exact(clustering):
    points, _ = case("blobs", (200_001, 5, 1), seed=1)
    assert_same_bits(clustering.predict(points), oracle.assign(points, clustering.centroids)[0])


def test_under_cosine_predict_normalises_rows_and_gives_a_zero_one_no_cluster():
    points, start = case("blobs", HAMERLY)
    result = fit(points, start, metric="cosine")
    for scale in (1.0, 2.0**-900, 2.0**400):
        assert_same_bits(result.predict(points * scale), result.labels)
    assert result.predict([points[0], [0] * 5]).tolist() == [result.labels[0], -1]


@pytest.mark.parametrize(
    ("points", "message"),
    [
        ([[1, 2]], "the rows of points have 2 coordinates, but those of"),
        ([1, 2, 3, 4, 5], "a single point as [points]"),
        ([[1, 2, 3, np.nan, 5]], "points[0][3] is NaN"),
        ([[0] * 5] * 99 + [[1e200] * 5], "points[99][0] is 1e+200"),
    ],
)
def test_predict_refuses_bad_points(clustering, points, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        clustering.predict(points)


def test_frames_with_the_fitted_columns_and_unnamed_data_pass(frame_of):
    frame = frame_of("abc")
    result = fit(frame, 2)
    assert result.predict(frame).tolist() == [0, 0, 1]
    assert result.predict(frame.to_numpy()).tolist() == [0, 0, 1]
    assert fit(frame.to_numpy(), 2).predict(frame).tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("ab", "missing 'c'"),
        ("abcd", "extra 'd'"),
        ("axc", "missing 'b'; extra 'x'"),
        ("acb", "another order than in the fit: 'c', 'b' stand in place of 'b', 'c'"),
        ("abcdefghijklmno", "'m' and 2 more"),
    ],
)
def test_a_frame_with_other_columns_is_refused_even_after_pickling(frame_of, names, message):
    result = fit(frame_of("abc"), 2)
    for each in (result, pickle.loads(pickle.dumps(result))):
        with pytest.raises(ValueError, match=re.escape(message)):
            each.predict(frame_of(names))


def test_column_labels_of_any_type_work_and_pickle_without_pandas():
    pandas = pytest.importorskip("pandas")
    for labels in (
        [0, 1, 2],
        [0.5, np.nan, 2.0],
        pandas.date_range("2020-01-01", periods=3),
        pandas.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)]),
    ):
        frame = pandas.DataFrame(COLUMNS).set_axis(labels, axis=1)
        pickled = pickle.dumps(fit(frame, 2))
        assert b"pandas" not in pickled
        assert pickle.loads(pickled).predict(frame).tolist() == [0, 0, 1]
        with pytest.raises(ValueError, match="another order"):
            pickle.loads(pickled).predict(frame.iloc[:, ::-1])


@pytest.mark.parametrize(
    "duplicate",
    [lambda same: same, copy.deepcopy, lambda original: pickle.loads(pickle.dumps(original))],
    ids=["itself", "a copy", "unpickled"],
)
@pytest.mark.parametrize("field", FIELDS)
def test_a_clustering_is_immutable(clustering, duplicate, field):
    result = duplicate(clustering)
    value = getattr(result, field)
    with pytest.raises(AttributeError):
        setattr(result, field, value)
    with pytest.raises((TypeError, ValueError), match=r"read-only|item assignment"):
        value[0] = value[0] if np.ndim(value) else 0


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_clustering_pickles_as_plain_data_without_the_points(metric):
    points, start = case("blobs", (2000, 30, 5))
    result = fit(points, start, metric=metric, progress=lambda *step: None)
    pickled = pickle.dumps(result)
    texts = [value for _, value, _ in pickletools.genops(pickled) if isinstance(value, str)]
    assert not any("_engine" in text for text in texts)
    assert len(pickled) < points.nbytes / 10
    restored = pickle.loads(pickled)
    assert_same_fit(restored, result)
    assert_same_bits(restored.predict(points), result.labels)


def test_the_repr_is_one_short_line_with_the_main_figures(clustering):
    text = repr(clustering)
    assert text.startswith(("Clustering(", "<Clustering"))
    assert len(text) < 160
    assert "\n" not in text
    assert "inertia" in text
    assert re.search(rf"\b{len(clustering.centroids)}\b", text)
