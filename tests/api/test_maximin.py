import copy
import dataclasses
import pickle
import tracemalloc

import numpy as np
import pytest
from checks import (
    INTERRUPT,
    assert_same_bits,
    counts_threads,
    leaving_no_thread,
    native_threads,
    on_every_instruction_set,
    run_python,
)
from hard_data import KINDS, case, separated_blobs, small_lists
from hypothesis import given
from hypothesis import strategies as st

from kmeans_fast import fit, maximin, reference

WORKED = [(0, 0), (3, 8), (2, 2), (1, 1), (5, 3), (4, 8), (6, 3), (5, 4), (6, 4), (7, 5)]


def assert_same_result(actual, expected):
    __tracebackhide__ = True
    for field in reference.Maximin._fields:
        assert_same_bits(getattr(actual, field), getattr(expected, field), field)


def assert_labels_at_every_count(result, points):
    __tracebackhide__ = True
    points = np.asarray(points, np.float64)
    labels, least = np.zeros(len(points), int), np.full(len(points), np.inf)
    for label, centre in enumerate(result.centroids):
        distances = np.cumsum(np.square(points - centre), axis=1)[:, -1]  # in column order
        labels[distances < least] = label
        least = np.minimum(least, distances)
        assert np.array_equal(result.labels_at(label + 1), labels), label
    assert np.array_equal(result.labels, labels)


def test_the_worked_example_has_three_centres():
    result = maximin(WORKED)
    assert result.k == 3
    assert result.indices.tolist() == [0, 5, 6]
    assert result.centroids.tolist() == [[0, 0], [4, 8], [6, 3]]
    assert result.labels.tolist() == [0, 1, 0, 0, 2, 1, 2, 2, 2, 2]
    assert result.farthest.round(4).tolist() == [5.3852, 2.8284]
    assert result.thresholds.round(4).tolist() == [4.4721, 3.5063]
    assert repr(result) == "Maximin(k=3, points=10, dimensions=2)"
    assert result.labels.dtype == result.labels_at(2).dtype == np.int32


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("rows", "columns", "ratio"), [(61, 3, 0), (2051, 2, 0.2), (131, 19, 0.5), (1025, 1, 0.01)]
)
def test_hard_data_gives_the_bits_of_the_reference(kind, rows, columns, ratio):
    points, _ = case(kind, (rows, columns, 1))
    options = {"ratio": ratio, "max_clusters": 12 if ratio else None}
    expected = reference.maximin(points.tolist(), **options)
    for _, result in on_every_instruction_set(maximin, points, **options):
        assert_same_result(result, expected)
    assert_labels_at_every_count(result, points)


@given(small_lists(), st.sampled_from([0, 0.1, 0.5, 1, 7]), st.sampled_from([None, 1, 2, 3]))
def test_any_coordinates_give_the_bits_of_the_reference(lists, ratio, most):
    points = lists[0] + lists[1]
    result = maximin(points, ratio=ratio, max_clusters=most)
    assert_same_result(result, reference.maximin(points, ratio=ratio, max_clusters=most))
    assert_labels_at_every_count(result, points)


def test_points_within_rounding_of_halfway_between_two_centres_get_the_reference_labels():
    rng = np.random.default_rng(0)
    for _ in range(40):
        ends = rng.normal(size=(2, 7))
        middle = ends.mean(axis=0)
        points = np.vstack([ends, middle + rng.integers(-1, 2, (40, 7)) * np.spacing(middle)])
        assert_same_result(maximin(points), reference.maximin(points))


def test_a_candidate_exactly_at_the_typical_distance_is_refused():
    result = maximin([[0], [1], [2]])
    assert (result.k, result.farthest.tolist(), result.thresholds.tolist()) == (2, [1], [1])
    assert result.labels.tolist() == [0, 0, 1]


