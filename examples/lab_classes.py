"""Normal classes around given means, narrow enough to be linearly separable."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmeans_fast import gaussian_classes, k_means

Array = NDArray[np.float64]
Labels = NDArray[np.int32]

SIZE = 50
# The classes' covariances, apart from scale: round, tilted either way, wide and tall.
SHAPES = np.array(
    [
        [[0.8, 0.0], [0.0, 0.8]],
        [[0.8, 0.4], [0.4, 0.6]],
        [[0.6, -0.4], [-0.4, 0.8]],
        [[1.0, 0.0], [0.0, 0.4]],
        [[0.4, 0.1], [0.1, 1.0]],
    ]
)
# Standard deviations to try, as shares of the way to the nearest other mean.
SPREADS = (0.18, 0.15, 0.12, 0.09, 0.06, 0.03)


class Sample(NamedTuple):
    means: Array
    covariances: Array
    points: Array
    classes: Labels
    margins: dict[tuple[int, int], float]


def separable_sample(means: Array, seed: int) -> Sample:
    """The widest classes that a line between each two of them separates."""
    gaps = np.square(means[:, None] - means).sum(axis=2)
    np.fill_diagonal(gaps, np.inf)
    for spread in SPREADS:
        # With two digits in the scale and three in the entries, the report can list them exactly.
        scales = _to_digits(spread * spread * gaps.min(axis=1), 2)
        covariances = _to_digits(SHAPES * scales[:, None, None], 3)
        points, classes = gaussian_classes(means, covariances, SIZE, seed=seed)
        found = margins(points, classes)
        if min(found.values()) > 0:
            return Sample(means, covariances, points, classes, found)
    raise ValueError("no covariances separate these classes; move the means farther apart")


def margins(points: Array, classes: Labels) -> dict[tuple[int, int], float]:
    """For each two classes, how near their points come to the bisector of their sample means.

    It is negative if a point lies on the wrong side. If none does, the classes are not only
    linearly separable, but also a fixed point of k-means.
    """
    members = [points[classes == label] for label in range(classes.max() + 1)]
    middles = [k_means(rows, rows[:1], 1)[0] for rows in members]
    found = {}
    for one, other in combinations(range(len(members)), 2):
        step = middles[other] - middles[one]
        length = np.sqrt(np.square(step).sum())
        near, far = (
            ((members[label] - middles[one]) * (step / length)).sum(axis=1) - length / 2
            for label in (one, other)
        )
        found[one, other] = float(min(-near.max(), far.min()))
    return found


def _to_digits(values: Array, digits: int) -> Array:
    return np.reshape([float(f"{value:.{digits}g}") for value in values.flat], values.shape)
