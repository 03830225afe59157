"""Every strategy gives the oracle's labels on hostile input, and ordinary shapes reach each one."""

import copy
import pickle

import numpy as np
import oracle
import pytest
from checks import INSTRUCTION_SETS, assert_same_bits, instruction_set
from hard_data import KINDS, STARTS, STRATEGY_SHAPES, case, cases, start_from
from hypothesis import given, settings
from hypothesis import strategies as st
from rounds import PREFIX_COLUMNS, STRATEGIES, assert_labels_follow, chosen_for, new_sums

from kmeans_fast import _engine

SMALL_CASES = cases(
    st.integers(1, 150),
    st.one_of(st.integers(1, 20), st.sampled_from([31, 32, 33, 65, 385])),
    st.integers(1, 70),
)


def budgets_for(points):
    """Everything; nothing; the slack's packed copy alone; coarse bounds at 8 bits; at 16."""
    rows, width = points.shape
    return [None, *(rows * size for size in (0, 2 * width + 9, width + 50, 2 * width + 50))]


def wander(points, start, seed):
    """Centroids that take Lloyd's steps, jump, swap, creep and stand still, in any order."""
    rng = np.random.default_rng(seed)
    path = [start]
    for move in rng.permutation(["mean", "mean", "jump", "swap", "creep", "stay"]):
        centroids = path[-1].copy()
        some = rng.random(len(start)) < 0.3
        if move == "mean":
            labels = oracle.assign(points, centroids)[0]
            for label in np.unique(labels):
                centroids[label] = points[labels == label].mean(axis=0, dtype=np.float64)
        elif move == "jump":
            centroids[some] = start_from(rng, points, len(start), rng.choice(STARTS))[some]
        elif move == "swap":
            centroids[some] = rng.permutation(centroids[some])
        elif move == "creep":
            centroids += (rng.permutation(centroids) - centroids) * 10 ** rng.uniform(-16, -1)
        path.append(centroids)
    return path


@pytest.mark.parametrize("kind", KINDS)
def test_every_strategy_and_budget_labels_hard_data_exactly(kind):
    points, start = case(kind, (101, 19, 37))
    assert_labels_follow(points, wander(points, start, 0), STRATEGIES, budgets_for(points))


@settings(max_examples=40)
@given(SMALL_CASES)
def test_every_strategy_and_budget_follows_centroids_that_move_in_any_way(arguments):
    points, start = case(*arguments)
    path = wander(points, start, arguments[-1])
    assert_labels_follow(points, path, STRATEGIES, budgets_for(points))


@settings(max_examples=40)
@given(SMALL_CASES, st.sampled_from([0, 0.1, 1]), st.sampled_from([1, 3]))
def test_guesses_change_no_label_however_wrong_they_are(arguments, wrong_share, rounds):
    points, start = case(*arguments)
    rng = np.random.default_rng(0)
    guesses = oracle.assign(points, start)[0].astype(np.int32)
    wrong = rng.random(len(points)) < wrong_share
    guesses[wrong] = rng.integers(len(start), size=wrong.sum())
    path = wander(points, start, 0)[:rounds]
    assert_labels_follow(points, path, STRATEGIES, budgets_for(points)[:3], guesses)


@pytest.mark.parametrize("kind", KINDS)
def test_a_shard_that_was_meant_for_one_round_with_prefixes_can_take_more(kind):
    points, start = case(kind, (101, 40, 37))
    shard = _engine.Shard(False, strategy="prefixes")
    shard.suggest(oracle.assign(points, start)[0].astype(np.int32))
    with _engine.ThreadPool(1) as pool:
        for centroids in wander(points, start, 0):
            _engine.assign(shard, points, None, centroids, None, pool)
            assert np.array_equal(shard.labels, oracle.assign(points, centroids)[0])
    assert shard.prefix_width > 0


@pytest.mark.parametrize("guesses", [[0, 2], [-1, 0], [0]], ids=str)
def test_guesses_that_are_no_labels_are_refused(guesses):
    shard = _engine.Shard(True)
    shard.suggest(np.array(guesses, np.int32))
    with _engine.ThreadPool(1) as pool, pytest.raises(ValueError, match="guess"):
        _engine.assign(shard, np.eye(2), None, np.eye(2), None, pool)


