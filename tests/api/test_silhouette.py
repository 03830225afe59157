import pickle
import signal
import sys
import threading

import numpy as np
import pytest
from checks import assert_same_bits, leaving_no_thread, on_every_instruction_set
from hard_data import separated_blobs

from kmeans_fast import choose_k, fit, maximin, silhouette

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

POINTS, CLASSES = separated_blobs([[1, 1, 0], [4, 1, 0], [1, 5, 2]], [300, 250, 40], 1)
METRICS = ["euclidean", "cosine"]


def by_the_book(points, labels, metric="euclidean"):
    points = np.asarray(points, np.float64)
    if metric == "cosine":
        points = points / np.linalg.norm(points, axis=1, keepdims=True)
    values = np.zeros(len(points))
    for row, label in enumerate(labels):
        squares = np.sum((points - points[row]) ** 2, axis=1)
        distances = squares / 2 if metric == "cosine" else np.sqrt(squares)
        sums, sizes = np.bincount(labels, distances), np.bincount(labels)
        others = (sizes > 0) & (np.arange(len(sizes)) != label)
        if sizes[label] > 1:
            a, b = sums[label] / (sizes[label] - 1), (sums[others] / sizes[others]).min()
            values[row] = (b - a) / (max(a, b) or 1)
    return values


