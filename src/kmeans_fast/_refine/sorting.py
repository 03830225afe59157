"""The lexicographic order of centroids."""

from functools import cmp_to_key, partial

import numpy as np
from numpy.typing import NDArray

from .._types import Doubles, Integers

# From this width on, a step in Python for each row or pair costs less than numpy's for each value.
_WIDE = 2048


def sorting(centroids: Doubles) -> Integers | None:
    """The lexicographic order of the rows, or None if they are in it."""
    order = np.argsort(centroids[:, 0], kind="stable")
    if (centroids[order[1:], 0] == centroids[order[:-1], 0]).any():
        if centroids.shape[1] < _WIDE:
            order = np.argsort(_as_bytes(centroids), kind="stable")
        else:
            key = cmp_to_key(partial(_compare, centroids))
            order = np.array(sorted(range(len(centroids)), key=key))
    return order if (order[1:] < order[:-1]).any() else None


def sort(centroids: Doubles) -> None:
    if (order := sorting(centroids)) is not None:
        permute(centroids, order)


def permute(centroids: Doubles, order: Integers) -> None:
    """`centroids[:] = centroids[order]`. Wide rows move round their cycles, which takes no copy."""
    if centroids.shape[1] < _WIDE:
        centroids[:] = centroids[order]
        return
    sources = order.tolist()
    for first in range(len(sources)):
        if sources[first] != first:
            row, held = first, centroids[first].copy()
            while (source := sources[row]) != first:
                centroids[row], sources[row] = centroids[source], row
                row = source
            centroids[row], sources[row] = held, row


def _as_bytes(centroids: Doubles) -> NDArray[np.void]:
    """One key for each row, which sorts as its values do. lexsort would sort by every column."""
    bits = (centroids + 0.0).view(np.int64)
    keys = (bits ^ ((bits >> 63) | np.iinfo(np.int64).min)).astype(">i8")
    return keys.view(f"V{keys[0].nbytes}")[:, 0]


def _compare(centroids: Doubles, one: int, other: int) -> int:
    start, stop = 0, _WIDE
    while start < centroids.shape[1]:
        differs = centroids[one, start:stop] != centroids[other, start:stop]
        if differs[at := int(differs.argmax())]:
            return -1 if centroids[one, start + at] < centroids[other, start + at] else 1
        start, stop = stop, 4 * stop
    return 0
