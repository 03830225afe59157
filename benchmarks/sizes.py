"""Limits on sizes: fit beside k-means-constrained, and beside itself without limits."""

from collections.abc import Callable
from functools import partial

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
    timed,
)
from benchmarks.workloads import blobs, uniform

Points = Callable[[], np.ndarray]

# name: (points, k)
SMALL: dict[str, tuple[Points, int]] = {
    "table": (partial(blobs, 20_000, 16, 50, 1.5), 10),
    "plane": (partial(blobs, 20_000, 2, 30, 20.0), 50),
}
# name: (points, k, the largest size over the mean or None for equal sizes)
LARGE: dict[str, tuple[Points, int, float | None]] = {
    "blobs-100k": (partial(blobs, 100_000, 32, 50, 1.5), 100, None),
    "blobs-1m": (partial(blobs, 1_000_000, 32, 50, 1.5), 100, None),
    "noise-100k": (partial(uniform, 100_000, 32), 100, None),
    "noise-1m": (partial(uniform, 1_000_000, 32), 100, None),
    "glosses": (partial(real_data.load, "glosses"), 1024, 1.25),
}
REPEATS = Repeats(1, 2.0)


def ours(points: np.ndarray, k: int, sizes: object) -> tuple[float, np.ndarray, float]:
    from kmeans_fast import fit

    seconds, clustering = REPEATS.best(lambda: fit(points, k, sizes=sizes))
    return seconds, clustering.labels, clustering.inertia


def constrained(points: np.ndarray, k: int) -> tuple[float, np.ndarray]:
    from k_means_constrained import KMeansConstrained

    limits = {"size_min": len(points) // k, "size_max": -(-len(points) // k)}
    model = KMeansConstrained(k, n_init=1, random_state=0, **limits)
    return timed(lambda: model.fit(points).labels_)


def inertia(points: np.ndarray, labels: np.ndarray) -> float:
    clusters = (points[labels == label] for label in np.unique(labels))
    return float(sum(np.square(rows - rows.mean(axis=0)).sum() for rows in clusters))


def beside_the_peer(cases: list[str], worker: Worker) -> None:
    print_head(
        f"Equal sizes. k-means-constrained runs once, from one start. Ours: {REPEATS}",
        *("case", "n", "d", "k", "seconds", "k-means-constrained, seconds", "our speed-up"),
        "our inertia against its",
    )
    for case in cases:
        points, k = SMALL[case][0](), SMALL[case][1]
        seconds, labels, _ = worker.run(ours, points, k, "equal")
        theirs, their_labels = worker.run(constrained, points, k)
        change = inertia(points, labels) / inertia(points, their_labels) - 1
        print_row(
            *(case, *points.shape, k, figure(seconds), figure(theirs)),
            *(ratio(theirs / seconds), f"{change:+.2%}"),
        )


def beside_no_limits(cases: list[str], worker: Worker) -> None:
    print_head(
        f"What the limits cost. {REPEATS}",
        *("case", "n", "d", "k", "sizes", "seconds", "without limits", "ratio", "added inertia"),
    )
    for case in cases:
        make, k, share = LARGE[case]
        points = make()
        sizes = "equal" if share is None else (None, int(share * len(points) / k))
        free_seconds, _, free = worker.run(ours, points, k, None)
        seconds, _, limited = worker.run(ours, points, k, sizes)
        print_row(
            *(case, *points.shape, k, sizes, figure(seconds), figure(free_seconds)),
            *(figure(seconds / free_seconds), f"{limited / free - 1:+.2%}"),
        )


def main() -> None:
    parser = make_parser(__doc__)
    add_selection(parser, "--small", SMALL)
    add_selection(parser, "--large", LARGE)
    options = parser.parse_args()

    print_setup(options, ["k-means-constrained", "ortools"] if options.small else [])
    with Worker(options.threads, options.avx2) as worker:
        if options.small:
            beside_the_peer(options.small, worker)
        if options.large:
            beside_no_limits(options.large, worker)


if __name__ == "__main__":
    main()
