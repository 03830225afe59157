"""What `fit` promises with limits on sizes."""

import statistics

import numpy as np
import pytest
from checks import (
    INTERRUPT,
    assert_same_bits,
    assert_same_fit,
    on_every_instruction_set,
    run_python,
)

from kmeans_fast import fit

EFFORTS = ["quick", "normal", "thorough"]


def lopsided(rows, width, seed=0):
    rng = np.random.default_rng(seed)
    groups = rng.choice(4, rows, p=[0.55, 0.3, 0.1, 0.05])
    return rng.normal(scale=4, size=(4, width))[groups] + rng.normal(size=(rows, width))


@pytest.mark.parametrize("effort", EFFORTS)
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_equal_sizes_differ_by_at_most_one(effort, metric):
    clustering = fit(lopsided(203, 3), 5, sizes="equal", effort=effort, metric=metric)
    assert sorted(clustering.sizes) == [40, 40, 41, 41, 41]
    assert clustering.sizes.tolist() == np.bincount(clustering.labels).tolist()
    assert clustering.centroids.tolist() == sorted(clustering.centroids.tolist())


@pytest.mark.parametrize("sizes", [(80, None), (None, 120), (90, 110), (100, 100)])
@pytest.mark.parametrize("max_iterations", [0, 1, 300])
def test_the_limits_hold_also_after_a_cut_off(sizes, max_iterations):
    points = lopsided(600, 2)
    for clusters in [6, points[:6], fit(points, 6)]:
        found = np.bincount(
            fit(points, clusters, sizes=sizes, max_iterations=max_iterations).labels
        )
        assert len(found) == 6
        assert (sizes[0] or 0) <= found.min() <= found.max() <= (sizes[1] or 600)


def test_converged_centroids_are_the_exact_means():
    points = lopsided(900, 3) + 1e6
    clustering = fit(points, 7, sizes="equal")
    assert clustering.converged
    for label, centroid in enumerate(clustering.centroids.tolist()):
        columns = points[clustering.labels == label].T.tolist()
        assert centroid == [statistics.mean(column) for column in columns]
    again = fit(points, clustering, sizes="equal")
    assert again.iterations == 1
    assert again.labels.tolist() == clustering.labels.tolist()


def test_given_centroids_keep_their_order_and_predict_stays_the_nearest():
    points = [[0], [1], [2], [10]]
    clustering = fit(points, [[10], [0]], sizes="equal")
    assert clustering.centroids.tolist() == [[6], [0.5]]
    assert clustering.labels.tolist() == [1, 1, 0, 0]
    assert clustering.predict(points).tolist() == [1, 1, 1, 0]
    assert clustering.inertia == 32.5


@pytest.mark.parametrize("effort", EFFORTS)
def test_limits_that_do_not_bind_give_the_result_without_them(effort):
    points = lopsided(300, 2)
    for clusters in [1, 4, points[:6]]:
        free = fit(points, clusters, effort=effort)
        for sizes in [(None, None), (0, 10**30), (free.sizes.min(), free.sizes.max())]:
            assert_same_fit(fit(points, clusters, sizes=sizes, effort=effort), free)


@pytest.mark.parametrize(
    ("shape", "clusters", "sizes"),
    [((9000, 2), 8, "equal"), ((2000, 70), 40, (None, 55)), ((3000, 20), 9, (300, None))],
)
@pytest.mark.parametrize("rounded", [False, True])
def test_no_bit_depends_on_threads_instruction_set_or_row_order(shape, clusters, sizes, rounded):
    points = lopsided(*shape)
    points = np.round(points / 3) if rounded else points
    options = {"sizes": sizes, "max_iterations": 4}
    expected = fit(points, clusters, threads=1, **options)
    for name, found in on_every_instruction_set(fit, points, clusters, threads=3, **options):
        assert_same_fit(found, expected, name)
    shuffled = fit(np.random.default_rng(1).permutation(points), clusters, **options)
    assert_same_bits(shuffled.centroids, expected.centroids)
    assert shuffled.inertia == expected.inertia


@pytest.mark.parametrize("dtype", [np.float32, np.uint8, np.int16])
def test_the_type_of_the_points_changes_no_bit(dtype):
    points = np.round(lopsided(700, 30) * 4 + 128)
    expected = fit(points, 5, sizes="equal")
    assert_same_fit(fit(points.astype(dtype), 5, sizes="equal"), expected)


def test_of_equal_rows_the_earlier_get_the_lower_label():
    values = np.random.default_rng(0).choice([-1.0, 0.0, -0.0, 1.0, 5.0, 9.0, 20.0], 500)
    for clusters in [4, [[20], [5], [0], [0], [-3]]]:
        labels = fit(values[:, None], clusters, sizes="equal").labels
        groups = [labels[values == value].tolist() for value in np.unique(values)]
        assert any(len(set(group)) > 1 for group in groups)
        assert all(group == sorted(group) for group in groups)


def test_rows_that_are_all_equal_are_dealt_out_in_order():
    labels = fit(np.ones((3000, 2)), np.ones((3, 2)), sizes="equal").labels
    assert labels.tolist() == [0] * 1000 + [1] * 1000 + [2] * 1000


