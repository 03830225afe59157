import dataclasses
import pickle

import numpy as np
import pytest
from checks import assert_same_bits, on_every_instruction_set
from hard_data import KINDS, case, separated_blobs

from kmeans_fast import choose_k, fit, reference

POINTS, CLASSES = separated_blobs([[0, 0], [12, 0], [0, 12], [12, 12], [24, 6]], 40, 1)


def score_by_the_book(points, labels):
    groups = [points[labels == label] for label in np.unique(labels)]
    between = sum(len(g) * np.sum((g.mean(axis=0) - points.mean(axis=0)) ** 2) for g in groups)
    within = sum(np.sum((g - g.mean(axis=0)) ** 2) for g in groups)
    return between / (len(groups) - 1) / (within / (len(points) - len(groups)))


def assert_same_choice(actual, expected):
    __tracebackhide__ = True
    for field in ("k", "candidates", "scores", "inertias", "at_edge"):
        assert_same_bits(getattr(actual, field), getattr(expected, field), field)
    assert_same_bits(actual.clustering.centroids, expected.clustering.centroids)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("centres", "sizes"),
    [
        ([[10 * x, 10 * y] for x in range(6) for y in range(6)], 30),
        (15 * np.eye(9), 25),
        ([[0, 0], [15, 0], [0, 15], [60, 60], [80, 60]], [500, 500, 500, 20, 20]),
    ],
    ids=["grid", "nine dimensions", "unbalanced"],
)
def test_the_true_clusters_are_chosen(centres, sizes, seed):
    points, classes = separated_blobs(centres, sizes, 1)
    result = choose_k(points, range(2, 45), seed=seed)
    assert (result.k, result.at_edge) == (len(centres), False)
    assert len(set(zip(result.clustering.labels, classes, strict=True))) == result.k


def test_the_curves_belong_to_the_candidates():
    result = choose_k(POINTS)
    assert result.candidates.tolist() == list(range(2, 21))
    assert result.candidates[result.scores.argmax()] == result.k == 5
    assert result.inertias[3] == result.clustering.inertia
    assert result.scores[3] == pytest.approx(score_by_the_book(POINTS, CLASSES), rel=1e-12)
    k, within = result.candidates, result.inertias
    between = np.sum((POINTS - POINTS.mean(axis=0)) ** 2) - within
    np.testing.assert_allclose(result.scores, between / (k - 1) / (within / (200 - k)), rtol=1e-12)
    assert (np.diff(within) < 0).all()


def test_every_candidate_is_clustered_about_as_well_as_by_fit():
    result = choose_k(POINTS, [2, 3, 4, 5, 6, 12, 30])
    for k, inertia in zip(result.candidates, result.inertias, strict=True):
        assert inertia < 1.05 * fit(POINTS, k).inertia, k


