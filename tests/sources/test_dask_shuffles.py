"""Weights and labels stay with their rows, in whatever order a shuffle leaves those."""

import numpy as np
import pytest
from checks import assert_same_fit

from kmeans_fast import describe, fit, silhouette

dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")
pd = pytest.importorskip("pandas")

RANDOM = np.random.default_rng(3)
X = 10.0 * RANDOM.integers(2, size=600)
TABLE = pd.DataFrame(
    {"x": X, "w": X / 10, "key": RANDOM.integers(12, size=600), "row": np.arange(600)},
    index=RANDOM.integers(20, size=600),
)
KEYS = pd.DataFrame({"key": np.arange(12), "other": 1})
START = [[0], [10]]  # So a row's label is its w.

SHUFFLES = {
    "shuffle": lambda frame: frame.shuffle("key"),
    "set_index": lambda frame: frame.set_index("key"),
    "sort_values": lambda frame: frame.sort_values("key"),
    "merge": lambda frame: frame.merge(dd.from_pandas(KEYS, 3), on="key", broadcast=False),
    "groupby": lambda frame: frame.groupby("row").max(split_out=3).reset_index(),
    "and more": lambda frame: frame.shuffle("key").query("row > 9").repartition(npartitions=2),
}


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    with distributed.Client(
        n_workers=2,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        set_as_default=False,
    ) as client:
        yield client


@pytest.fixture(
    params=[("threads", "disk", name) for name in SHUFFLES]
    + [("threads", "tasks", "set_index"), ("cluster", "tasks", "shuffle")]
    + [("cluster", "p2p", "merge"), ("cluster", "p2p", "set_index")],
    ids=", ".join,
)
def frame(request):
    scheduler, method, name = request.param
    if scheduler == "cluster":
        scheduler = request.getfixturevalue("client")
    with dask.config.set({"scheduler": scheduler, "dataframe.shuffle.method": method}):
        yield SHUFFLES[name](dd.from_pandas(TABLE, 5, sort=False))


def test_weights_stay_with_their_points(frame):
    points, weights = frame[["x"]], frame.w
    for pair in [
        (points, weights),
        (frame[["x", "row"]], weights * 2),
        (points.values, weights.values),
        (points.to_dask_array(lengths=True), weights.to_dask_array(lengths=True)),
        (points.to_dask_array(lengths=True), weights),
        (points, weights.values),
    ]:
        start = np.zeros((1, pair[0].shape[1]))
        assert fit(pair[0], start, weights=pair[1], max_iterations=1).centroids[0, 0] == 10


def test_labels_stay_with_their_rows(frame):
    result = fit(frame[["x"]], START)
    # The second are of all the frame's columns, of which the others below read only some.
    wide = pd.DataFrame(0.0, range(2), frame.columns).assign(x=[0.0, 10.0])
    for labels in (result.labels, fit(wide, wide.to_numpy()).predict(frame)):
        whole, found = dask.compute(frame, labels)
        assert found.index.equals(whole.index)
        assert np.array_equal(found, whole.w)
        assert np.array_equal(*dask.compute(frame.w, labels))
        stored, found = dask.persist(frame, labels)
        assert np.array_equal(stored.w.compute(), found.compute())
        both = frame.assign(label=labels)[["w", "label"]].compute()
        assert len(both) == len(whole)
        assert np.array_equal(both.w, both.label)
        first = frame.assign(label=labels).head(20)
        assert np.array_equal(first.w, first.label)
        assert frame[labels == 1].w.mean().compute() == 1


def test_the_labels_of_an_array_stay_with_its_rows(frame):
    points = frame[["x"]].values
    whole, labels = dask.compute(points, fit(points, START).labels)
    assert np.array_equal(whole[:, 0], 10 * labels)


def test_a_step_that_never_gives_the_same_order_runs_once_for_points_and_weights():
    random = np.random.default_rng(0)
    frame = dd.from_pandas(TABLE, 5, sort=False).map_partitions(
        lambda part: part.iloc[random.permutation(len(part))], meta=TABLE[:0]
    )
    array = frame[["x", "w"]].to_dask_array(lengths=True)
    for points, weights in [(frame[["x"]], frame.w), (array[:, :1], array[:, 1])]:
        assert fit(points, 1, weights=weights).centroids.tolist() == [[10]]


def test_labels_are_stored_with_a_frame_whose_files_dask_reads_in_groups(tmp_path):
    pytest.importorskip("pyarrow")
    dd.from_pandas(TABLE.reset_index(drop=True), 8).to_parquet(tmp_path / "in")
    frame = dd.read_parquet(tmp_path / "in")
    result = fit(frame[["x"]], START, weights=frame.row)
    assert_same_fit(result, fit(TABLE[["x"]], START, weights=TABLE.row))
    frame.assign(label=result.labels).to_parquet(tmp_path / "out")
    stored = pd.read_parquet(tmp_path / "out")
    assert np.array_equal(stored.label, stored.w)
    assert len(stored) == len(TABLE)


def test_a_description_keeps_points_labels_and_weights_together(frame):
    points = frame[["x"]]
    for labels in (fit(points, START), frame.w, frame.w.values):
        assert describe(points, labels, weights=frame.w + 1).means.tolist() == START


def test_rows_in_memory_are_not_matched_with_shuffled_ones_until_those_are_persisted(frame):
    points, whole = frame[["x"]], frame.compute()
    for call in [
        lambda: fit(points, 1, weights=whole.w),
        lambda: fit(points.values, 1, weights=whole.w.to_numpy()),
        lambda: fit(whole[["x"]], 1, weights=frame.w),
        lambda: describe(points, whole.w),
        lambda: describe(points, frame.w, weights=whole.w),
        lambda: silhouette(whole[["x"]], fit(points, START)),
    ]:
        with pytest.raises(ValueError, match=r"another order .* frame.persist\(\)"):
            call()
    frame = frame.persist()
    assert fit(frame[["x"]], 1, weights=frame.w.compute()).centroids.tolist() == [[10]]
    assert describe(frame[["x"]].values, frame.w.compute()).means.tolist() == START


def test_rows_in_memory_are_matched_after_steps_that_keep_the_order():
    frame = dd.from_pandas(TABLE.reset_index(drop=True), 5).query("row > 9").loc[20:]
    frame = frame.assign(total=frame.row.cumsum()).repartition(npartitions=7)
    assert fit(frame[["x"]], 1, weights=frame.w.compute()).centroids.tolist() == [[10]]


def test_a_sorted_frame_is_not_computed_beside_a_series_derived_from_its_labels():
    frame = dd.from_pandas(TABLE, 5, sort=False).sort_values("key")
    labels = fit(frame[["x"]], START).labels
    for derived in (labels + 1, (labels + 1) * 2):
        with pytest.raises(ValueError, match=r"frame\.assign"):
            dask.compute(frame, derived)
    stored, derived = dask.persist(frame, labels + 1)
    assert np.array_equal(stored.w.compute() + 1, derived.compute())
    assert dask.compute(frame, (labels + 1).sum())[1] == (TABLE.w + 1).sum()
    assert (labels + 1).compute().sum() == (TABLE.w + 1).sum()
