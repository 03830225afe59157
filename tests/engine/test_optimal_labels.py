"""The labels are an optimal assignment to the centroids returned."""

import numpy as np
import pytest

from kmeans_fast import fit

KINDS = {
    "normal": lambda rng, points: points,
    "lattice": lambda rng, points: np.round(points),
    "copies": lambda rng, points: points[rng.integers(len(points) // 8 + 2, size=len(points))],
    "groups": lambda rng, points: points + 30 * rng.geometric(0.6, (len(points), 1)),
    "remote": lambda rng, points: points + 1e6 * rng.integers(2, size=(len(points), 1)),
    "tails": lambda rng, points: rng.standard_cauchy(points.shape),
    "shifted": lambda rng, points: points + 1e9,
    "tiny": lambda rng, points: points * 1e-140,
    "huge": lambda rng, points: points * 1e140,
}


def squares_to(points, centroids):
    return np.stack([np.square(points - centroid).sum(axis=1) for centroid in centroids], axis=1)


def draw_limits(rng, rows, clusters):
    fewest, most = rows // clusters, -(-rows // clusters)
    lower, upper = max(fewest - rng.integers(3), 0), most + rng.integers(3)
    return [(fewest, most), (0, upper), (lower, rows), (lower, upper)][rng.integers(4)]


def least_inertia(squares, fewest, most):
    from scipy import optimize, sparse

    rows, clusters = squares.shape
    once = sparse.kron(sparse.eye(rows), np.ones((1, clusters)))
    size = sparse.kron(np.ones((1, rows)), sparse.eye(clusters))
    limits = [most] * clusters + [-fewest] * clusters
    costs = squares.ravel() * (1e6 / (squares.max() or 1))  # The solver's tolerances are absolute.
    found = optimize.linprog(costs, sparse.vstack([size, -size]), limits, once, np.ones(rows))
    return squares.ravel() @ np.round(found.x)


def assert_no_exchange_pays(points, clustering, fewest, most):
    """An assignment is optimal if no cycle of moves, through spare room or not, lowers its cost."""
    squares, labels = squares_to(points, clustering.centroids), clustering.labels
    clusters = squares.shape[1]
    sizes = np.bincount(labels, minlength=clusters)
    assert fewest <= sizes.min() <= sizes.max() <= most
    own = squares[np.arange(len(points)), labels]
    steps = np.full((clusters + 1, clusters + 1), np.inf)
    np.minimum.at(steps[:-1, :-1], labels, squares - own[:, None])
    steps[:-1, -1][sizes < most] = steps[-1, :-1][sizes > fewest] = 0
    steps += 1e-9 * own.mean()  # No more than all rows can move.
    for through in range(clusters + 1):
        steps = np.minimum(steps, steps[:, [through]] + steps[through])
    assert steps.diagonal().min() >= 0


@pytest.mark.parametrize("kind", KINDS)
def test_linear_programming_finds_no_better_labels(kind):
    pytest.importorskip("scipy")
    rng = np.random.default_rng(list(KINDS).index(kind))
    for _ in range(25):
        rows, clusters = rng.integers(6, 40), rng.integers(2, 7)
        points = KINDS[kind](rng, rng.normal(size=(rows, rng.integers(1, 4))))
        limits = draw_limits(rng, rows, clusters)
        can_search = len(np.unique(points, axis=0)) >= clusters and rng.integers(2)
        start = clusters if can_search else rng.choice(points, clusters)
        clustering = fit(points, start, sizes=limits, max_iterations=rng.choice([0, 1, 300]))
        assert limits[0] <= clustering.sizes.min() <= clustering.sizes.max() <= limits[1]
        least = least_inertia(squares_to(points, clustering.centroids), *limits)
        assert clustering.inertia <= least * (1 + 1e-9)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("rows", "width", "clusters"), [(9000, 2, 6), (1500, 3, 70), (3400, 80, 26), (600, 24, 260)]
)
def test_no_exchange_pays_where_bounds_samples_and_bytes_are_at_work(kind, rows, width, clusters):
    rng = np.random.default_rng([list(KINDS).index(kind), rows])
    points = KINDS[kind](rng, rng.normal(size=(rows, width)))
    for rounds in [1, 15]:
        limits = draw_limits(rng, rows, clusters)
        clustering = fit(points, rng.choice(points, clusters), sizes=limits, max_iterations=rounds)
        assert_no_exchange_pays(points, clustering, *limits)


def test_under_the_cosine_metric_the_unit_rows_are_assigned_best():
    points = np.random.default_rng(0).normal(0.3, size=(3000, 80)).astype(np.float32)
    clustering = fit(points, 30, sizes=(95, 103), metric="cosine")
    units = points / np.linalg.norm(points.astype(np.float64), axis=1, keepdims=True)
    assert_no_exchange_pays(units, clustering, 95, 103)


def test_the_prices_of_a_remote_start_do_not_round_the_distances_away():
    points = np.random.default_rng(0).normal(size=(600, 2))
    points[300:] += 1e12
    start = np.vstack([points[:5], points[-1:] / 3])
    clustering = fit(points, start, sizes="equal")
    assert clustering.inertia < 2000
    assert_no_exchange_pays(points, clustering, 100, 100)
