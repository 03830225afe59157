"""Checks of counts, options and how arguments fit together."""

import operator
import reprlib
from typing import Any

import numpy as np


class _Unstated(str):
    """A default that can be told from the same word, given by the caller."""


EUCLIDEAN: str = _Unstated("euclidean")


class NoRowsError(ValueError):
    """Carries the shape, for callers that can answer for no rows."""

    def __init__(self, name: str, shape: tuple[int, ...]) -> None:
        super().__init__(name, shape)
        self.shape = shape

    def __str__(self) -> str:
        return f"{self.args[0]} is empty, but needs at least one row"


class FlatRowsError(ValueError):
    """Numbers where rows are needed. A caller that knows their width can give better advice."""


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
    check_option(metric, "metric", ("euclidean", "cosine"))


def skips_missing(missing: object) -> bool:
    check_option(missing, "missing", ("refuse", "skip"))
    return missing == "skip"


def check_option(value: object, name: str, options: tuple[str, ...]) -> None:
    if not (isinstance(value, str) and value in options):
        error = ValueError if isinstance(value, str) else TypeError
        listed = f"{', '.join(map(repr, options[:-1]))} or {options[-1]!r}"
        raise error(f"{name} must be {listed}, not {reprlib.repr(value)}")


def check_widths(points_width: int, centroids_width: int, centroids_name: str) -> None:
    if points_width != centroids_width:
        raise ValueError(
            f"the rows of points have {coordinates(points_width)}, "
            f"but those of {centroids_name} have {centroids_width}"
        )


def coordinates(count: int) -> str:
    return "1 coordinate" if count == 1 else f"{count} coordinates"
