"""Values of any type to float64, as `float()` converts them, or the reason why not."""

import datetime
import math
import reprlib
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from .arrays import as_array, copied, is_from, is_plain, narrowest_exact, row_pieces
from .leeway import ANYTHING, GAPS, NOTHING, Leeway, gap_advice

# Names a value from its index, such as "points[3][1]". Only called to word an error.
Place = Callable[..., str]

_TEXT = (str, bytes, bytearray)
_TIMES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64)
_ALWAYS_CONVERTIBLE = frozenset(
    {float, bool, np.bool_, np.float16, np.float32, np.float64, np.uint8, np.int32, np.int64}
)


def is_sequence(value: Any) -> bool:
    """Whether `value` holds values in an order. Text, sets and mappings do not count."""
    if isinstance(value, Sequence):
        return not isinstance(value, _TEXT)
    return hasattr(value, "__array__") and np.ndim(value) > 0


def unmasked(array: NDArray[Any], place: Place, leeway: Leeway = None) -> NDArray[Any]:
    """`array` as a base-class array. Only rows with leeway may hide a value under a mask."""
    if type(array) is np.ndarray:
        return array
    values = np.asarray(array)
    if not isinstance(array, np.ma.MaskedArray) or array.dtype.names is not None:
        return values
    mask = np.ma.getmask(array)
    if not mask.any():
        return values
    mask = np.asarray(mask)
    if (refused := mask if leeway is None else (mask.T & (leeway == NOTHING)).T).any():
        _refuse_masked(place(*np.unravel_index(refused.argmax(), array.shape)))
    plain = is_plain(values.dtype)
    values = copied(
        values, np.promote_types(narrowest_exact(values.dtype), np.float32) if plain else object
    )
    for rows in row_pieces(values.shape):
        values[rows][mask[rows]] = np.nan
    return values


def _refuse_masked(where: str) -> NoReturn:
    raise ValueError(f"{where} is masked; drop or fill the masked values{gap_advice(where)}")


def is_gap(value: Any) -> bool:
    """Whether the value marks a gap, as None, NaN and pandas' NA all do."""
    if value is None or value is np.ma.masked or is_from("pandas.api.typing", "NAType", value):
        return True
    return isinstance(value, float | np.floating) and value != value


def as_numbers(values: Any, place: Place, too_large: str, leeway: Leeway = None) -> NDArray[Any]:
    """An array of one or more dimensions, or a flat sequence, as an array of a plain dtype.

    `too_large` ends the message about a finite value that float64 cannot hold.
    """

    def convert(value: Any, index: tuple[int, ...]) -> float:
        try:
            return _as_float(value, place, index, too_large)
        except (TypeError, ValueError):
            if leeway is None or leeway[index[0]] < (GAPS if is_gap(value) else ANYTHING):
                raise
            return math.nan

    if not hasattr(values, "__array__"):
        numbers = (
            value if type(value) in _ALWAYS_CONVERTIBLE else convert(value, (at,))
            for at, value in enumerate(values)
        )
        return np.fromiter(numbers, np.float64)

    array = unmasked(as_array(values), place, leeway)
    if is_plain(array.dtype):
        return array
    if array.dtype.kind == "f":
        narrowed = copied(array, np.float64)
        if not any(np.isinf(narrowed[rows]).any() for rows in row_pieces(array.shape)):
            return narrowed
    # One value at a time: objects need it, and for anything else it finds the place to blame.
    converted = (convert(value, index) for index, value in np.ndenumerate(array))
    return np.fromiter(converted, np.float64, array.size).reshape(array.shape)


def _as_float(value: Any, place: Place, index: tuple[int, ...], too_large: str) -> float:
    if type(value) is not int and type(value) not in _ALWAYS_CONVERTIBLE:
        if isinstance(value, np.ndarray) and value.ndim == 0:
            value = value[()]
        _check_real(value, place, index)
    try:
        number = float(value)
        # Decimal and longdouble overflow to infinity without a word.
        overflowed = math.isinf(number) and value != number
    except OverflowError:
        overflowed = True
    except (TypeError, ValueError):
        raise TypeError(f"{place(*index)} is {reprlib.repr(value)}, not a number") from None
    if overflowed:
        raise ValueError(f"{place(*index)} is too large for a float64: {too_large}")
    return number


def _check_real(value: Any, place: Place, index: tuple[int, ...]) -> None:
    """Refuse what is no real number, much of which `float()` would let through."""
    if value is np.ma.masked:
        _refuse_masked(place(*index))
    if is_gap(value) and not isinstance(value, float | np.floating):
        raise TypeError(f"{place(*index)} is {value}, not a number{gap_advice(place(*index))}")
    if isinstance(value, _TEXT):
        text = value.item() if isinstance(value, np.generic) else value
        raise TypeError(
            f"{place(*index)} is the text {reprlib.repr(text)}, not a number; {_text_advice(text)}"
        )
    if isinstance(value, complex | np.complexfloating):
        raise TypeError(f"{place(*index)} is the complex number {value}, not a real one")
    if isinstance(value, _TIMES):
        raise TypeError(
            f"{place(*index)} is a date or time ({value}), not a number; "
            "convert it to a unit of your choice"
        )
    if isinstance(value, np.void):
        raise TypeError(f"{place(*index)} is a structured record, not a number")
    if is_sequence(value):
        raise ValueError(f"{place(*index)} is a sequence, not a number: too many dimensions")


def _text_advice(text: Any) -> str:
    try:
        float(text)
    except ValueError:
        return (
            "leave out any header and any column of names, or turn its categories into columns of "
            "0 and 1, as pandas.get_dummies does"
        )
    return "convert numerals with float() or numpy.array(list(rows), dtype=float)"