@pytest.mark.parametrize("points", [[[3, 4]], [[0.1, 0.3]] * 2000, [[1, 0], [1, 1e-200]]])
def test_identical_points_give_one_cluster(points):
    result = maximin(points)
    assert (result.k, result.indices.tolist()) == (1, [0])
    assert result.farthest.shape == result.thresholds.shape == (0,)
    assert result.labels_at(1).tolist() == [0] * len(points)


@pytest.mark.parametrize("kind", ["lattice", "duplicates", "blobs", "uint8"])
def test_neither_row_order_nor_threads_change_the_result(kind):
    points, _ = case(kind, (70_001, 4, 1))
    order = np.random.default_rng(1).permutation(len(points))
    shuffled = maximin(points[order], ratio=0.3, max_clusters=25)
    result = maximin(points, ratio=0.3, max_clusters=25, threads=1)
    for field in ("centroids", "farthest", "thresholds"):
        assert_same_bits(getattr(shuffled, field), getattr(result, field), field)
    assert np.array_equal(shuffled.labels, result.labels[order])
    assert_labels_at_every_count(shuffled, points[order])


def test_fit_refines_the_centres_to_the_classes():
    points, classes = separated_blobs([[0, 0], [20, 0], [0, 20], [20, 20]], 40, 1)
    refined = fit(points, maximin(points).centroids)
    assert len(set(zip(refined.labels, classes, strict=True))) == len(refined.centroids) == 4


def test_the_result_neither_changes_nor_depends_on_the_callers_array():
    points, _ = case("blobs", (300, 2, 1))
    original = points.copy()
    result = maximin(points, ratio=0.1)
    assert_same_bits(points, original)
    points[:] = np.nan
    result.labels_at(result.k)[:] = -1
    assert_same_result(result, reference.maximin(original, ratio=0.1))
    assert_labels_at_every_count(result, original)


@pytest.mark.parametrize(
    "clone", [lambda r: r, copy.deepcopy, lambda r: pickle.loads(pickle.dumps(r))]
)
def test_the_result_and_its_copies_are_immutable(clone):
    result = clone(maximin(WORKED))
    assert_same_result(result, reference.maximin(WORKED))
    assert_labels_at_every_count(result, WORKED)
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.k = 2
    for field in reference.Maximin._fields[1:]:
        with pytest.raises(ValueError, match="read-only"):
            getattr(result, field)[0] = 0


def test_a_pickle_names_no_private_module():
    assert b"kmeans_fast._" not in pickle.dumps(maximin(WORKED))


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float16, ">f8", object])
def test_any_dtype_and_layout_gives_the_result_of_a_clean_array(dtype):
    assert_same_result(maximin(np.array(WORKED, dtype, order="F")), maximin(WORKED))


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_data_frame_gives_the_result_of_a_clean_array(library):
    frame = pytest.importorskip(library).DataFrame(np.array(WORKED))
    assert_same_result(maximin(frame), maximin(WORKED))


def _closing_in(rows):
    """Each new centre takes all the rows at zero from the one before."""
    return np.concatenate([0.4 ** np.arange(300.0), np.zeros(rows - 300)])[:, None]


@pytest.mark.parametrize(
    ("points", "count"),
    [
        (np.random.default_rng(0).random((20_000, 24)), 500),
        (np.random.default_rng(0).random((40_000, 2)), 2000),
        (_closing_in(40_000), 300),
    ],
    ids=["wide", "many centres", "all move"],
)
def test_memory_is_a_few_bytes_a_point_even_for_many_centres(points, count):
    tracemalloc.start()
    result = maximin(points, ratio=0, max_clusters=count)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.k == count
    assert peak < 40 * len(points) + 2 * result.centroids.nbytes


def test_the_labels_are_remembered_when_most_rows_move_at_every_count():
    points = np.random.default_rng(0).permutation(_closing_in(1500))
    result = maximin(points, ratio=0, max_clusters=40)
    assert np.bincount(result.labels).argmax() > 0
    assert_labels_at_every_count(result, points)


