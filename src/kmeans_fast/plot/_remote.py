"""Tiny clusters far from the rest, which would squeeze all others into a corner of a picture."""

import numpy as np
from matplotlib.axes import Axes

from .._types import Doubles, Labels, Mask, Matrix
from ._projection import cluster_means
from ._style import AS_TEXT, MOST_REMOTE_SHARE

# A cluster is remote if, in some column, it lies this many times the bulk's range beyond that
# range.
_REMOTE_RANGES = 2
# That range is found on about this many values.
_PROBED_VALUES = 1 << 20
# The view reaches this share of the bulk's range beyond it.
_MARGIN = 0.08


def remote_clusters(points: Matrix, groups: Labels, cluster_count: int) -> Mask:
    sizes, means = cluster_means(points, groups, cluster_count)
    probed = points[:: 1 + min(points.size // _PROBED_VALUES, len(points) // 1000)]
    low, high = np.quantile(probed, [MOST_REMOTE_SHARE, 1 - MOST_REMOTE_SHARE], axis=0)
    beyond = np.maximum(low - means, means - high)
    is_far = ((beyond > _REMOTE_RANGES * (high - low)) & (high > low)).any(axis=1) & (sizes > 0)
    is_remote: Mask = is_far & (sizes[is_far].sum() <= MOST_REMOTE_SHARE * len(points))
    return is_remote


def frame_bulk(
    ax: Axes, low: Doubles, high: Doubles, notes: list[tuple[Doubles, str]], limits_y: bool
) -> None:
    """Show the bulk between these corners, and point to each of the places that lies outside."""
    middle = low / 2 + high / 2
    reach = np.where(high > low, (0.5 + _MARGIN) * (high - low), np.maximum(np.abs(middle), 1) / 2)
    ax.set_xlim(middle[0] - reach[0], middle[0] + reach[0])
    if limits_y:
        ax.set_ylim(middle[1] - reach[1], middle[1] + reach[1])
    for place, text in notes:
        way = (place - middle) / reach * [1, limits_y]
        if (length := np.abs(way).max()) > 1:
            way /= length
            tip = middle + way * reach if limits_y else (middle[0] + way[0] * reach[0], place[1])
            ax.annotate(
                text,
                (tip[0], tip[1]),
                tuple(-24 * way),
                textcoords="offset points",
                ha="right" if way[0] > 0 else "left",
                va="center",
                size="small",
                bbox={"boxstyle": "round,pad=0.1", "color": "white", "alpha": 0.8},
                arrowprops={"arrowstyle": "->"},
                annotation_clip=False,
                **AS_TEXT,
            )
