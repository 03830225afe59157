"""Small tables for a terminal and a notebook. Whatever a cell holds, it shows as text."""

from collections.abc import Iterable
from html import escape
from itertools import pairwise
from math import floor, inf, log10
from typing import NamedTuple
from unicodedata import combining, east_asian_width

# Longer names are cut in the middle, so that a row stays on one line.
_LONGEST_NAME = 28
# Values that differ by less than this share of their column's range may print alike.
_LEAST_GAP_SHARE = 0.002
_ALIGNMENTS = {"<": "left", ">": "right"}


def shown(name: object) -> str:
    """Control characters are spelled out, as they would steer a terminal or break a line."""
    text = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(name))
    half = _LONGEST_NAME // 2
    return text if len(text) <= _LONGEST_NAME else f"{text[: half - 1]}...{text[2 - half :]}"


def figure(value: float, gap: float = inf) -> str:
    """Three digits, or all those before the point; or more, to show a difference of `gap`."""
    digits = 3
    if 0 < gap < abs(value) < inf:
        digits = min(max(digits, floor(log10(abs(value))) - floor(log10(gap)) + 1), 17)
    if 99.5 <= abs(value) < 1e15:
        return f"{value:,.{max(digits - floor(log10(abs(value))) - 1, 0) if gap < 1 else 0}f}"
    return f"{value:.{digits}g}"


def least_gap(values: Iterable[float]) -> float:
    """The smallest difference among the values that is worth showing. NaN is passed over."""
    rising = sorted(value for value in values if value == value)
    gaps = [later - earlier for earlier, later in pairwise(rising)]
    return min(
        (gap for gap in gaps if gap > _LEAST_GAP_SHARE * (rising[-1] - rising[0])), default=inf
    )


class Table(NamedTuple):
    rows: list[list[str]]  # The first is the head.
    sides: str  # for each column, "<" or ">"
    note: str = ""

    def as_text(self) -> str:
        widths = [max(map(_width, column)) for column in zip(*self.rows, strict=True)]
        lines = [
            "  ".join(
                f"{cell:{side}{width + len(cell) - _width(cell)}}"
                for cell, side, width in zip(row, self.sides, widths, strict=True)
            ).rstrip()
            for row in self.rows
        ]
        return "\n".join([*lines, self.note] if self.note else lines)

    def as_html(self) -> str:
        head, *body = self.rows
        note = f"<p>{escape(self.note)}</p>" if self.note else ""
        # The classes keep MathJax 2 and 3 from reading dollar signs as mathematics.
        return (
            f'<table class="tex2jax_ignore mathjax_ignore"><thead>{self._row(head, "th")}</thead>'
            f"<tbody>{''.join(self._row(row, 'td') for row in body)}</tbody></table>{note}"
        )

    def _row(self, row: list[str], tag: str) -> str:
        cells = (
            f'<{tag} style="text-align: {_ALIGNMENTS[side]}">{escape(cell)}</{tag}>'
            for cell, side in zip(row, self.sides, strict=True)
        )
        return f"<tr>{''.join(cells)}</tr>"


def _width(text: str) -> int:
    return sum(1 + (east_asian_width(letter) in "WF") for letter in text if not combining(letter))
