"""How each library is asked for a number of Lloyd rounds from a given start.

Each function does the untimed work (imports, conversion to float32) and returns the call to time.
A library is imported only there, so that it loads in its own process alone. Thread counts come
from the environment that the harness sets.
"""

import os
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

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


def _trained(model: Any, *arguments: Any, **options: Any) -> np.ndarray:
    model.train(*arguments, **options)
    return model.centroids


# Without the upper limit, faiss trains on a sample. The lower one only spares a warning.
_ALL_POINTS = {"max_points_per_centroid": 10**8, "min_points_per_centroid": 1}


def faiss(points: np.ndarray, start: np.ndarray, iterations: int) -> Call:
    from faiss import Kmeans

    points, start = points.astype(np.float32, copy=False), start.astype(np.float32)
    k, d = start.shape
    return lambda: _trained(
        Kmeans(d, k, niter=iterations, **_ALL_POINTS), points, init_centroids=start
    )


def faiss_super(points: np.ndarray, start: np.ndarray, iterations: int) -> Call:
    from faiss import SuperKmeans

    points, (k, d) = points.astype(np.float32, copy=False), start.shape
    return lambda: _trained(SuperKmeans(d, k, niter=iterations, **_ALL_POINTS), points)


def rabitq(class_name: str, points: np.ndarray, start: np.ndarray, iterations: int) -> Call:
    import rabitqlib

    points, (k, d) = points.astype(np.float32, copy=False), start.shape
    model = getattr(rabitqlib, class_name)
    return lambda: _trained(model(d, k, niter=iterations, min_points_per_centroid=1), points)


def super_k_means(quantizer: str, points: np.ndarray, start: np.ndarray, iterations: int) -> Call:
    from superkmeans import SuperKMeans

    points = points.astype(np.float32, copy=False)
    k, d = start.shape
    threads = int(os.environ["OMP_NUM_THREADS"])
    # It takes no start. Its defaults would sample, stop on a tolerance and cluster in two levels.
    return lambda: SuperKMeans(
        n_clusters=k,
        dimensionality=d,
        quantizer=quantizer,
        iters=iterations,
        sampling_fraction=1.0,
        max_points_per_cluster=10**8,
        early_termination=False,
        n_threads=threads,
        hierarchical=False,
    ).train(points)


Prepare = Callable[[Any, Any, int], Call]


class Peer(NamedTuple):
    prepare: Prepare
    distribution: str
    is_exact: bool  # It runs Lloyd's algorithm from the given start, to its own precision.
    is_quantised: bool = False
    is_for_embeddings: bool = False

    def takes(self, width: int) -> bool:
        """The modes that quantise or prune refuse other widths, or are not made for them."""
        return not self.is_for_embeddings or (width >= 64 and width % 8 == 0)


PEERS = {
    SCIKIT_LEARN: Peer(scikit_learn, SCIKIT_LEARN, True),
    "faiss": Peer(faiss, "faiss-cpu", True),
    "intelex": Peer(intelex, "scikit-learn-intelex", True),
    "superkmeans": Peer(partial(super_k_means, "f32"), "superkmeans", False),
    "faiss-super": Peer(faiss_super, "faiss-cpu", False, False, True),
    **{
        f"superkmeans-{name}": Peer(partial(super_k_means, name), "superkmeans", False, True, True)
        for name in ("sq8", "lvq4", "rabitq")
    },
    "rabitqlib-flat": Peer(partial(rabitq, "RaBitQKMeans"), "rabitqlib", False, True, True),
    "rabitqlib-graph": Peer(partial(rabitq, "QGKMeans"), "rabitqlib", False, True, True),
}


def time_centroids(
    prepare: Prepare, points: Any, start: Any, iterations: int, repeats: Repeats
) -> tuple[float, np.ndarray]:
    """Return the seconds of a library's whole call, and the centroids that it found."""
    seconds, result = repeats.best(prepare(points, start, iterations))
    return seconds, np.asarray(getattr(result, "cluster_centers_", result))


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
