"""The lab's report: Markdown text and the pictures beside it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from lab_classes import SIZE, Array, Sample
from lab_starts import CLIMBS, EXCHANGES, matched
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kmeans_fast import Clustering, fit, maximin, plot


class Report:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.blocks: list[str] = []

    def say(self, *blocks: str) -> None:
        self.blocks += blocks

    def table(self, heads: list[str], rows: Iterable[Iterable[object]]) -> None:
        lines = [heads, ["---"] * len(heads), *rows]
        self.say("\n".join(f"| {' | '.join(map(str, cells))} |" for cells in lines))

    @contextmanager
    def picture(self, name: str, title: str) -> Iterator[Axes]:
        figure = Figure(figsize=(5.4, 3.6), dpi=90, layout="compressed")
        ax = figure.subplots()
        ax.set_title(title, size="medium")
        yield ax
        figure.savefig(self.folder / f"{name}.png", metadata={"Software": None})
        self.say(f"![{title}]({name}.png)")

    def save(self) -> Path:
        path = self.folder / "report.md"
        path.write_text("\n\n".join(self.blocks) + "\n", encoding="utf-8", newline="\n")
        return path


def write_report(
    folder: Path, sample: Sample, seed: int, right: list[int], worst: list[int]
) -> Path:
    report = Report(folder)
    report.say("# Maximin and k-means on five normal classes")
    report.say(f"The seed is {seed}. Classes, clusters and rows are numbered from 0.")
    _classes(report, sample)
    report.say("## 2. The merged sample")
    report.say(f"All {len(sample.points)} points, class after class, without their labels.")
    with report.picture("sample", "The merged sample") as ax:
        plot.clusters(sample.points, ax=ax)
    _maximin(report, sample)
    report.say(
        "## 4. K-means from the first K points",
        "These points all belong to class 0. The agreement is the share of points that lie in "
        "their class's cluster, when classes and clusters are paired one to one in the best way.",
    )
    runs = {"first-3": "K = 3, first points", "first-5": "K = 5, first points"}
    results = [
        _run(report, sample, name, title, list(range(count)))
        for count, (name, title) in zip((3, 5), runs.items(), strict=True)
    ]
    report.say(
        "## 5. The right start and the worst",
        "The right start has a point of each class. The worst has the lowest agreement among "
        f"{CLIMBS * (EXCHANGES + 1):,} starts at five points of the sample, tried by a local "
        "search. A start far off the sample is left out: it can put all points in one cluster.",
    )
    for name, rows in (("right", right), ("worst", worst)):
        runs[name] = f"K = 5, {name} start"
        results.append(_run(report, sample, name, runs[name], rows))
    report.say("## 6. Points that changed cluster", "In the first iteration every point counts.")
    for (name, title), result in zip(runs.items(), results, strict=True):
        report.say(f"{title}: {', '.join(map(str, result.moved))}.")
        with report.picture(f"moved-{name}", title) as ax:
            plot.moved(result, ax=ax)
    return report.save()


def _classes(report: Report, sample: Sample) -> None:
    report.say("## 1. The classes", f"Each has {SIZE} points, drawn as X = Aξ + M.")
    report.table(
        ["class", "mean", "covariance"],
        zip(range(5), map(tuple, sample.means.tolist()), sample.covariances.tolist(), strict=True),
    )
    with report.picture("classes", "The five classes") as ax:
        plot.clusters(sample.points, sample.classes, ax=ax)
    report.say(
        "The classes are linearly separable: for each two, every point lies on its own side of "
        "the perpendicular bisector of their sample means, by this margin or more."
    )
    report.table(
        ["classes", "margin"],
        ((f"{one} and {other}", f"{gap:.4g}") for (one, other), gap in sample.margins.items()),
    )


def _maximin(report: Report, sample: Sample) -> None:
    result = maximin(sample.points)
    report.say(
        "## 3. Maximin",
        f"Maximin finds {result.k} clusters, with centres at rows {_listed(result.indices)}. It "
        "stops when the largest smallest distance no longer exceeds the typical distance, which "
        "is half the mean distance between the centres.",
    )
    counts = range(2, result.k + 1)
    report.table(
        ["centres", "largest smallest distance", "typical distance"],
        (
            (count, f"{reach:.5g}", f"{typical:.5g}")
            for count, reach, typical in zip(
                counts, result.farthest, result.thresholds, strict=True
            )
        ),
    )
    with report.picture("maximin", "Where maximin stops") as ax:
        plot.maximin(result, ax=ax)
    for count in counts:
        with report.picture(f"maximin-{count}", f"Maximin with {count} centres") as ax:
            plot.clusters(sample.points, result.labels_at(count), result.centroids[:count], ax=ax)


def _run(report: Report, sample: Sample, name: str, title: str, rows: list[int]) -> Clustering:
    start = sample.points[rows]
    result = fit(sample.points, start, progress=False)
    hits, count = matched(result.labels, sample.classes), len(sample.points)
    report.say(
        f"### {title}",
        f"Agreement: {hits} of {count} points ({hits / count:.1%}). "
        f"Iterations: {result.iterations}. Inertia: {result.inertia:.6g}.",
    )
    report.table(
        ["cluster", "starting row", "start", "final centroid", "points"],
        zip(
            range(len(rows)),
            rows,
            _pairs(start, sample),
            _pairs(result.centroids, sample),
            result.sizes,
            strict=True,
        ),
    )
    with report.picture(name, f"{title} (circled)") as ax:
        plot.clusters(sample.points, result, ax=ax)
        ax.plot(*start.T, "o", color="black", fillstyle="none", markersize=9)
    return result


def _pairs(points: Array, sample: Sample) -> list[str]:
    """Points with enough digits to be told apart, however far from the origin the classes lie."""
    spread = np.sqrt(sample.covariances[:, 0, 0].min())
    digits = min(17, 3 + len(str(int(np.abs(sample.points).max() / spread))))
    return [f"({x:.{digits}g}, {y:.{digits}g})" for x, y in points]


def _listed(values: Iterable[object]) -> str:
    return ", ".join(map(str, values))
