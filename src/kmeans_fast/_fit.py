"""k-means with its full story, from given centroids or from a count."""

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from ._clustering import Clustering
from ._input import as_count, check_metric, column_names
from ._lloyd import Lloyd, checked_start
from ._progress import Callback, Progress
from ._search import Search, finish
from ._sources import Opened, Source
from ._summary import Summary, rounded, summarise
from ._types import Doubles

DEFAULT_ITERATIONS = 300


def fit(
    points: Any,
    clusters: Any,
    *,
    weights: Any = None,
    metric: str = "euclidean",
    seed: int = 0,
    max_iterations: int = DEFAULT_ITERATIONS,
    threads: int | None = None,
    progress: bool | Callback | None = None,
) -> Clustering:
    """Cluster the points.

    The result has the same bits for any thread count, instruction set and order of the rows.

    Args:
        points: n rows of d coordinates, as lists, an array or a data frame. A memmap, a zarr or
            HDF5 array and a Dask collection stay where they are.
        clusters: a count, to search for the best centroids; they come sorted, and none is empty.
            Or the centroids to start from, to run `k_means` until no centroid changes.
        weights: a number from 0 up for each point. A weight of 3 is three copies.
        metric: "euclidean", or "cosine" for spherical k-means on the normalised rows.
        seed: decides the search's random choices.
        max_iterations: the most rounds of a Lloyd run on all points.
        threads: the most threads to use; by default, the cores that the process may use.
        progress: True or False for a bar, or a function of (phase, done, total). By default, long
            work shows a bar in a terminal or notebook, if tqdm is installed.
    """
    check_metric(metric)
    seed = as_count(seed, "seed", 0)
    max_iterations = as_count(max_iterations, "max_iterations", 0)
    if not hasattr(clusters, "__len__") or getattr(clusters, "ndim", None) == 0:
        clusters = as_count(clusters, "clusters", 1)
    with (
        Progress(progress) as reporter,
        Opened(points, weights, metric == "cosine", threads) as source,
    ):
        return fit_source(source, clusters, seed, max_iterations, reporter, column_names(points))


def fit_source(
    source: Source,
    clusters: Any,
    seed: int,
    max_iterations: int,
    progress: Progress,
    columns: tuple[Any, ...] | None = None,
    make_lloyd: Callable[[Source, Summary, Doubles, int], Lloyd] = Lloyd,
) -> Clustering:
    """`fit` on open points. `clusters` is a checked int, or the user's centroids."""
    is_count = isinstance(clusters, int)
    if is_count:
        summary = summarise(source)
        centroids = Search(source, summary, clusters, seed, progress).best(clusters)
    else:
        summary, centroids = checked_start(source, clusters, "clusters")
    lloyd = make_lloyd(source, summary, centroids, max_iterations + 1)
    run = partial(run_to_the_end, lloyd, summary, max_iterations, progress)
    moved = finish(lloyd, run) if is_count else run()
    return clustering_of(lloyd, summary, moved, lloyd.inertia(), columns)


def run_to_the_end(lloyd: Lloyd, summary: Summary, limit: int, progress: Progress) -> list[float]:
    """Run Lloyd, leave the labels of the final centroids, and return what moved in each round."""
    moved = []
    for number in lloyd.rounds(limit):
        moved.append(lloyd.sums.take_moved())
        progress.step("refining", number, limit)
    if moved:  # In a run's first round every point counts, even if an earlier run labelled it.
        moved[0] = float(summary.total_weight)
    if not lloyd.converged:
        lloyd.relabel()
    return moved


def clustering_of(
    lloyd: Lloyd,
    summary: Summary,
    moved: list[float],
    inertia: Fraction,
    columns: tuple[Any, ...] | None,
) -> Clustering:
    counts = np.int64 if summary.weights is None else np.float64
    return Clustering(
        centroids=lloyd.centroids,
        labels=lloyd.run.labels(),
        sizes=np.array(lloyd.sums.sizes(), counts),
        inertia=rounded(inertia, "the inertia"),
        iterations=len(moved),
        converged=lloyd.converged,
        moved=np.array(moved, counts),
        metric="cosine" if lloyd.source.spherical else "euclidean",
        columns=columns,
    )
