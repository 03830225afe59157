"""The contract in numpy, for sizes at which the reference is too slow.

It shares no code with the package, and test_reference.py holds it to the reference's bits.
"""

import numpy as np

from kmeans_fast.reference import Fit


def as_integers(values):
    """Python ints and one power of two, with values == ints / power exactly."""
    fractions, exponents = np.frexp(values)
    lowest = min(int(exponents.min()), 0)
    mantissas = np.ldexp(fractions, 53).astype(np.int64).astype(object)
    return mantissas << (exponents - lowest).astype(object), 1 << (53 - lowest)


def assign(points, centroids):
    """Each point's label, and its squared distance to that centroid."""
    points, centroids = np.asarray(points, np.float64), np.asarray(centroids, np.float64)
    labels, distances = np.empty(len(points), np.int64), np.empty(len(points))
    rows = max(1, 2**15 // len(centroids))  # A table that stays in the cache.
    for start in range(0, len(points), rows):
        block = points[start : start + rows]
        table = np.zeros((len(block), len(centroids)))
        for column in range(points.shape[1]):
            gaps = block[:, column, None] - centroids[:, column]
            gaps *= gaps
            table += gaps
        labels[start : start + rows] = table.argmin(axis=1)
        distances[start : start + rows] = table.min(axis=1)
    return labels, distances


def normalise(rows):
    rows = np.asarray(rows, np.float64)
    scaled = np.ldexp(rows, -np.frexp(np.abs(rows).max(axis=1, keepdims=True))[1])
    total = np.zeros(len(rows))
    for column in scaled.T:
        total += column * column
    return scaled / np.sqrt(total)[:, None]


def fit(points, centroids, *, weights=None, metric="euclidean", max_iterations=300):
    points, centroids = np.array(points, np.float64), np.array(centroids, np.float64)
    if metric == "cosine":
        points, centroids = normalise(points), normalise(centroids)
    products, point_power = as_integers(points)
    if weights is None:
        shares, weight_power = np.ones(len(points), dtype=object), 1
    else:
        shares, weight_power = as_integers(np.asarray(weights, np.float64))
        products = products * shares[:, None]

    def size(chosen):
        total = shares[chosen].sum()
        return total if weights is None else total / weight_power

    previous_labels = np.full(len(points), -1)
    labels, distances = assign(points, centroids)
    moved, converged = [], False
    while len(moved) < max_iterations and not converged:
        moved.append(size(labels != previous_labels))
        previous, previous_labels = centroids.copy(), labels
        for cluster in np.unique(labels):
            members = labels == cluster
            if total := shares[members].sum():
                # Python rounds a quotient of ints correctly, however large they are.
                mean = (products[members].sum(axis=0) / (total * point_power)).astype(np.float64)
                if metric == "euclidean":
                    centroids[cluster] = mean
                elif mean.any():
                    centroids[cluster] = normalise([mean])[0]
        converged = bool((centroids == previous).all())
        if not converged:
            labels, distances = assign(points, centroids)

    terms, distance_power = as_integers(distances)
    inertia = (terms * shares).sum() / (distance_power * weight_power)
    sizes = [size(labels == cluster) for cluster in range(len(centroids))]
    return Fit(centroids, labels, sizes, inertia, len(moved), converged, moved)


def k_means(points, centroids, iterations):
    return fit(points, centroids, max_iterations=iterations).centroids
