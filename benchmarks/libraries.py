"""How each library is asked for a number of Lloyd rounds from a given start.

Each function does the untimed work (imports, conversion to float32) and returns the call to time.
A library is imported only there, so that it loads in its own process alone. Thread counts come
from the environment that the harness sets.
"""

import os
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.harness import Repeats

OURS = "kmeans_fast"
SCIKIT_LEARN = "scikit-learn"

Call = Callable[[], Any]


def ours(points: np.ndarray, start: np.ndarray, iterations: int) -> Call:
    from kmeans_fast import k_means

    return lambda: k_means(points, start, iterations)


def reference(points: np.ndarray, start: np.ndarray, iterations: int) -> Call:
    from kmeans_fast.reference import k_means

    return lambda: k_means(points, start, iterations)


def scikit_learn(points: np.ndarray, start: np.ndarray, iterations: int) -> Call:
    from sklearn.cluster import KMeans

    return lambda: KMeans(len(start), init=start, n_init=1, max_iter=iterations, tol=0).fit(points)


def intelex(points: np.ndarray, start: np.ndarray, iterations: int) -> Call:
    from sklearnex.cluster import KMeans

    threads = int(os.environ["OMP_NUM_THREADS"])
    return lambda: KMeans(
        len(start), init=start, n_init=1, max_iter=iterations, tol=0, n_jobs=threads
    ).fit(points)


def faiss(points: np.ndarray, start: np.ndarray, iterations: int) -> Call:
    from faiss import Kmeans

    points, start = points.astype(np.float32, copy=False), start.astype(np.float32)
    k, d = start.shape
    # Without the upper limit, faiss trains on a sample.
    return lambda: Kmeans(
        d, k, niter=iterations, max_points_per_centroid=10**8, min_points_per_centroid=1
    ).train(points, init_centroids=start)


def super_k_means(points: np.ndarray, start: np.ndarray, iterations: int) -> Call:
    from superkmeans import SuperKMeans

    points = points.astype(np.float32, copy=False)
    k, d = start.shape
    threads = int(os.environ["OMP_NUM_THREADS"])
    # It takes no start. Its defaults would sample, stop on a tolerance and cluster in two levels.
    return lambda: SuperKMeans(
        n_clusters=k,
        dimensionality=d,
        iters=iterations,
        sampling_fraction=1.0,
        max_points_per_cluster=10**8,
        early_termination=False,
        n_threads=threads,
        hierarchical=False,
    ).train(points)


Prepare = Callable[[Any, Any, int], Call]

# By the name of the distribution.
PEERS: dict[str, Prepare] = {
    SCIKIT_LEARN: scikit_learn,
    "faiss-cpu": faiss,
    "superkmeans": super_k_means,
    "scikit-learn-intelex": intelex,
}


def time_rounds(
    prepare: Prepare, points: Any, start: Any, iterations: int, repeats: Repeats
) -> float:
    """Return the seconds of a library's whole call."""
    return repeats.best(prepare(points, start, iterations))[0]


def time_scikit_learn(
    points: np.ndarray, start: np.ndarray, iterations: int, repeats: Repeats
) -> tuple[float, int]:
    """Return the seconds of scikit-learn's whole call, and the rounds that it ran."""
    seconds, model = repeats.best(scikit_learn(points, start, iterations))
    return seconds, model.n_iter_
