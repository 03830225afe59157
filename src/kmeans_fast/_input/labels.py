"""Users' labels, as numbers or as text, to a place for each row in the list of clusters."""

import reprlib
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._types import Labels
from .values import unmasked

_KINDS = "a result, or text or an integer for each point"


class Grouping(NamedTuple):
    groups: Labels  # for each row, its place in `clusters`, or -1 for none
    clusters: NDArray[Any]  # the labels in rising order: int64 or text


def as_grouping(labels: Any, count: int | None = None) -> Grouping:
    """With a `count`, numbers stand for clusters 0 to count - 1, some of which may be empty."""
    array = _as_vector(labels)
    if array.dtype.kind in "OUST":
        values = array.tolist()
        if isinstance(values[0], str | bytes):
            return _from_text(values)
        _check_alike(values, (Real, np.bool_))
        array = np.array(values)
    numbers = _as_numbers(array)
    if count is not None and numbers.max() < count:
        return Grouping(numbers.astype(np.int32), np.arange(count, dtype=np.int64))
    clusters = np.unique(numbers[numbers >= 0])
    groups = np.searchsorted(clusters, numbers, side="right") - 1
    return Grouping(groups.astype(np.int32), clusters)


def check_label_count(label_count: int, row_count: int) -> None:
    if label_count != row_count:
        raise ValueError(f"labels has the shape ({label_count},), but points has {row_count} rows")


def _as_vector(labels: Any) -> NDArray[Any]:
    try:
        array = np.asanyarray(labels)
    except ValueError:  # Lists of unequal length, which the check of the values will name.
        array = np.fromiter(labels, object)
    if array.ndim == 0:
        raise TypeError(f"labels must be {_KINDS}, not {type(labels).__name__}")
    if array.ndim > 1 or array.size == 0:
        raise ValueError(f"labels has the shape {array.shape}, but needs one label for each point")
    if array.dtype.kind in "US" and isinstance(labels, list | tuple):
        return np.array(labels, object)  # numpy has turned any number or NaN among them into text.
    return unmasked(array, lambda row, *_: f"labels[{row}]")


def _check_alike(values: list[Any], kind: type | tuple[type, ...]) -> None:
    if not all(issubclass(found, kind) for found in set(map(type, values))):
        row = next(row for row, value in enumerate(values) if not isinstance(value, kind))
        raise TypeError(
            f"labels[{row}] is {reprlib.repr(values[row])}, "
            "but labels must be all text or all integers"
        )


def _from_text(values: list[Any]) -> Grouping:
    _check_alike(values, str if isinstance(values[0], str) else bytes)
    places = {name: place for place, name in enumerate(sorted(set(values)))}
    groups = np.fromiter(map(places.__getitem__, values), np.int32, len(values))
    names = [name if isinstance(name, str) else name.decode(errors="replace") for name in places]
    return Grouping(groups, np.array(names))


def _as_numbers(array: NDArray[Any]) -> NDArray[np.int64]:
    if array.dtype.kind not in "biuf":
        raise TypeError(f"labels must be {_KINDS}, not values of type {array.dtype}")
    with np.errstate(invalid="ignore"):
        numbers = array.astype(np.int64)
    if array.dtype.kind == "f" and (broken := numbers != array).any():
        row = broken.argmax()
        raise TypeError(f"labels[{row}] is {array[row]}, but labels must be {_KINDS}")
    lowest = 0 if array.dtype.kind == "u" else -1  # The largest unsigned ones wrap around.
    if numbers[row := numbers.argmin()] < lowest:
        raise ValueError(
            f"labels[{row}] is {array[row]}, but clusters are numbered from 0, and -1 means none"
        )
    if numbers.max() < 0:
        raise ValueError("labels are all -1, so there is no cluster")
    return numbers
