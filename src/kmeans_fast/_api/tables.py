"""Small tables for a terminal and a notebook. Whatever a cell holds, it shows as text."""

from html import escape
from typing import NamedTuple
from unicodedata import combining, east_asian_width

# Longer names are cut in the middle, so that a row stays on one line.
_LONGEST_NAME = 28
_ALIGNMENTS = {"<": "left", ">": "right"}


def shown(name: object) -> str:
    """Control characters are spelled out, as they would steer a terminal or break a line."""
    text = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(name))
    half = _LONGEST_NAME // 2
    return text if len(text) <= _LONGEST_NAME else f"{text[: half - 1]}...{text[2 - half :]}"


def figure(value: float) -> str:
    """Three digits, or all those before the point."""
    return f"{value:,.0f}" if 99.5 <= abs(value) < 1e15 else f"{value:.3g}"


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
