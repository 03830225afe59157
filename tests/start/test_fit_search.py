"""fit from a count: what it promises about the clustering that it finds."""

import itertools

import numpy as np
import oracle
import pytest
from checks import (
    INTERRUPT,
    assert_same_bits,
    assert_same_fit,
    on_every_instruction_set,
    run_python,
)
from hard_data import KINDS, STRATEGY_SHAPES, case, separated_blobs
from hypothesis import given, settings
from hypothesis import strategies as st

from kmeans_fast import fit

every_strategy = pytest.mark.parametrize("strategy", STRATEGY_SHAPES)
either_metric = pytest.mark.parametrize("metric", ["euclidean", "cosine"])


def assert_sorted_full_fixed_point(result, points, count, weights=None):
    assert result.converged
    assert len(result.moved) == result.iterations
    assert len(result.centroids) == count
    assert result.centroids.tolist() == sorted(result.centroids.tolist())
    assert min(result.sizes) > 0
    again = oracle.fit(points, result.centroids, weights=weights, max_iterations=1)
    for field in ("centroids", "labels", "sizes", "inertia"):
        assert_same_bits(getattr(result, field), getattr(again, field), field)


@every_strategy
@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "vanishing_gaps"])
def test_the_result_is_a_sorted_fixed_point_without_empty_clusters(kind, strategy):
    points, start = case(kind, STRATEGY_SHAPES[strategy])
    count = min(len(start), len(np.unique(points + 0, axis=0)))
    assert_sorted_full_fixed_point(fit(points, count), points, count)


@pytest.mark.parametrize("seed", range(10))
def test_sorting_does_not_leave_a_flipped_tie(seed):
    # The centroids [2, 0] are a fixed point here, but [0, 2] are not.
    result = fit([[0], [1], [3]], 2, seed=seed)
    assert result.centroids.tolist() == [[0.5], [3.0]]
    assert result.labels.tolist() == [0, 0, 1]


@settings(max_examples=100)
@given(st.data())
def test_small_lattices_full_of_ties_keep_every_promise(data):
    row = st.tuples(st.integers(0, 4), st.integers(0, 2), st.sampled_from([1, 1, 0, 2, 0.5]))
    table = np.array([(0, 0, 1), *data.draw(st.lists(row, max_size=45))], dtype=float)
    points, weights = table[:, :2], table[:, 2]
    count = data.draw(st.integers(1, len(np.unique(points[weights > 0], axis=0))))
    seed = data.draw(st.integers(0, 99))
    result = fit(points, count, weights=weights, seed=seed)
    assert_sorted_full_fixed_point(result, points, count, weights)
    backward = fit(points[::-1], count, weights=weights[::-1], seed=seed)
    assert_same_fit(backward, result, labels=result.labels[::-1])


def test_under_cosine_the_result_is_a_sorted_fixed_point_of_the_unit_rows():
    points, _ = case("blobs", (600, 6, 1))
    result = fit(points, 9, metric="cosine")
    units = oracle.normalise(points)
    labels, _ = oracle.assign(units, result.centroids)
    means = [oracle.k_means(units[labels == cluster], units[:1], 1)[0] for cluster in range(9)]
    assert_same_bits(result.labels, labels)
    assert_same_bits(result.centroids, oracle.normalise(means))
    assert result.centroids.tolist() == sorted(result.centroids.tolist())


def test_as_many_clusters_as_distinct_points_gives_those_points():
    rows = np.random.default_rng(0).normal(size=(50, 3))
    result = fit(np.tile(rows, (3, 1)), 50)
    assert result.centroids.tolist() == sorted(rows.tolist())
    assert (result.inertia, set(result.sizes)) == (0.0, {3})


@every_strategy
@either_metric
def test_the_bits_do_not_depend_on_the_instruction_set_or_the_dtype(strategy, metric):
    points, start = case("uint8", STRATEGY_SHAPES[strategy])
    expected = fit(points.tolist(), len(start), metric=metric)
    for name, result in on_every_instruction_set(fit, points, len(start), metric=metric):
        assert_same_fit(result, expected, name)
    assert_same_fit(fit(points.astype(np.float32), len(start), metric=metric), expected)


@pytest.mark.parametrize("shape", [(120_000, 3, 12), (3000, 64, 32)])
def test_large_work_gives_the_same_bits_for_any_threads_and_row_order(shape):
    points, start = case("blobs", shape)
    order = np.random.default_rng(0).permutation(len(points))
    expected = fit(points, len(start), threads=1)
    result = fit(points[order], len(start), threads=3)
    assert_same_fit(result, expected, labels=expected.labels[order])


def test_the_sign_of_a_zero_does_not_matter():
    points, _ = case("mostly_zero", (500, 12, 1))
    assert np.signbit(points[points == 0]).any()
    assert_same_fit(fit(points, 10), fit(points + 0.0, 10))


def test_the_seed_matters_and_is_zero_by_default():
    points, _ = case("noise", (500, 8, 1))
    assert_same_fit(fit(points, 15), fit(points, 15, seed=0))
    seeds = (0, 1, np.int64(2), 2**32, 2**64 - 1)
    assert len({fit(points, 15, seed=seed).inertia for seed in seeds}) == len(seeds)