@pytest.mark.parametrize("count", [7, 8, 9, 16, 17, 32, 33, 64, 65, 128, 129])
def test_each_row_is_loosened_by_its_own_centroids_drift_for_any_count(count):
    # The mover's rows must change cluster, but only its own step takes all their slack.
    start = np.arange(count)[:, None] * 10.0
    for mover in {0, count // 2, count - 2}:
        moved = start.copy()
        moved[mover] -= 3
        moved[mover + 1] -= 0.5
        assert_labels_follow(np.repeat(start + 3.4, 3, axis=0), [start, moved], ["hamerly"])


@pytest.mark.parametrize("kind", ["blobs", "remote_groups", "lattice"])
def test_slack_is_exact_on_blocks_of_many_unpruned_rows(kind):
    points, start = case(kind, (700, 3, 9))
    assert_labels_follow(points, wander(points, start, 0), ["hamerly"], (None, 0))


@settings(max_examples=60)
@given(SMALL_CASES, st.sampled_from(STRATEGIES), st.integers(0, 4))
def test_a_copied_shard_that_sees_only_its_unpruned_rows_keeps_exact_means(
    arguments, strategy, budget
):
    points, start = case(*arguments)
    expected = oracle.fit(points, start, max_iterations=4).centroids
    for name in INSTRUCTION_SETS:
        with instruction_set(name), _engine.ThreadPool(1) as pool:
            shard = _engine.Shard(True, budgets_for(points)[budget], strategy=strategy)
            centroids, sums, seen = start.copy(), new_sums(points, None, len(start), pool), points
            for duplicate in 2 * [copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))]:
                _engine.assign(shard, seen, None, centroids, sums, pool)
                _engine.update(sums, centroids, False, pool)
                original, shard = shard, duplicate(shard)
                _engine.assign(
                    original, points, None, start, None, pool
                )  # This must not reach the copy.
                seen = points * shard.unpruned_rows(centroids, pool)[:, None]
        assert_same_bits(centroids, expected, name)


@pytest.mark.parametrize("budget", range(5))
def test_the_slack_prunes_most_rows_when_the_centroids_barely_move(budget):
    points, start = case("blobs", (300, 8, 20))
    shard = _engine.Shard(True, budgets_for(points)[budget], strategy="hamerly")
    with _engine.ThreadPool(1) as pool:
        _engine.assign(shard, points, None, start, None, pool)
        assert shard.unpruned_rows(start + 1e-6, pool).mean() < 0.2


@pytest.mark.parametrize("strategy", STRATEGIES[2:])
def test_a_shard_may_move_to_another_instruction_set_between_rounds(strategy):
    points, start = case("blobs", (300, 100, 20))
    shard = _engine.Shard(True, strategy=strategy)
    for number, name in enumerate(3 * list(INSTRUCTION_SETS)):
        start[number % 3] = points[number]  # The others stay packed as they were.
        with instruction_set(name), _engine.ThreadPool(1) as pool:
            _engine.assign(shard, points, None, start, None, pool)
        assert np.array_equal(shard.labels, oracle.assign(points, start)[0]), name


@pytest.mark.parametrize("row_bytes", [None, 30])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_remote_groups_get_an_origin_each_and_exact_labels(dtype, row_bytes):
    points = remote(np.random.default_rng(0), 7001, 40).astype(dtype)
    start = points[:75].astype(np.float64)
    shard = _engine.Shard(True, row_bytes and row_bytes * len(points))
    with _engine.ThreadPool(3) as pool:
        for centroids in wander(points, start, 0):
            _engine.assign(shard, points, None, centroids, None, pool)
            assert np.array_equal(shard.labels, oracle.assign(points, centroids)[0])
        assert np.array_equal(_engine.label_unchecked(points, centroids, 1e9, pool), shard.labels)
        points[-1, -1] = np.nan
        assert _engine.label_unchecked(points, centroids, 1e9, pool) is None
    assert shard.origin_count == 3


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("apart", [slice(0, 1), slice(20, 30), slice(-1, None)], ids=str)
def test_groups_are_exact_in_whichever_columns_they_part_and_with_strays_between(apart, dtype):
    rng = np.random.default_rng(0)
    points = embeddings(rng, 7001, 70)
    points[::2, apart] += 1e4
    points[::501, :32] = points[1::501, :32]  # Their first columns are the other group's.
    points = points.astype(dtype)
    shard = _engine.Shard(True)
    with _engine.ThreadPool(2) as pool:
        for centroids in wander(points, points[2:77].astype(np.float64), 0):
            _engine.assign(shard, points, None, centroids, None, pool)
            assert np.array_equal(shard.labels, oracle.assign(points, centroids)[0])
    assert shard.origin_count == 2


