"""Model: what it is built from, and that nearest has the bits of the reference."""

import copy
import pickle
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import oracle
import pytest
from checks import (
    INTERRUPT,
    MEMORY,
    assert_same_bits,
    measures_memory,
    on_every_instruction_set,
    run_python,
)
from hard_data import KINDS, STARTS, case

from kmeans_fast import Model, choose_k, fit, reference

# (rows, columns, centroids), off the edges of bands and panels.
NARROW, WIDE = (73, 3, 150), (41, 131, 67)


def ranked(points, centroids, count):
    """reference.nearest_few, in numpy."""
    points, centroids = np.asarray(points, np.float64), np.asarray(centroids, np.float64)
    table = np.zeros((len(points), len(centroids)))
    for column in range(points.shape[1]):
        table += (points[:, column, None] - centroids[:, column]) ** 2
    labels = np.argsort(table, axis=1, kind="stable")[:, :count]
    return labels, np.sqrt(np.take_along_axis(table, labels, axis=1))


def assert_same_answer(actual, expected, note=""):
    assert_same_bits(actual[0], expected[0], f"{note} labels")
    assert_same_bits(actual[1], expected[1], f"{note} distances")


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("count", [1, 3, 9])
def test_nearest_is_the_reference(metric, count):
    points, centroids = case("blobs", (300, 5, 9))
    points[7] = 0
    labels, distances = Model(centroids, metric=metric).nearest(points, count)
    assert (labels.dtype, distances.dtype) == (np.int32, np.float64)
    expected = reference.nearest_few(points, centroids, count, metric=metric)
    assert_same_answer((labels, distances), expected)


def test_distances_are_euclidean_or_one_minus_the_cosine():
    labels, distances = Model([[3, 4], [0, 1]]).nearest([[0, 0]], 2)
    assert (labels.tolist(), distances.tolist()) == ([[1, 0]], [[1, 5]])
    labels, distances = Model([[-2, 0], [0, 5], [7, 0]], metric="cosine").nearest(
        [[3, 0], [0, 0]], 3
    )
    assert labels.tolist() == [[2, 1, 0], [-1, -1, -1]]
    assert distances[0].tolist() == [0, 1, 2]
    assert np.isnan(distances[1]).all()


@pytest.mark.parametrize("shape", [NARROW, WIDE])
@pytest.mark.parametrize("kind", KINDS)
def test_nearest_and_predict_are_exact_on_hard_data(kind, shape):
    for start in STARTS:
        points, centroids = case(kind, shape, start)
        model, (labels, distances) = Model(centroids), ranked(points, centroids, shape[2])
        assert_same_bits(model.predict(points), labels[:, 0], start)
        for count in (1, 2, 7, 40, shape[2]):
            expected = labels[:, :count], distances[:, :count]
            for name, answer in on_every_instruction_set(model.nearest, points, count):
                assert_same_answer(answer, expected, f"{start} {count} {name}")


@pytest.mark.parametrize("width", [1, 2, 3, 16])
def test_centroids_closer_than_the_rounding_are_told_apart(width):
    rng = np.random.default_rng(width)
    sites = rng.normal(size=(40, width))
    for spread in (1e-3, 1e-4, 1e-5):
        centroids, points = (
            sites[rng.integers(40, size=400)] + spread * rng.normal(size=(400, width))
            for _ in range(2)
        )
        points[::2] = rng.normal(size=(200, width))
        assert_same_answer(Model(centroids).nearest(points, 3), ranked(points, centroids, 3))


@pytest.mark.parametrize("scale", [1e-300, 1e-20, 1e3, 1e6, 1e7, 1e140])
def test_points_may_have_another_scale_than_the_centroids(scale):
    points, centroids = case("blobs", WIDE)
    points *= scale
    assert_same_answer(Model(centroids).nearest(points, 5), ranked(points, centroids, 5))


@pytest.mark.parametrize("rows", [1, 2, 8, 9, 65, 257, 3001])
def test_any_batch_and_thread_count_gives_the_same_bits(rows):
    points, centroids = case("blobs", (3001, 33, 200))
    model, (labels, distances) = Model(centroids), ranked(points[:rows], centroids, 4)
    for threads in (1, 3):
        assert_same_bits(model.predict(points[:rows], threads=threads), labels[:, 0])
        for count in (1, 4):
            answer = model.nearest(points[:rows], count, threads=threads)
            assert_same_answer(answer, (labels[:, :count], distances[:, :count]))


