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
    updates: float
    serial: float
    rounds: int
    strategy: str


def profile_once(points: np.ndarray, start: np.ndarray, iterations: int, threads: int) -> Profile:
    """The steps of k_means, with a clock between them."""
    from kmeans_fast._engine import Shard, Sums, Team, update
    from kmeans_fast._sources import Block, MemorySource
    from kmeans_fast._start import Given

    marks = [time.perf_counter()]
    with Team(threads) as team:
        source = MemorySource(Block(points, None, 0), False, team)
        centroids = Given(start, "centroids").checked(source)
        shard, sums = Shard(True), Sums(source.summary.grid(), *centroids.shape)
        marks.append(time.perf_counter())
        for _ in range(iterations):
            shard.assign(points, None, centroids, sums, team)
            marks.append(time.perf_counter())
            changed = update(sums, centroids, False, team)
            marks.append(time.perf_counter())
            if not changed:
                break
        shared = team.shared_seconds
    steps, total = np.diff(marks), marks[-1] - marks[0]
    phases = steps[0], steps[1], steps[3::2].sum(), steps[2::2].sum()
    return Profile(total, *phases, total - shared, len(steps) // 2, shard.strategy_in_use)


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
        *("workload", "strategy", "rounds", "survey", "first round", "later rounds", "updates"),
        *("serial", "serial share", f"Amdahl's limit on {MANY_CORES} cores"),
    )
    with Worker(options.threads, options.avx2) as worker:
        for name in options.workloads:
            workload = load(name)
            found = worker.run(profile, *workload, options.threads)
            share = min(1, found.serial / worker.run(profile, *workload, 1).total)
            print_row(
                name,
                found.strategy,
                found.rounds,
                *map(milliseconds, found[1:6]),
                f"{share:.1%}",
                f"{1 / (share + (1 - share) / MANY_CORES):.0f}×",
            )


if __name__ == "__main__":
    main()
