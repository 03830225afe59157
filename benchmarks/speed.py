"""Time the whole k_means call beside the other libraries, on one thread, and on lists."""

import argparse
from contextlib import ExitStack
from itertools import product
from math import inf
from pathlib import Path
from statistics import geometric_mean

from threadpoolctl import threadpool_info

from benchmarks import libraries
from benchmarks.chart import draw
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
from benchmarks.libraries import OURS, PEERS, time_rounds
from benchmarks.workloads import LARGE, WORKLOADS, load

# workload: library: seconds
Times = dict[str, dict[str, float]]

ALONE = "one thread"
PASS = Repeats(runs=1, seconds=1.0)
FOUR_POINTS = ([[1, 1], [1.5, 2], [8, 8], [9, 8.5]], [[0, 0], [10, 10]], 1)


def blas_kernels() -> str:
    """Name the kernels that OpenBLAS chose: an old build may take a new CPU for a very old one."""
    loaded = [pool for pool in threadpool_info() if pool["internal_api"] == "openblas"]
    return ", ".join(sorted({pool["architecture"] for pool in loaded})) or "none"


def measure(options: argparse.Namespace) -> tuple[Times, list[str]]:
    """Return the best times, and the OpenBLAS kernels that the peers loaded.

    A shared machine slows down for seconds at a time. Passes spread each library's runs over the
    whole benchmark, so that a quick one is not judged by a single moment.
    """
    calls = {OURS: libraries.ours} | {peer: PEERS[peer] for peer in options.libraries}
    if "threads" in options.extras and options.threads > 1:
        calls[ALONE] = libraries.ours
    workloads = {workload: load(workload) for workload in options.workloads}
    times = {workload: dict.fromkeys(calls, inf) for workload in workloads}
    with ExitStack() as stack:
        workers = {
            name: stack.enter_context(Worker(1 if name == ALONE else options.threads, options.avx2))
            for name in calls
        }
        for _, workload, name in product(range(options.passes), workloads, calls):
            seconds = workers[name].run(time_rounds, calls[name], *workloads[workload], PASS)
            times[workload][name] = min(times[workload][name], seconds)
        return times, [f"{peer}: {workers[peer].run(blas_kernels)}" for peer in options.libraries]


def compare_peers(options: argparse.Namespace, times: Times, kernels: list[str]) -> None:
    peers = options.libraries
    speed_ups = {}
    print_head(
        f"Milliseconds for the whole call: the best of {options.passes} passes, in each of which "
        f"every library runs each workload once and then until {PASS.seconds} s are over.",
        *("workload", OURS, *peers),
        *(["against the fastest peer"] if peers else []),
    )
    for workload, row in times.items():
        cells = [milliseconds(row[name]) for name in (OURS, *peers)]
        if peers:
            speed_ups[workload] = min(row[peer] for peer in peers) / row[OURS]
            cells.append(ratio(speed_ups[workload]))
        print_row(workload, *cells)

    if large := [name for name in LARGE if name in speed_ups]:
        mean = geometric_mean(speed_ups[name] for name in large)
        say(f"\nGeometric mean over {', '.join(large)}: {ratio(mean)}.")
    if peers:
        say(f"\nOpenBLAS kernels loaded: {'; '.join(kernels)}.")
    if "superkmeans" in peers:
        say("SuperKMeans picks its own start, and runs every round even after it has converged.")
    if options.avx2 and "scikit-learn-intelex" in peers:
        say("scikit-learn-intelex is held to AVX2 in MKL only; its own loops may use AVX-512.")


def compare_threads(options: argparse.Namespace, alone: dict[str, float], times: Times) -> None:
    print_head(
        "Milliseconds for kmeans_fast by the number of threads.",
        *("workload", "1 thread", f"{options.threads} threads", "speed-up"),
    )
    for workload, seconds in alone.items():
        shared = times[workload][OURS]
        print_row(workload, milliseconds(seconds), milliseconds(shared), ratio(seconds / shared))


def compare_lists(options: argparse.Namespace, repeats: Repeats) -> None:
    points, start, iterations = load("small")
    cases = {"small": (points.tolist(), start.tolist(), iterations), "four points": FOUR_POINTS}
    print_head("Milliseconds from lists to lists.", "input", OURS, "reference", "speed-up")
    with Worker(options.threads, options.avx2) as worker:
        for name, case in cases.items():
            compiled = worker.run(time_rounds, libraries.ours, *case, repeats)
            pure = worker.run(time_rounds, libraries.reference, *case, repeats)
            print_row(name, milliseconds(compiled), milliseconds(pure), ratio(pure / compiled))


def main() -> None:
    parser = make_parser(__doc__)
    add_selection(parser, "--workloads", WORKLOADS)
    add_selection(parser, "--libraries", PEERS)
    add_selection(parser, "--extras", ["threads", "lists"])
    parser.add_argument("--passes", type=int, default=4, help="over all workloads and libraries")
    parser.add_argument("--chart", type=Path, help="draw the comparison into this PNG file")
    options = parser.parse_args()
    if options.chart and not (options.libraries and options.workloads):
        parser.error("--chart needs at least one library and one workload")

    print_setup(options, options.libraries)
    times, kernels = measure(options)
    alone = {workload: row.pop(ALONE) for workload, row in times.items() if ALONE in row}
    compare_peers(options, times, kernels)
    if alone:
        compare_threads(options, alone, times)
    if "lists" in options.extras:
        compare_lists(options, Repeats())
    if options.chart:
        draw(times, options.threads, options.chart)


if __name__ == "__main__":
    main()
