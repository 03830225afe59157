"""One column: the optimum, against searches that try everything."""

from fractions import Fraction
from functools import cache
from itertools import accumulate, pairwise

import numpy as np
import pytest
from checks import INTERRUPT, assert_same_bits, assert_same_fit, run_python

from kmeans_fast import fit
from kmeans_fast._runtime.progress import Progress
from kmeans_fast._sources import Opened, memory
from kmeans_fast._start import line, line_values

SILENT = Progress(False)

VALUES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "lognormal": lambda rng, n: rng.lognormal(10, 1.2, n),
    "cauchy": lambda rng, n: rng.standard_cauchy(n),
    "even": lambda rng, n: np.arange(float(n)),
    "repeated": lambda rng, n: rng.integers(n // 2, size=n).astype(float),
    "offset": lambda rng, n: 1e12 + rng.normal(size=n),
    "remote groups": lambda rng, n: rng.choice([-1e12, 0, 1e9], n) + rng.normal(size=n),
    "outliers": lambda rng, n: np.r_[-1e100, rng.normal(size=n - 2), 1e30],
    "geometric": lambda rng, n: 2.0 ** rng.uniform(-200, 200, n),
    "huge": lambda rng, n: rng.uniform(-1e140, 1e140, n),
    "tiny": lambda rng, n: rng.uniform(-1e-140, 1e-140, n),
}
WEIGHTS = {
    "none": lambda rng, n: None,
    "whole": lambda rng, n: rng.integers(4, size=n).astype(float),
    "faint": lambda rng, n: rng.choice([1e-30, 1], n),
    "wild": lambda rng, n: 10.0 ** rng.uniform(-100, 5, n),
}


def start(values, k, weights=None, exhaustive=False):
    with Opened(values.reshape(-1, 1), weights, False, None) as source:
        return line.Column(source, k, exhaustive, SILENT).best(k, SILENT)[:, 0]


def inertia(values, weights, centroids):
    above = np.searchsorted(centroids, values).clip(0, len(centroids) - 1)
    gaps = np.minimum(abs(values - centroids[above]), abs(values - centroids[(above - 1).clip(0)]))
    return (gaps * gaps * (1 if weights is None else weights)).sum()


class Exact:
    """Every way to cut the values, in rational numbers."""

    def __init__(self, values, weights):
        totals = {}
        for value, weight in zip(
            values, np.ones(len(values)) if weights is None else weights, strict=True
        ):
            if weight:
                totals[value] = totals.get(value, 0) + Fraction(weight)
        self.values = np.array(sorted(totals))
        self.sums = [
            [0, *accumulate(totals[value] * Fraction(value) ** power for value in self.values)]
            for power in range(3)
        ]
        self.error, self.least = cache(self.error), cache(self.least)

    def error(self, first, stop):
        weight, total, squares = (sums[stop] - sums[first] for sums in self.sums)
        return squares - total * total / weight

    def least(self, k, stop):
        if k == 1:
            return self.error(0, stop)
        return min(self.least(k - 1, cut) + self.error(cut, stop) for cut in range(k - 1, stop))

    def error_of(self, centroids):
        """That of the centroids' clusters about their true means."""
        middles = [(Fraction(a) + Fraction(b)) / 2 for a, b in pairwise(centroids)]
        values = [*map(Fraction, self.values)]
        borders = [
            0,
            *(sum(value <= middle for value in values) for middle in middles),
            len(values),
        ]
        return sum(map(self.error, borders, borders[1:]))


@pytest.mark.parametrize("weighing", WEIGHTS)
@pytest.mark.parametrize("kind", VALUES)
def test_every_count_gets_the_optimum(kind, weighing):
    rng = np.random.default_rng(1)
    values, weights = VALUES[kind](rng, 24), WEIGHTS[weighing](rng, 24)
    exact = Exact(values, weights)
    for k in range(1, len(exact.values) + 1):
        centroids = start(values, k, weights)
        assert len(centroids) == k
        assert exact.error_of(centroids) <= exact.least(k, len(exact.values)) * Fraction(1 + 1e-12)


