"""Time the whole k_means call beside the other libraries, on one thread, and on lists."""

import argparse
from contextlib import ExitStack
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

FOUR_POINTS = ([[1, 1], [1.5, 2], [8, 8], [9, 8.5]], [[0, 0], [10, 10]], 1)


def blas_kernels() -> str:
    """Name the kernels that OpenBLAS chose: an old build may take a new CPU for a very old one."""
    loaded = [pool for pool in threadpool_info() if pool["internal_api"] == "openblas"]
    return ", ".join(sorted({pool["architecture"] for pool in loaded})) or "none"


def compare_peers(options: argparse.Namespace, repeats: Repeats) -> Times:
    peers = options.libraries
    calls = {OURS: libraries.ours} | {peer: PEERS[peer] for peer in peers}
    times: Times = {}
    speed_ups = {}
    print_head(
        f"Milliseconds for the whole call. {repeats}",
        *("workload", "n", "d", "k", "iterations", *calls),
        *(["against the fastest peer"] if peers else []),
    )
    with ExitStack() as stack:
        workers = {
            name: stack.enter_context(Worker(options.threads, options.avx2)) for name in calls
        }
        for workload in options.workloads:
            points, start, iterations = load(workload)
            row = times[workload] = {
                name: workers[name].run(time_rounds, call, points, start, iterations, repeats)
                for name, call in calls.items()
            }
            cells = [milliseconds(seconds) for seconds in row.values()]
            if peers:
                speed_ups[workload] = min(row[peer] for peer in peers) / row[OURS]
                cells.append(ratio(speed_ups[workload]))
            print_row(workload, *points.shape, len(start), iterations, *cells)
        kernels = [f"{peer}: {workers[peer].run(blas_kernels)}" for peer in peers]

    if large := [name for name in LARGE if name in speed_ups]:
        mean = geometric_mean(speed_ups[name] for name in large)
        say(f"\nGeometric mean over {', '.join(large)}: {ratio(mean)}.")
    if peers:
        say(f"\nOpenBLAS kernels loaded: {'; '.join(kernels)}.")
    if "superkmeans" in peers:
        say("SuperKMeans picks its own start, and runs every round even after it has converged.")
    if options.avx2 and "scikit-learn-intelex" in peers:
        say("scikit-learn-intelex is held to AVX2 in MKL only; its own loops may use AVX-512.")
    return times


def compare_threads(options: argparse.Namespace, repeats: Repeats, times: Times) -> None:
    print_head(
        "Milliseconds for kmeans_fast by the number of threads.",
        *("workload", "1 thread", f"{options.threads} threads", "speed-up"),
    )
    with Worker(1, options.avx2) as worker:
        for workload, row in times.items():
            alone = worker.run(time_rounds, libraries.ours, *load(workload), repeats)
            print_row(
                workload, milliseconds(alone), milliseconds(row[OURS]), ratio(alone / row[OURS])
            )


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
    parser.add_argument("--runs", type=int, default=3, help="the fewest runs of each call")
    parser.add_argument("--chart", type=Path, help="draw the comparison into this PNG file")
    options = parser.parse_args()
    if options.chart and not (options.libraries and options.workloads):
        parser.error("--chart needs at least one library and one workload")

    repeats = Repeats(options.runs)
    print_setup(options, options.libraries)
    times = compare_peers(options, repeats)
    if "threads" in options.extras and options.threads > 1:
        compare_threads(options, repeats, times)
    if "lists" in options.extras:
        compare_lists(options, repeats)
    if options.chart:
        draw(times, options.threads, options.chart)


if __name__ == "__main__":
    main()
