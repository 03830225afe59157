"""Compare fit, given only a count, with scikit-learn and bkmeans: clusters found, inertia, time."""

import argparse
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean, geometric_mean

import numpy as np

from benchmarks.harness import (
    Worker,
    add_selection,
    make_parser,
    milliseconds,
    print_head,
    print_row,
    print_setup,
    ratio,
    timed,
)
from benchmarks.libraries import OURS, SCIKIT_LEARN
from benchmarks.scores import centroid_index, inertia
from benchmarks.separated import FAMILIES, print_separated
from benchmarks.workloads import FOLDER_HELP, SETS, SMALL_SETS, WORKLOADS, load_set, uniform

RESTARTS = "scikit-learn-10"
BKMEANS = "bkmeans"
# Summarised apart from the rest, and without the two slow peers, which need minutes on it.
EMBEDDINGS = "minilm"

Method = Callable[[np.ndarray, int, int], np.ndarray]


def ours(points: np.ndarray, k: int, seed: int) -> np.ndarray:
    from kmeans_fast import fit

    return fit(points, k, seed=seed, progress=False).centroids


def scikit_learn(points: np.ndarray, k: int, seed: int, **settings: int) -> np.ndarray:
    from sklearn.cluster import KMeans

    return KMeans(k, random_state=seed, **settings).fit(points).cluster_centers_


def breathing(points: np.ndarray, k: int, seed: int) -> np.ndarray:
    from bkmeans import BKMeans

    return BKMeans(n_clusters=k, random_state=seed).fit(points).cluster_centers_


PEERS: dict[str, Method] = {
    SCIKIT_LEARN: scikit_learn,
    RESTARTS: partial(scikit_learn, n_init=10),
    BKMEANS: breathing,
}


@dataclass(frozen=True)
class Outcome:
    """One library on one data set: means over the seeds."""

    seeds: int
    seconds: float
    inertia: float
    found: int | None  # The runs that found every true cluster, where those are known.


def run_seeds(
    method: Method, points: np.ndarray, k: int, seeds: int
) -> list[tuple[float, np.ndarray]]:
    method(uniform(200, 2), 5, 0)  # Imports and first use stay out of the timing.
    return [timed(partial(method, points, k, seed)) for seed in range(seeds)]


def count_seeds(options: argparse.Namespace, data: str, library: str) -> int:
    if library in (RESTARTS, BKMEANS) and data not in SMALL_SETS:
        return 0 if data == EMBEDDINGS else options.slow_seeds
    return options.seeds if data in SETS else options.workload_seeds


def measure(
    options: argparse.Namespace, data: str, workers: dict[str, Worker]
) -> dict[str, Outcome]:
    if data in SETS:
        points, true = load_set(options.folder, data)
        k = len(true)
    else:
        make, k, _ = WORKLOADS[data]
        points, true = make(), None

    outcomes = {}
    for library, worker in workers.items():
        if not (seeds := count_seeds(options, data, library)):
            continue
        method = ours if library == OURS else PEERS[library]
        times, results = zip(*worker.run(run_seeds, method, points, k, seeds), strict=True)
        found = None if true is None else sum(centroid_index(one, true) == 0 for one in results)
        mean_inertia = fmean(inertia(points, centroids) for centroids in results)
        outcome = outcomes[library] = Outcome(seeds, fmean(times), mean_inertia, found)
        print_row(
            *(data, k, library, seeds, "" if found is None else found, f"{mean_inertia:.7g}"),
            f"{outcomes[OURS].inertia / outcome.inertia - 1:+.3%}" if library != OURS else "",
            milliseconds(outcome.seconds),
            ratio(outcome.seconds / outcomes[OURS].seconds) if library != OURS else "",
        )
    return outcomes


def summarise(library: str, results: dict[str, dict[str, Outcome]]) -> None:
    pairs = {data: (row[OURS], row[library]) for data, row in results.items() if library in row}
    if not pairs:
        return
    labelled = [theirs for _, theirs in pairs.values() if theirs.found is not None]
    found = f"{sum(one.found or 0 for one in labelled)} of {sum(one.seeds for one in labelled)}"
    if library == OURS:
        print_row(library, len(pairs), found, "", "", "")
        return
    excess, worst = max((a.inertia / b.inertia - 1, data) for data, (a, b) in pairs.items())
    speed_ups = {data: b.seconds / a.seconds for data, (a, b) in pairs.items()}
    slowest = min(speed_ups, key=speed_ups.__getitem__)
    print_row(
        *(library, len(pairs), found, f"{excess:+.3%} ({worst})"),
        ratio(geometric_mean(speed_ups.values())),
        f"{ratio(speed_ups[slowest])} ({slowest})",
    )


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("folder", type=Path, help=FOLDER_HELP)
    add_selection(parser, "--sets", SETS)
    add_selection(parser, "--workloads", ["plane", "table", "pixels", EMBEDDINGS])
    add_selection(parser, "--libraries", PEERS)
    add_selection(parser, "--planted", FAMILIES)
    parser.add_argument("--planted-seeds", type=int, default=3, help="on the planted families")
    parser.add_argument("--seeds", type=int, default=20, help="on the sets")
    parser.add_argument("--workload-seeds", type=int, default=3, help="on the workloads")
    parser.add_argument(
        "--slow-seeds",
        type=int,
        default=1,
        help=f"for {RESTARTS} and {BKMEANS} on the birch sets and the workloads",
    )
    options = parser.parse_args()
    if min(options.seeds, options.workload_seeds) < 1:
        parser.error("--seeds and --workload-seeds must be at least 1")

    names = [OURS, *options.libraries]
    print_setup(options, [SCIKIT_LEARN, *([BKMEANS] if BKMEANS in names else [])])
    if options.planted:
        print_separated(options)
    if not options.sets + options.workloads:
        return
    print_head(
        f"Means over the seeds from 0, one run each. {RESTARTS} is scikit-learn with n_init=10.",
        *("data", "k", "library", "seeds", "found all clusters", "inertia"),
        *("our inertia against it", "milliseconds", "our speed-up"),
    )
    with ExitStack() as stack:
        workers = {
            name: stack.enter_context(Worker(options.threads, options.avx2)) for name in names
        }
        results = {
            data: measure(options, data, workers) for data in options.sets + options.workloads
        }

    results.pop(EMBEDDINGS, None)
    print_head(
        f"Summary, without {EMBEDDINGS}.",
        *("library", "data sets", "found all clusters", "our inertia against it, at worst"),
        *("our speed-up, geometric mean", "our speed-up, at worst"),
    )
    for name in names:
        summarise(name, results)


if __name__ == "__main__":
    main()
