import dataclasses
import pickle

import numpy as np
import pytest
from checks import assert_same_bits, on_every_instruction_set
from hard_data import KINDS, case, separated_blobs

from kmeans_fast import choose_k, fit, reference
from kmeans_fast._refine import Beginning
from kmeans_fast._start import Search

POINTS, CLASSES = separated_blobs([[0, 0], [12, 0], [0, 12], [12, 12], [24, 6]], 40, 1)


def bend_by_the_book(inertias, k, scale=np.log):
    """`inertias` starts at one cluster."""
    at = dict(enumerate(inertias, 1))
    after = max(
        (at[j - 1] - at[j]) / at[k] / (scale(j) - scale(j - 1)) for j in range(k + 1, k + 4)
    )
    return np.log(at[k - 1] / at[k]) / (scale(k) - scale(k - 1)) / after


def assert_same_choice(actual, expected):
    __tracebackhide__ = True
    for field in ("k", "candidates", "scores", "inertias", "at_edge", "clear"):
        assert_same_bits(getattr(actual, field), getattr(expected, field), field)
    for k in expected.candidates:
        assert_same_bits(actual.model_for(k).centroids, expected.model_for(k).centroids)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("centres", "sizes"),
    [
        ([[10 * x, 10 * y] for x in range(6) for y in range(6)], 30),
        (15 * np.eye(9), 25),
        ([[0], [7], [100]], 100),
        (8 * np.eye(3, 200), 60),
        ([[0, 0], [15, 0], [0, 15], [60, 60], [80, 60]], [500, 500, 500, 20, 20]),
    ],
    ids=["grid", "nine dimensions", "line", "wide", "unbalanced"],
)
def test_the_true_clusters_are_chosen(centres, sizes, seed):
    points, classes = separated_blobs(centres, sizes, 1)
    result = choose_k(points, range(1, 45), seed=seed)
    assert (result.k, result.at_edge, result.clear) == (len(centres), False, True)
    assert len(set(zip(result.clustering.labels, classes, strict=True))) == result.k


SHAPELESS = {
    "line": lambda random: random.random((400, 1)),
    "square, which bends at 4": lambda random: random.random((2000, 2)),
    "plank, which bends at 2": lambda random: random.random((800, 6)) * [3, 1, 1, 1, 1, 1],
    "bell": lambda random: random.normal(size=(500, 3)),
    "skewed": lambda random: random.lognormal(size=(500, 2)),
    "skewed, correlated": lambda random: np.exp(
        0.5 * (random.normal(size=(800, 1)) + random.normal(size=(800, 10)))
    ),
    "counts": lambda random: random.poisson(20, (1000, 1)),
    "ratings": lambda random: random.integers(1, 6, (1000, 2)),
    "more columns than rows": lambda random: random.normal(size=(60, 900)),
    "one remote row": lambda random: np.vstack([random.normal(size=(300, 2)), [[90, 0]]]),
}


@pytest.mark.parametrize("name", SHAPELESS)
def test_shapeless_data_is_one_cluster(name):
    points = SHAPELESS[name](np.random.default_rng(0))
    result = choose_k(points, range(1, 21))
    assert (result.k, result.clear, result.at_edge, len(result.levels)) == (1, False, False, 0)
    assert result.clustering.sizes.tolist() == [len(points)]
    assert "no natural groups" in repr(result)
    without = choose_k(points)
    assert "a convenient cut and not natural groups" in repr(without)
    assert without.clear is False
    assert without.k == 2 + result.scores[1:].argmax()


def test_heavy_weights_do_not_turn_chance_gaps_into_clusters():
    points = np.random.default_rng(0).normal(size=(60, 900))
    assert choose_k(points, range(1, 6), weights=np.full(60, 1000)).k == 1


