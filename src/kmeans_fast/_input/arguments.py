"""Checks of counts, options and how arguments fit together."""

import operator
import reprlib
from typing import Any

import numpy as np


def as_count(value: Any, name: str, minimum: int) -> int:
    """`value` as an int of at least `minimum`. It has no upper limit."""
    count: int = value if type(value) is int else as_integer(value, name)
    if count < minimum:
        raise ValueError(f"{name} must be at least {minimum}, not {count}")
    return count


def as_integer(value: Any, name: str) -> int:
    problem = f"{name} must be an integer, not {reprlib.repr(value)}"
    if isinstance(value, bool | np.bool_):
        raise TypeError(problem)
    try:
        return int(operator.index(value))
    except TypeError:
        raise TypeError(problem) from None


def check_metric(metric: object) -> None:
    if not (isinstance(metric, str) and metric in ("euclidean", "cosine")):
        error = ValueError if isinstance(metric, str) else TypeError
        raise error(f"metric must be 'euclidean' or 'cosine', not {reprlib.repr(metric)}")


def check_widths(points_width: int, centroids_width: int, centroids_name: str) -> None:
    if points_width != centroids_width:
        raise ValueError(
            f"the rows of points have {coordinates(points_width)}, "
            f"but those of {centroids_name} have {centroids_width}"
        )


def coordinates(count: int) -> str:
    return "1 coordinate" if count == 1 else f"{count} coordinates"
