"""The distinct values of one column, with weights that no order or chunking of the rows changes."""

from functools import partial
from operator import add
from sys import float_info
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._engine import ThreadPool
from .._input import LARGEST, refuse_values
from .._sources import Block, Source
from .._types import Doubles, Integers
from .shares import scaled

# A weight is split into digits at fixed powers of two, and a value keeps the sums of the highest
# digits that any of its weights has. No sum is rounded or carried, so their order is of no account
# (Demmel and Nguyen 2015). Three digits hold every bit of the heaviest weight.
_DIGITS = 3
_DIGIT_BITS = 26
# Values united at a time. numpy cannot be interrupted, so more would delay Ctrl-C.
_PIECE_VALUES = 1 << 20
_MARK_STRIDE = 1 << 10


class Values(NamedTuple):
    values: Doubles  # rising
    digits: Integers  # a row for each value; without weights, only its count
    levels: Integers | None  # how many digits lie between 1 and the top of each row's first

    def take(self, which: Any) -> "Values":
        levels = None if self.levels is None else self.levels[which]
        return Values(self.values[which], self.digits[which], levels)

    def weights(self) -> Doubles:
        total = self.digits[:, 0].astype(np.float64)
        if self.levels is None:
            return total
        for digit in self.digits.T[1:]:
            total = total * (1 << _DIGIT_BITS) + digit
        with np.errstate(over="ignore"):  # The exact total is finite, but this one is rounded.
            total = scaled(total, (self.levels - _DIGITS) * _DIGIT_BITS)
        return np.minimum(total, float_info.max)


def lowest_values(source: Source, limit: int) -> Values:
    """All values if there are at most `limit`; else the lowest `limit`, and the highest one."""
    lowest: Values = source.fold(partial(_lowest_in, limit), partial(_lowest_of, limit))
    return lowest


def all_values(source: Source) -> Values:
    parts: list[Values] = source.fold(_listed, add)
    if len(parts) == 1:
        return parts[0]
    step = _PIECE_VALUES // _MARK_STRIDE
    marks = np.sort(np.concatenate([part.values[::_MARK_STRIDE] for part in parts]))[step::step]
    pieces = []
    for low, high in zip([-np.inf, *marks], [*marks, np.inf], strict=True):
        inside = [part.take(slice(*np.searchsorted(part.values, [low, high]))) for part in parts]
        pieces.append(_united(inside))
    return _stacked(pieces)


def sorted_rows(block: Block) -> tuple[NDArray[Any], Doubles | None]:
    """Copies of the values that have weight, in their own type, and of those weights."""
    values, weights = block.points.dense()[:, 0], block.weights
    if weights is None:
        values = np.sort(values, kind="stable" if values.itemsize == 1 else None)
    else:
        rows = np.flatnonzero(weights > 0)
        rows = rows[np.argsort(values[rows])]
        values, weights = values[rows], weights[rows]
        if not ((weights > 0) & (weights < np.inf)).all():
            raise ValueError("weights changed while they were being read")
    if len(values) and not -LARGEST <= float(values.min()) <= float(values.max()) <= LARGEST:
        refuse_values(block.points.dense(), "points", block.first_row)  # They have changed.
    return values, weights


def _values_in(block: Block, limit: int | None = None) -> Values:
    values, weights = sorted_rows(block)
    borders = _borders(values)
    if limit is not None and len(borders) > limit + 2:  # Spares most of the work below.
        rows = np.r_[: borders[limit], borders[-2] : borders[-1]]
        values, weights = values[rows], None if weights is None else weights[rows]
        borders = _borders(values)
    if weights is None:
        distinct = values if len(borders) > len(values) else values[borders[:-1]]
        return Values(_as_doubles(distinct), np.diff(borders).reshape(-1, 1), None)
    levels = -(-np.frexp(weights)[1] // _DIGIT_BITS)
    rest, digits = scaled(weights, -levels * _DIGIT_BITS), np.empty((len(values), _DIGITS), "i8")
    for digit in digits.T:
        rest, digit[:] = np.modf(rest * (1 << _DIGIT_BITS))
    return _added_up(Values(_as_doubles(values), digits, levels.astype(np.int64)), borders)


def _as_doubles(values: NDArray[Any]) -> Doubles:
    """Adding zero makes both zeros the same."""
    doubles: Doubles = np.add(values, 0.0, dtype=np.float64)
    return doubles


def _borders(values: NDArray[Any]) -> Integers:
    """Where each stretch of equal values starts, and where the last one stops."""
    is_border = np.ones(len(values) + 1, bool)
    np.not_equal(values[1:], values[:-1], out=is_border[1:-1])
    return np.flatnonzero(is_border)


def _added_up(rows: Values, borders: Integers) -> Values:
    values, digits, levels = rows
    if len(borders) > len(values):
        return rows
    starts = borders[:-1]
    if levels is not None:
        tops = np.maximum.reduceat(levels, starts)
        sources = np.arange(_DIGITS) - (np.repeat(tops, np.diff(borders)) - levels)[:, None]
        digits = np.take_along_axis(digits, np.maximum(sources, 0), axis=1) * (sources >= 0)
        levels = tops
    return Values(values[starts], np.add.reduceat(digits, starts), levels)


def _stacked(parts: list[Values]) -> Values:
    values, digits, levels = zip(*parts, strict=True)
    stacked_levels = None if levels[0] is None else np.concatenate(levels)
    return Values(np.concatenate(values), np.concatenate(digits), stacked_levels)


def _united(parts: list[Values]) -> Values:
    rows = _stacked(parts)
    rows = rows.take(np.argsort(rows.values, kind="stable"))  # It makes use of sorted stretches.
    return _added_up(rows, _borders(rows.values))


def _listed(block: Block, pool: ThreadPool) -> list[Values]:
    return [_values_in(block)]


def _lowest_in(limit: int, block: Block, pool: ThreadPool) -> Values:
    return _values_in(block, limit)


def _lowest_of(limit: int, one: Values, other: Values) -> Values:
    both = _united([one, other])
    return both.take(np.r_[:limit, -1]) if len(both.values) > limit + 1 else both