@pytest.mark.parametrize("effort", ["quick", "normal", "thorough"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_topics_of_falling_size_are_counted_at_every_effort(metric, effort):
    means = np.random.default_rng(0).normal(size=(8, 200)) * 0.8
    points, _ = separated_blobs(means, 200 // np.arange(1, 9), 1)
    assert choose_k(points, range(1, 12), effort=effort, metric=metric).k == 8


def test_each_level_of_nested_groups_stands_out():
    means = [[40 * x, 8 * y] for x in range(3) for y in range(2)]
    result = choose_k(separated_blobs(means, 60, 1)[0])
    assert (result.k, result.levels.tolist()) == (6, [3, 6])
    assert "levels=[3, 6]" in repr(result)


def test_a_finer_level_wins_over_a_somewhat_sharper_bend():
    points, _ = separated_blobs(10 * np.eye(4, 20), [150, 150, 150, 7], 1)
    result = choose_k(points, range(1, 21))
    assert (result.k, result.levels.tolist()) == (4, [3, 4])
    assert bend_by_the_book(result.inertias, 3) > bend_by_the_book(result.inertias, 4)


def test_a_group_that_the_search_finds_one_count_late_is_mended(monkeypatch):
    found, best = Search.begin, fit(POINTS, 5)
    poor = np.array([[-1, 0], [1, 0], [12, 0], [0, 12], [18, 9]], float)
    assert fit(POINTS, poor).inertia > 2 * best.inertia
    monkeypatch.setattr(
        Search,
        "begin",
        lambda self, k, bar: Beginning(poor.copy()) if k == 5 else found(self, k, bar),
    )
    assert_same_bits(choose_k(POINTS).clustering.centroids, best.centroids)


def test_more_groups_than_any_candidate_are_not_called_one_cluster():
    result = choose_k(separated_blobs(12 * np.eye(30), 30, 1)[0], range(1, 21))
    assert result.clear and result.k > 1


@pytest.mark.parametrize("last", [10, 20, 25, 30])
def test_lying_at_the_edge_earns_no_score(last):
    random = np.random.default_rng(0)
    points = np.c_[random.normal(size=(1000, 2)), random.random((1000, 5)) < 0.3]
    result = choose_k((points - points.mean(axis=0)) / points.std(axis=0), range(2, last + 1))
    assert result.k < 10
    assert not result.at_edge and not result.clear


@pytest.mark.parametrize(("name", "counts"), [("breast_cancer", [2]), ("digits", range(8, 13))])
def test_real_classes_that_overlap_are_clear(name, counts):
    points = getattr(pytest.importorskip("sklearn.datasets"), f"load_{name}")().data
    if name == "breast_cancer":
        points = points / points.std(axis=0)
    for result in (choose_k(points), choose_k(points, range(1, 21))):
        assert result.clear and result.k in counts
        assert result.levels.tolist() == [result.k]


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_faint_topics_in_text_are_counted(metric):
    sparse = pytest.importorskip("scipy.sparse")
    random = np.random.default_rng(0)
    own = random.integers(3, size=(1500, 1)) * 300 + random.integers(300, size=(1500, 12))
    words = np.hstack([own, random.integers(5000, size=(1500, 40))])
    places = (np.repeat(np.arange(1500), words.shape[1]), words.ravel())
    result = choose_k(sparse.csr_array((np.ones(words.size), places)), metric=metric)
    assert (result.k, result.clear) == (3, True)


def test_a_handful_of_rows_is_enough_for_plain_groups():
    assert choose_k([[1, 2], [1, 4], [1, 0], [10, 2], [10, 4], [10, 0]]).k == 2


@pytest.mark.parametrize(("scale", "offset"), [(1, 1e10), (1e140, 0), (1e-140, 0)])
def test_neither_place_nor_scale_changes_the_answer(scale, offset):
    result = choose_k(POINTS * scale + offset)
    assert result.k == 5
    assert result.scores[3] == pytest.approx(choose_k(POINTS).scores[3], rel=0.2)


def test_the_curves_belong_to_the_candidates():
    result = choose_k(POINTS, range(1, 21))
    assert result.candidates.tolist() == list(range(1, 21))
    assert result.candidates[result.scores.argmax()] == result.k == 5
    assert result.inertias[4] == result.clustering.inertia
    assert (np.diff(result.inertias) < 0).all()
    assert result.scores[0] == 1
    for k in range(2, 18):
        bend = bend_by_the_book(result.inertias, k, np.log if k == 5 else np.sqrt)
        if k == 5 or k not in result.levels:
            expected = bend if k == 5 else bend / (1 + bend)
            assert result.scores[k - 1] == pytest.approx(expected, rel=1e-9)


def test_the_centroids_of_every_candidate_are_kept():
    result = choose_k(POINTS, [1, 3, 5, 8])
    kept = [result.model_for(k).centroids for k in result.candidates]
    assert [fit(POINTS, start, max_iterations=0).inertia for start in kept] == [*result.inertias]
    assert_same_bits(kept[2], result.clustering.centroids)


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
    assert (np.isfinite(result.scores) & (result.scores >= 0)).all()


@pytest.mark.parametrize(
    ("candidates", "k", "at_edge"),
    [([3, 4, 5], 5, True), ([5, 6, 7], 5, True), ([5], 5, True), ([2, 5, 19], 5, False)],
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
    assert choose_k(points, [0, 1, 2, 3, 4, 5, 10**6]).candidates.tolist() == [1, 2, 3]


@pytest.mark.parametrize("points", [[[3, 4]], [[3, 4]] * 9, [[0], [1]] * 9])
def test_one_cluster_can_always_be_scored(points):
    result = choose_k(points, range(1, 10**30))
    assert (result.k, result.candidates.tolist(), result.clear) == (1, [1], False)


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


def test_equal_weights_below_one_score_as_none_do():
    result = choose_k(POINTS, weights=np.full(len(POINTS), 1 / 256))
    assert result.k == 5
    assert result.scores.max() == pytest.approx(choose_k(POINTS).scores.max(), rel=0.05)


def test_cosine_scores_the_unit_rows():
    points, classes = separated_blobs(20 * np.eye(6), 30, 1)
    points *= np.random.default_rng(0).lognormal(sigma=2, size=(len(points), 1))
    result = choose_k(points, metric="cosine")
    assert (result.k, result.clustering.metric) == (6, "cosine")
    assert len(set(zip(result.clustering.labels, classes, strict=True))) == 6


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
        ({"candidates": []}, ValueError, "candidates has no count of 1 or more"),
        ({"candidates": [0]}, ValueError, "candidates has no count of 1 or more"),
        ({"candidates": [200]}, ValueError, "distinct points, and points has 200"),
        ({"points": [[0], [1]] * 9, "candidates": [2]}, ValueError, "and points has 2"),
        ({"points": [[0]] * 9, "candidates": [2]}, ValueError, "and points has 1"),
        ({"points": [[0], [1], [np.nan]]}, ValueError, r"points\[2\]\[0\] is NaN"),
        ({"points": POINTS * 1e-200}, ValueError, "below 1e-150"),
        ({"metric": "manhattan"}, ValueError, "metric must be"),
        ({"effort": "high"}, ValueError, "effort must be"),
        ({"seed": -1}, ValueError, "seed must be at least 0"),
    ],
)
def test_bad_input_is_named(changes, error, message):
    with pytest.raises(error, match=message):
        choose_k(**{"points": POINTS} | changes)
