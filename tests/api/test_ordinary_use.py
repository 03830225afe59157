"""Slips and corner cases of everyday work get the right answer, or advice that works."""

import re

import numpy as np
import pytest
from checks import INTERRUPT, assert_same_bits, run_python
from pytest import importorskip

from kmeans_fast import Model, choose_k, describe, fit, silhouette

MODEL = Model(np.eye(3))
NO_ROWS = {
    "list": lambda: [],
    "array": lambda: np.empty((0, 3)),
    "pandas": lambda: importorskip("pandas").DataFrame(np.eye(3)).iloc[:0],
    "polars": lambda: importorskip("polars").DataFrame(np.eye(3)).clear(),
    "vectors": lambda: importorskip("pyarrow").table({"v": [[1.0, 2, 3]]})[:0],
    "sparse": lambda: importorskip("scipy.sparse").csr_array((0, 3)),
    "zarr": lambda: importorskip("zarr").zeros((0, 3), chunks=(5, 3)),
    "dask array": lambda: importorskip("dask.array").zeros((0, 3)),
    "dask frame": lambda: (
        importorskip("dask.dataframe").from_array(np.eye(3), columns=[*"abc"]).query("a > 5")
    ),
}


@pytest.mark.parametrize("name", NO_ROWS)
def test_no_rows_get_empty_answers_but_no_fit(name):
    points = NO_ROWS[name]()
    answers = map(np.asarray, (MODEL.predict(points), *MODEL.nearest(points, 2)))
    assert [(each.shape, each.dtype) for each in answers] == [
        ((0,), np.int32),
        ((0, 2), np.int32),
        ((0, 2), np.float64),
    ]
    with pytest.raises(ValueError, match="points is empty"):
        fit(points, 1)


def test_no_rows_of_another_width_are_refused():
    with pytest.raises(ValueError, match="have 4 coordinates"):
        MODEL.predict(np.empty((0, 4)))


@pytest.mark.parametrize("points", [[0, 1, 0], np.eye(3)[1]])
def test_the_advice_for_one_flat_vector_works(points):
    with pytest.raises(ValueError, match="flat") as caught:
        MODEL.predict(points)
    for advice in re.search(r"point as (.*) or (.*)", str(caught.value)).groups():
        assert MODEL.predict(eval(advice, {"numpy": np, "points": points})).tolist() == [1]


@pytest.mark.parametrize(("text", "advice"), [("Adelie", "get_dummies"), ("1.5", r"float\(\)")])
def test_text_gets_the_advice_that_suits_it(text, advice):
    with pytest.raises(TypeError, match=f"not a number; .*{advice}") as caught:
        fit([[1, text]], 1)
    assert ("float()" in str(caught.value)) == (text == "1.5")


@pytest.mark.parametrize("sizes", [[2, 8], np.array([2, 8]), [2, 3, 5]], ids=str)
def test_a_list_of_sizes_is_not_read_as_limits(sizes):
    with pytest.raises(TypeError, match=r"a size for each cluster.*sizes=\(fewest, most\)"):
        fit(np.arange(10.0), 2, sizes=sizes)


def test_a_series_on_the_index_of_the_points_in_another_order_is_refused():
    pandas = importorskip("pandas")
    frame, series = (
        pandas.DataFrame({"x": [0, 10, 1, 11]}).sort_values("x"),
        pandas.Series([0, 1] * 2),
    )
    for call in [
        lambda: describe(frame, series),
        lambda: describe(frame, [0, 0, 1, 1], weights=series),
        lambda: silhouette(frame.x, series),
        lambda: fit(frame, 1, weights=series),
        lambda: choose_k(frame, [1], weights=series),
    ]:
        with pytest.raises(ValueError, match=r"another order.*\.loc\[points.index\]"):
            call()
    assert describe(frame, series.loc[frame.index]).means.tolist() == [[0.5], [10.5]]
    assert describe(frame, series.set_axis([*"abcd"])).means.tolist() == [[5], [6]]


def test_the_printed_columns_do_not_depend_on_their_units():
    random = np.random.default_rng(0)
    labels, points = np.arange(200) % 2, random.normal(size=(200, 12))
    points[:, 11] += 9 * labels
    plain, scaled = (
        repr(describe(points * scales, labels)).split("\n\n")[1]
        for scales in (1, np.logspace(6, -6, 12))
    )
    assert plain == scaled
    assert plain.splitlines()[1].split()[:2] == ["column", "11"]


