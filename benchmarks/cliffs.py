"""Look for shapes and kinds of data on which k_means loses its lead over scikit-learn."""

import argparse
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np

from benchmarks import libraries
from benchmarks.harness import (
    Repeats,
    Worker,
    add_selection,
    make_parser,
    milliseconds,
    print_head,
    print_row,
    print_setup,
    ratio,
    say,
)
from benchmarks.libraries import OURS, SCIKIT_LEARN, time_rounds, time_scikit_learn
from benchmarks.workloads import AWKWARD, blobs, draw_start, load, uniform

GRID_POINTS = 50_000
GRID_DATA = {
    "blobs": lambda d: blobs(GRID_POINTS, d, 50, 1.5),
    "uniform": lambda d: uniform(GRID_POINTS, d),
}


@lru_cache(maxsize=1)
def grid_points(data: str, dtype: str, d: int) -> np.ndarray:
    return GRID_DATA[data](d).astype(dtype)


def on_grid(
    measure: Callable[..., Any], kind: tuple[str, str, int], k: int, *settings: object
) -> Any:
    """Make the points in the worker: sending wide ones for every cell takes too long."""
    points = grid_points(*kind)
    return measure(points, draw_start(points, k), *settings)


def count_our_rounds(points: np.ndarray, centroids: np.ndarray, iterations: int) -> int:
    """Count the rounds up to the first that changes nothing, as scikit-learn's n_iter_ does."""
    from kmeans_fast import k_means

    for rounds in range(1, iterations):
        previous, centroids = centroids, k_means(points, centroids, 1)
        if np.array_equal(previous, centroids):
            return rounds
    return iterations


def compare_grid(options: argparse.Namespace, ours: Worker, theirs: Worker) -> None:
    repeats = Repeats(options.runs, seconds=0.2)
    print_head(
        f"Milliseconds for the whole call on {GRID_POINTS:,} points ({options.data}, "
        f"{options.dtype}). {repeats} Unless it converges, scikit-learn labels the points once "
        "more after its last round.",
        *("d", "k", "iterations", OURS, SCIKIT_LEARN, "its rounds", "speed-up"),
    )
    speed_ups = {}
    for d in options.d:
        for k in options.k:
            for iterations in options.iterations:
                case = ((options.data, options.dtype, d), k, iterations, repeats)
                our_time = ours.run(on_grid, partial(time_rounds, libraries.ours), *case)
                their_time, rounds = theirs.run(on_grid, time_scikit_learn, *case)
                speed_up = speed_ups[d, k, iterations] = their_time / our_time
                cells = milliseconds(our_time), milliseconds(their_time), rounds, ratio(speed_up)
                print_row(d, k, iterations, *cells)
    worst = min(speed_ups, key=speed_ups.__getitem__)
    say(f"\nThe smallest speed-up is {ratio(speed_ups[worst])}, at (d, k, iterations) = {worst}.")


def compare_awkward(options: argparse.Namespace, ours: Worker, theirs: Worker) -> None:
    repeats = Repeats(options.runs, seconds=1.0)
    print_head(
        f"Milliseconds for the whole call on variants of table. {repeats}",
        *("variant", OURS, "rounds", SCIKIT_LEARN, "rounds", "speed-up", "speed-up per round"),
    )
    for variant in options.variants:
        case = load(variant)
        our_rounds = ours.run(count_our_rounds, *case)
        our_time = ours.run(time_rounds, libraries.ours, *case, repeats)
        their_time, their_rounds = theirs.run(time_scikit_learn, *case, repeats)
        print_row(
            variant,
            *(milliseconds(our_time), our_rounds, milliseconds(their_time), their_rounds),
            ratio(their_time / our_time),
            ratio((their_time / their_rounds) / (our_time / our_rounds)),
        )


def main() -> None:
    parser = make_parser(__doc__)
    widths = [1, 2, 3, 5, 8, 17, 50, 128, 1000]
    parser.add_argument("--d", type=int, nargs="*", default=widths, help="none skips the grid")
    parser.add_argument("--k", type=int, nargs="+", default=[2, 10, 100, 2000], help="in the grid")
    parser.add_argument("--iterations", type=int, nargs="+", default=[1, 20], help="in the grid")
    parser.add_argument("--data", choices=GRID_DATA, default="blobs", help="in the grid")
    parser.add_argument(
        "--dtype", choices=["float64", "float32"], default="float64", help="in the grid"
    )
    add_selection(parser, "--variants", AWKWARD)
    parser.add_argument("--runs", type=int, default=1, help="the fewest runs of each call")
    options = parser.parse_args()

    print_setup(options, [SCIKIT_LEARN])
    with (
        Worker(options.threads, options.avx2) as ours,
        Worker(options.threads, options.avx2) as theirs,
    ):
        # A long call may run only once, and must not pay for a library's first use.
        warm_up = (*load("small"), Repeats(seconds=0))
        ours.run(time_rounds, libraries.ours, *warm_up)
        theirs.run(time_scikit_learn, *warm_up)
        if options.d:
            compare_grid(options, ours, theirs)
        if options.variants:
            compare_awkward(options, ours, theirs)


if __name__ == "__main__":
    main()
