"""The part of the quality benchmark that plants well-separated groups, which no effort may miss."""

import argparse
from collections.abc import Callable
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import pdist

from benchmarks.harness import Worker, milliseconds, print_head, print_row, timed
from benchmarks.planted import Planted, around

STREAM_ROWS = 1024


def apart(columns: int, sizes: np.ndarray, gap: float, rng: np.random.Generator) -> Planted:
    """Unit normal groups at random places, of which the closest two are `gap` radii apart."""
    means = rng.normal(size=(len(sizes), columns))
    return around(means * gap * (columns**0.5 + 2) / pdist(means).min(), sizes, rng)


def equal(columns: int, count: int, rng: np.random.Generator) -> Planted:
    return apart(columns, np.full(count, max(20, 4000 // count)), 2.5, rng)


def falling(columns: int, count: int, rng: np.random.Generator) -> Planted:
    """Sizes that follow Zipf's law, down to 5 rows."""
    return apart(columns, np.maximum(4000 // np.arange(1, count + 1), 5), 10, rng)


def rare(columns: int, count: int, rng: np.random.Generator) -> Planted:
    """Every other group has 4 rows among 200,000, which a uniform sample would miss."""
    return apart(columns, np.where(np.arange(count) % 2, 4, 400_000 // count), 100, rng)


def lattice(columns: int, count: int, rng: np.random.Generator) -> Planted:
    """All neighbours are equally near, so a cut through the middle of a row of groups is common."""
    side = int(np.ceil(count ** (1 / columns)))
    places = np.array(np.unravel_index(np.arange(count), (side,) * columns)).T
    return around(places * 2.5 * (columns**0.5 + 2), np.full(count, 50), rng)


def corners(count: int, rng: np.random.Generator) -> Planted:
    """All groups are equally far apart, so no axis stands out."""
    return around(100 * np.eye(count), rng.integers(20, 100, count), rng)


def topics(count: int, words: int, length: int, rng: np.random.Generator) -> tuple[Any, np.ndarray]:
    """Sparse unit rows of topics with no word in common."""
    classes = np.repeat(np.arange(count), rng.integers(40, 160, count))
    columns = classes[:, None] * words + rng.integers(words, size=(len(classes), length))
    rows = np.repeat(np.arange(len(classes), dtype=np.int32), length)
    places = (rows, columns.ravel().astype(np.int32))
    counts = sparse.csr_array((np.ones(columns.size), places), (len(classes), count * words))
    return sparse.csr_array(counts / np.sqrt(counts.power(2).sum(axis=1))[:, None]), classes


SHAPES = [(2, 2), (2, 30), (2, 1000), (16, 200), (128, 16), (128, 200), (128, 1000), (1000, 100)]
FAMILIES: dict[str, list[Callable[[np.random.Generator], tuple[Any, np.ndarray]]]] = {
    "equal": [partial(equal, *shape) for shape in SHAPES],
    "falling": [partial(falling, *shape) for shape in SHAPES],
    "rare": [partial(rare, *shape) for shape in [(2, 10), (4, 600), (16, 40), (64, 300)]],
    "lattice": [partial(lattice, *shape) for shape in [(2, 49), (2, 1000), (3, 343), (8, 256)]],
    "corners": [partial(corners, count) for count in (3, 16, 100, 500)],
    "topics": [partial(topics, *shape) for shape in [(10, 50, 10), (100, 50, 12), (500, 30, 15)]],
}


def ours(effort: str, points: Any, k: int, seed: int) -> np.ndarray:
    from kmeans_fast import fit

    return fit(points, k, effort=effort, seed=seed, progress=False).labels


def mini_batch(is_ours: bool, is_stream: bool, points: Any, k: int, seed: int) -> np.ndarray:
    """A stream brings the rows as they are planted: one group after the other."""
    if is_ours:
        from kmeans_fast.sklearn import MiniBatchKMeans
    else:
        from sklearn.cluster import MiniBatchKMeans

    estimator = MiniBatchKMeans(k, random_state=seed)
    if not is_stream:
        return estimator.fit(points).labels_
    for first in range(0, points.shape[0], STREAM_ROWS):
        estimator.partial_fit(points[first : first + STREAM_ROWS])
    return estimator.predict(points)


METHODS = {
    **{effort: partial(ours, effort) for effort in ("quick", "normal", "thorough")},
    "MiniBatchKMeans": partial(mini_batch, False, False),
    "our stream": partial(mini_batch, True, True),
    "their stream": partial(mini_batch, False, True),
}


def missed(labels: np.ndarray, classes: np.ndarray) -> int:
    """The groups that have no cluster to themselves, as the one with most of their rows."""
    shared = sparse.csr_array((np.ones(len(labels)), (classes, labels)))
    return shared.shape[0] - len(set(shared.argmax(axis=1)))


def run_family(method: str, family: str, seeds: int) -> list[tuple[float, int, int]]:
    """For each set and seed: the seconds, the groups missed and the groups planted."""
    METHODS[method](np.eye(4), 2, 0)  # Imports and first use stay out of the timing.
    runs = []
    for plant in FAMILIES[family]:
        for seed in range(seeds):
            points, classes = plant(np.random.default_rng(seed))
            k = int(classes.max()) + 1
            seconds, labels = timed(partial(METHODS[method], points, k, seed))
            runs.append((seconds, missed(labels, classes), k))
    return runs


def print_separated(options: argparse.Namespace) -> None:
    print_head(
        f"Well-separated groups that were missed, over {options.planted_seeds} seeds, and the mean "
        "milliseconds. MiniBatchKMeans and their stream are scikit-learn's.",
        *("family", "groups", *METHODS),
    )
    with Worker(options.threads, options.avx2) as worker:
        for family in options.planted:
            cells = []
            for method in METHODS:
                runs = worker.run(run_family, method, family, options.planted_seeds)
                times, misses, counts = zip(*runs, strict=True)
                cells.append(f"{sum(misses):,} ({milliseconds(fmean(times))})")
            print_row(family, f"{sum(counts):,}", *cells)
