"""Scores of a clustering, computed from its centroids alone and by none of the libraries."""

import numpy as np
from scipy.spatial.distance import cdist

BLOCK_ROWS = 4096  # Keeps the table of distances small.
BLOCK_SCORES = 1 << 24  # The same, for products: larger blocks multiply faster.


def inertia(points: np.ndarray, centroids: np.ndarray) -> float:
    """Sum the squared distances to the nearest centroid, from true differences in float64."""
    blocks = (points[row : row + BLOCK_ROWS] for row in range(0, len(points), BLOCK_ROWS))
    return float(sum(cdist(block, centroids, "sqeuclidean").min(axis=1).sum() for block in blocks))


def centroid_index(found: np.ndarray, true: np.ndarray) -> int:
    """Count the clusters missed (Fränti, Rezaei and Zhao 2014); zero means that all were found.

    Each centroid of one set picks its nearest in the other. The index is the number that nobody
    picks, in the direction where that is larger.
    """
    distances = cdist(found, true)
    missed = len(true) - len(set(distances.argmin(axis=1)))
    surplus = len(found) - len(set(distances.argmin(axis=0)))
    return max(missed, surplus)


def _nearest(points: np.ndarray, others: np.ndarray, count: int) -> np.ndarray:
    """For each point, `count` of the others that are nearest in float32, in no order."""
    origin = others.mean(axis=0, dtype=np.float64).astype(np.float32)
    table = (others - origin).astype(np.float32, copy=False)
    halves = np.einsum("ij,ij->i", table, table) / 2
    step = max(1, BLOCK_SCORES // len(others))
    found = np.empty((len(points), count), np.int64)
    for row in range(0, len(points), step):
        scores = (points[row : row + step] - origin).astype(np.float32, copy=False) @ table.T
        np.subtract(halves, scores, out=scores)
        if count == 1:
            found[row : row + step, 0] = scores.argmin(axis=1)
        else:
            found[row : row + step] = scores.argpartition(count - 1, axis=1)[:, :count]
    return found


def labels_and_inertia(points: np.ndarray, centroids: np.ndarray) -> tuple[np.ndarray, float]:
    """For large jobs: labels from a float32 product, and their distances in float64."""
    centroids = centroids.astype(np.float64)
    labels, total = _nearest(points, centroids.astype(np.float32), 1)[:, 0], 0.0
    for row in range(0, len(points), BLOCK_ROWS):
        gaps = points[row : row + BLOCK_ROWS] - centroids[labels[row : row + BLOCK_ROWS]]
        total += float(np.vdot(gaps, gaps))
    return labels, total


class Recall:
    """How well the lists of an inverted index serve queries that are drawn from the points.

    A query scans lists, nearest centroid first, until it has seen a fixed share of all points. A
    fixed count of lists would flatter uneven ones. A query is not its own neighbour.
    """

    def __init__(self, points: np.ndarray, queries: int = 10_000, neighbours: int = 10) -> None:
        rows = np.random.default_rng(0).choice(len(points), queries, replace=False)
        self.queries = points[rows].astype(np.float64)
        # A short list with room for the errors of float32, ranked by true distances.
        close = _nearest(points[rows], points, 3 * neighbours)
        distances = np.square(points[close] - self.queries[:, None]).sum(axis=2)
        distances[close == rows[:, None]] = np.inf
        self.truth = np.take_along_axis(close, distances.argsort(axis=1)[:, :neighbours], axis=1)

    def __call__(self, centroids: np.ndarray, labels: np.ndarray, share: float = 0.01) -> float:
        """The share of true neighbours that are seen. The last list counts for its part scanned."""
        centroids = centroids.astype(np.float64)
        sizes = np.bincount(labels, minlength=len(centroids))
        halves = np.square(centroids).sum(axis=1) / 2
        seen, step = [], max(1, BLOCK_SCORES // len(centroids))
        for row in range(0, len(self.queries), step):
            order = (halves - self.queries[row : row + step] @ centroids.T).argsort(axis=1)
            before = np.empty_like(order)
            np.put_along_axis(before, order, sizes[order].cumsum(axis=1) - sizes[order], axis=1)
            lists = labels[self.truth[row : row + step]]
            left = share * len(labels) - np.take_along_axis(before, lists, axis=1)
            seen.append(np.clip(left / sizes[lists], 0, 1))
        return float(np.concatenate(seen).mean())