@pytest.mark.parametrize("kind", KINDS)
def test_on_hard_data_the_winner_is_a_sorted_fixed_point_of_the_reference(kind):
    points, _ = case(kind, (90, 3, 1))
    points[:3] = [[0, 0, 0], points[3] // 2, points[3] // 2 + 1]  # Three distinct rows at least.
    points[3] += 2
    result = choose_k(points, range(2, 8))
    clustering = result.clustering
    expected = reference.fit(points, clustering.centroids)
    assert_same_bits(clustering.centroids, expected.centroids)
    assert clustering.labels.tolist() == expected.labels
    assert clustering.inertia == expected.inertia
    assert expected.centroids == sorted(expected.centroids)
    assert len(clustering.sizes) == result.k
    assert clustering.sizes.min() > 0
    assert (result.scores > 0).all()


@pytest.mark.parametrize(
    ("candidates", "k", "at_edge"),
    [([2, 3, 4], 4, True), ([5, 6, 7], 5, True), ([5], 5, True), ([2, 5, 19], 5, False)],
)
def test_a_winner_at_the_edge_is_reported(candidates, k, at_edge):
    result = choose_k(POINTS, candidates)
    assert result.k == k
    assert result.at_edge is at_edge
    assert ("edge" in repr(result)) is at_edge


def test_candidates_may_come_in_any_order_and_container():
    expected = choose_k(POINTS, [3, 5, 8])
    for candidates in ([8, 3, 5, 3], np.array([5, 8, 3], np.uint8), {3, 5, 8}, iter([3, 5, 8])):
        assert_same_choice(choose_k(POINTS, candidates), expected)


def test_candidates_that_cannot_be_scored_are_left_out():
    points = [[0], [1], [5], [20]] * 10
    assert choose_k(points, [0, 1, 2, 3, 4, 5, 10**6]).candidates.tolist() == [2, 3]


def test_rows_without_weight_or_distance_are_not_distinct():
    points = [[0], [1e-200], [1], [5], [20], [99]]
    assert choose_k(points, weights=[1, 1, 1, 1, 1, 0]).candidates.tolist() == [2, 3]


def test_neither_row_order_nor_threads_nor_instruction_set_change_the_result():
    points, _ = case("blobs", (6000, 4, 1))
    expected = choose_k(points, range(2, 9), threads=1)
    shuffled = np.random.default_rng(0).permutation(points)
    for _, result in on_every_instruction_set(choose_k, shuffled, range(2, 9), threads=3):
        assert_same_choice(result, expected)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_whole_weight_is_so_many_copies(metric):
    weights = np.random.default_rng(0).integers(4, size=len(POINTS))
    assert_same_choice(
        choose_k(POINTS, range(2, 9), weights=weights, metric=metric),
        choose_k(np.repeat(POINTS, weights, axis=0), range(2, 9), metric=metric),
    )


def test_weights_that_sum_to_one_score_as_none_do():
    result = choose_k(POINTS, weights=np.full(len(POINTS), 1 / len(POINTS)))
    assert result.k == 5
    assert result.scores.max() == pytest.approx(choose_k(POINTS).scores.max(), rel=1e-12)


def test_cosine_scores_the_unit_rows():
    points, classes = separated_blobs(20 * np.eye(6), 30, 1)
    points *= np.random.default_rng(0).lognormal(sigma=2, size=(len(points), 1))
    result = choose_k(points, metric="cosine")
    units = points / np.linalg.norm(points, axis=1, keepdims=True)
    assert (result.k, result.clustering.metric) == (6, "cosine")
    assert result.scores.max() == pytest.approx(score_by_the_book(units, classes), rel=1e-12)


def test_a_data_frame_gives_the_result_of_an_array_and_its_column_names():
    frame = pytest.importorskip("pandas").DataFrame(POINTS, columns=["x", "y"])
    result = choose_k(frame)
    assert_same_choice(result, choose_k(POINTS.tolist()))
    assert result.clustering.columns == ("x", "y")


def test_progress_counts_the_candidates():
    calls = []
    choose_k(POINTS, [2, 4, 6], progress=lambda *call: calls.append(call))
    assert calls[-1] == ("choosing", 3, 3)


def test_the_result_and_its_pickle_are_immutable():
    original = choose_k(POINTS)
    assert b"kmeans_fast._" not in pickle.dumps(original)
    for result in (original, pickle.loads(pickle.dumps(original))):
        assert_same_choice(result, original)
        with pytest.raises(dataclasses.FrozenInstanceError):
            result.k = 2
        for array in (result.candidates, result.scores, result.inertias, result.clustering.labels):
            assert not array.flags.writeable


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"candidates": 5}, TypeError, "candidates must be counts"),
        ({"candidates": [2, 2.5]}, TypeError, r"candidates\[1\] must be an integer"),
        ({"candidates": []}, ValueError, "candidates has no count of 2 or more"),
        ({"candidates": [1]}, ValueError, "candidates has no count of 2 or more"),
        ({"candidates": [200]}, ValueError, "distinct points, and points has 200"),
        ({"points": [[0], [1]] * 9}, ValueError, "distinct points, and points has 2"),
        ({"points": [[0]] * 9}, ValueError, "distinct points, and points has 1"),
        ({"points": [[0], [1], [np.nan]]}, ValueError, r"points\[2\]\[0\] is NaN"),
        ({"points": POINTS * 1e-200}, ValueError, "below 1e-150"),
        ({"metric": "manhattan"}, ValueError, "metric must be"),
        ({"seed": -1}, ValueError, "seed must be at least 0"),
    ],
)
def test_bad_input_is_named(changes, error, message):
    with pytest.raises(error, match=message):
        choose_k(**{"points": POINTS} | changes)
