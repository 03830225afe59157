"""fit from given centroids: k_means with the full story, weights and the cosine metric."""

import numpy as np
import oracle
import pytest
from checks import (
    assert_same_bits,
    assert_same_fit,
    counts_threads,
    leaving_no_thread,
    native_threads,
    on_every_instruction_set,
)
from hard_data import HAMERLY, KINDS, STRATEGY_SHAPES, WEIGHTS, case, cases, small_lists
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from kmeans_fast import fit, k_means, reference

every_strategy = pytest.mark.parametrize("strategy", STRATEGY_SHAPES)

WEIGHT_KINDS = {
    "integers": lambda rng, n: rng.integers(4, size=n),
    "sum to one": lambda rng, n: rng.dirichlet(np.ones(n)),
    "mostly zero": lambda rng, n: np.arange(n) % 11 == 0,
    "subnormal": lambda rng, n: rng.integers(1, 99, size=n) * 5e-324,
    "huge": lambda rng, n: rng.random(n) * 1e300,
    "any magnitude": lambda rng, n: 10.0 ** rng.uniform(-320, 300, size=n),
}


def assert_exact(points, start, **options):
    expected = oracle.fit(points, start, **options)
    for name, result in on_every_instruction_set(fit, points, start, **options):
        assert_same_fit(result, expected, name)


def test_the_story_of_a_small_run():
    result = fit([[0], [1], [10]], [[0], [1]])
    assert_same_fit(
        result, reference.Fit([[0.5], [10]], [0, 0, 1], [2, 1], 0.5, 3, True, [3, 1, 0])
    )


def test_counts_are_integers_without_weights_and_floats_with_them():
    for weights, kind in ((None, "i"), ([1, 1], "f")):
        result = fit([[0], [1]], [[0]], weights=weights)
        assert np.asarray(result.sizes).dtype.kind == np.asarray(result.moved).dtype.kind == kind
        assert (result.labels.dtype.kind, result.centroids.dtype) == ("i", np.float64)
        scalars = (result.inertia, result.iterations, result.converged)
        assert tuple(map(type, scalars)) == (float, int, bool)


def test_given_centroids_keep_their_order_and_may_stay_empty():
    result = fit([[0], [10]], [[9], [500], [1]])
    assert result.centroids.tolist() == [[10], [500], [0]]
    assert list(result.sizes) == [1, 0, 1]


def test_a_start_at_a_fixed_point_takes_one_round():
    result = fit([[-1], [1]], [[-0.0]])
    assert_same_fit(result, reference.Fit([[0.0]], [0, 0], [2], 2.0, 1, True, [2]))


def test_a_point_without_weight_is_labelled_but_never_counts_as_moved():
    result = fit([[0], [4], [10]], [[0], [7]], weights=[1, 0, 1])
    assert_same_fit(result, reference.Fit([[0], [10]], [0, 0, 1], [1, 1], 0.0, 2, True, [2, 0]))


@every_strategy
def test_every_cut_off_tells_the_story_so_far_and_matches_k_means(strategy):
    points, start = case("blobs", STRATEGY_SHAPES[strategy])
    rounds = oracle.fit(points, start).iterations
    for limit in {1, 2, rounds - 1, rounds, rounds + 1}:
        result = fit(points, start, max_iterations=limit)
        assert_same_fit(result, oracle.fit(points, start, max_iterations=limit))
        assert_same_bits(result.centroids, k_means(points, start, limit))
        assert result.converged == (limit >= rounds)


@settings(max_examples=100)
@given(small_lists(), st.none() | st.lists(WEIGHTS, min_size=1, max_size=7), st.integers(1, 5))
def test_any_floats_and_weights_give_the_bits_of_the_reference(lists, weights, rounds):
    points, start = lists
    if weights is not None:
        weights = np.resize(weights, len(points)).tolist()
        assume(any(weights))
    options = {"weights": weights, "max_iterations": rounds}
    assert_same_fit(fit(points, start, **options), reference.fit(points, start, **options))


@settings(max_examples=60)
@given(small_lists(), st.integers(1, 5))
def test_any_floats_give_the_bits_of_the_reference_under_cosine(lists, rounds):
    points, start = ([row for row in rows if any(row)] + [[1.0] * len(rows[0])] for rows in lists)
    options = {"metric": "cosine", "max_iterations": rounds}
    assert_same_fit(fit(points, start, **options), reference.fit(points, start, **options))


@pytest.mark.parametrize("kind", KINDS)
def test_hard_data_gives_the_exact_story(kind):
    assert_exact(*case(kind, HAMERLY), max_iterations=6)