@either_metric
@pytest.mark.parametrize("shape", [*STRATEGY_SHAPES.values(), (60_000, 2, 5)], ids=str)
def test_an_integer_weight_is_that_many_copies(shape, metric):
    points, start = case("blobs", shape)
    weights = np.arange(len(points)) % 4
    weighted = fit(points, len(start), weights=weights, metric=metric)
    copied = fit(np.repeat(points, weights, axis=0), len(start), metric=metric)
    assert_same_fit(copied, weighted, labels=np.repeat(weighted.labels, weights))


@pytest.mark.parametrize("weight", [1e-300, 1 / 1500, 1e290])
def test_weights_of_any_scale_find_the_clusters(weight):
    points, classes = separated_blobs([[10 * step, 0] for step in range(15)], 100, 0.5)
    result = fit(points, 15, weights=np.full(len(points), weight))
    assert_same_bits(result.labels, classes)


@pytest.mark.parametrize("seed", range(5))
def test_clusters_of_very_unequal_sizes_are_found(seed):
    centres = [[0, 0], [12, 9], [24, 0], [100, 0], [120, 30], [140, 0], [160, 30], [180, 0]]
    points, classes = separated_blobs(centres, [2000] * 3 + [30] * 5, 1.0)
    assert_same_bits(fit(points, 8, seed=seed).labels, classes)


def test_a_few_distinct_rows_among_many_copies_each_get_a_cluster():
    points = np.zeros((200_000, 2))
    points[[5, 77_777, 199_999], 0] = [1e-9, 1, 2]
    assert list(fit(points, 4).sizes) == [199_997, 1, 1, 1]


def test_a_cut_off_is_reported_and_leaves_sorted_centroids():
    points, _ = case("noise", (200_000, 6, 1))
    result = fit(points, 20, max_iterations=1)
    assert (result.converged, result.iterations, list(result.moved)) == (False, 1, [200_000])
    assert result.centroids.tolist() == sorted(result.centroids.tolist())


def phases_of(points, clusters):
    steps = []
    result = fit(points, clusters, progress=lambda *step: steps.append(step))
    assert_same_fit(result, fit(points, clusters, progress=False))
    assert all(
        type(phase) is str and 0 <= done <= (done if total is None else total)
        for phase, done, total in steps
    )
    return list(dict.fromkeys(phase for phase, _, _ in steps))


def test_a_callback_hears_of_the_work_and_does_not_change_it():
    points, start = case("noise", (3000, 6, 20))
    assert len(phases_of(points, start)) >= 1
    assert len(phases_of(points, 20)) >= 2


def test_an_error_in_the_callback_ends_the_fit_in_any_phase():
    points, _ = case("noise", (3000, 6, 1))
    for fatal in phases_of(points, 20):

        def callback(phase, done, total, fatal=fatal):
            if phase == fatal:
                raise LookupError(phase)

        with pytest.raises(LookupError, match=fatal):
            fit(points, 20, progress=callback)


def test_a_bar_is_drawn_on_request_and_by_default_nothing_is_printed(capsys):
    pytest.importorskip("tqdm")
    points, _ = case("noise", (3000, 6, 1))
    fit(points, 20)
    assert capsys.readouterr() == ("", "")
    fit(points, 20, progress=True)
    printed = capsys.readouterr()
    assert printed.out == ""
    assert all(phase in printed.err for phase in phases_of(points, 20))


def test_ctrl_c_works_in_every_phase():
    printed = run_python(
        INTERRUPT,
        """
        import numpy as np
        from kmeans_fast import fit
        points = np.random.default_rng(0).random((100_000, 8))
        phases = {}
        fit(points[:3000], 20, progress=lambda phase, *_: phases.setdefault(phase))
        for target in phases:
            def call(start_timer):
                waiting = [start_timer]
                def callback(phase, done, total):
                    if phase == target and waiting:
                        waiting.pop()()
                fit(points, 30, threads=2, progress=callback)
            print(seconds_to_stop(call, after=0))
        def long_seeding(start_timer):
            start_timer()
            fit(points, 50_000, threads=2)
        print(seconds_to_stop(long_seeding, after=0.3))
        """,
    )
    delays = [float(seconds) / 2 for seconds in printed.split()]
    assert len(delays) >= 3
    assert max(delays) < 0.5


def test_the_search_ends_where_squared_gaps_all_but_vanish():
    # Here rounding makes sorting, refilling and Lloyd undo each other without repeating a state.
    points, _ = case("vanishing_gaps", (787, 7, 14), seed=866)
    steps = itertools.count()

    def give_up_at_last(*_):
        assert next(steps) < 30_000

    result = fit(points, 14, progress=give_up_at_last)
    assert_same_bits(result.labels, oracle.assign(points, result.centroids)[0])


@pytest.mark.parametrize("kind", ["tiny", "huge", "mixed_magnitudes"])
def test_numpys_error_settings_do_not_matter(kind):
    points, _ = case(kind, (18, 3, 10), seed=785)
    expected = fit(points, 10)
    with np.errstate(all="raise"):
        assert_same_fit(fit(points, 10), expected)
