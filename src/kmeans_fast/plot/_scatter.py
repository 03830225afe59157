"""Points by colour and marker, with their centroids."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from .._types import Doubles, Integers, Labels
from ._inputs import Scene, checked_scene
from ._projection import cluster_means, plane_for
from ._remote import frame_bulk, remote_clusters
from ._style import AS_TEXT, COLOURS, GREY, axes_or_new, tick_whole_numbers

_MARKERS = "os^DvP<*>ph"
# A longer legend would be taller than the picture.
_LONGEST_LEGEND = 16
# More numbers than this would hide the points.
_MOST_NUMBERS = 100
# Above this, a vector file with a shape for each point gets slow to open.
_MOST_SHAPES = 10_000
# Up to this ratio of the axes' spans, both get one scale, so that distances look as they are.
_EQUAL_SCALES = 4
# Points in each layer, over those in the next. Less mixes overlaps better; more draws sooner.
_LAYER_RATIO = 3
# The markers of a layer with this area, in square points, hide little of what lies below.
_THIN_LAYER = 2000
_UNCLUSTERED_LOOK: dict[str, Any] = {"marker": "o", "color": GREY, "linestyle": "", "mew": 0}


def clusters(
    points: Any,
    labels: Any = None,
    centroids: Any = None,
    *,
    names: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot every point, by the colour and marker of its cluster, and the numbered centroids.

    Above two dimensions the picture is on the plane that best separates the clusters or, without
    any, on the first two principal axes. In one dimension, each cluster has a row of its own.
    Tiny clusters far from the rest are left outside the view, with an arrow at its edge.

    Args:
        points: n rows of d coordinates. A data frame's column names label the axes.
        labels: a `Clustering`, `Maximin`, `Choice` or fitted estimator of these points, or a text
            or a number from 0 up for each point. Without any, all points look alike. Points
            labelled -1 are grey, or left out if they have no finite coordinates.
        centroids: a row for each cluster; by default, if `labels` is a result, the means of its
            clusters among these points, or the centres of a `Maximin`.
        names: a name for each cluster, in place of its number.
        ax: the axes to draw on; by default, those of a new figure.
    """
    scene = checked_scene(points, labels, centroids, names)
    ax = axes_or_new(ax)
    places, unclustered, marks = _lay_out(ax, scene)
    middles = marks
    if middles is None:
        middles = _middles(places, scene.groups, len(scene.numbers))
    styles = _styles(np.nan_to_num(middles))
    size = float(np.clip(20 / (len(places) + len(unclustered)) ** 0.25, 1, 6))
    if len(unclustered):
        ax.plot(
            *unclustered.T,
            markersize=size,
            rasterized=len(unclustered) > _MOST_SHAPES,
            **_UNCLUSTERED_LOOK,
        )
    _draw_points(ax, places, styles[scene.groups], size)
    listed = len(styles) <= _LONGEST_LEGEND
    texts = scene.names or [str(number) for number in scene.numbers]
    entries = []
    if listed and (labels is not None or names is not None):
        handles = [Line2D([], [], **_look(style)) for style in styles]
        entries = list(zip(handles, texts, strict=True))
    is_needed = marks is not None or not listed
    if (is_needed and len(texts) <= _MOST_NUMBERS) or (scene.names and not listed):
        _write_beside(ax, middles, texts)
    if len(unclustered):
        entries.append((Line2D([], [], **_UNCLUSTERED_LOOK), "no cluster"))
    if marks is not None:
        size = float(np.clip(50 / np.sqrt(len(marks)), 2, 8))
        ax.plot(*marks.T, zorder=2.5, label="_centroids", **_cross(size))
        entries.append((Line2D([], [], **_cross(7)), "centroids"))
    if entries:
        _legend(ax, entries)
    return ax


