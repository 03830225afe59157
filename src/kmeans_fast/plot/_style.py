"""What the pictures share: axes, colours, ticks and text."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

# Okabe and Ito's palette for colour-blind readers, without the black that marks centroids.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442")
BLUE, RED = COLOURS[0], COLOURS[5]
GREY = "#999999"  # for points of no cluster
# Remote clusters do not set a picture's scale if together they have at most this share of the rows.
MOST_REMOTE_SHARE = 0.05
# Keeps users' words from being read as mathematics or TeX.
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot  # Callers who bring their axes may be avoiding it.

        return pyplot.subplots(layout="compressed")[1]
    if not isinstance(ax, Axes):
        raise TypeError(f"ax must be one matplotlib Axes, not {type(ax).__name__}")
    return ax


def tick_whole_numbers(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
    axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))


def check_result(result: object, kind: type, maker: str) -> None:
    if not isinstance(result, kind):
        raise TypeError(
            f"result must be a {kind.__name__}, as {maker} returns, not {type(result).__name__}"
        )