def test_threads_share_a_model_from_its_first_call_on():
    points, centroids = case("blobs", (64, 40, 500))
    model, expected = Model(centroids), ranked(points, centroids, 6)
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda row: model.nearest([row], 6), points))
    assert_same_answer([np.concatenate(part) for part in zip(*answers, strict=True)], expected)


def test_one_column_may_be_flat():
    assert Model([[0], [10]]).nearest([9, 1], 2)[0].tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_clustering_gives_a_model_of_its_very_centroids(metric):
    points, start = case("blobs", (41, 131, 20))
    result = fit(points, start, metric=metric)
    size = len(pickle.dumps(result))
    for model in (result.model, Model(result.centroids, metric=metric)):
        assert_same_bits(model.centroids, result.centroids)
        assert_same_bits(model.predict(points), result.labels)
        assert_same_answer(model.nearest(points, 3), result.nearest(points, 3))
    assert len(pickle.dumps(result)) == size


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_choice_has_a_model_for_each_candidate(metric):
    points = case("blobs", (300, 4, 1))[0]
    choice = choose_k(points, [2, 3, 6], metric=metric)
    for k, inertia in zip(choice.candidates, choice.inertias, strict=True):
        again = fit(points, choice.model_for(k), max_iterations=0)
        assert (len(again.centroids), again.metric, again.inertia) == (k, metric, inertia)
    with pytest.raises(ValueError, match=re.escape("one of the candidates [2, 3, 6]")):
        choice.model_for(4)


def test_cosine_centroids_are_normalised_once():
    centroids = case("mixed_magnitudes", WIDE)[1]
    model = Model(centroids, metric="cosine")
    assert_same_bits(model.centroids, oracle.normalise(centroids))
    assert_same_bits(Model(model.centroids, metric="cosine").centroids, model.centroids)


@pytest.mark.parametrize(
    "duplicate", [lambda same: same, copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))]
)
def test_a_model_is_immutable_and_shares_nothing_with_the_caller(duplicate):
    points, centroids = case("blobs", WIDE)
    original, expected = Model(centroids), ranked(points, centroids, 2)
    original.nearest(points, 2)
    model = duplicate(original)
    centroids[:] = 0
    with pytest.raises(AttributeError):
        model.metric = "cosine"
    with pytest.raises(ValueError, match="read-only"):
        model.centroids[0] = 0
    assert_same_answer(model.nearest(points, 2), expected)
    assert len(pickle.dumps(model)) < centroids.nbytes + 400
    assert repr(model) == "Model(clusters=67, dimensions=131)"


