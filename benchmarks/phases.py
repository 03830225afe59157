"""Split k_means on each workload by phase, and show how much of it only one thread can do."""

import time
from typing import NamedTuple

import numpy as np

from benchmarks.harness import (
    Worker,
    add_selection,
    make_parser,
    milliseconds,
    print_head,
    print_row,
    print_setup,
)
from benchmarks.workloads import WORKLOADS, load

RUNS = 5
MANY_CORES = 32


class Profile(NamedTuple):
    total: float
    survey: float
    first_round: float
    later_rounds: float
    serial: float
    later_serial: float
    strategy: str


def profile_once(points: np.ndarray, start: np.ndarray, iterations: int, threads: int) -> Profile:
    """The steps of k_means, with a clock between them."""
    from kmeans_fast._engine import Shard, Sums, ThreadPool, lloyd
    from kmeans_fast._rows import DenseRows
    from kmeans_fast._sources import Block, MemorySource
    from kmeans_fast._start import Given

    marks = [(time.perf_counter(), 0.0)]
    with ThreadPool(threads) as pool:
        source = MemorySource(Block(DenseRows(points), None, 0), False, pool)
        centroids = Given(start, "centroids").checked(source)
        shard, sums = Shard(True), Sums(source.summary.grid(), *centroids.shape)
        shard.most_rounds = iterations
        marks.append((time.perf_counter(), pool.shared_seconds))
        for rounds in (1, iterations - 1):
            lloyd(shard, points, None, centroids, sums, False, pool, rounds)
            marks.append((time.perf_counter(), pool.shared_seconds))
    steps, shared = np.diff(marks, axis=0).T
    serial = steps - shared
    return Profile(steps.sum(), *steps, serial.sum(), serial[-1], shard.strategy_in_use)


def profile(points: np.ndarray, start: np.ndarray, iterations: int, threads: int) -> Profile:
    return min(profile_once(points, start, iterations, threads) for _ in range(RUNS))


def main() -> None:
    parser = make_parser(__doc__)
    add_selection(parser, "--workloads", WORKLOADS)
    options = parser.parse_args()
    print_setup(options, [])
    print_head(
        f"Milliseconds, from the quickest of {RUNS} runs. Serial is the time outside jobs that "
        "threads shared; its share is of the time on one thread.",
        *("workload", "strategy", "first pass", "first round", "later rounds", "serial"),
        *("serial share", "of the later rounds", f"Amdahl's limit on {MANY_CORES} cores"),
    )
    with Worker(options.threads, options.avx2) as worker:
        for name in options.workloads:
            workload = load(name)
            found = worker.run(profile, *workload, options.threads)
            alone = worker.run(profile, *workload, 1)
            share = min(1, found.serial / alone.total)
            print_row(
                name,
                found.strategy,
                *map(milliseconds, found[1:5]),
                f"{share:.1%}",
                f"{min(1, found.later_serial / alone.later_rounds):.1%}",
                f"{1 / (share + (1 - share) / MANY_CORES):.0f}×",
            )


if __name__ == "__main__":
    main()