@pytest.mark.parametrize("strategy", STRATEGY_SHAPES)
def test_the_shapes_that_other_tests_share_reach_their_strategies(strategy):
    assert chosen_for(*case("blobs", STRATEGY_SHAPES[strategy])) == strategy


def embeddings(rng, rows, columns):
    """Many groups that differ in every direction."""
    centres = rng.normal(size=(60, columns))
    return centres[np.arange(rows) % 60] + rng.normal(size=(rows, columns))


def remote(rng, rows, columns):
    """Three groups, ten thousand times their own spread apart."""
    return embeddings(rng, rows, columns) + 1e4 * (np.arange(rows) % 3)[:, None]


def patches(rng, rows, columns):
    """Rows that vary mostly along one axis."""
    flat = rng.normal(size=(rows, 1)) @ rng.normal(size=(1, columns))
    return flat + 0.1 * rng.normal(size=(rows, columns))


@pytest.mark.parametrize(
    ("strategy", "generate", "shape"),
    [
        ("plain", embeddings, (31, 50, 4000)),
        ("hamerly", embeddings, (20_001, 6, 40)),
        ("pairs16", embeddings, (3001, 3, 800)),
        ("pairs8", embeddings, (1301, 256, 70)),
        ("pairs16", remote, (9001, 24, 100)),
        ("pairs16", patches, (2301, 90, 100)),
        ("direct", embeddings, (40_001, 130, 4)),
        ("pairs", embeddings, (40_001, 129, 4)),
        ("pairs", remote, (80_001, 70, 4)),
    ],
)
def test_ordinary_data_reaches_each_strategy_and_is_exact_on_any_threads(strategy, generate, shape):
    rows, columns, count = shape
    rng = np.random.default_rng(0)
    points = generate(rng, rows, columns).astype(np.float32)
    start = generate(rng, count, columns) if count > rows else points[:count].astype(np.float64)
    expected = oracle.k_means(points, start, 3)
    for name in INSTRUCTION_SETS:
        for threads in (1, 2, 5):
            with instruction_set(name), _engine.ThreadPool(threads) as pool:
                shard, centroids = _engine.Shard(True), start.copy()
                sums = new_sums(points, None, count, pool)
                for _ in range(3):
                    _engine.assign(shard, points, None, centroids, sums, pool)
                    _engine.update(sums, centroids, False, pool)
            assert shard.strategy_in_use.startswith(strategy)
            assert_same_bits(centroids, expected, f"{name}, {threads} threads")


