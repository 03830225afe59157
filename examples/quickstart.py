"""Cluster a million generated points, and check a part of them against the pure version."""

from time import perf_counter

import numpy as np

import kmeans_fast
from kmeans_fast import fit, k_means, reference

kmeans_fast.show_config()

rng = np.random.default_rng(0)
centres = rng.normal(scale=4.0, size=(32, 16))
points = centres[rng.integers(len(centres), size=1_000_000)] + rng.normal(size=(1_000_000, 16))
print(f"\n{len(points):,} points in {points.shape[1]} dimensions, around {len(centres)} centres")


def centres_found(centroids):
    distances = np.linalg.norm(centres[:, None] - centroids, axis=2)
    return int((distances.min(axis=1) < 0.1).sum())


began = perf_counter()
centroids = k_means(points, points[:32], 20)
seconds = perf_counter() - began
print(f"k_means, 20 rounds from the first 32 points: {seconds:.2f} s")
print(f"  found {centres_found(centroids)} of the centres")

began = perf_counter()
clustering = fit(points, 32)
seconds = perf_counter() - began
print(f"fit, which searches for its own start: {seconds:.2f} s")
print(f"  found {centres_found(clustering.centroids)} of the centres")
print(f"  {clustering}")

few, start = points[:1000].tolist(), points[:8].tolist()
same = k_means(few, start, 10) == reference.k_means(few, start, 10)
print(f"the same result as the pure version, on 1,000 of the points: {same}")
