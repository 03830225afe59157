"""How near fit comes to known answers: planted classes, and the best known on small real tables."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks import planted
from benchmarks.harness import (
    Worker,
    add_selection,
    figure,
    make_parser,
    milliseconds,
    print_head,
    print_row,
    print_setup,
    timed,
)
from benchmarks.libraries import SCIKIT_LEARN
from benchmarks.quality import PEERS, RESTARTS, Method, run_seeds
from benchmarks.scores import inertia
from benchmarks.trainers import EFFORTS, effort_options

SHAPES: dict[str, Callable[[int], planted.Planted]] = {
    f"{make.__name__}-{shape[0]}": partial(make, *shape)
    for make, shapes in [
        (planted.wide, planted.WIDE_SHAPES),
        (planted.lopsided, planted.LOPSIDED_SHAPES),
    ]
    for shape in shapes
}
SOLVED = 1.00001


def ours(effort: str, points: np.ndarray, k: int, seed: int) -> np.ndarray:
    from kmeans_fast import fit

    return fit(points, k, seed=seed, **effort_options(effort)).centroids


METHODS: dict[str, Method] = {RESTARTS: PEERS[RESTARTS]} | {
    effort: partial(ours, effort) for effort in EFFORTS
}


def run_planted(method: str, shape: str, seed: int) -> tuple[float, float]:
    """Return the seconds, and the inertia over that of a run from the planted classes' means."""
    from kmeans_fast import fit

    points, classes = SHAPES[shape](seed)
    means = np.array([points[classes == one].mean(axis=0) for one in np.unique(classes)])
    METHODS[method](points[:50], 2, seed)  # Imports and first use stay out of the timing.
    seconds, centroids = timed(partial(METHODS[method], points, len(means), seed))
    return seconds, inertia(points, centroids) / fit(points, means, progress=False).inertia


def run_shape(method: str, shape: str, seeds: int) -> list[tuple[float, float]]:
    return [run_planted(method, shape, seed) for seed in range(seeds)]


def print_planted(options: argparse.Namespace) -> None:
    print_head(
        f"Planted classes. A run has solved a set if its inertia is at most {SOLVED} times that "
        "of a run from the classes' means. Each seed gives the set and the search.",
        *("shape and columns", "method", "solved", "worst excess", "mean milliseconds"),
    )
    for method in options.methods:
        total = 0
        with Worker(options.threads, options.avx2) as worker:
            for shape in options.shapes:
                times, ratios = zip(
                    *worker.run(run_shape, method, shape, options.seeds), strict=True
                )
                total += (solved := sum(one <= SOLVED for one in ratios))
                print_row(
                    *(shape, method, f"{solved} of {options.seeds}", f"{max(ratios) - 1:+.3%}"),
                    milliseconds(fmean(times)),
                )
        print_row("all", method, f"{total} of {options.seeds * len(options.shapes)}", "", "")


def print_tables(options: argparse.Namespace) -> None:
    print_head(
        f"Small tables: inertia above the best known, over {options.seeds} seeds at each count. "
        f"{RESTARTS} is scikit-learn with n_init=10.",
        *("table", "method", "mean excess", "worst excess", "mean milliseconds"),
        f"time over that of {RESTARTS}",
    )
    restart_seconds: dict[str, float] = {}

    def print_runs(table: str, method: str, runs: list[tuple[float, float]]) -> None:
        times, excesses = zip(*runs, strict=True)
        if method == RESTARTS:
            restart_seconds[table] = fmean(times)
        print_row(
            *(table, method, f"{fmean(excesses):+.3%}", f"{max(excesses):+.3%}"),
            milliseconds(fmean(times)),
            figure(fmean(times) / restart_seconds[table]) if restart_seconds else "",
        )

    for method in sorted(options.methods, key=lambda name: name != RESTARTS):
        every = []
        with Worker(options.threads, options.avx2) as worker:
            for file in sorted(options.tables.glob("*.npz")):
                with np.load(file) as stored:
                    points, counts, bests = (stored[key] for key in ("points", "counts", "best"))
                runs = [
                    (seconds, inertia(points, centroids) / best - 1)
                    for k, best in zip(counts.tolist(), bests, strict=True)
                    for seconds, centroids in worker.run(
                        run_seeds, METHODS[method], points, k, options.seeds
                    )
                ]
                print_runs(file.stem, method, runs)
                every += runs
        print_runs("all", method, every)


def main() -> None:
    parser = make_parser(__doc__)
    add_selection(parser, "--shapes", SHAPES)
    parser.add_argument(
        "--tables",
        type=Path,
        help="a folder of .npz files, each with `points`, `counts` and the `best` inertia for each",
    )
    parser.add_argument(
        "--methods",
        nargs="+",
        choices=METHODS,
        default=[RESTARTS, "normal", "thorough"],
        help="to run",
    )
    parser.add_argument("--seeds", type=int, default=10, help="from 0 up")
    options = parser.parse_args()
    if options.seeds < 1:
        parser.error("--seeds must be at least 1")
    if options.tables and not any(options.tables.glob("*.npz")):
        parser.error(f"{options.tables} has no .npz file")

    print_setup(options, [SCIKIT_LEARN])
    if options.shapes:
        print_planted(options)
    if options.tables:
        print_tables(options)


if __name__ == "__main__":
    main()