def test_a_flat_column_is_cut_at_its_quantiles():
    values = np.random.default_rng(0).lognormal(size=400)
    labels = fit(values.tolist(), 4, sizes="equal").labels
    assert labels.tolist() == (values.argsort().argsort() // 100).tolist()


def test_zero_rows_count_towards_no_size():
    points = lopsided(300, 4)
    padded = np.insert(points, [0, 0, 7, 300], 0, axis=0)
    expected = fit(points, 6, sizes=(50, 50), metric="cosine")
    found = fit(padded, 6, sizes=(50, 50), metric="cosine")
    assert_same_bits(found.centroids, expected.centroids)
    assert found.sizes.tolist() == [50] * 6
    assert found.labels.tolist() == np.insert(expected.labels, [0, 0, 7, 300], -1).tolist()
    with pytest.raises(ValueError, match="there are 300, apart from the rows of no cluster"):
        fit(padded, 4, sizes=(76, None), metric="cosine")


def test_a_count_leaves_no_cluster_empty():
    for seed in range(30):
        points = np.round(lopsided(40, 2, seed))
        assert fit(points, 12, sizes=(None, 4), max_iterations=seed % 3).sizes.min() > 0


def test_the_trials_pair_the_groups_that_lie_close():
    # Each group of 150 must share a cluster of 100 with one other: at best, its near neighbour.
    rng = np.random.default_rng(0)
    centres = [(x + gap, y) for x in (0, 200, 400) for y in (0, 200) for gap in (0, 30)]
    points = np.repeat(centres, 150, axis=0) + rng.normal(size=(1800, 2))
    shared = 6 * 100 * 15**2
    assert fit(points, 18, sizes="equal").inertia < 1.05 * shared


def test_thorough_never_ends_above_normal():
    for seed in range(2):
        points = lopsided(120, 2, seed)
        normal, thorough = (fit(points, 5, sizes="equal", effort=one) for one in EFFORTS[1:])
        assert thorough.inertia <= normal.inertia


@pytest.mark.parametrize(
    ("sizes", "error", "message"),
    [
        ((11, None), ValueError, "10 clusters of at least 11, .* 110 or more, but there are 100"),
        ((None, 9), ValueError, "10 clusters of at most 9, .* 90 or fewer, but there are 100"),
        ((12, 8), ValueError, "12 is more than 8"),
        ((-1, None), ValueError, r"sizes\[0\] must be at least 0"),
        ((None, 12.5), TypeError, r"sizes\[1\] must be an integer"),
        ((1, 2, 3), ValueError, "a pair"),
        ("same", ValueError, "'equal'"),
        (10, TypeError, "a pair"),
    ],
)
def test_bad_limits_are_refused_before_any_search(sizes, error, message):
    points, phases = lopsided(100, 2), []
    for clusters in [10, points[:10]]:
        with pytest.raises(error, match=message):
            fit(points, clusters, sizes=sizes, progress=lambda *step: phases.append(step))
    assert not phases


def test_weights_and_files_are_refused_with_the_reason(tmp_path):
    points = lopsided(100, 2)
    with pytest.raises(ValueError, match="with weights: whole points"):
        fit(points, 4, sizes="equal", weights=np.ones(100))
    np.save(tmp_path / "points.npy", points)
    for clusters in [4, points[:4]]:
        with pytest.raises(ValueError, match="in memory, since"):
            fit(np.load(tmp_path / "points.npy", mmap_mode="r"), clusters, sizes="equal")


def test_wide_sparse_points_are_refused():
    points = pytest.importorskip("scipy.sparse").eye(1000, format="csr")
    with pytest.raises(ValueError, match="as a dense array"):
        fit(points, 4, sizes="equal")


def test_progress_counts_the_trials_and_then_the_rounds():
    steps = []
    fit(lopsided(2000, 2), 4, sizes="equal", progress=lambda *step: steps.append(step))
    trials = [step[1:] for step in steps if step[0] == "balancing"]
    assert trials == [(done + 1, len(trials)) for done in range(len(trials))] != []
    assert steps[-1][0] == "refining"


def test_ctrl_c_ends_a_long_assignment():
    script = """
        import numpy as np
        from kmeans_fast import fit
        points = np.random.default_rng(0).random((200_000, 2))

        def call(start_timer):
            start_timer()
            fit(points, points[:2000] / 100, sizes="equal", max_iterations=0)

        print(seconds_to_stop(call, 0.5))
    """
    assert float(run_python(INTERRUPT, script)) < 0.5


def test_points_that_change_cause_no_crash_or_hang():
    script = """
        import numpy as np
        from kmeans_fast import _engine
        calls = 0
        for value in [np.nan, np.inf, 1e300, 1e-320]:
            for step in [1, 50]:
                for clusters in [3, 40]:
                    points = np.random.default_rng(0).random((6000, 100))
                    centroids, size = points[:2 * clusters].copy(), 6000 // clusters
                    with _engine.ThreadPool(2) as pool:
                        rows = np.arange(6000, dtype=np.int64)
                        balancer = _engine.Balancer(points, rows, clusters, size, size, pool)
                        balancer.assign(centroids[:clusters])
                        points[::step] = value
                        try:
                            balancer.assign(centroids[clusters:])
                        except ValueError as error:
                            assert "changed" in str(error)
                        calls += (np.bincount(balancer.labels) == size).all()
        print(calls)
    """
    assert run_python(script) == "16"
