"""Ways in which other libraries' fits have failed their users."""

import numpy as np
import oracle
import pytest
from checks import assert_same_bits, assert_same_fit
from hard_data import STRATEGY_SHAPES, case, separated_blobs

from kmeans_fast import fit

every_strategy = pytest.mark.parametrize("strategy", STRATEGY_SHAPES)


def assert_finds(labels, classes):
    pairs = set(zip(labels.tolist(), classes.tolist(), strict=True))
    assert len(pairs) == len(set(labels.tolist())) == len(set(classes.tolist()))


def test_every_blob_of_a_grid_is_found_for_any_seed():
    points, classes = separated_blobs([[x, y] for x in range(6) for y in range(6)], 40, 0.1)
    for seed in range(30):
        assert_finds(fit(points, 36, seed=seed).labels, classes)


@every_strategy
@pytest.mark.parametrize("kind", ["noise", "lattice", "tenths"])
def test_shuffled_rows_give_the_same_clustering(kind, strategy):
    points, start = case(kind, STRATEGY_SHAPES[strategy])
    order = np.random.default_rng(0).permutation(len(points))
    expected = fit(points, len(start))
    assert_same_fit(fit(points[order], len(start)), expected, labels=expected.labels[order])


@every_strategy
def test_far_rows_of_weight_zero_are_as_if_absent_but_get_a_label(strategy):
    points, start = case("blobs", STRATEGY_SHAPES[strategy])
    far = points[:20] * 1e30
    weights = np.repeat([0, 1], [len(far), len(points)])
    expected = fit(points, len(start))
    labels = np.concatenate([oracle.assign(far, expected.centroids)[0], expected.labels])
    result = fit(np.vstack([far, points]), len(start), weights=weights)
    assert_same_fit(result, expected, labels=labels)


def test_a_fit_on_float32_predicts_float64():
    points, _ = case("float32", (500, 4, 1))
    result = fit(points, 6)
    assert_same_bits(result.predict(points.astype(np.float64)), result.labels)


@pytest.mark.parametrize(
    ("points", "options"),
    [
        ([[1], [2], [3]], {}),
        ([[1], [2], [3]] * 50_000, {}),
        ([[0.0], [-0.0], [1e-200], [1], [2], [2], [2], [2]], {}),
        ([[value] for value in range(9)], {"weights": [1, 1, 1, 0, 0, 0, 0, 0, 0]}),
        (
            [[s * x, s * y] for x, y in [(1, 0), (0, 1), (3, 4)] for s in (1, 2, 4)],
            {"metric": "cosine"},
        ),
    ],
    ids=["few rows", "copies", "distance zero", "no weight", "same direction"],
)
def test_too_few_distinct_rows_is_an_error_with_both_numbers(points, options):
    with pytest.raises(ValueError, match="distinct") as caught:
        fit(points, 7, **options)
    assert caught.match(r"\b3\b")
    assert caught.match(r"\b7\b")


def test_the_inertia_of_tight_clusters_far_from_the_origin_is_exact():
    points, _ = separated_blobs([[1e9, 1e9], [1e9 + 1, 1e9]], 500, 1e-4)
    result = fit(points, 2)
    assert result.inertia == oracle.fit(points, result.centroids).inertia
    assert result.inertia == pytest.approx(2000 * 1e-8, rel=0.1)


def test_a_thousand_clusters_are_found():
    points, classes = separated_blobs([[x, y] for x in range(40) for y in range(25)], 5, 0.01)
    assert_finds(fit(points, 1000).labels, classes)


@every_strategy
@pytest.mark.parametrize("from_count", [False, True])
def test_after_a_cut_off_labels_and_inertia_belong_to_the_centroids_returned(strategy, from_count):
    points, start = case("noise", STRATEGY_SHAPES[strategy])
    result = fit(points, len(start) if from_count else start, max_iterations=1)
    expected = oracle.fit(points, result.centroids, max_iterations=0)
    assert_same_bits(result.labels, result.predict(points))
    for field in ("labels", "sizes", "inertia"):
        assert_same_bits(getattr(result, field), getattr(expected, field), field)
