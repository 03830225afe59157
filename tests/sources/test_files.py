"""Points in storage give the bits of points in memory, within the working memory."""

import tracemalloc

import numpy as np
import pytest
from checks import assert_same_fit
from stored import Reader

from kmeans_fast import fit, k_means
from kmeans_fast._sources import Storage
from kmeans_fast._start.sample import sample_size

MEMORY = "KMEANS_FAST_MEMORY_MB"


def blobs(count, width, centres=6, spread=4):
    random = np.random.default_rng(5)
    means = random.normal(scale=spread, size=(centres, width))
    return means[random.integers(centres, size=count)] + random.normal(size=(count, width))


def mapped(array, folder, name="points"):
    np.save(folder / f"{name}.npy", array)
    return np.load(folder / f"{name}.npy", mmap_mode="r")


@pytest.fixture(params=["memmap", "zarr", "hdf5"])
def store(request, tmp_path):
    def chunks(array):
        return (500, *[2] * (array.ndim - 1))

    if request.param == "memmap":
        yield lambda array, name="points": mapped(array, tmp_path, name)
    elif request.param == "zarr":
        zarr = pytest.importorskip("zarr")
        yield lambda array, name="points": zarr.array(array, chunks=chunks(array))
    else:
        with pytest.importorskip("h5py").File(tmp_path / "data.h5", "w") as file:
            yield lambda array, name="points": file.create_dataset(name, data=array)


def test_each_kind_of_storage_gives_the_bits_of_memory(store, monkeypatch):
    monkeypatch.setenv(MEMORY, "0.6")
    points = blobs(3000, 12, spread=8)
    weights = np.random.default_rng(1).random(3000).astype(np.float32)
    stored, start = store(points), points[:5]
    assert k_means(stored, start, 2).tobytes() == k_means(points, start, 2).tobytes()
    expected = fit(points, start, weights=weights, max_iterations=3)
    assert_same_fit(
        fit(stored, start, weights=store(weights, "weights"), max_iterations=3), expected
    )
    assert np.array_equal(expected.predict(stored), expected.labels)