def assert_close(actual, expected):
    __tracebackhide__ = True
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(
    ("rows", "width", "clusters"),
    [(3, 2, 2), (17, 3, 9), (256, 2, 2), (257, 5, 200), (800, 33, 7), (150, 9000, 3)],
)
def test_values_follow_the_definition_with_or_without_a_sample(rows, width, clusters, metric):
    random = np.random.default_rng(0)
    points, labels = random.normal(size=(rows, width)), random.integers(clusters, size=rows)
    labels[:2] = 0, 1
    expected = by_the_book(points, labels, metric)
    whole = silhouette(points, labels, metric=metric)
    assert_close(whole.values, expected)
    assert_close(whole.mean, expected.mean())
    assert_close(whole.by_cluster, [expected[labels == c].mean() for c in np.unique(labels)])
    assert (whole.error, whole.rows.tolist()) == (0, list(range(rows)))
    part = silhouette(points, labels, metric=metric, sample=rows * 2 // 3)
    assert len(set(part.rows)) == rows * 2 // 3
    assert_close(part.values, expected[part.rows])
    assert part.labels.tolist() == labels[part.rows].tolist()


@pytest.mark.parametrize("metric", METRICS)
def test_values_are_those_of_scikit_learn(metric):
    theirs = pytest.importorskip("sklearn.metrics").silhouette_samples
    expected = theirs(POINTS, CLASSES, metric=metric)
    np.testing.assert_allclose(silhouette(POINTS, CLASSES, metric=metric).values, expected, 0, 1e-9)


@pytest.mark.parametrize("sample", [None, 100])
@pytest.mark.parametrize(("scale", "offset"), [(1, 1e12), (2.0**480, 0), (2.0**-480, 0)])
def test_neither_place_nor_scale_matters(scale, offset, sample):
    points = np.rint(POINTS * 64) / 64
    result = silhouette(points * scale + offset, CLASSES, sample=sample)
    assert_close(result.values, by_the_book(points, CLASSES)[result.rows])


@pytest.mark.parametrize("sample", [None, 500])
def test_a_remote_row_costs_the_others_no_precision(sample):
    points = POINTS.copy()
    points[-1] = 1e14
    result = silhouette(points, CLASSES, sample=sample)
    assert_close(result.values, by_the_book(points, CLASSES)[result.rows])


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("sample", [None, 5])
def test_lone_rows_and_rows_on_another_cluster_score_zero(metric, sample):
    points, labels = [[1, 2]] * 4 + [[5, 1], [3, 9], [3, 9]], [0, 0, 1, 1, 2, 3, 3]
    result = silhouette(points, labels, metric=metric, sample=sample)
    assert result.values.tolist() == [int(row > 4) for row in result.rows]


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("sample", [None, 77])
def test_neither_order_nor_threads_nor_instruction_set_change_the_bits(metric, sample):
    points, classes = separated_blobs(np.eye(4, 6) * 3, 400, 1)
    options = {"metric": metric, "sample": sample}
    expected = silhouette(points, classes, threads=1, **options)
    order = np.random.default_rng(0).permutation(len(points))
    shuffled = points[order], classes[order]
    for _, result in on_every_instruction_set(silhouette, *shuffled, threads=3, **options):
        assert_same_bits(result.values[np.argsort(order[result.rows])], expected.values)
        assert (result.mean, result.error) == (expected.mean, expected.error)


@pytest.mark.parametrize("dtype", [np.float32, np.uint8])
@pytest.mark.parametrize("sample", [None, 50])
def test_narrow_types_give_the_bits_of_doubles(dtype, sample):
    points = (POINTS * 10 + 50).astype(dtype)
    found, expected = (silhouette(p, CLASSES, sample=sample) for p in (points, points.tolist()))
    assert_same_bits(found.values, expected.values)


def test_the_error_is_the_spread_of_the_means_of_samples():
    results = [silhouette(POINTS, CLASSES, sample=300, seed=seed) for seed in range(150)]
    means, error = [r.mean for r in results], np.mean([r.error for r in results])
    assert np.std(means) == pytest.approx(error, rel=0.15)
    assert np.mean(means) == pytest.approx(silhouette(POINTS, CLASSES).mean, abs=error / 4)


def test_a_sample_of_all_rows_or_more_is_exact():
    result = silhouette(POINTS, CLASSES, sample=10**30)
    assert_same_bits(result.values, silhouette(POINTS, CLASSES).values)
    assert result.error == 0


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("sample", [None, 60])
def test_rows_of_no_cluster_are_left_out_whatever_they_hold(metric, sample):
    points, labels = POINTS.copy(), CLASSES.copy()
    labels[::5], points[::10] = -1, np.nan
    result = silhouette(points, labels, metric=metric, sample=sample)
    kept = np.flatnonzero(labels >= 0)
    expected = silhouette(points[kept], labels[kept], metric=metric, sample=sample)
    assert result.rows.tolist() == kept[expected.rows].tolist()
    assert_same_bits(result.values, expected.values)


def test_a_zero_row_has_no_cosine_silhouette():
    result = silhouette(np.vstack([[0, 0, 0], POINTS]), [0, *CLASSES], metric="cosine")
    assert result.rows[0] == 1
    assert_same_bits(result.values, silhouette(POINTS, CLASSES, metric="cosine").values)


def test_a_result_brings_its_labels_and_its_metric_unless_one_is_given():
    for result in (fit(POINTS, 3), maximin(POINTS), choose_k(POINTS, [2, 3])):
        labels = getattr(result, "clustering", result).labels
        assert_close(silhouette(POINTS, result).values, by_the_book(POINTS, labels))
    result = fit(POINTS, 3, metric="cosine")
    assert_close(silhouette(POINTS, result).values, by_the_book(POINTS, result.labels, "cosine"))
    given = silhouette(POINTS, result, metric="euclidean")
    assert_close(given.values, by_the_book(POINTS, result.labels))


@pytest.mark.parametrize("sample", [None, 500])
def test_an_empty_cluster_of_a_result_keeps_its_place(sample):
    clustering = fit(POINTS, [[1, 1, 0], [99, 99, 99], [4, 1, 0]])
    result = silhouette(POINTS, clustering, sample=sample)
    assert np.isnan(result.by_cluster).tolist() == [False, True, False]
    assert_close(result.values, by_the_book(POINTS, clustering.labels)[result.rows])


@pytest.mark.parametrize("names", [["a", "b", "c"], [3, 70, 10**12], [1.0, 2.0, 5.0]])
@pytest.mark.parametrize("container", [list, np.array, lambda values: np.array(values, object)])
def test_labels_may_be_text_or_skip_numbers(names, container):
    result = silhouette(POINTS, container([names[c] for c in CLASSES]))
    assert result.clusters.tolist() == names
    assert_same_bits(result.by_cluster, silhouette(POINTS, CLASSES).by_cluster)


def test_too_many_pairs_are_refused_before_the_points_are_read():
    labels = np.arange(200_001) % 2
    with pytest.raises(ValueError, match=r"20,000,100,000 pairs.*give sample"):
        silhouette(np.full((len(labels), 2), np.nan), labels)
    points = np.column_stack([labels, 1 - labels])
    assert silhouette(points, labels, sample=20).mean == 1
    assert silhouette(points, labels, metric="cosine").mean == 1


@pytest.mark.parametrize(
    ("options", "rows"), [({}, 590), ({"sample": 9}, 9), ({"metric": "cosine"}, 590)]
)
def test_progress_rises_to_the_count_of_rows(options, rows):
    calls = []
    silhouette(POINTS, CLASSES, progress=lambda *call: calls.append(call), **options)
    assert calls == sorted(calls)
    assert calls[0][1] < rows
    assert calls[-1] == ("measuring", rows, rows)


@pytest.mark.skipif(sys.platform == "win32", reason="needs pthread_kill")
@pytest.mark.parametrize("sample", [None, 90_000])
def test_ctrl_c_ends_the_call_and_its_threads(sample, request):
    # A process that was started in the background ignores the signal.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, previous))
    points, calls = np.random.default_rng(0).random((100_000, 16)), []
    timer = threading.Timer(0.01, signal.pthread_kill, [threading.get_ident(), signal.SIGINT])

    def report(*call):
        calls.append(call)
        if len(calls) == 1:
            timer.start()

    with leaving_no_thread():
        with pytest.raises(KeyboardInterrupt):
            silhouette(points, points[:, 0] > 0.5, sample=sample, progress=report)
        timer.join()
    assert calls[-1][1] < calls[-1][2] / 2


def test_the_result_pickles_by_its_public_name_and_is_immutable():
    data = pickle.dumps(silhouette(POINTS, CLASSES, sample=50))
    result = pickle.loads(data)
    assert b"kmeans_fast._" not in data
    assert repr(result).endswith(f"error={result.error:.2g}, clusters=3, rows=50)")
    assert not result.values.flags.writeable


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"labels": [0, 0, 0]}, ValueError, "only 1 cluster"),
        ({"labels": [0, -1, 0]}, ValueError, "only 1 cluster"),
        ({"labels": [-1, -1, -1]}, ValueError, "labels are all -1"),
        ({"labels": [0, 1]}, ValueError, r"shape \(2,\), but points has 3 rows"),
        ({"labels": [0, 1, -1, 1]}, ValueError, r"shape \(4,\), but points has 3 rows"),
        ({"labels": [[0], [1], [1]]}, ValueError, r"shape \(3, 1\)"),
        ({"labels": [0, [1], 1]}, TypeError, r"labels\[1\] is \[1\]"),
        ({"labels": [0, -2, 1]}, ValueError, r"labels\[1\] is -2"),
        ({"labels": [0, np.nan, 1]}, TypeError, r"labels\[1\] is nan"),
        ({"labels": ["a", np.nan, "b"]}, TypeError, r"labels\[1\] is nan"),
        ({"labels": [0, 1, None]}, TypeError, r"labels\[2\] is None"),
        ({"labels": 3}, TypeError, "labels must be a result"),
        ({"points": [[0], [np.inf], [1]]}, ValueError, r"points\[1\]\[0\] is infinity"),
        ({"points": [[0], [1e-200], [0]]}, ValueError, "below 1e-150"),
        ({"sample": 1}, ValueError, "sample must be at least 2"),
        ({"sample": 0.5}, TypeError, "sample must be an integer"),
        ({"metric": "manhattan"}, ValueError, "metric must be"),
    ],
)
def test_bad_input_is_named(changes, error, message):
    with pytest.raises(error, match=message):
        silhouette(**{"points": [[0], [1], [5]], "labels": [0, 0, 1]} | changes)
