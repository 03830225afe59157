"""Time maximin and choose_k beside what a scikit-learn user would run, and check the k chosen."""

import argparse
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from benchmarks import planted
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
    timed,
)
from benchmarks.libraries import OURS, SCIKIT_LEARN, time_scikit_learn
from benchmarks.workloads import FOLDER_HELP, SMALL_SETS, blobs, draw_start, load_set, uniform

MAXIMIN_DATA = {
    "apart": lambda: blobs(1_000_000, 8, 6, 10.0),
    "overlapping": lambda: blobs(1_000_000, 8, 12, 1.5),
    "uniform": lambda: uniform(1_000_000, 8),
}
ROUNDS = 10
CANDIDATES = range(1, 61)
# These have a few hundred rows at most, and get the default candidates.
TINY_SETS = {"hepta": 7, "tetra": 4, "wine": 3, "mall": 5}
DEFAULT_CANDIDATES = range(1, 21)
GENERATED = {
    "topics": lambda: planted.topics(0),
    "line": lambda: planted.around(
        np.array([[0], [6], [15]]), [1000] * 3, np.random.default_rng(0)
    ),
    "large": lambda: planted.wide(16, 8, 2.0, 8000, 17_000, 0),
}


def time_maximin(points: np.ndarray) -> tuple[float, int]:
    from kmeans_fast import maximin

    seconds, result = Repeats().best(lambda: maximin(points))
    return seconds, result.k


def our_choice(points: np.ndarray, candidates: range) -> int:
    from kmeans_fast import choose_k

    return choose_k(points, candidates, progress=False).k


def their_choice(points: np.ndarray, candidates: range) -> int:
    from sklearn.cluster import KMeans
    from sklearn.metrics import calinski_harabasz_score

    def score(k: int) -> float:
        labels = KMeans(k, n_init=10, random_state=0).fit(points).labels_
        return calinski_harabasz_score(points, labels)

    return max((k for k in candidates if k > 1), key=score)


def time_choice(
    choose: Callable[[np.ndarray, range], int], points: np.ndarray, candidates: range
) -> tuple[float, int]:
    choose(points, candidates[:3])  # Imports and first use stay out of the timing.
    return timed(lambda: choose(points, candidates))


def load_case(folder: Path, name: str) -> tuple[np.ndarray, int, range]:
    """The points, the true k and the candidates. Wine's columns are standardised."""
    if name in GENERATED:
        points, classes = GENERATED[name]()
        return points, int(classes.max()) + 1, DEFAULT_CANDIDATES
    if name not in TINY_SETS:
        points, means = load_set(folder, name)
        return points, len(means), CANDIDATES
    with np.load(folder / f"{name}.npz") as stored:
        points = stored["points"].astype(np.float64)
    scales = points.std(axis=0) if name == "wine" else 1
    return points / scales, TINY_SETS[name], DEFAULT_CANDIDATES


def compare_maximin(options: argparse.Namespace, ours: Worker, theirs: Worker) -> None:
    print_head(
        f"Milliseconds for maximin on a million points in 8 dimensions, and for up to {ROUNDS} "
        f"rounds of scikit-learn at the k that maximin found. {Repeats()}",
        *("data", "k", "maximin", SCIKIT_LEARN, "its rounds", "speed-up"),
    )
    for name in options.maximin:
        points = MAXIMIN_DATA[name]()
        our_time, k = ours.run(time_maximin, points)
        start = draw_start(points, k)
        their_time, rounds = theirs.run(time_scikit_learn, points, start, ROUNDS, Repeats())
        cells = milliseconds(our_time), milliseconds(their_time), rounds
        print_row(name, k, *cells, ratio(their_time / our_time))


def compare_choices(options: argparse.Namespace, ours: Worker, theirs: Worker) -> None:
    print_head(
        f"The k up to {CANDIDATES[-1]}, or up to {DEFAULT_CANDIDATES[-1]} from hepta on, "
        "by choose_k and by a loop over scikit-learn's KMeans(n_init=10) with the "
        "Calinski–Harabasz score, its cheapest. One run each.",
        *("set", "true k", f"{OURS}, k", f"{SCIKIT_LEARN}, k"),
        *(f"{OURS}, ms", f"{SCIKIT_LEARN}, ms", "speed-up"),
    )
    our_hits, their_hits, speed_ups = 0, 0, []
    for name in options.sets:
        points, true, candidates = load_case(options.folder, name)
        our_time, our_k = ours.run(time_choice, our_choice, points, candidates)
        their_time, their_k = theirs.run(time_choice, their_choice, points, candidates)
        our_hits += our_k == true
        their_hits += their_k == true
        speed_ups.append(their_time / our_time)
        cells = milliseconds(our_time), milliseconds(their_time), ratio(speed_ups[-1])
        print_row(name, true, our_k, their_k, *cells)
    say(
        f"\nchoose_k finds the true k on {our_hits} of {len(speed_ups)} sets, the loop on "
        f"{their_hits}. The speed-up is {ratio(geometric_mean(speed_ups))} as a geometric mean, "
        f"and {ratio(min(speed_ups))} at worst."
    )


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("folder", type=Path, help=FOLDER_HELP)
    add_selection(parser, "--maximin", MAXIMIN_DATA)
    add_selection(parser, "--sets", [*SMALL_SETS, *TINY_SETS, *GENERATED])
    options = parser.parse_args()

    print_setup(options, [SCIKIT_LEARN])
    with (
        Worker(options.threads, options.avx2) as ours,
        Worker(options.threads, options.avx2) as theirs,
    ):
        if options.maximin:
            compare_maximin(options, ours, theirs)
        if options.sets:
            compare_choices(options, ours, theirs)


if __name__ == "__main__":
    main()