@counts_threads
def test_no_thread_outlives_the_call():
    points, _ = case("noise", (200_000, 4, 1))
    with leaving_no_thread():
        maximin(points)


def test_ctrl_c_ends_a_long_call_within_half_a_second():
    printed = run_python(
        INTERRUPT,
        """
        import numpy as np
        from kmeans_fast import maximin
        points = np.random.default_rng(0).random((200_000, 30))
        def call(start_timer):
            start_timer()
            maximin(points, ratio=0)
        print(seconds_to_stop(call, after=0.2))
        assert maximin([[0], [2]]).k == 2
        """,
        OMP_NUM_THREADS="2",
    )
    assert float(printed) / 2 < 0.5


@pytest.mark.parametrize(
    ("points", "options", "error", "message"),
    [
        ([], {}, ValueError, "points is empty"),
        ([[0], [np.nan]], {}, ValueError, r"points\[1\]\[0\] is NaN"),
        ([[0], [1e200]], {}, ValueError, "above 1e150"),
        ([[0], [1e-200]], {}, ValueError, "below 1e-150"),
        (WORKED, {"ratio": -0.1}, ValueError, "ratio must be a finite number from 0 up"),
        (WORKED, {"ratio": np.nan}, ValueError, "ratio must be a finite"),
        (WORKED, {"ratio": np.inf}, ValueError, "ratio must be a finite"),
        (WORKED, {"ratio": 10**400}, ValueError, "ratio is too large"),
        (WORKED, {"ratio": "0.5"}, TypeError, "ratio is the text"),
        (WORKED, {"ratio": None}, TypeError, "ratio is None"),
        (WORKED, {"ratio": True}, TypeError, "ratio must be a number"),
        (WORKED, {"ratio": [0.5]}, TypeError, "ratio must be a number"),
        (WORKED, {"max_clusters": 0}, ValueError, "max_clusters must be at least 1"),
        (WORKED, {"max_clusters": 2.0}, TypeError, "max_clusters must be an integer"),
    ],
)
def test_bad_input_is_named(points, options, error, message):
    with pytest.raises(error, match=message):
        maximin(points, **options)


@pytest.mark.parametrize(
    ("count", "error", "message"),
    [
        (0, ValueError, "at least 1"),
        (4, ValueError, "which is 3, not 4"),
        (2.0, TypeError, "count"),
    ],
)
def test_labels_at_refuses_a_count_that_never_was(count, error, message):
    with pytest.raises(error, match=message):
        maximin(WORKED).labels_at(count)


@pytest.mark.parametrize(("most", "count"), [(None, 60), (7, 7)])
def test_progress_has_a_step_for_each_centre_and_wide_noise_is_all_centres(most, count):
    points, steps = np.random.default_rng(0).normal(size=(60, 50)), []
    assert maximin(points, max_clusters=most, progress=lambda *step: steps.append(step)).k == count
    assert steps == [("seeding", done + 1, most) for done in range(count)]


@counts_threads
@pytest.mark.parametrize("threads", [1, 3])
def test_the_threads_asked_for_are_started(threads):
    points, seen = np.random.default_rng(0).random((300_000, 6)), set()
    with leaving_no_thread() as before:
        maximin(
            points,
            max_clusters=5,
            threads=threads,
            progress=lambda *_: seen.update(native_threads()),
        )
    assert len(seen - before) == threads - 1


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_callback_that_spoils_the_points_gets_an_error(value):
    points = np.random.default_rng(0).random((100, 3))
    with pytest.raises(ValueError, match="points changed during the call"):
        maximin(points, progress=lambda *_: points.fill(value))


@pytest.mark.parametrize(("name", "error"), [("threads", ValueError), ("progress", TypeError)])
def test_bad_threads_or_progress_are_refused(name, error):
    with pytest.raises(error, match=f"^{name} must be"):
        maximin([[0], [1]], **{name: 0})