# From no shard kept, through some and all, to the rows kept as well.
@pytest.mark.parametrize("megabytes", ["0.06", "0.15", "0.4", "100"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("kind", ["memmap", "reader"])
def test_the_working_memory_does_not_change_a_search(
    megabytes, metric, kind, tmp_path, monkeypatch
):
    monkeypatch.setenv(MEMORY, megabytes)
    points = blobs(5000, 4)
    weights = np.random.default_rng(2).integers(4, size=5000).tolist()
    stored = mapped(points, tmp_path) if kind == "memmap" else Reader(points, 16)
    options = {"weights": weights, "metric": metric, "max_iterations": 6}
    assert_same_fit(fit(stored, 4, **options), fit(points, 4, **options))


def test_a_sampled_search_gives_the_bits_of_memory(monkeypatch):
    monkeypatch.setenv(MEMORY, "1")
    points = blobs(40_000, 2, centres=3)
    assert_same_fit(fit(Reader(points), 3), fit(points, 3))


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f8", "u1", "i2", "i8", "?", np.longdouble])
@pytest.mark.parametrize("order", "CF")
def test_any_dtype_and_layout_of_a_file_is_read(dtype, order, tmp_path, monkeypatch):
    monkeypatch.setenv(MEMORY, "0.3")
    points = np.abs(blobs(3000, 5) * 3).astype(int).astype(dtype, order=order)
    start = points[:4].astype(float)
    expected = fit(points.astype(float), start, max_iterations=8)
    assert_same_fit(fit(mapped(points, tmp_path), start, max_iterations=8), expected)


@pytest.mark.parametrize(("width", "clusters", "megabytes"), [(6, 9, "0.7"), (64, 32, "3")])
def test_rows_that_are_not_open_have_no_effect(width, clusters, megabytes, monkeypatch):
    monkeypatch.setenv(MEMORY, megabytes)
    read_unpruned, closed = Storage.read_unpruned, []

    def poisoned(self, rows, is_unpruned):
        block = read_unpruned(self, rows, is_unpruned)
        block.points.dense()[~is_unpruned] = 1e6
        closed.append(np.count_nonzero(~is_unpruned))
        return block

    monkeypatch.setattr(Storage, "read_unpruned", poisoned)
    points = blobs(6000, width, centres=clusters)
    assert_same_fit(fit(Reader(points, 8), points[:clusters]), fit(points, points[:clusters]))
    assert sum(closed) > len(points)


def test_late_rounds_read_little(monkeypatch):
    monkeypatch.setenv(MEMORY, "1.5")
    points = np.sort(np.random.default_rng(3).random((40_000, 1)), axis=0) * [1, 1, 1]
    reader, read = Reader(points, 100), []
    fit(reader, points[:3], progress=lambda *_: read.append(reader.rows_read))
    assert read[0] >= 2 * len(points)
    assert np.diff(read)[-5:].max() < len(points) / 20


def test_a_small_array_is_read_once():
    points = blobs(2000, 3)
    reader = Reader(points)
    fit(reader, 4)
    assert reader.rows_read == len(points) + 1  # The first row tells the type.


@pytest.mark.parametrize(
    ("count", "width", "dtype", "clusters", "metric", "kind"),
    [
        (1_200_000, 2, "f4", 3, "euclidean", "memmap"),  # Not even the labels fit.
        (300_000, 4, "f8", 3, "cosine", "reader"),
        (60_000, 64, "f4", 32, "euclidean", "memmap"),
        (60_000, 64, "f2", 32, "cosine", "memmap"),
        (60_000, 64, "i8", 32, "euclidean", "reader"),
    ],
)
def test_a_fit_stays_within_the_working_memory(
    count, width, dtype, clusters, metric, kind, tmp_path, monkeypatch
):
    monkeypatch.setenv(MEMORY, "8")
    points = (blobs(count, width, centres=clusters) * 10).astype(dtype)
    stored = mapped(points, tmp_path) if kind == "memmap" else Reader(points)
    weights, peaks = np.ones(count, np.float32), []
    tracemalloc.start()
    try:
        result = fit(
            stored,
            points[:clusters],
            weights=weights,
            metric=metric,
            max_iterations=4,
            threads=2,
            progress=lambda *_: peaks.append(tracemalloc.get_traced_memory()[1]),
        )
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert 5e5 < max(peaks) < 8e6  # Labels and slack alone take about the first, if they are seen.
    assert peak < 8e6 + result.labels.nbytes


def test_the_memory_of_a_search_does_not_follow_the_rows(tmp_path, monkeypatch):
    monkeypatch.setenv(MEMORY, "12")
    points = mapped(blobs(400_000, 32, centres=2).astype(np.float32), tmp_path)
    tracemalloc.start()
    try:
        fit(points, 2)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    sample = sample_size(2, 32) * points[0].nbytes
    assert peak < 12e6 + 8 * sample < points.nbytes * 0.6


def test_a_bad_value_is_named_by_its_row_in_the_file(store, monkeypatch):
    monkeypatch.setenv(MEMORY, "0.3")
    points = blobs(2000, 2)
    model = fit(points, points[:2])
    points[1500], points[1700, 1] = 0, np.nan
    stored = store(points)
    for call in (model.predict, lambda data: k_means(data, model.centroids, 1)):
        with pytest.raises(ValueError, match=r"points\[1700\]\[1\] is NaN"):
            call(stored)
    points[1700] = 1
    stored = store(points, "finite")
    assert fit(stored, 2, metric="cosine").labels[1500] == -1
    with pytest.raises(ValueError, match=r"weights\[1999\] is -1.0"):
        fit(stored, 2, weights=store(np.r_[np.ones(1999), -1], "weights"))


@pytest.mark.parametrize(
    ("points", "weights"),
    [
        (np.ones(0), None),
        (np.ones((4, 2, 2)), None),
        (np.ones((0, 2)), None),
        (np.ones((4, 0)), None),
        (np.ones(()), None),
        (np.ones((4, 2), complex), None),
        (np.full((4, 2), "1"), None),
        (np.ones(4, "f4,f4"), None),
        (np.ones((4, 2)), np.ones(5)),
        (np.ones((4, 2)), np.ones((4, 1))),
        (np.ones((4, 2)), np.ones(())),
        (np.ones((4, 2)), np.zeros(4)),
    ],
)
def test_a_wrong_shape_or_type_gets_the_usual_message(points, weights):
    with pytest.raises((TypeError, ValueError)) as expected:
        fit(points, 1, weights=weights)
    with pytest.raises(expected.type) as found:
        fit(Reader(points), 1, weights=None if weights is None else Reader(weights))
    assert str(found.value) == str(expected.value)


@pytest.mark.parametrize("text", ["1GB", "0", "-1", "nan", "inf"])
def test_a_bad_working_memory_is_refused(text, monkeypatch):
    monkeypatch.setenv(MEMORY, text)
    with pytest.raises(ValueError, match=f"{MEMORY} is '{text}', but must be a positive number"):
        fit(Reader(np.ones((4, 2))), 1)
