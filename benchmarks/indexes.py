"""Train the centroids of a vector index on real data: time, inertia, recall and memory (Linux).

Every library runs at its defaults. quick, normal and thorough are the efforts of fit, which also
labels every point; faiss and SuperKMeans return no labels.
"""

import argparse
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np

from benchmarks import real_data
from benchmarks.harness import (
    Repeats,
    Worker,
    add_selection,
    figure,
    make_parser,
    print_head,
    print_row,
    print_setup,
    ratio,
)
from benchmarks.memory import with_peak
from benchmarks.scores import Recall, labels_and_inertia
from benchmarks.trade_off import draw
from benchmarks.trainers import EFFORTS, FAISS, ROUNDS, SUPER_K_MEANS, TRAINERS, distributions

_EVERY = [name for name in TRAINERS if name not in (ROUNDS, "thorough")]

# name: (data, k, the methods that run unless --methods names others)
CASES = {
    "glosses-1024": ("glosses", 1024, _EVERY),
    "glosses-4096": ("glosses", 4096, _EVERY),
    "fashion-1024": ("fashion", 1024, _EVERY),
    "vocabulary-16384": ("vocabulary", 16_384, [SUPER_K_MEANS, ROUNDS, "quick", "normal"]),
    "vocabulary-65536": ("vocabulary", 65_536, [SUPER_K_MEANS, "quick"]),
}

# A call is repeated only while it is short: a long one varies little.
REPEAT_SECONDS = 3.0


class Outcome(NamedTuple):
    seconds: float
    inertia: float
    recall: float
    extra_memory: float  # over the size of the input
    predict_seconds: float | None


def train(method: str, data: str, k: int) -> tuple[float, float, np.ndarray]:
    """Return the best seconds, the first run's peak extra memory over the input, and centroids."""
    points = real_data.load(data)
    call = TRAINERS[method](points, k)
    extra, seconds, centroids = with_peak(call)
    if seconds < REPEAT_SECONDS:
        seconds = min(seconds, Repeats(1, REPEAT_SECONDS - seconds).best(call)[0])
    return seconds, extra / points.nbytes, centroids


def time_predict(data: str, centroids: np.ndarray) -> float:
    from kmeans_fast import fit

    points = real_data.load(data)
    model = fit(points[:1], centroids, max_iterations=0)
    return Repeats(2, 1.0).best(lambda: model.predict(points))[0]


def measure(options: argparse.Namespace, case: str) -> dict[str, Outcome]:
    data, k, methods = CASES[case]
    points = real_data.load(data)
    recall, outcomes = Recall(points), {}
    for method in options.methods or methods:
        # A new process has no freed memory for the call to reuse unseen.
        with Worker(options.threads, options.avx2) as worker:
            seconds, extra, centroids = worker.run(train, method, data, k)
            predicting = worker.run(time_predict, data, centroids) if method in EFFORTS else None
        labels, inertia = labels_and_inertia(points, centroids)
        found = outcomes[method] = Outcome(
            seconds, inertia, recall(centroids, labels), extra, predicting
        )
        print_row(
            *(case, method, figure(seconds), f"{inertia:.7g}", f"{found.recall:.4f}"),
            *(figure(extra), "" if predicting is None else figure(predicting)),
        )
    return outcomes


def compare(results: dict[str, dict[str, Outcome]], effort: str, peer: str) -> None:
    pairs = {
        case: (row[effort], row[peer])
        for case, row in results.items()
        if effort in row and peer in row
    }
    if not pairs:
        return
    print_head(
        f"{effort} against {peer}.",
        *("case", "speed-up", "speed-up, with one predict of ours added to theirs"),
        *("our time in predicts", "inertia", "recall"),
    )
    for case, (ours, theirs) in pairs.items():
        assert ours.predict_seconds is not None
        print_row(
            *(case, ratio(theirs.seconds / ours.seconds)),
            ratio((theirs.seconds + ours.predict_seconds) / ours.seconds),
            figure(ours.seconds / ours.predict_seconds),
            *(f"{ours.inertia / theirs.inertia - 1:+.2%}", f"{ours.recall - theirs.recall:+.4f}"),
        )
    speed_up = geometric_mean(theirs.seconds / ours.seconds for ours, theirs in pairs.values())
    print_row("geometric mean", ratio(speed_up), "", "", "", "")


def main() -> None:
    parser = make_parser(__doc__)
    add_selection(parser, "--cases", CASES)
    parser.add_argument(
        "--methods", nargs="+", choices=TRAINERS, metavar="NAME", help=f"of {', '.join(TRAINERS)}"
    )
    parser.add_argument("--chart", type=Path, help="draw inertia against time, where faiss ran")
    options = parser.parse_args()

    print_setup(options, distributions(options.methods or list(TRAINERS)))
    print_head(
        f"Whole calls; one below {REPEAT_SECONDS} s is the best of several. Recall is of the 10 "
        "nearest neighbours of 10,000 of the points, with 1% of all points scanned.",
        *("case", "method", "seconds", "inertia", "recall", "extra memory / input"),
        "predict, seconds",
    )
    results = {case: measure(options, case) for case in options.cases}
    for effort, peer in [("normal", FAISS), ("quick", SUPER_K_MEANS), ("normal", ROUNDS)]:
        compare(results, effort, peer)
    if options.chart:
        panels = {
            case: {
                method: (one.seconds, one.inertia / row[FAISS].inertia - 1)
                for method, one in row.items()
            }
            for case, row in results.items()
            if FAISS in row
        }
        if not panels:
            parser.error(f"--chart needs a case on which {FAISS} ran")
        draw(panels, options.threads, options.chart)


if __name__ == "__main__":
    main()