@pytest.mark.parametrize(
    ("values", "printed"),
    [
        ([-121.4, -120.9], ["-121.4", "-120.9"]),
        ([-121.4, -120.9, -74], ["-121.4", "-120.9", "-74"]),
        ([37.771, 37.779], ["37.771", "37.779"]),
        ([0.010012, 0.010017], ["0.010012", "0.010017"]),
        ([28259.4, 95041.2], ["28,259", "95,041"]),
    ],
)
def test_means_have_as_many_digits_as_tell_the_clusters_apart(values, printed):
    text = repr(describe(values, range(len(values))))
    assert re.findall(r"column 0 (\S+) \(", text) == printed


def test_a_sampled_silhouette_measures_every_cluster_and_its_mean_is_unbiased():
    labels = np.repeat([0, 1, 2], [1500, 500, 7])
    points = np.random.default_rng(0).normal(
        np.array([[0], [2], [40]])[labels], size=(len(labels), 2)
    )
    exact = silhouette(points, labels)
    samples = [silhouette(points, labels, sample=40, seed=seed) for seed in range(300)]
    assert all(len(each.rows) == 40 and np.isfinite(each.by_cluster).all() for each in samples)
    means, errors = np.array([(each.mean, each.error) for each in samples]).T
    assert abs(means.mean() - exact.mean) < 3 * means.std() / np.sqrt(300)
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(means.std(), rel=0.2)
    assert len(silhouette(points, labels, sample=2).rows) == 3


def test_a_silhouette_sorts_its_rows_alike_in_any_number_of_runs(monkeypatch):
    random = np.random.default_rng(0)
    points, labels = random.integers(30, size=(3000, 2)), random.integers(-1, 5, 3000)
    expected = silhouette(points, labels, sample=100)
    monkeypatch.setattr("kmeans_fast._api.silhouette._SORTED_KEYS", 170)
    assert_same_bits(silhouette(points, labels, sample=100).rows, expected.rows)


@pytest.mark.parametrize("after", [0.3, 1.2])
def test_ctrl_c_ends_a_sampled_silhouette_of_many_rows_at_once(after):
    script = f"""
        import numpy as np
        from kmeans_fast import silhouette
        points = np.random.default_rng(0).random((20_000_000, 1), np.float32)
        labels = (points[:, 0] > 0.5).astype(np.int32)
        call = lambda start: (start(), silhouette(points, labels, sample=1000, threads=1))
        print(seconds_to_stop(call, {after}))
    """
    assert float(run_python(INTERRUPT, script)) < 0.5


def test_a_clustering_shows_its_smallest_and_largest_size():
    assert "sizes=1 to 1,200," in repr(fit([[0]] * 1200 + [[9]], 2))


def test_a_model_reads_its_centroids_once_for_all_sparse_rows(monkeypatch):
    from kmeans_fast import _rows

    rows = importorskip("scipy.sparse").eye(4, 5000, format="csr")
    model, kind, reads = Model(rows.toarray()), _rows.SparseCentroids, []
    monkeypatch.setattr(_rows, "SparseCentroids", lambda *given: reads.append(1) or kind(*given))
    assert [model.predict(rows[at : at + 1])[0] for at in range(4)] == [0, 1, 2, 3]
    assert model.nearest(rows, 2)[0][:, 0].tolist() == [0, 1, 2, 3]
    assert len(reads) == 1


@pytest.mark.parametrize("shape", [(3, 2), (40_000, 2), (300, 1), (140_000, 1)], ids=str)
@pytest.mark.parametrize("weight", [1, 0.3])
def test_exponents_have_32_bits_as_numpy_1_needs_on_windows(shape, weight, monkeypatch):
    def ldexp(values, exponents, ldexp=np.ldexp, **options):
        assert type(exponents) is int or exponents.dtype == np.int32
        return ldexp(values, exponents, **options)

    points, weights = np.random.default_rng(0).random(shape), np.full(shape[0], weight)
    expected = fit(points, 2, weights=weights)
    monkeypatch.setattr(np, "ldexp", ldexp)
    assert_same_bits(fit(points, 2, weights=weights).centroids, expected.centroids)


def test_a_polars_array_column_needs_no_method_that_older_versions_lack(monkeypatch):
    series = importorskip("polars").Series("v", np.eye(3))
    monkeypatch.delattr(type(series.arr), "len")
    assert MODEL.predict(series).tolist() == [0, 1, 2]
