"""The values of pandas, polars and Arrow tables. None of those libraries is ever imported."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import PIECE_VALUES, gathered, is_from, is_plain, narrowest_exact, row_pieces
from .leeway import Leeway
from .limits import TOO_LARGE
from .series import holds_vectors, series_numbers, series_vectors
from .values import Place

_KINDS = (
    ("pandas", "DataFrame"),
    ("polars", "DataFrame"),
    ("pyarrow", "Table"),
    ("pyarrow", "RecordBatch"),
)


def is_frame(data: object) -> bool:
    """Whether `data` is a table that lies in memory."""
    return any(is_from(module, kind, data) for module, kind in _KINDS)


def frame_values(frame: Any, name: str, place: Place, leeway: Leeway) -> NDArray[Any]:
    """The values in a plain dtype and any layout."""
    if (uniform := _uniform_values(frame)) is not None:
        return uniform
    columns = _columns(frame)

    def in_column(label: object, *index: int) -> str:
        return f"{place(*index)} (column {label!r})"

    def in_cell(label: object, column: int, row: int, *_: int) -> str:
        return in_column(label, row, column)

    if len(columns) == 1 and holds_vectors(columns[0][1]):
        return series_vectors(columns[0][1], partial(in_column, columns[0][0]), leeway)

    # Column by column, since the library's own common dtype may be narrower than float64.
    matrix = np.empty(frame.shape, dtype=np.float64)
    for column, (label, series) in enumerate(columns):
        cell = partial(in_cell, label, column)
        if holds_vectors(series):
            raise ValueError(
                f"{cell(0)} is a sequence, not a number: a column of vectors must come alone, "
                f"as {name}[{label!r}]"
            )
        values = series_numbers(series, cell, TOO_LARGE, leeway)
        for rows in row_pieces(values.shape):
            matrix[rows, column] = values[rows]
    return matrix


def is_one_array(frame: Any) -> bool:
    """Whether the frame gives views of its values. Any other copies whatever it is asked for."""
    if not is_from("pandas", "DataFrame", frame):
        return False
    return bool(np.may_share_memory(frame.iloc[:1], frame.iloc[:1]))


def only_column(frame: Any) -> Any:
    """The series of a table that has just one, or else None."""
    return _columns(frame)[0][1] if frame.shape[1] == 1 else None


def _columns(frame: Any) -> list[tuple[object, Any]]:
    if is_from("pandas", "DataFrame", frame):
        return list(frame.items())
    if is_from("polars", "DataFrame", frame):
        return [(series.name, series) for series in frame.get_columns()]
    return list(zip(frame.column_names, frame.columns, strict=True))


def _uniform_values(frame: Any) -> NDArray[Any] | None:
    """The values of a frame that has one plain type and no nulls, which need no closer look."""
    if is_from("pandas", "DataFrame", frame):
        dtypes = list(set(frame.dtypes))
        if len(dtypes) != 1 or not isinstance(dtypes[0], np.dtype) or not is_plain(dtypes[0]):
            return None
        if frame.size <= PIECE_VALUES or is_one_array(frame):
            return np.asarray(frame.to_numpy())
        dtype = narrowest_exact(dtypes[0])
        return gathered(frame.shape, dtype, lambda rows: frame.iloc[rows].to_numpy())
    if is_from("polars", "DataFrame", frame):
        dtypes = list(set(frame.dtypes))
        if len(dtypes) != 1 or not dtypes[0].is_float() or any(frame.null_count().row(0)):
            return None
        dtype = narrowest_exact(frame[:1].to_numpy().dtype)
        return gathered(frame.shape, dtype, lambda rows: frame[rows].to_numpy(order="c"))
    if len(set(frame.schema.types)) != 1 or any(column.null_count for column in frame.columns):
        return None
    stored = np.asarray(frame.column(0)[:1]).dtype
    if not is_plain(stored):
        return None
    return gathered(
        frame.shape,
        narrowest_exact(stored),
        lambda rows: np.array([np.asarray(column[rows]) for column in frame.columns]).T,
    )
