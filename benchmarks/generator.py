"""Seeded workloads of all shapes and kinds, so that speed can be judged on data nobody tuned for.

shape = draw_shape(7)
points, start, iterations = shape.load()
"""

from typing import NamedTuple

import numpy as np

from benchmarks.workloads import draw_start

# Each is drawn evenly on a logarithmic scale.
WIDTHS, COUNTS, ROUNDS = (2, 1000), (2, 4000), (5, 30)
# The rows follow from the multiply-adds of all rounds, so that a float32 peer takes about a second.
WORK = 3e10
ROWS = (20_000, 1_000_000)
MOST_VALUES = 3e7
KINDS = ["flat", "falling", "skewed", "remote"]


class Shape(NamedTuple):
    seed: int
    n: int
    d: int
    k: int
    iterations: int
    kind: str
    dtype: str

    def load(self) -> tuple[np.ndarray, np.ndarray, int]:
        """Return the points, k distinct rows of them to start from, and the iteration count."""
        rng = np.random.default_rng([self.seed, 1])
        # From shapeless to well separated, with fewer true clusters than k or more.
        centres = max(1, round(self.k * between(rng, 0.1, 4)))
        means = rng.normal(scale=between(rng, 0.2, 3), size=(centres, self.d))
        points = means[rng.integers(centres, size=self.n)] + rng.normal(size=(self.n, self.d))
        if self.kind == "falling":
            points *= np.arange(1, self.d + 1) ** -rng.uniform(0.3, 1.2)
            points = points @ np.linalg.qr(rng.normal(size=(self.d, self.d)))[0]
        elif self.kind == "skewed":
            points = np.exp(points / points.std() * rng.uniform(0.3, 1.2, self.d))
            points *= np.exp(rng.normal(size=self.d))
        elif self.kind == "remote":
            groups = rng.normal(scale=between(rng, 30, 3000), size=(rng.integers(2, 5), self.d))
            points += groups[rng.integers(len(groups), size=self.n)]
        points = points.astype(self.dtype)
        return points, draw_start(points, self.k), self.iterations


def between(rng: np.random.Generator, least: float, most: float) -> float:
    return float(least * (most / least) ** rng.random())


def draw_shape(seed: int) -> Shape:
    rng = np.random.default_rng([seed, 0])
    d, k, iterations = (round(between(rng, *limits)) for limits in (WIDTHS, COUNTS, ROUNDS))
    n = int(min(np.clip(WORK / ((d + 30) * (k + 10) * iterations), *ROWS), MOST_VALUES / d))
    dtype = str(rng.choice(["float32", "float64"]))
    return Shape(seed, n, d, k, iterations, KINDS[seed % len(KINDS)], dtype)
