"""The README's chart: each workload's speed-up over the fastest peer."""

import math
from pathlib import Path

from benchmarks.harness import figure, milliseconds
from benchmarks.libraries import OURS

# From Okabe and Ito's palette. A loss also points left, so colour is never the only sign.
WIN, LOSS, NOTE = "#0072B2", "#D55E00", "#444444"


def draw(times: dict[str, dict[str, float]], threads: int, path: Path) -> None:
    """Draw `times`, the seconds by workload and library, into the file at `path`."""
    from matplotlib.figure import Figure

    chart = Figure(figsize=(9, 1.4 + 0.34 * len(times)), layout="constrained")
    axes = chart.subplots()
    speed_ups, notes = [], []
    for place, row in enumerate(times.values()):
        seconds, peer = min((seconds, name) for name, seconds in row.items() if name != OURS)
        speed_up = seconds / row[OURS]
        speed_ups.append(speed_up)
        notes.append(f"{milliseconds(row[OURS])} ms against {milliseconds(seconds)} ms ({peer})")
        bar = axes.barh(place, speed_up - 1, left=1, height=0.65)
        bar[0].set_color(WIN if speed_up >= 1 else LOSS)
        axes.annotate(
            f"{figure(speed_up)}×" + ("" if speed_up >= 1 else " (slower)"),
            (max(speed_up, 1), place),
            xytext=(4, 0),
            textcoords="offset points",
            verticalalignment="center",
        )

    lowest = math.floor(math.log2(min(*speed_ups, 0.5)))
    highest = math.ceil(math.log2(max(*speed_ups, 2) * 1.4))
    ticks = [2.0**power for power in range(lowest, highest + 1)]
    axes.set_xscale("log")
    axes.minorticks_off()
    axes.set_xticks(ticks, [f"{figure(tick)}×" for tick in ticks])
    axes.set_xlim(ticks[0], ticks[-1])
    axes.set_xlabel("speed-up (logarithmic; left of the line, kmeans_fast is slower)")
    axes.axvline(1, color="black", linewidth=1)
    axes.set_yticks(range(len(times)), list(times))
    axes.invert_yaxis()
    right = axes.secondary_yaxis("right")
    right.set_yticks(range(len(times)), notes, color=NOTE, fontsize=9)
    right.spines[:].set_visible(False)
    axes.spines[["top", "right", "left"]].set_visible(False)
    for side in (axes, right):
        side.tick_params(axis="y", length=0)
    chart.suptitle(
        f"kmeans_fast against the fastest other library (whole call, threads: {threads})"
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    chart.savefig(path, dpi=130)
