"""Pictures of a silhouette and of a description."""

from itertools import zip_longest
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .._api.description import Description, column_title, distinctive_columns, ratio
from .._api.silhouette import Silhouette
from .._api.tables import figure, least_gap, shown
from .._types import Doubles, Integers, Mask
from ._style import AS_TEXT, COLOURS, MOST_REMOTE_SHARE, axes_or_new, check_result

# More names than this along an axis would run into each other.
_MOST_CLUSTERS = 30
_MOST_COLUMNS = 20
# Numbers fit into the cells of a heat map up to this many rows and columns.
_MOST_WRITTEN = (20, 10)
# Only a cluster with a few percent of the rows can have a greater contrast.
_REMOTE_CONTRAST = 4
# A sorted curve with this many steps is finer than any picture's pixels.
_STEPS = 4000
# Between two clusters' silhouettes, as a share of the mean cluster.
_GAP = 0.1


def silhouette(result: Silhouette, *, ax: Axes | None = None) -> Axes:
    """Plot each cluster's silhouettes as bars in falling order, and the mean of all."""
    check_result(result, Silhouette, "silhouette")
    ax = axes_or_new(ax)
    groups = np.searchsorted(result.clusters, result.labels)
    ordered = result.values[np.lexsort((-result.values, groups))]
    present, sizes = np.unique(groups, return_counts=True)
    gap = _GAP * sizes.mean()
    tops = np.cumsum(sizes + gap) - sizes
    for at, values in enumerate(np.split(ordered, np.cumsum(sizes)[:-1])):
        edges = np.append(np.arange(0, len(values), 1 + len(ordered) // _STEPS), len(values))
        ax.fill_betweenx(
            tops[at] + edges,
            values[np.minimum(edges, len(values) - 1)],
            step="post",
            color=COLOURS[at % len(COLOURS)],
            linewidth=0,
        )
    named = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_CLUSTERS])
    names = [shown(name) for name in result.clusters[present[named]]]
    ax.set_yticks((tops + sizes / 2)[named], names, fontsize="small", **AS_TEXT)
    ax.set_ylim(tops[-1] + sizes[-1] + gap, 0)
    ax.set_xlim(min(-0.1, ordered.min() - 0.05), 1)
    ax.set_xlabel("silhouette")
    ax.set_ylabel("cluster")
    words = f"mean {result.mean:.3f}"
    if result.error:
        words += f" ± {result.error:.2g}, from a sample of {len(ordered):,} rows"
    line = ax.axvline(result.mean, color="black", linestyle=":", label=words)
    ax.legend(handles=[line], loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False)
    return ax


def description(result: Description, *, ax: Axes | None = None) -> Axes:
    """Plot clusters against their distinctive columns: contrasts as colours, means as numbers."""
    check_result(result, Description, "describe")
    ax = axes_or_new(ax)
    clusters = np.sort(np.argsort(-result.shares, kind="stable")[:_MOST_CLUSTERS])
    is_remote = np.abs(result.contrasts).max(axis=1) > _REMOTE_CONTRAST
    is_remote &= result.shares[is_remote].sum() <= MOST_REMOTE_SHARE
    every = _contrasts_in_bulk(result, is_remote) if is_remote.any() else result.contrasts
    columns = _columns_to_show(every[clusters], result.explained)
    cells = np.ix_(clusters, columns)
    means, contrasts = result.means[cells], every[cells]
    limit = np.abs(contrasts[~is_remote[clusters]]).max(initial=1)
    image = ax.imshow(
        contrasts, "RdBu_r", vmin=-limit, vmax=limit, aspect="auto", interpolation="nearest"
    )
    title = "mean less the others', in standard deviations"
    if is_remote.any():
        title += "\nwithout the remote clusters"
    ax.figure.colorbar(image, ax=ax, label=title, extend="both" if is_remote.any() else "neither")
    if len(clusters) <= _MOST_WRITTEN[0] and len(columns) <= _MOST_WRITTEN[1]:
        for row, column in np.argwhere(~np.isnan(means)):
            colour = "white" if abs(contrasts[row, column]) > 0.6 * limit else "black"
            gap = least_gap(means[is_remote[clusters] == is_remote[clusters[row]], column])
            words, size = figure(means[row, column], gap), min(9, 60 / len(columns))
            ax.text(column, row, words, ha="center", va="center", color=colour, fontsize=size)
    names = [shown(column_title(result.columns[column])) for column in columns]
    slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(len(columns)), names, fontsize="small", **slant, **AS_TEXT)
    names = [f"{shown(result.clusters[at])} ({result.shares[at]:.0%})" for at in clusters]
    ax.set_yticks(range(len(clusters)), names, fontsize="small", **AS_TEXT)
    count = len(result.clusters)
    part = f": the {len(clusters)} largest of {count:,}" if len(clusters) < count else ""
    ax.set_ylabel(f"cluster (share){part}")
    if len(columns) < len(result.columns):
        ax.set_xlabel(f"the {len(columns)} most distinctive of {len(result.columns):,} columns")
    ax.grid(False)
    return ax


def _contrasts_in_bulk(result: Description, is_remote: Mask) -> Doubles:
    """The contrasts against the clusters that are not remote, in the deviations of those alone."""
    shares = np.where(is_remote, 0, result.shares)
    shares /= shares.sum()
    gaps = np.nan_to_num(result.means - result.means[shares.argmax()])
    gaps = np.where(result.sizes[:, None] > 0, gaps - shares @ gaps, 0)
    # A column in which only remote clusters differ is to stay pale for the others.
    within = np.maximum(1 - result.explained, 1e-12) * result._deviations**2
    return ratio(gaps, (1 - shares)[:, None] * np.sqrt(within + shares @ gaps**2))


def _columns_to_show(contrasts: Doubles, explained: Doubles) -> Integers:
    """Each cluster's first column, then each one's second, and so on; grouped by their clusters."""
    turns = zip_longest(*(distinctive_columns(row).tolist() for row in contrasts))
    picked = list(dict.fromkeys(column for turn in turns for column in turn if column is not None))
    columns = np.array(picked or np.argsort(-explained, kind="stable"))[:_MOST_COLUMNS]
    grouped: Integers = columns[
        np.argsort(np.abs(contrasts[:, columns]).argmax(axis=0), kind="stable")
    ]
    return grouped
