"""The names of a table's columns and rows, and whether two tables agree in them."""

from collections import Counter
from collections.abc import Iterable, Set
from typing import Any, TypeAlias

import numpy as np

from .arguments import coordinates
from .arrays import is_from

Names: TypeAlias = tuple[object, ...] | None

# Names listed in a message: enough to see the mistake, few enough to read.
_NAMES_SHOWN = 10
# Arrow's `columns` are the values, so its own word comes first.
_ATTRIBUTES = ("column_names", "columns")


def column_names(data: Any) -> Names:
    """The names of any table that has some, as built-in values."""
    if type(data) is np.ndarray or type(data) is list:
        return None
    if is_from("xarray", "DataArray", data):
        if data.ndim != 2 or data.dims[1] not in data.coords:
            return None
        return tuple(map(_built_in, data[data.dims[1]].to_numpy()))
    if hasattr(data, "__array__") and getattr(data, "ndim", 2) == 2:
        for attribute in _ATTRIBUTES:
            # getattr alone would also find a pandas column of that name.
            if hasattr(type(data), attribute) or attribute in getattr(data, "__dict__", ()):
                return tuple(map(_built_in, getattr(data, attribute)))
    return None


def centroid_columns(columns: Any, centroids: Any, width: int) -> Names:
    """The names that are given, or else those of a table of centroids with real names."""
    own = column_names(centroids)
    if columns is None:
        return None if own is None or len(own) != width or _are_default(own) else own
    if isinstance(columns, str | bytes | Set) or not isinstance(columns, Iterable):
        raise TypeError(f"columns must be a list of names, not {type(columns).__name__}")
    names = tuple(map(_built_in, columns))
    if len(names) not in (width, 1):  # A column of vectors has one name for all coordinates.
        raise ValueError(f"columns has {len(names)} names, but centroids has {coordinates(width)}")
    check_alike(own, "centroids", names, "the argument columns")
    return names


def _built_in(label: object) -> object:
    """A label that unpickles without its library, and equals itself (NaN does not)."""
    if isinstance(label, tuple):
        return tuple(_built_in(level) for level in label)
    if isinstance(label, np.generic):
        label = label.item()
    if label is None or (type(label) in (str, bytes, int, bool, float) and label == label):
        return label
    return str(label)


def check_columns(fitted_names: Names, data: object) -> None:
    """Refuse a table whose columns are not those of the fit. Unnamed data passes."""
    if fitted_names is not None and (names := column_names(data)) is not None:
        _check_same(names, "points", fitted_names, "the fit")


def check_alike(names: Names, name: str, expected: Names, other: str) -> None:
    """As check_columns, but a table that was made from a bare array is read by position."""
    if names is None or expected is None:
        return
    if (len(names) == 1) != (len(expected) == 1):  # A column of vectors names no coordinate.
        return
    if Counter(names) == Counter(expected) or not (_are_default(names) or _are_default(expected)):
        _check_same(names, name, expected, other)


def check_same_order(values: Any, name: str, points: Any) -> None:
    """Refuse a pandas series that has the index of the points in another order."""
    if not is_from("pandas", "Series", values):
        return
    if not any(is_from("pandas", kind, points) for kind in ("DataFrame", "Series")):
        return
    own, other = values.index, points.index
    if own.nlevels != other.nlevels or len(own) != len(other) or own.equals(other):
        return
    if own.isin(other).all() and other.isin(own).all():
        raise ValueError(
            f"{name} has the index of points in another order, but rows are matched by position; "
            f"pass {name}.loc[points.index] to match them by index, or else {name}.to_numpy()"
        )


def _are_default(names: tuple[object, ...]) -> bool:
    """Whether these are what pandas or polars calls the columns of an array."""
    return all(label in (at, f"column_{at}") for at, label in enumerate(names))


def _check_same(
    names: tuple[object, ...], name: str, expected: tuple[object, ...], other: str
) -> None:
    if names == expected:
        return
    missing = Counter(expected) - Counter(names)
    extra = Counter(names) - Counter(expected)
    if missing or extra:
        differences = "; ".join(
            f"{kind} {_listed(labels.elements())}"
            for kind, labels in (("missing", missing), ("extra", extra))
            if labels
        )
        raise ValueError(f"the columns of {name} differ from those of {other}: {differences}")
    misplaced = [pair for pair in zip(names, expected, strict=True) if pair[0] != pair[1]]
    found, wanted = zip(*misplaced, strict=True)
    raise ValueError(
        f"the columns of {name} come in another order than in {other}: "
        f"{_listed(found)} stand in place of {_listed(wanted)}"
    )


def _listed(labels: Iterable[object]) -> str:
    names = [repr(label) for label in labels]
    rest = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {rest} more" if rest > 0 else "")
