"""Dask collections give the bits of points in memory. These tests need no cluster."""

import pickle
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from uuid import uuid4

import numpy as np
import pytest
from checks import assert_same_bits, assert_same_fit

from kmeans_fast import choose_k, fit, k_means

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")
pd = pytest.importorskip("pandas")

RANDOM = np.random.default_rng(7)
POINTS = RANDOM.normal(size=(900, 4)) + 2 * RANDOM.integers(3, size=(900, 1))
WEIGHTS = RANDOM.random(900) * (RANDOM.random(900) > 0.1)
START = POINTS[:5]
FRAME = pd.DataFrame(POINTS, columns=list("abcd"))


def unknown_sizes(array, chunk_rows=250):
    """The array, as what is left of a longer one after a filter that empties whole chunks."""
    padded = np.concatenate([np.full_like(array[:300], np.nan), array])
    keep = da.from_array(np.arange(len(padded)) >= 300, chunk_rows)
    return da.from_array(padded, (chunk_rows, *[3] * (array.ndim - 1)))[keep]


COLLECTIONS = {
    "one chunk": lambda: da.from_array(POINTS, -1),
    "many chunks": lambda: da.from_array(POINTS, (13, -1)),
    "empty chunks": lambda: da.from_array(POINTS, ((0, 1, 0, 599, 300, 0), (4,))),
    "column chunks": lambda: da.from_array(POINTS, ((500, 0, 400), (1, 0, 3))),
    "unknown sizes": lambda: unknown_sizes(POINTS),
    "unknown width": lambda: da.from_array(POINTS, 400)[:, da.ones(4, dtype=bool, chunks=4)],
    "frame": lambda: dd.from_pandas(FRAME, 3),
    "filtered frame": lambda: dd.from_pandas(
        pd.concat([FRAME + 99, FRAME], ignore_index=True), 4
    ).query("a < 50"),
}


@pytest.fixture(autouse=True)
def synchronous():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.mark.parametrize("name", COLLECTIONS)
def test_any_chunking_gives_the_bits_of_memory(name):
    points = COLLECTIONS[name]()
    assert_same_bits(k_means(points, START, 3), k_means(POINTS, START, 3))
    found, expected = fit(points, 3), fit(POINTS, 3)
    assert_same_fit(found, expected)
    for labels in (found.labels, expected.predict(points)):
        assert isinstance(labels, dd.Series if "frame" in name else da.Array)
        assert labels.dtype == labels.compute().dtype == np.int32
        assert_same_bits(labels, expected.labels)


@pytest.mark.parametrize(
    "weights",
    [
        WEIGHTS.tolist,
        lambda: da.from_array(WEIGHTS, ((0, 100, 0, 750, 50),)),
        lambda: unknown_sizes(WEIGHTS, 170),
        lambda: dd.from_pandas(pd.Series(WEIGHTS, index=np.arange(900) / 7), 4),
    ],
    ids=["list", "array", "unknown sizes", "series"],
)
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_weights_may_be_chunked_in_another_way(weights, metric):
    found = fit(unknown_sizes(POINTS), 3, weights=weights(), metric=metric)
    assert_same_fit(found, fit(POINTS, 3, weights=WEIGHTS, metric=metric))


def test_a_sampled_search_gives_the_bits_of_memory():
    points = np.random.default_rng(1).normal(size=(40_000, 2)).astype(np.float32)
    points[:50] += 40
    found = fit(da.from_array(points, (3000, 2)), 3, max_iterations=3)
    assert_same_fit(found, fit(points, 3, max_iterations=3))


def test_choose_k_gives_the_bits_of_memory():
    found, expected = (choose_k(data, [2, 3]) for data in (da.from_array(POINTS, 500), POINTS))
    assert_same_bits(found.scores, expected.scores)
    assert_same_fit(found.clustering, expected.clustering)


def test_the_threaded_scheduler_is_the_default():
    with dask.config.set(scheduler=None):
        assert_same_fit(fit(da.from_array(POINTS, 100), START), fit(POINTS, START))