def least_errors(values, weights, most):
    """The quadratic recurrence. Each run's error grows a value at a time, so nothing cancels."""
    order = np.argsort(values)
    weights = np.ones(len(values)) if weights is None else weights
    values, weights = values[order][weights[order] > 0], weights[order][weights[order] > 0]
    least = np.full((most + 1, len(values) + 1), np.inf)
    least[0, 0] = 0
    totals, trails, errors = np.zeros((3, len(values)))
    for stop, weight in enumerate(weights, 1):
        apart = trails[:stop] + (values[stop - 1] - values[max(stop - 2, 0)])
        share = totals[:stop] / (totals[:stop] + weight)
        errors[:stop] += weight * share * apart * apart
        trails[:stop], totals[:stop] = apart * share, totals[:stop] + weight
        least[1:, stop] = (least[:-1, :stop] + errors[:stop]).min(axis=1)
    return least[:, -1]


@pytest.mark.parametrize("weighing", WEIGHTS)
@pytest.mark.parametrize(
    "kind", [kind for kind in VALUES if kind not in ("offset", "remote groups")]
)
def test_long_runs_get_the_optimum_from_one_gathering(kind, weighing):
    rng = np.random.default_rng(2)
    values, weights = VALUES[kind](rng, 700), WEIGHTS[weighing](rng, 700)
    least = least_errors(values, weights, 120)
    with Opened(values.reshape(-1, 1), weights, False, None) as source:
        column = line.Column(source, 120, False, SILENT)
        for k in (2, 3, 4, 5, 9, 17, 40, 120):
            found = inertia(values, weights, column.best(k, SILENT)[:, 0])
            assert found == pytest.approx(least[k], rel=1e-9, abs=0), k


@pytest.mark.parametrize("k", [3, 4, 7, 30])
def test_moving_groups_far_away_changes_no_cluster(k):
    rng = np.random.default_rng(3)
    values, group = rng.integers(1 << 20, size=(3000, 1)), rng.integers(3, size=(3000, 1))
    near, far = fit(values + group * 1e8, k), fit(values + (group + 1) * 1e14, k)
    assert (near.labels == far.labels).all()


def test_a_skewed_column_gets_the_optimum():
    values = np.random.default_rng(50).lognormal(10, 1.2, 500)
    assert fit(values[:, None], 7).inertia == pytest.approx(least_errors(values, None, 7)[7])


def test_a_remote_point_of_no_account_gets_no_cluster():
    rng = np.random.default_rng(0)
    values = np.r_[rng.normal(0, 1, 500), rng.normal(100, 1, 500), 1e9]
    result = fit(values[:, None], 2, weights=np.r_[np.ones(1000), 1e-30])
    assert result.centroids[:, 0] == pytest.approx([0, 100], abs=0.2)


@pytest.mark.parametrize("k", [7, 1000, 7001, 10_000, 19_999, 20_000])
def test_even_values_are_shared_out_evenly(k):
    """Here many counts tie at one price."""
    sizes = fit(np.arange(20_000.0)[:, None], k).sizes
    assert len(sizes) == k
    assert sizes.max() - sizes.min() <= 1


def test_too_few_values_are_refused():
    with pytest.raises(ValueError, match="clusters is 3, but points has only 2 distinct rows"):
        fit([[0.0], [-0.0], [1], [1], [2]], 3, weights=[1, 1, 1, 1, 0])


@pytest.fixture
def few_values(monkeypatch):
    monkeypatch.setattr(line, "_MOST_VALUES", 200)
    monkeypatch.setattr(line, "_MOST_VALUES_PER_CLUSTER", 4)
    monkeypatch.setattr(line, "_LEAST_BINS", 8)
    monkeypatch.setattr(line, "_BINS_PER_CLUSTER", 1)


