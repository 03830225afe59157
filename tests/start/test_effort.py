"""What each effort promises, and that every one gives the same bits everywhere."""

import numpy as np
import oracle
import pytest
from checks import assert_same_bits, assert_same_fit, on_every_instruction_set
from hard_data import KINDS, case

from kmeans_fast import fit

EFFORTS = ["quick", "normal", "thorough"]
every_effort = pytest.mark.parametrize("effort", EFFORTS)
either_metric = pytest.mark.parametrize("metric", ["euclidean", "cosine"])


@pytest.mark.parametrize("shape", [(500, 3, 9), (300, 70, 33)], ids=str)
@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "vanishing_gaps"])
def test_quick_gives_sorted_full_clusters_with_exact_labels_and_a_true_converged(kind, shape):
    points, start = case(kind, shape)
    count = min(len(start), len(np.unique(points + 0, axis=0)))
    result = fit(points, count, effort="quick")
    assert result.centroids.tolist() == sorted(result.centroids.tolist())
    assert len(result.sizes) == count and min(result.sizes) > 0
    exact = oracle.fit(points, result.centroids, max_iterations=0)
    for field in ("labels", "sizes", "inertia"):
        assert_same_bits(getattr(result, field), getattr(exact, field), field)
    moved = oracle.k_means(points, result.centroids, 1)
    assert result.converged == np.array_equal(moved, result.centroids)


@either_metric
def test_thorough_never_ends_above_normal_and_sometimes_below(metric):
    points, _ = case("noise", (400, 6, 1))
    normal, thorough = (
        np.array(
            [fit(points, 25, effort=effort, metric=metric, seed=seed).inertia for seed in range(4)]
        )
        for effort in ("normal", "thorough")
    )
    assert (thorough <= normal).all() and (thorough < normal).any()


@every_effort
@either_metric
@pytest.mark.parametrize("shape", [(700, 5, 70), (700, 41, 9)], ids=str)
def test_the_bits_are_the_same_on_every_instruction_set(shape, metric, effort):
    points, start = case("cauchy", shape)
    options = {"effort": effort, "metric": metric, "weights": np.arange(len(points)) % 3}
    if effort == "thorough":
        points, options["weights"] = points[:120], None
    count = min(len(start), len(points) // 10)
    expected = fit(points, count, **options)
    for name, result in on_every_instruction_set(fit, points, count, **options):
        assert_same_fit(result, expected, name)


@pytest.mark.parametrize("effort", ["quick", "normal"])
def test_many_wide_rows_give_the_same_bits_for_any_threads_order_and_dtype(effort):
    points, _ = case("float32", (9000, 67, 1))
    order = np.random.default_rng(0).permutation(len(points))
    expected = fit(points, 300, effort=effort, threads=1)
    result = fit(points[order].astype(np.float64), 300, effort=effort, threads=5)
    assert_same_fit(result, expected, labels=expected.labels[order])


@every_effort
def test_a_file_and_copies_give_the_bits_of_weights_in_memory(effort, tmp_path, monkeypatch):
    monkeypatch.setenv("KMEANS_FAST_MEMORY_MB", "4")
    points, _ = case("blobs", (36_000, 2, 1))
    weights = np.arange(len(points)) % 3
    np.save(tmp_path / "copies.npy", np.repeat(points, weights, axis=0))
    expected = fit(points, 2, weights=weights, effort=effort)
    result = fit(np.load(tmp_path / "copies.npy", mmap_mode="r"), 2, effort=effort)
    assert_same_fit(result, expected, labels=np.repeat(expected.labels, weights))


@every_effort
@pytest.mark.parametrize("width", [2, 30])
def test_every_phase_reports(effort, width):
    phases = {}
    points, _ = case("noise", (300, width, 1))
    fit(points, 5, effort=effort, progress=lambda phase, *_: phases.setdefault(phase))
    assert list(phases) == ["sampling", "seeding", "searching", "refining"]


@pytest.mark.parametrize(("effort", "error"), [("fast", ValueError), (1, TypeError)])
def test_an_unknown_effort_is_refused_with_the_known_ones(effort, error):
    with pytest.raises(error, match="effort must be 'quick', 'normal' or 'thorough', not"):
        fit([[0], [1]], 1, effort=effort)
