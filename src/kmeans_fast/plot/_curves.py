"""The curves of a run, of maximin and of choose_k."""

from math import floor, log10
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from .._api.choice import Choice
from .._api.clustering import Clustering
from .._api.maximin import Maximin
from ._style import BLUE, GREY, RED, axes_or_new, check_result, tick_whole_numbers

# On a longer curve, markers would merge into a thick line.
_MOST_MARKERS = 60
# Values that differ by more than this factor cannot all be read on a linear scale.
_LINEAR_RANGE = 1000
# A second curve differs in more than colour, and lets the first show through its markers.
_SECOND = {"color": RED, "marker": "s", "fillstyle": "none", "linestyle": "--"}


def moved(result: Clustering, *, ax: Axes | None = None) -> Axes:
    """Plot the points that changed cluster against the iteration. In the first, all count."""
    check_result(result, Clustering, "fit")
    ax = axes_or_new(ax)
    values = result.moved
    weighted = values.dtype.kind == "f"
    _count_axis(ax, "iteration", 1, max(len(values), 1))
    _curve(ax, np.arange(1, len(values) + 1), values, color=BLUE, marker="o")
    ax.set_ylabel(f"{'weight' if weighted else 'points'} that changed cluster")
    if not weighted:
        tick_whole_numbers(ax.yaxis)
    if not len(values):
        _say(ax, "no iteration was run")
    elif values.max() / _LINEAR_RANGE > (least := values[values > 0].min()):
        ax.set_yscale("symlog", linthresh=10.0 ** floor(log10(least)), linscale=0.5)
        if not weighted:
            ax.yaxis.set_major_formatter("{x:,.0f}")
    ax.set_ylim(bottom=0)
    return ax


def maximin(result: Maximin, *, ax: Axes | None = None) -> Axes:
    """Plot the candidate's distance and the typical distance against the count of centres."""
    check_result(result, Maximin, "maximin")
    ax = axes_or_new(ax)
    _count_axis(ax, "number of centres", min(2, result.k), result.k)
    ax.set_ylabel("distance")
    if result.k == 1:
        _say(ax, "one centre: the curves start at two")
        return ax
    counts = np.arange(2, result.k + 1)
    farthest, thresholds = result.farthest, result.thresholds
    cause = " by max_clusters" if farthest[-1] > thresholds[-1] else ""
    lines = [
        _curve(ax, counts, farthest, color=BLUE, marker="o", label="largest smallest distance"),
        _curve(ax, counts, thresholds, **_SECOND, label="typical distance"),
        _mark(ax, result.k, f"stop at k = {result.k:,}{cause}"),
    ]
    ax.set_ylim(bottom=0)
    ax.legend(handles=lines, loc="best")
    return ax


def choice(result: Choice, *, ax: Axes | None = None) -> Axes:
    """Plot each candidate's score and, on a second scale at the right, its inertia.

    Each candidate that stands out bears its number.
    """
    check_result(result, Choice, "choose_k")
    ax = axes_or_new(ax)
    counts, scores = result.candidates, result.scores
    right = ax.twinx()
    _count_axis(ax, "number of clusters", counts[0], counts[-1])
    notes = ", at the edge" if result.at_edge else ""
    if result.clear is False:
        notes += ", a convenient cut" if result.k > 1 else ", no natural groups"
    if np.isinf(scores).any():
        notes += ", infinite score"
    lines = [
        _curve(ax, counts, scores, color=BLUE, marker="o", label="score"),
        _curve(right, counts, result.inertias, **_SECOND, label="inertia"),
        _mark(ax, result.k, f"best k = {result.k:,}{notes}"),
    ]
    title = "Calinski–Harabasz score"
    if result.clear is not None:
        title = "score (above 1, a count stands out)"
        ax.axhline(1, color=GREY, linewidth=0.8, zorder=1)
    for level, score in zip(result.levels, scores[np.isin(counts, result.levels)], strict=True):
        ax.annotate(f"{level:,}", (level, score), (5, 3), textcoords="offset points", color=BLUE)
    for axes, name, colour in ((ax, title, BLUE), (right, "inertia", RED)):
        axes.set_ylabel(name, color=colour)
        axes.set_ylim(0, 1.15 * axes.get_ylim()[1])  # No legend can dodge the curves of two axes.
    right.grid(False)
    right.legend(
        handles=lines, loc="upper center", ncols=3, fontsize="small", columnspacing=1, framealpha=1
    )
    return ax


def _count_axis(ax: Axes, name: str, first: int, last: int) -> None:
    ax.set_xlabel(name)
    margin = 0.3 + 0.02 * (last - first)
    ax.set_xlim(max(first - margin, 0.1), last + margin)  # No count is 0.
    tick_whole_numbers(ax.xaxis)


def _curve(ax: Axes, counts: NDArray[Any], values: NDArray[Any], **style: Any) -> Line2D:
    size = 5 if len(counts) <= _MOST_MARKERS else 0
    # Unclipped, so that a marker at zero shows whole.
    return ax.plot(counts, values, markersize=size, clip_on=False, in_layout=False, **style)[0]


def _mark(ax: Axes, count: int, label: str) -> Line2D:
    return ax.axvline(count, color="black", linestyle=":", label=label)


def _say(ax: Axes, words: str) -> None:
    ax.text(0.5, 0.5, words, ha="center", va="center", transform=ax.transAxes)