def test_the_multiprocessing_scheduler_works():
    with (
        ProcessPoolExecutor(1, get_context("spawn")) as pool,
        dask.config.set(scheduler="processes", pool=pool),
    ):
        found = fit(unknown_sizes(POINTS), 3, weights=WEIGHTS)
        assert_same_fit(found, fit(POINTS, 3, weights=WEIGHTS))


@pytest.mark.parametrize(("width", "clusters"), [(4, 5), (64, 40)])
def test_a_task_that_runs_twice_changes_nothing(width, clusters, monkeypatch):
    from kmeans_fast._sources.dask import tasks

    def twice(task):
        def run(*arguments):
            before = pickle.dumps(arguments)
            task(*arguments)
            assert pickle.dumps(arguments) == before
            return task(*arguments)

        return run

    for name in ("load", "visit", "visit_labelled", "assign_partition", "merge", "label"):
        monkeypatch.setattr(tasks, name, twice(getattr(tasks, name)))
    points = np.random.default_rng(2).normal(size=(600, width))
    found = fit(da.from_array(points, (200, -1)), points[:clusters], max_iterations=5)
    assert_same_fit(found, fit(points, points[:clusters], max_iterations=5))


def test_a_partition_may_come_back_in_another_order(monkeypatch):
    from kmeans_fast._sources.dask import tasks

    def after_a_loss(task):
        def run(message, state, partition):
            order = RANDOM.permutation(len(partition.block.points))
            block = partition.block._replace(points=partition.block.points[order])
            return task(message, state, replace(partition, block=block, stamp=uuid4()))

        return run

    for name in ("assign_partition", "visit_labelled"):
        monkeypatch.setattr(tasks, name, after_a_loss(getattr(tasks, name)))
    assert_same_fit(fit(da.from_array(POINTS, 300), START), fit(POINTS, START))


def test_every_round_has_a_graph_of_the_same_size():
    sizes = []

    def scheduler(graph, keys, **options):
        graph = dict(graph if hasattr(graph, "items") else graph.__dask_graph__())
        assert max(len(getattr(task, "dependencies", ())) for task in graph.values()) <= 16
        sizes.append(len(graph))
        return dask.get(graph, keys, **options)

    with dask.config.set(scheduler=scheduler):
        k_means(da.from_array(POINTS, 45), START, 8)
    assert sizes[-8:] == [20 + 20 + 2] * 8


@pytest.mark.parametrize("known", [True, False])
def test_a_fit_computes_its_input_once_and_the_labels_are_lazy(known):
    computed = []

    def note(chunk):
        computed.append(len(chunk))
        return chunk

    points = da.from_array(POINTS, 300) if known else unknown_sizes(POINTS).rechunk({1: -1})
    points = points.map_blocks(note, meta=POINTS[:0])
    result = fit(points, 3)
    assert sum(computed) == 900
    result.predict(points)
    assert sum(computed) == (900 if known else 1800)  # Rows of unknown number are counted.
    steps = {dask.utils.key_split(key) for key in dict(result.labels.dask)}
    assert {step for step in steps if "kmeans" in step} == {"kmeans-label"}


def test_labels_can_become_a_column_of_their_frame():
    frame = COLLECTIONS["filtered frame"]()
    result = fit(frame, START)
    assert_same_bits(frame.assign(label=result.labels).compute().label, result.labels)
    assert_same_bits(pickle.loads(pickle.dumps(result)).labels, result.labels)


def test_a_frame_keeps_its_column_names_and_types():
    frame = FRAME.assign(a=(FRAME.a * 2**40).astype("int64"), b=FRAME.b.astype("float32"))
    result = fit(dd.from_pandas(frame, 3), 3)
    assert result.columns == tuple("abcd")
    assert_same_fit(result, fit(frame, 3))
    with pytest.raises(ValueError, match="another order"):
        result.predict(dd.from_pandas(frame[list("bacd")], 3))