def _lay_out(ax: Axes, scene: Scene) -> tuple[Doubles, Doubles, Doubles | None]:
    """Set up the axes, and return where points with and without a cluster, and centroids, go."""
    points, centroids, width = scene.points, scene.centroids, scene.points.shape[1]
    titles, unclustered, groups = scene.axis_names, scene.unclustered, scene.groups
    is_remote = remote_clusters(points, groups, len(scene.numbers))
    bulk = ~is_remote[groups] if is_remote.any() else slice(None)
    if width == 1:
        titles = [titles[0], "cluster"]
        tick_whole_numbers(ax.yaxis)
        ax.set_ylim((-1 if len(unclustered) else scene.numbers[0]) - 0.5, scene.numbers[-1] + 0.5)
        unclustered = np.column_stack([unclustered, np.full(len(unclustered), -1)])
        points = np.column_stack([points, scene.numbers[groups]])
        centroids = None if centroids is None else np.column_stack([centroids, scene.numbers])
    elif width > 2:
        plane = plane_for(points[bulk], groups[bulk], len(scene.numbers))
        titles = plane.titles
        points = plane.project(points)
        unclustered = plane.project(unclustered) if len(unclustered) else unclustered[:, :2]
        centroids = None if centroids is None else plane.project(centroids)
    ax.set_xlabel(titles[0], **AS_TEXT)
    ax.set_ylabel(titles[1], **AS_TEXT)
    places = np.asarray(points, np.float64)
    marks = None if centroids is None else np.asarray(centroids, np.float64)
    if marks is not None and scene.marks_means:
        marks = _middles(places, groups, len(marks))
    shown = np.vstack([places[bulk], unclustered, *([] if marks is None else [marks[~is_remote]])])
    low, high = np.nanmin(shown, axis=0), np.nanmax(shown, axis=0)
    if width > 1 and max(high - low) < _EQUAL_SCALES * min(high - low):
        ax.set_aspect("equal")
    if is_remote.any():
        middles = _middles(places, groups, len(is_remote))
        sizes = np.bincount(groups, minlength=len(is_remote))
        texts = [
            f"{name}: {size:,} point{'s' * (size != 1)}"
            for name, size in zip(scene.names or scene.numbers, sizes.tolist(), strict=True)
        ]
        notes = [(middles[at], texts[at]) for at in np.flatnonzero(is_remote)]
        frame_bulk(ax, low, high, notes, width > 1)
    return places, np.asarray(unclustered, np.float64), marks


def _middles(places: Doubles, groups: Labels, count: int) -> Doubles:
    """Each cluster's mean place, or NaN if it is empty."""
    sizes, means = cluster_means(np.ascontiguousarray(places), groups, count)
    return np.where(sizes[:, None] > 0, means, np.nan)


def _write_beside(ax: Axes, middles: Doubles, texts: list[str]) -> None:
    look: dict[str, Any] = {
        "textcoords": "offset points",
        "size": "medium" if len(texts) <= _LONGEST_LEGEND else "x-small",
        "weight": "bold",
        "bbox": {"boxstyle": "round,pad=0.1", "color": "white", "alpha": 0.7, "linewidth": 0},
    }
    for text, middle in zip(texts, middles, strict=True):
        if not np.isnan(middle).any():  # An empty cluster has no place.
            ax.annotate(text, middle, (4, 4), **look, **AS_TEXT)


def _styles(middles: Doubles) -> Integers:
    """Give each cluster in turn the colour whose nearest use is farthest, so neighbours differ.

    A style is marker × len(COLOURS) + colour. More clusters leave the earlier styles as they were.
    """
    x, y = middles.T.copy()
    clearances = np.full((len(COLOURS), len(middles)), np.inf)
    uses = [0] * len(COLOURS)
    styles = np.empty(len(middles), np.int64)
    for cluster in range(len(middles)):
        colour = int(clearances[:, cluster].argmax())
        marker = (colour + len(COLOURS) * uses[colour]) % len(_MARKERS)
        styles[cluster] = marker * len(COLOURS) + colour
        uses[colour] += 1
        gaps = (x[cluster:] - x[cluster]) ** 2 + (y[cluster:] - y[cluster]) ** 2
        np.minimum(clearances[colour, cluster:], gaps, out=clearances[colour, cluster:])
    return styles


def _look(style: int) -> dict[str, Any]:
    marker, colour = divmod(style, len(COLOURS))
    return {"marker": _MARKERS[marker], "color": COLOURS[colour], "linestyle": "", "mew": 0}


def _cross(size: float) -> dict[str, Any]:
    """Thin, to leave a tight cluster in sight, and outlined, to show on a dense one."""
    look = {"marker": "x", "color": "black", "linestyle": "", "markersize": size, "mew": size / 5}
    return look | {"path_effects": [withStroke(linewidth=size / 3, foreground="white")]}


def _draw_points(ax: Axes, places: Doubles, styles: Integers, size: float) -> None:
    """Markers on a line are stamped, which is many times quicker than a scatter plot's shapes.

    Each style is dealt into ever thinner layers, and thin layers go on top: else the last style
    would hide all that it overlaps.
    """
    count = len(places)
    layers = []
    for rows in np.split(np.argsort(styles, kind="stable"), np.cumsum(np.bincount(styles))):
        while len(rows) * size**2 > _THIN_LAYER:
            layers.append(np.delete(rows, slice(None, None, _LAYER_RATIO)))
            rows = rows[::_LAYER_RATIO]
        if len(rows):
            layers.append(rows)
    for rows in sorted(layers, key=len, reverse=True):
        look = _look(styles[rows[0]])
        ax.plot(*places[rows].T, markersize=size, rasterized=count > _MOST_SHAPES, **look)


def _legend(ax: Axes, entries: list[tuple[Line2D, str]]) -> None:
    # Beside the axes it hides no point, and needs no search for a place among a million.
    legend = ax.legend(
        [handle for handle, _ in entries],
        [""] * len(entries),
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        fontsize="small",
        handlelength=1,
        handletextpad=0.4,
    )
    # Set afterwards, since some versions of matplotlib drop a label that starts with "_".
    for text, (_, name) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=name, **AS_TEXT)