def test_columns_are_given_or_come_from_a_table_and_are_checked():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"x": [0.0, 5.0], "y": [1.0, 9.0]})
    for model in (
        Model(frame),
        Model(frame.to_numpy(), columns=frame.columns),
        fit(frame, 2).model,
    ):
        assert model.columns == ("x", "y")
        assert model.nearest(frame)[0].tolist() == [[0], [1]]
        with pytest.raises(ValueError, match="another order"):
            model.nearest(frame[["y", "x"]])
    assert Model(pandas.DataFrame(frame.to_numpy())).columns is None
    with pytest.raises(ValueError, match="another order"):
        Model(frame, columns=["y", "x"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Model([]), "centroids is empty"),
        (lambda: Model([[1, np.nan]]), "centroids[0][1] is NaN"),
        (lambda: Model([[1, 0], [0, 0]], metric="cosine"), "centroids[1] is all zero"),
        (lambda: Model([[1]], metric="l1"), "metric must be"),
        (lambda: Model([[1, 2]], columns="xy"), "columns must be a list of names, not str"),
        (lambda: Model([[1, 2]], columns=[*"xyz"]), "columns has 3 names, but centroids has 2"),
        (lambda: Model([[1], [2]]).nearest([[1]], 3), "number of centroids, 2, not 3"),
        (lambda: Model([[1], [2]]).nearest([[1]], 0), "count must be at least 1"),
        (lambda: Model([[1], [2]]).nearest([[1]], 1.0), "count must be an integer"),
        (lambda: Model([[1], [2]]).nearest([[1, 2]], 2), "the rows of points have 2 coordinates"),
        (lambda: Model([[1], [2]]).nearest([[1], [np.inf]], 2), "points[1][0] is infinity"),
        (lambda: Model([[1], [2]]).nearest([[1], [np.nan]]), "points[1][0] is NaN"),
        (lambda: Model(np.eye(70)).predict([[np.nan] * 70]), "points[0][0] is NaN"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises((TypeError, ValueError), match=re.escape(message)):
        call()


@pytest.fixture(params=["euclidean", "cosine"])
def served(request):
    """A model, points with a zero row, and their three nearest."""
    points, centroids = case("mostly_zero", (700, 12, 9))
    points[300] = 0
    model = Model(centroids + 0.1, metric=request.param)
    return model, points, model.nearest(points, 3)


def test_a_file_gives_the_bits_of_the_array(served, tmp_path, monkeypatch):
    model, points, expected = served
    monkeypatch.setenv("KMEANS_FAST_MEMORY_MB", "0.1")
    np.save(tmp_path / "points.npy", points)
    assert_same_answer(model.nearest(np.load(tmp_path / "points.npy", "r"), 3), expected)


@pytest.mark.parametrize("kind", ["csr_array", "csc_matrix", "coo_array", "lil_matrix"])
def test_a_sparse_matrix_gives_the_bits_of_the_array(served, kind):
    model, points, expected = served
    matrix = getattr(pytest.importorskip("scipy.sparse"), kind)(points)
    assert_same_answer(model.nearest(matrix, 3), expected)
    assert_same_bits(model.predict(matrix), expected[0][:, 0])


def test_a_dask_array_gives_lazy_arrays(served):
    model, points, expected = served
    array = pytest.importorskip("dask.array")
    labels, distances = model.nearest(array.from_array(points, ((250, 0, 450), (5, 7))), 3)
    assert labels.chunks == distances.chunks == ((250, 0, 450), (3,))
    assert_same_answer(array.compute(labels, distances), expected)
    assert_same_bits(distances[:5, 1].compute(), expected[1][:5, 1])


def test_a_shuffled_dask_frame_gives_frames_that_line_up_with_it(served):
    model, points, expected = served
    dask, pandas = pytest.importorskip("dask.dataframe"), pytest.importorskip("pandas")
    frame = dask.from_pandas(pandas.DataFrame(points).add_prefix("x"), 4).shuffle("x0")
    rows, labels, distances = dask.compute(frame, *model.nearest(frame, 3))
    assert rows.index.equals(labels.index) and rows.index.equals(distances.index)
    assert_same_answer((labels, distances), [part[rows.index] for part in expected])
    assert_same_bits(model.nearest(frame, 3)[0][1].compute().sort_index(), expected[0][:, 1])


def test_both_frames_of_a_dask_frame_come_from_one_ranking(served, monkeypatch):
    model, points, expected = served
    dask, pandas = pytest.importorskip("dask.dataframe"), pytest.importorskip("pandas")
    from kmeans_fast._sources.dask import tasks

    counts, nearest = [], tasks.nearest
    monkeypatch.setattr(
        tasks, "nearest", lambda *given: counts.append(len(given[2])) or nearest(*given)
    )
    frame = dask.from_pandas(pandas.DataFrame(points).add_prefix("x"), 4)
    labels, distances = dask.compute(*model.nearest(frame, 3), scheduler="synchronous")
    assert_same_answer((labels, distances), expected)
    assert (*labels.dtypes, *distances.dtypes) == (np.int32,) * 3 + (np.float64,) * 3
    assert sum(counts) == len(points)


@measures_memory
def test_no_table_of_all_distances_is_built():
    script = """
        import numpy as np
        from kmeans_fast import Model
        points = np.random.default_rng(0).random((20_000, 4))
        print(extra_megabytes(lambda: Model(points[:5000]).nearest(points, 2, threads=2))[0])
    """
    assert float(run_python(MEMORY, script)) < 20  # The table would take 800.


def test_ctrl_c_ends_a_long_call():
    script = """
        import numpy as np
        from kmeans_fast import Model
        model, points = Model(np.ones((20_000, 64))), np.zeros((100_000, 64), np.uint8)
        print(seconds_to_stop(lambda arm: (arm(), model.nearest(points, 2, threads=2)), 0.1))
    """
    assert float(run_python(INTERRUPT, script)) < 0.5