@pytest.mark.parametrize("kind", ["DataArray", "Variable"])
def test_an_xarray_array_is_taken_as_its_dask_array(kind):
    xarray = pytest.importorskip("xarray")

    def wrapped(array, rows):
        dims = ("row", "column")[: array.ndim]
        return getattr(xarray, kind)(data=da.from_array(array, rows), dims=dims)

    found = fit(wrapped(POINTS, 200), 3, weights=wrapped(WEIGHTS, 170))
    assert_same_fit(found, fit(POINTS, 3, weights=WEIGHTS))
    for labels in (found.labels, found.predict(wrapped(POINTS, 200))):
        assert labels.chunks == ((200, 200, 200, 200, 100),)
    assert isinstance(fit(wrapped(POINTS, 200).compute(), 3).labels, np.ndarray)
    assert_same_fit(fit(POINTS, 3, weights=wrapped(WEIGHTS, 170)), found)


def test_a_bad_value_in_a_frame_is_named_when_its_labels_are_computed():
    bad = FRAME.copy()
    bad.loc[612, "d"] = np.nan
    labels = fit(FRAME, START).predict(dd.from_pandas(bad, 3))
    with pytest.raises(ValueError, match=r"points\[612\]\[3\]"):
        labels.compute()


def test_the_repr_of_a_frames_fit_computes_nothing():
    result = fit(dd.from_pandas(FRAME, 3), START)
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed")):
        assert repr(result).startswith("Clustering(clusters=5, dimensions=4, ")


def test_progress_is_that_of_memory():
    found, expected = [], []
    fit(da.from_array(POINTS, 300), 3, progress=lambda *step: found.append(step))
    fit(POINTS, 3, progress=lambda *step: expected.append(step))
    assert found == expected != []


@pytest.mark.parametrize("wrap", [unknown_sizes, lambda array: da.from_array(array, 70)])
def test_the_first_bad_value_is_named_by_its_row_in_the_whole(wrap):
    bad, zero, weights = POINTS.copy(), POINTS.copy(), WEIGHTS.copy()
    bad[612, 3], bad[899, 0], zero[777], weights[801] = np.nan, np.inf, 0, -2
    with pytest.raises(
        ValueError, match=r"^points\[612\]\[3\] is NaN, but every .* finite; with missing"
    ):
        k_means(wrap(bad), START, 1)
    labels = fit(POINTS, START).predict(wrap(bad))
    with pytest.raises(ValueError, match=r"points\[612\]\[3\] is NaN"):
        labels[:700].compute()
    assert fit(wrap(zero), 2, metric="cosine").labels.compute()[777] == -1
    with pytest.raises(ValueError, match=r"^weights\[801\] is -2.0"):
        fit(wrap(POINTS), 2, weights=da.from_array(weights, 99))


@pytest.mark.parametrize(
    ("points", "weights"),
    [
        (np.ones((4, 2, 2)), None),
        (np.ones((0, 2)), None),
        (np.ones((4, 0)), None),
        (np.ones((4, 2), complex), None),
        (np.ma.masked_equal(np.arange(12).reshape(4, 3), 11), None),
        (np.ones((4, 2)), np.ones(5)),
        (np.ones((4, 2)), np.ones((4, 1))),
        (np.ones((4, 2)), np.zeros(4)),
        (FRAME[:0], None),
        (pd.DataFrame({"a": pd.array([1, 2, 3, None], "Int64")}), None),
        (FRAME[:4], pd.Series([1, 2, 3, None], dtype="Int64")),
    ],
)
def test_bad_input_gets_the_usual_message(points, weights):
    def lazy(data):
        if data is None:
            return None
        return da.from_array(data, 2) if isinstance(data, np.ndarray) else dd.from_pandas(data, 2)

    with pytest.raises((TypeError, ValueError)) as expected:
        fit(points, 1, weights=weights)
    with pytest.raises(expected.type) as found:
        fit(lazy(points), 1, weights=lazy(weights))
    assert str(found.value) == str(expected.value)


def test_a_chunk_that_is_not_as_declared_is_refused():
    points = da.from_array(POINTS, 300).map_blocks(lambda chunk: chunk[:, :2], dtype=float)
    with pytest.raises(ValueError, match=r"has shape \(300, 2\), but was declared .* \(300, 4\)"):
        fit(points, 2)