@settings(max_examples=40)
@given(
    cases(st.integers(1, 200), st.sampled_from([2, 7, 64]), st.sampled_from([1, 6, 33])),
    st.sampled_from(["euclidean", "cosine"]),
)
def test_hard_data_with_weights_gives_the_exact_story(arguments, metric):
    points, start = case(*arguments)
    assume(metric == "euclidean" or (points.any(axis=1).all() and start.any(axis=1).all()))
    weights = np.random.default_rng(0).random(len(points))
    assert_exact(points, start, weights=weights, metric=metric, max_iterations=4)


@every_strategy
@pytest.mark.parametrize("kind", WEIGHT_KINDS)
def test_weights_of_any_size_give_the_exact_story(kind, strategy):
    points, start = case("blobs", STRATEGY_SHAPES[strategy])
    weights = WEIGHT_KINDS[kind](np.random.default_rng(0), len(points))
    assert_exact(points, start, weights=weights, max_iterations=4)


def test_products_of_weight_and_coordinate_may_leave_the_range_of_floats():
    for points, weights in (
        ([[1e150, 1.0], [1e150, 2.0]], [1e300, 3e299]),
        ([[1e-300, 1.0], [7e-300, 2.0]], [1e-300, 3e-301]),
    ):
        expected = reference.fit(points, points[:1], weights=weights)
        assert_same_fit(fit(points, points[:1], weights=weights), expected)


@every_strategy
def test_an_integer_weight_is_that_many_copies(strategy):
    points, start = case("blobs", STRATEGY_SHAPES[strategy])
    weights = np.arange(len(points)) % 4
    weighted = fit(points, start, weights=weights)
    copied = fit(np.repeat(points, weights, axis=0), start)
    assert_same_fit(copied, weighted, labels=np.repeat(weighted.labels, weights))


@every_strategy
@pytest.mark.parametrize("kind", ["blobs", "offset", "mixed_magnitudes", "float32", "uint8"])
def test_cosine_gives_the_exact_story(kind, strategy):
    assert_exact(*case(kind, STRATEGY_SHAPES[strategy]), metric="cosine", max_iterations=4)


def test_cosine_gives_unit_centroids_and_ignores_the_length_of_rows():
    points, start = case("blobs", HAMERLY)
    lengths = 2.0 ** np.random.default_rng(0).integers(-400, 400, size=(len(points), 1))
    result = fit(points, start, metric="cosine")
    assert_same_fit(fit(points * lengths, start * 8, metric="cosine"), result)
    assert np.linalg.norm(result.centroids, axis=1) == pytest.approx(1, abs=1e-15)


def test_under_cosine_a_zero_mean_leaves_the_centroid():
    assert fit([[1, 0], [-2, 0]], [[3, 4]], metric="cosine").centroids.tolist() == [[0.6, 0.8]]


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_large_weighted_work_is_exact_on_any_number_of_threads(metric):
    points, start = case("blobs", (40_001, 4, 24))
    options = {"weights": np.arange(40_001) % 5 * 0.1, "metric": metric, "max_iterations": 3}
    expected = oracle.fit(points, start, **options)
    for threads in (1, 2, 7):
        assert_same_fit(fit(points, start, threads=threads, **options), expected, threads)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("from_count", [False, True])
def test_the_callers_arrays_are_neither_changed_nor_frozen_nor_shared(metric, from_count):
    points, start = case("blobs", HAMERLY)
    weights = np.linspace(-0.0, 2, len(points))
    arrays = (points, start, weights)
    before = [array.tobytes() for array in arrays]
    result = fit(points, 4 if from_count else start, weights=weights, metric=metric)
    assert [array.tobytes() for array in arrays] == before
    assert all(array.flags.writeable for array in arrays)
    assert not any(np.shares_memory(result.centroids, array) for array in arrays)


@counts_threads
@pytest.mark.parametrize(
    ("shape", "threads", "started"),
    [
        ((10, 2, 3), 8, 0),
        ((250, 2, 5), 8, 0),
        ((100_000, 6, 40), 1, 0),
        ((100_000, 6, 40), 3, 2),
        ((3001, 72, 64), 2, 1),
    ],
)
def test_threads_start_only_for_large_work_and_within_the_limit(shape, threads, started):
    seen = set()
    with leaving_no_thread() as before:
        fit(
            *case("blobs", shape),
            max_iterations=4,
            threads=threads,
            progress=lambda *_: seen.update(native_threads()),
        )
    assert seen
    assert len(seen - before) == started
