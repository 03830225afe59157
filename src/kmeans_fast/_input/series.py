"""One column of pandas, polars or Arrow, which holds numbers or vectors."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import PIECE_VALUES, gathered, is_from, narrowest_exact
from .leeway import NOTHING, Leeway, gap_advice
from .limits import TOO_LARGE
from .rows import first_row_in, refuse_ragged, stack_rows
from .values import Place, as_numbers


def is_series(data: object) -> bool:
    return is_from("pandas", "Series", data) or is_from("polars", "Series", data) or _is_arrow(data)


def _is_arrow(data: object) -> bool:
    return is_from("pyarrow", "Array", data) or is_from("pyarrow", "ChunkedArray", data)


def holds_vectors(series: Any) -> bool:
    if is_from("pandas", "Series", series) and series.dtype == object:
        return first_row_in(series.to_numpy()) is not None
    return _packed_lists(series) is not None


def _packed_lists(series: Any) -> Any:
    """The column of Arrow or polars, if it keeps lists in one buffer."""
    if is_from("polars", "Series", series):
        return series if series.dtype.base_type().__name__ in ("List", "Array") else None
    if not _is_arrow(series):
        if not is_from("pandas", "ArrowDtype", series.dtype):
            return None
        series = series.array.__arrow_array__()
    if hasattr(series.type, "storage_type"):  # an extension type, such as that of tensors
        series = series.cast(series.type.storage_type)
    return series if hasattr(series.type, "value_field") else None


def series_numbers(
    series: Any, place: Place, too_large: str, leeway: Leeway = None
) -> NDArray[Any]:
    """A vector of a plain dtype."""
    is_pandas = is_from("pandas", "Series", series)
    if len(series) <= PIECE_VALUES or (is_pandas and isinstance(series.dtype, np.dtype)):
        return _numbers(series, place, too_large, leeway)

    def read(rows: slice) -> NDArray[Any]:
        return _numbers(
            series.iloc[rows] if is_pandas else series[rows],
            lambda row: place(rows.start + row),
            too_large,
            None if leeway is None else leeway[rows],
        )

    return gathered((len(series),), np.float64, read)


def _numbers(series: Any, place: Place, too_large: str, leeway: Leeway) -> NDArray[Any]:
    missing = _missing(series)
    if missing is not None:
        _check_not_missing(missing, place, leeway)
    if is_from("polars", "Series", series) and str(series.dtype) in ("Int128", "UInt128"):
        series = series.cast(float)  # numpy has no such type. The cast rounds as float() does.
    values = np.asarray(series) if _is_arrow(series) else series.to_numpy()
    # A column of arrays comes as a matrix; as a list, its first row gets the blame.
    return as_numbers(values if values.ndim == 1 else list(values), place, too_large, leeway)


def _missing(series: Any) -> NDArray[np.bool_] | None:
    """The nulls, which would otherwise pass for NaN."""
    if is_from("pandas", "Series", series):
        return None if isinstance(series.dtype, np.dtype) else np.asarray(series.isna())
    null_count = series.null_count if _is_arrow(series) else series.null_count()
    return np.asarray(series.is_null()) if null_count else None


def _check_not_missing(missing: NDArray[np.bool_], place: Place, leeway: Leeway) -> None:
    if leeway is not None:
        missing = missing & (leeway == NOTHING)
    if missing.any():
        where = place(int(missing.argmax()))
        raise ValueError(f"{where} is missing; drop or fill such values{gap_advice(where)}")


def series_vectors(series: Any, place: Place, leeway: Leeway) -> NDArray[Any]:
    """The matrix whose rows the series holds."""
    lists = _packed_lists(series)
    if lists is None:
        return stack_rows(series.to_numpy(), place, leeway)

    present = np.ones(len(lists), bool)
    if (missing := _missing(lists)) is not None:
        _check_not_missing(missing, place, leeway)
        present = ~missing
    if not present.any():
        return np.full((len(lists), 1), np.nan)
    first = int(present.argmax())
    width = len(lists[first])
    if width == 0:
        return np.empty((len(lists), 0))

    def read(piece: slice) -> NDArray[Any]:
        rows = piece.start + np.flatnonzero(present[piece])
        lengths, values = _unpacked(lists[piece])
        if (lengths != width).any():
            at = int((lengths != width).argmax())
            refuse_ragged(place(int(rows[at])), int(lengths[at]), place(first), width)
        numbers = series_numbers(
            values,
            lambda at: place(int(rows[at // width]), at % width),
            TOO_LARGE,
            None if leeway is None else leeway[rows].repeat(width),
        ).reshape(-1, width)
        if present[piece].all():
            return numbers
        padded = np.full((len(present[piece]), width), np.nan)
        padded[present[piece]] = numbers
        return padded

    dtype = narrowest_exact(series_numbers(_unpacked(lists[:0])[1], place, TOO_LARGE).dtype)
    if leeway is not None:  # Those rows may need NaN.
        dtype = np.promote_types(dtype, np.float32).type
    return gathered((len(lists), width), dtype, read)


def _unpacked(lists: Any) -> tuple[NDArray[Any], Any]:
    """The lengths of the lists that are not null, and a series of all their values."""
    if not _is_arrow(lists):
        lists = lists.drop_nulls()
        if lists.dtype.base_type().__name__ == "List":
            return lists.list.len().to_numpy(), lists.list.explode()
        return np.full(len(lists), lists.dtype.size), lists.arr.explode()
    if is_from("pyarrow", "ChunkedArray", lists):
        lists = lists.chunk(0) if lists.num_chunks == 1 else lists.combine_chunks()
    return np.asarray(lists.value_lengths().drop_null()), lists.flatten()
