"""Digests of searches from a count, so that a platform or a refactoring that changes a bit fails.

The search has no pure version. After a change that is meant to alter its results,
run this as a script to print the new digests.
"""

import hashlib

import numpy as np
import pytest

from kmeans_fast import choose_k, fit

# (rows, columns, clusters, variant). From 20,000 rows on, the sample is drawn by importance.
DIGESTS = {
    (3000, 2, 25, "plain"): "e5fee9335606f2e3",
    (600, 70, 33, "weighted"): "4a6e057284031a5e",
    (600, 70, 33, "cosine"): "8479879e404479ee",
    (3000, 3, 6, "choose_k"): "c0dcaaeccbf3a7d0",
    (40000, 2, 5, "plain"): "a98e9eee8af93d2b",
    (40000, 3, 4, "weighted"): "627f308bfcb601c7",
    (20000, 40, 4, "cosine"): "2a3d768bb4af858e",
    (30000, 2, 5, "choose_k"): "5e2b6d47303de6e8",
}


def uniform(*shape, seed):
    """numpy promises the same stream in every version only for the raw integers."""
    whole = np.random.PCG64(seed).random_raw(np.prod(shape)) >> np.uint64(11)
    return whole.reshape(shape) / 2.0**53


def digest(run):
    rows, columns, count, variant = run
    # Heavy tails give the rows very different importance.
    points = (uniform(rows, columns, seed=1) - 0.5) / (uniform(rows, 1, seed=2) + 0.05)
    if variant == "choose_k":
        values = choose_k(points, range(2, count + 1)).inertias
    else:
        weights = uniform(rows, seed=3) if variant == "weighted" else None
        metric = "cosine" if variant == "cosine" else "euclidean"
        values = fit(points, count, weights=weights, metric=metric, max_iterations=2).centroids
    return hashlib.sha256(values.astype("<f8").tobytes()).hexdigest()[:16]


@pytest.mark.parametrize("run", DIGESTS, ids=str)
def test_the_search_gives_the_recorded_bits(run):
    assert digest(run) == DIGESTS[run]


if __name__ == "__main__":
    for run in DIGESTS:
        print(f"    {run}: {digest(run)!r},".replace("'", '"'))
