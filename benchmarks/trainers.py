"""How each library is asked for k centroids at its defaults, as an index builder would ask.

As in libraries.py, each function does the untimed work and returns the call to time. That call
returns the centroids.
"""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.workloads import draw_start

Train = Callable[[], np.ndarray]
Trainer = Callable[[np.ndarray, int], Train]

EFFORTS = ["quick", "normal", "thorough"]
FAISS, SUPER_K_MEANS, ROUNDS = "faiss", "superkmeans", "ten-rounds"
DISTRIBUTIONS = {FAISS: "faiss-cpu", "rabitqlib-graph": "rabitqlib", "rabitqlib-flat": "rabitqlib"}


def effort_options(effort: str) -> dict[str, Any]:
    """The default is asked for as users ask for it: by saying nothing."""
    return {"progress": False} | ({} if effort == "normal" else {"effort": effort})


def ours(effort: str, points: np.ndarray, k: int) -> Train:
    from kmeans_fast import fit

    return lambda: fit(points, k, **effort_options(effort)).centroids


def ten_rounds(points: np.ndarray, k: int) -> Train:
    """Lloyd's algorithm from random rows: the yardstick where faiss would take many minutes."""
    from kmeans_fast import fit

    start = draw_start(points, k)
    return lambda: fit(points, start, max_iterations=10, progress=False).centroids


def faiss(points: np.ndarray, k: int) -> Train:
    from faiss import Kmeans

    points = points.astype(np.float32, copy=False)

    def train() -> np.ndarray:
        model = Kmeans(points.shape[1], k, min_points_per_centroid=1)  # It only spares a warning.
        model.train(points)
        return model.centroids

    return train


def super_k_means(points: np.ndarray, k: int) -> Train:
    from superkmeans import SuperKMeans

    points, threads = points.astype(np.float32, copy=False), int(os.environ["OMP_NUM_THREADS"])
    return lambda: SuperKMeans(k, points.shape[1], n_threads=threads).train(points)


def rabitq(class_name: str, points: np.ndarray, k: int) -> Train:
    import rabitqlib

    points = points.astype(np.float32, copy=False)

    def train() -> np.ndarray:
        model = getattr(rabitqlib, class_name)(points.shape[1], k, min_points_per_centroid=1)
        model.train(points)
        return model.centroids

    return train


TRAINERS: dict[str, Trainer] = {
    FAISS: faiss,
    SUPER_K_MEANS: super_k_means,
    "rabitqlib-graph": partial(rabitq, "QGKMeans"),
    "rabitqlib-flat": partial(rabitq, "RaBitQKMeans"),
    ROUNDS: ten_rounds,
} | {effort: partial(ours, effort) for effort in EFFORTS}


def distributions(methods: list[str]) -> list[str]:
    """The other libraries behind some of TRAINERS."""
    peers = (name for name in methods if name not in (*EFFORTS, ROUNDS))
    return sorted({DISTRIBUTIONS.get(name, name) for name in peers})
