"""Scores of a clustering, computed from its centroids alone and by none of the libraries."""

import numpy as np
from scipy.spatial.distance import cdist

BLOCK_ROWS = 4096  # Keeps the table of distances small.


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
