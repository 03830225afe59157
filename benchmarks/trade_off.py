"""The README's chart of inertia against time: a panel for each case, a dot for each method."""

from pathlib import Path

from benchmarks.harness import figure
from benchmarks.trainers import EFFORTS

# From Okabe and Ito's palette. Every dot is also named, so colour is never the only sign.
OURS, THEIRS = "#0072B2", "#666666"
NAMES = {
    "superkmeans": "SuperKMeans",
    "rabitqlib-graph": "rabitqlib, graph",
    "rabitqlib-flat": "rabitqlib, flat",
    "normal": "fit",
    "quick": "fit, quick",
    "thorough": "fit, thorough",
}
# Where a name may stand, in points from its dot, in order of preference.
PLACES = [(0, 10), (0, -11), (0, 21), (0, -22), (0, 32), (0, -33)]


def draw(panels: dict[str, dict[str, tuple[float, float]]], threads: int, path: Path) -> None:
    """`panels` has, by case and method, the seconds and the share of inertia above faiss's."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    chart = Figure(figsize=(1 + 3.4 * len(panels), 4), layout="constrained")
    row = chart.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, (case, dots) in zip(row, panels.items(), strict=True):
        axes.set_xscale("log")
        axes.axhline(0, color="#CCCCCC", linewidth=1, zorder=0)
        axes.plot(*zip(*(dots[name] for name in EFFORTS if name in dots), strict=True), color=OURS)
        for method, place in dots.items():
            axes.scatter(*place, color=OURS if method in EFFORTS else THEIRS, zorder=3)
        axes.margins(0.2, 0.14)
        axes.xaxis.set_major_formatter(lambda seconds, _: figure(seconds))
        axes.tick_params(which="minor", labelbottom=False)
        axes.set(title=case.replace("-", ", k = "), xlabel="seconds (logarithmic)")
        axes.spines[["top", "right"]].set_visible(False)
    row[0].set_ylabel("inertia against faiss's")
    row[0].yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    chart.suptitle(f"Lower and further left is better (whole call, threads: {threads})")
    chart.draw_without_rendering()

    for axes, dots in zip(row, panels.values(), strict=True):
        centres = axes.transData.transform(list(dots.values()))
        taken = []
        for method, place in dots.items():
            name = axes.annotate(
                *(NAMES.get(method, method), place, PLACES[0]),
                textcoords="offset points",
                horizontalalignment="center",
                verticalalignment="center",
                color=OURS if method in EFFORTS else THEIRS,
                fontsize=9,
                in_layout=False,
            )
            for name.xyann in PLACES:
                box = name.get_window_extent()
                if not box.count_overlaps(taken) and not box.padded(4).count_contains(centres):
                    break
            taken.append(box)
    path.parent.mkdir(parents=True, exist_ok=True)
    chart.savefig(path, dpi=130)