@pytest.mark.parametrize("weighing", WEIGHTS)
@pytest.mark.parametrize("kind", VALUES)
def test_bins_end_within_a_ten_thousandth(few_values, kind, weighing):
    """They start far too coarse here, so only the bound on the optimum can make them right."""
    rng = np.random.default_rng(4)
    values, weights = VALUES[kind](rng, 5000), WEIGHTS[weighing](rng, 5000)
    for k in (1, 2, 6, 25):
        least = inertia(values, weights, start(values, k, weights, exhaustive=True))
        assert inertia(values, weights, start(values, k, weights)) <= least * 1.0001


@pytest.mark.parametrize("kind", ["normal", "cauchy", "remote groups"])
def test_many_values_are_not_held(kind):
    values = VALUES[kind](np.random.default_rng(5), 200_000)
    with Opened(values[:, None], None, False, None) as source:
        column = line.Column(source, 12, False, SILENT)
        found = inertia(values, None, column.best(12, SILENT)[:, 0])
    assert len(column.optimum.values) < 60_000
    assert found <= inertia(values, None, start(values, 12, exhaustive=True)) * 1.0001


@pytest.mark.parametrize("weighing", WEIGHTS)
@pytest.mark.parametrize("way", ["held", "bins", "exhaustive"])
def test_order_and_chunks_change_no_bit(way, weighing, request, monkeypatch):
    if way == "bins":
        request.getfixturevalue("few_values")
    rng = np.random.default_rng(6)
    values, weights = rng.normal(size=6000).round(3), WEIGHTS[weighing](rng, 6000)
    expected = start(values, 9, weights, way == "exhaustive")
    monkeypatch.setattr(memory, "_PIECE_ROWS", 701)
    monkeypatch.setattr(line_values, "_PIECE_VALUES", 512)
    monkeypatch.setattr(line_values, "_MARK_STRIDE", 16)
    order = rng.permutation(6000)
    shuffled = None if weights is None else weights[order]
    assert_same_bits(start(values[order], 9, shuffled, way == "exhaustive"), expected)
    if weighing == "whole":
        copies = np.repeat(values, weights.astype(int))
        assert_same_bits(start(copies, 9, None, way == "exhaustive"), expected)


@pytest.mark.parametrize("rows", [3000, 150_000])
@pytest.mark.parametrize("place", ["one thread", "float32", "file", "dask"])
def test_where_the_values_lie_changes_no_bit(place, rows, tmp_path):
    rng = np.random.default_rng(7)
    points, weights = rng.lognormal(size=(rows, 1)).astype("f4").astype("f8"), rng.random(rows)
    weights[: rows // 20] = 0
    held = points.astype("f4") if place == "float32" else points
    if place == "file":
        np.save(tmp_path / "points.npy", points)
        held = np.load(tmp_path / "points.npy", mmap_mode="r")
    elif place == "dask":
        held = pytest.importorskip("dask.array").from_array(points, chunks=rows // 21)
    options = {"weights": weights, "max_iterations": 0}
    assert_same_fit(fit(held, 8, threads=1, **options), fit(points, 8, **options))


def test_progress_is_reported_and_no_floating_point_error_is_raised():
    phases = []
    values = VALUES["geometric"](np.random.default_rng(8), 300)[:, None] ** 2
    weights = np.geomspace(1e-320, 1, 300)
    with np.errstate(all="raise"):
        fit(values, 5, weights=weights, progress=lambda *step: phases.append(step[0]))
    assert list(dict.fromkeys(phases)) == ["sampling", "searching", "refining"]


@pytest.mark.parametrize("rows", [300, 140_000])
def test_values_that_turn_into_nan_are_an_error(rows):
    points = np.random.default_rng(9).normal(size=(rows, 1))

    def spoil(*_):
        points[:10] = np.nan

    with pytest.raises(ValueError, match="NaN"):
        fit(points, 5, progress=spoil)


def test_ctrl_c_stops_the_search():
    script = """
        import numpy as np
        from kmeans_fast import fit

        def call(start_timer):
            def report(phase, done, total):
                if (phase, done) == ("searching", 0):
                    start_timer()
            fit(np.random.default_rng(0).normal(size=(1_000_000, 1)), 50_000, progress=report)

        print(seconds_to_stop(call, 0.01))
    """
    assert float(run_python(INTERRUPT, script)) < 0.5
