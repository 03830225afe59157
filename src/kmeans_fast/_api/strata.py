"""A sample of rows that has some of every cluster, and the mean that it estimates."""

from math import fsum, nan, sqrt

import numpy as np

from .._types import Doubles, Integers

# Each cluster first gets up to 10 rows, within half of the sample. The rest go by cluster size.
_LEAST_ROWS = 10


def allotted(sizes: Integers, sample: int) -> Integers:
    """How many rows to draw of each cluster: one at least, even if that exceeds the sample."""
    least = min(max(sample // (2 * int(np.count_nonzero(sizes))), 1), _LEAST_ROWS)
    first = np.minimum(sizes, least)
    spare, left = max(sample - int(first.sum()), 0), np.cumsum(sizes - first).tolist()
    counts: Integers = first + np.diff([0, *(spare * end // max(left[-1], 1) for end in left)])
    return counts


def drawn_ranks(sizes: Integers, counts: Integers, seed: int) -> Integers:
    """Rising places among rows that are sorted by cluster, by Floyd's algorithm."""
    # numpy promises the same numbers in every version only of a generator's raw integers.
    draws = iter(np.random.PCG64(seed).random_raw(int(counts.sum())).tolist())
    ranks: set[int] = set()
    start = 0
    for size, count in zip(sizes.tolist(), counts.tolist(), strict=True):
        for last in range(size - count, size):
            rank = start + next(draws) % (last + 1)
            ranks.add(start + last if rank in ranks else rank)
        start += size
    return np.array(sorted(ranks), np.int64)


def mean_of(values: Doubles) -> float:
    return fsum(values.data) / len(values) if len(values) else nan


def estimate(parts: list[Doubles], sizes: Integers) -> tuple[float, float]:
    """From each cluster's drawn values, the mean of all rows and its standard error."""
    values, total = np.concatenate(parts), int(sizes.sum())
    if len(values) == total:
        return mean_of(values), 0.0
    sums, variances = [], []
    overall = _variance(values)  # It stands in for that of a cluster with one drawn row.
    for part, size in zip(parts, sizes.tolist(), strict=True):
        if size:
            sums.append(size * mean_of(part))
            # Drawn without replacement, so the error vanishes as the sample nears the whole.
            own = _variance(part) if len(part) > 1 else overall
            variances.append(size * (size - len(part)) * own / len(part))
    return fsum(sums) / total, sqrt(fsum(variances)) / total


def _variance(values: Doubles) -> float:
    return fsum(np.square(values - mean_of(values)).data) / (len(values) - 1)
