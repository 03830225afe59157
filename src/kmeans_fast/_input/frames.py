"""Data frames: their values and their column names. No frame library is ever imported."""

import sys
from collections import Counter
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .limits import TOO_LARGE
from .values import Place, as_numbers, is_plain

# Names listed in a message: enough to see the mistake, few enough to read.
_NAMES_SHOWN = 10


def _is_from(module: str, kind: str, data: object) -> bool:
    # An object of a library's class can only exist once that library is loaded.
    return isinstance(data, getattr(sys.modules.get(module), kind, ()))


def is_frame(data: object) -> bool:
    """Whether `data` is a frame that lies in memory."""
    return _is_from("pandas", "DataFrame", data) or _is_from("polars", "DataFrame", data)


def frame_values(frame: Any, name: str, first_row: int) -> NDArray[Any]:
    """The values of a pandas or polars frame, in a plain dtype and any layout."""
    dtypes = list(set(frame.dtypes))
    if _is_from("pandas", "DataFrame", frame):
        if len(dtypes) == 1 and isinstance(dtypes[0], np.dtype) and is_plain(dtypes[0]):
            return np.asarray(frame.to_numpy())
        columns = frame.items()
    else:
        if len(dtypes) == 1 and dtypes[0].is_float() and not any(frame.null_count().row(0)):
            return np.asarray(frame.to_numpy(order="c"))
        # numpy has no type for polars' 128-bit integers. The cast rounds as float() does.
        columns = (
            (series.name, series.cast(float) if series.dtype.is_integer() else series)
            for series in frame.get_columns()
        )

    def place(column: int, label: object, row: int, *_: int) -> str:
        return f"{name}[{first_row + row}][{column}] (column {label!r})"

    # Column by column, since the library's own common dtype may be narrower than float64.
    matrix = np.empty(frame.shape, dtype=np.float64)
    for column, (label, series) in enumerate(columns):
        in_column = partial(place, column, label)
        check_not_missing(series, in_column)
        values = series.to_numpy()
        # A column of arrays comes as a matrix; as a list, its first row gets the blame.
        matrix[:, column] = as_numbers(
            values if values.ndim == 1 else list(values), in_column, TOO_LARGE
        )
    return matrix


def check_not_missing(series: Any, place: Place) -> None:
    """Refuse the nulls of a pandas or polars series, which would otherwise pass for NaN."""
    if _is_from("pandas", "Series", series) and not isinstance(series.dtype, np.dtype):
        missing = series.isna().to_numpy()
    elif _is_from("polars", "Series", series):
        missing = series.is_null().to_numpy()
    else:
        return
    if missing.any():
        raise ValueError(f"{place(int(missing.argmax()))} is missing; drop or fill such values")


def column_names(data: Any) -> tuple[object, ...] | None:
    """The column names of a pandas, polars or Dask frame as built-in values, else None."""
    if type(data) is np.ndarray or type(data) is list:
        return None
    if is_frame(data) or _is_from("dask.dataframe", "DataFrame", data):
        return tuple(_built_in(label) for label in data.columns)
    return None


def _built_in(label: object) -> object:
    """A label that unpickles without its library, and equals itself (NaN does not)."""
    if isinstance(label, tuple):
        return tuple(_built_in(level) for level in label)
    if isinstance(label, np.generic):
        label = label.item()
    if label is None or (type(label) in (str, bytes, int, bool, float) and label == label):
        return label
    return str(label)


def check_columns(fitted_names: tuple[object, ...] | None, data: object) -> None:
    """Refuse a frame whose columns are not those of the fit. Unnamed data passes."""
    if fitted_names is None:
        return
    names = column_names(data)
    if names is None or names == fitted_names:
        return
    missing = Counter(fitted_names) - Counter(names)
    extra = Counter(names) - Counter(fitted_names)
    if missing or extra:
        differences = "; ".join(
            f"{kind} {_listed(labels.elements())}"
            for kind, labels in (("missing", missing), ("extra", extra))
            if labels
        )
        raise ValueError(f"the columns of points differ from those of the fit: {differences}")
    misplaced = [pair for pair in zip(names, fitted_names, strict=True) if pair[0] != pair[1]]
    found, expected = zip(*misplaced, strict=True)
    raise ValueError(
        "the columns of points come in another order than in the fit: "
        f"{_listed(found)} stand in place of {_listed(expected)}"
    )


def _listed(labels: Iterable[object]) -> str:
    names = [repr(label) for label in labels]
    rest = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {rest} more" if rest > 0 else "")
