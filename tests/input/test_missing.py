"""missing="skip": a row with a gap gets the label -1, and the rest is as if it were not there."""

import numpy as np
import pytest
from checks import assert_same_bits, assert_same_fit
from hard_data import separated_blobs
from pytest import importorskip

from kmeans_fast import Model, choose_k, fit

WHOLE = separated_blobs(10 * np.eye(4, 12), 100, 1)[0].astype(np.float32).astype(float)
WHOLE[np.abs(WHOLE) < 1.3] = 0  # So that its sparse form is not made dense.
GAPS = np.zeros(WHOLE.shape, bool)
GAPS[[0, 57, 399], [2, 0, 11]] = GAPS[100:200] = True  # The latter fill a chunk.
KEPT = ~GAPS.any(axis=1)
HOLED = np.where(GAPS, np.nan, WHOLE)
VECTORS = [row.tolist() if is_kept else None for row, is_kept in zip(WHOLE, KEPT, strict=True)]


def mapped(folder, values):
    np.save(folder / "points.npy", values)
    return np.load(folder / "points.npy", mmap_mode="r")


def in_dask(frame):
    return importorskip("dask.dataframe").from_pandas(frame, 4)


FORMS = {
    "array": lambda _: HOLED,
    "float32": lambda _: HOLED.astype(np.float32),
    "lists with None": lambda _: np.where(GAPS, None, WHOLE).tolist(),
    "lists without a row": lambda _: VECTORS,
    "masked": lambda _: np.ma.array(WHOLE, mask=GAPS),
    "pandas": lambda _: importorskip("pandas").DataFrame(HOLED).add_prefix("x"),
    "pandas, nullable": lambda _: importorskip("pandas").DataFrame(HOLED, dtype="Float64"),
    "pandas, objects": lambda _: FORMS["pandas, nullable"](_).astype(object),
    "pandas, vectors": lambda _: importorskip("pandas").Series(VECTORS),
    "polars": lambda _: importorskip("polars").DataFrame(HOLED).fill_nan(None),
    "polars, vectors": lambda _: importorskip("polars").Series(VECTORS).list.to_array(12),
    "arrow, vectors": lambda _: importorskip("pyarrow").array(VECTORS),
    "sparse": lambda _: importorskip("scipy.sparse").csr_array(HOLED),
    "thinner": lambda _: importorskip("scipy.sparse").csr_array(
        np.where(~KEPT[:, None] & (np.arange(12) > 0), 0, np.where(KEPT[:, None], WHOLE, np.nan))
    ),
    "file": lambda folder: mapped(folder, HOLED),
    "file, by column": lambda folder: mapped(folder, np.asfortranarray(HOLED)),
    "dask array": lambda _: importorskip("dask.array").from_array(HOLED, (100, 5)),
    "dask frame": lambda _: in_dask(FORMS["pandas"](_)),
}


@pytest.fixture(params=FORMS)
def points(request, tmp_path, monkeypatch):
    monkeypatch.setenv("KMEANS_FAST_MEMORY_MB", "0.05")
    return FORMS[request.param](tmp_path)


def spread(values, otherwise):
    """The values of the rows that are kept, among all rows."""
    whole = np.full((len(KEPT), *values.shape[1:]), otherwise, values.dtype)
    whole[KEPT] = values
    return whole


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("weights", [None, np.arange(400) % 3 / 2], ids=["plain", "weighted"])
def test_a_fit_has_the_bits_of_one_without_those_rows(points, weights, metric):
    expected = fit(
        WHOLE[KEPT], 5, weights=None if weights is None else weights[KEPT], metric=metric
    )
    result = fit(points, 5, weights=weights, metric=metric, missing="skip")
    assert_same_fit(result, expected, labels=spread(expected.labels, -1))
    assert result.sizes.dtype == expected.sizes.dtype


def test_predict_and_nearest_answer_for_the_other_rows(points):
    clustering = fit(WHOLE, 4)
    labels, distances = clustering.nearest(WHOLE[KEPT], 2)
    assert_same_bits(clustering.predict(points, missing="skip"), spread(labels[:, 0], -1))
    found = clustering.nearest(points, 2, missing="skip")
    assert_same_bits(found[0], spread(labels, -1))
    np.testing.assert_array_equal(np.asarray(found[1]), spread(distances, np.nan))


def test_the_default_refuses_and_names_the_option(points):
    with pytest.raises((TypeError, ValueError), match=r'points\[\d+\].* missing="skip"'):
        fit(points, 4)
    with pytest.raises((TypeError, ValueError), match='missing="skip"'):
        np.asarray(Model(WHOLE[:2]).predict(points))


def test_choose_k_skips_too():
    result, expected = choose_k(HOLED, missing="skip"), choose_k(WHOLE[KEPT])
    assert_same_bits(result.scores, expected.scores)
    labels = spread(expected.clustering.labels, -1)
    assert_same_fit(result.clustering, expected.clustering, labels=labels)


@pytest.mark.parametrize("options", [{}, {"sizes": "equal"}, {"effort": "quick"}], ids=str)
@pytest.mark.parametrize("shape", [(300, 1), (140_000, 1), (40_000, 2)], ids=str)
def test_every_kind_of_start_has_those_bits(shape, options):
    points = np.random.default_rng(0).lognormal(size=shape)
    points[::50, 0] = np.nan
    kept = ~np.isnan(points[:, 0])
    result = fit(points, 3, missing="skip", **options)
    assert_same_fit(result, fit(points[kept], 3, **options), labels=result.labels)
    assert (result.labels < 0).tolist() == (~kept).tolist()


@pytest.mark.parametrize(
    ("value", "cause"), [(np.inf, "infinity"), ("a", "the text"), (1e200, "1e")]
)
def test_other_bad_values_are_still_refused(value, cause):
    with pytest.raises((TypeError, ValueError), match=rf"points\[2\]\[1\] is {cause}"):
        fit([[0, 0], [np.nan, 1], [2, value]], 1, missing="skip")


def test_when_every_row_is_missing_a_fit_is_refused_and_predict_is_not():
    for points in (np.full((2, 3), np.nan), [None, None]):
        assert Model(np.eye(3)).predict(points, missing="skip").tolist() == [-1, -1]
        with pytest.raises(ValueError, match="no row to cluster"):
            fit(points, 1, missing="skip")


def test_the_callers_array_is_left_as_it_is():
    points = HOLED.copy()
    fit(points, 4, missing="skip")
    np.testing.assert_array_equal(points, HOLED)


def test_an_unknown_value_is_refused_with_the_known_ones():
    with pytest.raises(ValueError, match="missing must be 'refuse' or 'skip', not 'drop'"):
        fit(WHOLE, 2, missing="drop")
