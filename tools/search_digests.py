"""Prints digests of searches from a count, to compare between platforms.

The search has no pure version, so tests/test_digests.py cannot hold its answers.
"""

import hashlib
import random

from kmeans_fast import choose_k, fit

generator = random.Random(0)
for rows, columns, count in [(3000, 2, 25), (600, 70, 33)]:
    points = [[generator.random() for _ in range(columns)] for _ in range(rows)]
    weights = [generator.random() for _ in range(rows)]
    choice = choose_k(points, range(2, 6))
    results = {
        "fit": fit(points, count).centroids,
        "weighted cosine": fit(points, count, weights=weights, metric="cosine").centroids,
        "choose_k": choice.scores,
    }
    for name, values in results.items():
        print(rows, columns, name, hashlib.sha256(values.tobytes()).hexdigest())