@pytest.mark.parametrize(
    ("columns", "count", "distance", "chosen", "origins"),
    [
        (300, 4, 1e4, "direct", 1),
        (63, 3, 1e4, "hamerly", 1),
        (10, 12, 1e4, "hamerly", 1),
        (10, 30, 1e4, "pairs", 2),
    ],
)
def test_remote_groups_with_a_few_centroids_get_origins_only_where_a_filter_needs_them(
    columns, count, distance, chosen, origins
):
    points = np.random.default_rng(0).normal(size=(7_000_000 // columns, columns))
    points[::2] += distance
    shard = _engine.Shard(True)
    shard.most_rounds = 10
    with _engine.ThreadPool(2) as pool:
        _engine.assign(shard, points, None, points[:count], None, pool)
    assert shard.strategy_in_use.startswith(chosen)
    assert shard.origin_count == origins
    assert np.array_equal(shard.labels[::25], oracle.assign(points[::25], points[:count])[0])


def assert_rounds_are_exact(shard, points, count, rounds, step):
    """From the first `count` rows. The oracle checks one row in every `step`."""
    centroids = points[:count].astype(np.float64)
    with _engine.ThreadPool(2) as pool:
        sums = new_sums(points, None, count, pool)
        for _ in range(rounds):
            _engine.assign(shard, points, None, centroids, sums, pool)
            assert np.array_equal(shard.labels[::step], oracle.assign(points[::step], centroids)[0])
            _engine.update(sums, centroids, False, pool)


@pytest.mark.parametrize(("rounds", "sorts"), [(2, False), (100, True)])
def test_only_a_long_run_sorts_its_rows_and_both_are_exact(rounds, sorts):
    points = np.random.default_rng(0).normal(size=(20_000, 72)).astype(np.float32)
    shard = _engine.Shard(True)
    shard.most_rounds = rounds
    assert_rounds_are_exact(shard, points, 200, rounds=2, step=50)
    assert shard.sorts_rows == sorts


@pytest.mark.parametrize(("skewed", "last"), [(False, "pairs8"), (True, "pairs16")])
def test_columns_of_unlike_scales_get_more_bits_than_like_ones(skewed, last):
    rng = np.random.default_rng(0)
    if skewed:
        points = np.exp(0.7 * embeddings(rng, 6000, 200) + rng.normal(size=200))
    else:
        points = rng.normal(size=(6000, 200))
    shard = _engine.Shard(True)
    assert_rounds_are_exact(shard, points, 400, rounds=2, step=20)
    assert shard.strategy_in_use == last


@pytest.mark.parametrize("reused", [False, True])
@pytest.mark.parametrize("spectrum", ["falling", "flat"])
def test_prefixes_are_chosen_where_a_few_axes_tell_the_centroids_apart(spectrum, reused):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(40_000, 256)).astype(np.float32)
    points *= np.arange(1, 257, dtype=np.float32) ** (-0.9 if spectrum == "falling" else 0)
    start = points[:500].astype(np.float64)
    with _engine.ThreadPool(3) as pool:
        plain, shard = _engine.Shard(False, strategy="plain"), _engine.Shard(reused)
        expected, sums = (new_sums(points, None, len(start), pool) for _ in range(2))
        _engine.assign(plain, points, None, start, expected, pool)
        shard.suggest(plain.labels)
        _engine.assign(shard, points, None, start, sums, pool)
        means = [start.copy(), start.copy()]
        for table, each in zip(means, (expected, sums), strict=True):
            _engine.update(each, table, False, pool)
    assert (shard.prefix_width > 0) == (spectrum == "falling")
    assert np.array_equal(shard.labels, plain.labels)
    assert_same_bits(*means)


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize(("width", "count"), [(1, 500), (33, 1), (33, 300), (700, 40), (700, 2)])
@pytest.mark.parametrize("row_bytes", [_engine.LEAST_ROW_BYTES, 300])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_shard_keeps_no_more_than_it_says(strategy, width, count, row_bytes, dtype):
    width = max(width, PREFIX_COLUMNS) if strategy == "direct" else width
    points = np.random.default_rng(0).normal(size=(640, width)).astype(dtype)
    shard = _engine.Shard(True, row_bytes * len(points), strategy=strategy)
    with _engine.ThreadPool(1) as pool:
        for _ in range(2):
            _engine.assign(shard, points, None, points[:count].astype(np.float64), None, pool)
            size = len(pickle.dumps(shard))
            assert size <= row_bytes * len(points) + shard.fixed_bytes(count, width)


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("rows", [3, 200])
def test_a_shard_tells_whether_any_round_had_a_tie(strategy, rows):
    rng = np.random.default_rng(0)
    points, centroids = rng.normal(size=(rows, 19)), rng.normal(size=(5, 19))
    shard, told = _engine.Shard(True, strategy=strategy), []
    with _engine.ThreadPool(1) as pool:
        for number in range(4):
            if number == 2:
                centroids[1] = centroids[3] = points[0] + 0.01
            _engine.assign(shard, points, None, centroids, None, pool)
            told.append(shard.has_tied)
    assert told == [False, False, True, True]
