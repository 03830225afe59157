"""Time the whole k_means call beside the other libraries, on one thread, and on lists."""

import argparse
import json
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from statistics import geometric_mean

import numpy as np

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
from benchmarks.libraries import OURS, PEERS, time_centroids, time_rounds
from benchmarks.workloads import EMBEDDINGS, LARGE, WORKLOADS, load

# workload: library: its best seconds, and the inertia of its centroids
Results = dict[str, dict[str, tuple[float, float]]]

ALONE = "one thread"
PASS = Repeats(runs=1, seconds=1.0)
FOUR_POINTS = ([[1, 1], [1.5, 2], [8, 8], [9, 8.5]], [[0, 0], [10, 10]], 1)


def exact_inertia(points: np.ndarray, centroids: np.ndarray) -> float:
    from kmeans_fast import fit

    return fit(points, centroids, max_iterations=0, progress=False).inertia


def measure(options: argparse.Namespace, results: Results) -> None:
    """Add to the results.

    A shared machine slows down for seconds at a time. Passes spread each library's runs over the
    whole benchmark, so that a quick one is not judged by a single moment.
    """
    calls = {OURS: libraries.ours} | {peer: PEERS[peer].prepare for peer in options.libraries}
    if "threads" in options.extras and options.threads > 1:
        calls[ALONE] = libraries.ours
    workloads = {workload: load(workload) for workload in options.workloads}
    with ExitStack() as stack:
        workers = {
            name: stack.enter_context(Worker(1 if name == ALONE else options.threads, options.avx2))
            for name in calls
        }
        for _, workload, name in product(range(options.passes), workloads, calls):
            points, row = workloads[workload][0], results.setdefault(workload, {})
            if name in PEERS and not PEERS[name].takes(points.shape[1]):
                continue
            seconds, found = workers[name].run(
                time_centroids, calls[name], *workloads[workload], PASS
            )
            if name not in row or seconds < row[name][0]:
                row[name] = seconds, exact_inertia(points, found)
            if options.record:
                options.record.write_text(json.dumps(results))


def lead(row: dict[str, tuple[float, float]], quantised: bool) -> float | None:
    """Over the fastest peer, with or without the quantised ones."""
    peers = [name for name in row if name in PEERS and PEERS[name].is_quantised <= quantised]
    return min(row[name][0] for name in peers) / row[OURS][0] if peers else None


def cell(row: dict[str, tuple[float, float]], name: str) -> str:
    if name not in row:
        return ""
    seconds, inertia = row[name]
    if name == OURS or PEERS[name].is_exact:
        return milliseconds(seconds)
    return f"{milliseconds(seconds)} ({inertia / row[OURS][1] - 1:+.1%})"


def compare_peers(results: Results, workloads: list[str], quantised: bool) -> None:
    rows = {workload: results[workload] for workload in workloads if workload in results}
    names = [
        name
        for name, peer in PEERS.items()
        if peer.is_quantised == quantised and any(name in row for row in rows.values())
    ]
    if not rows or (quantised and not names):
        return
    print_head(
        "Milliseconds for the whole call, and an approximate peer's inertia against ours.",
        *("workload", OURS, *names, "against " + ("every peer" if quantised else "the fastest")),
    )
    for workload, row in rows.items():
        speed_up = lead(row, quantised)
        cells = [cell(row, name) for name in (OURS, *names)]
        print_row(workload, *cells, ratio(speed_up) if speed_up else "")
    leads = {name: lead(row, False) for name, row in rows.items() if name in LARGE}
    if not quantised and leads and all(leads.values()):
        say(f"\nGeometric mean over {', '.join(leads)}: {ratio(geometric_mean(leads.values()))}.")


def compare_threads(options: argparse.Namespace, results: Results) -> None:
    print_head(
        "Milliseconds for kmeans_fast by the number of threads.",
        *("workload", "1 thread", f"{options.threads} threads", "speed-up"),
    )
    for workload, row in results.items():
        if ALONE in row:
            alone, shared = row[ALONE][0], row[OURS][0]
            print_row(workload, milliseconds(alone), milliseconds(shared), ratio(alone / shared))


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
    # These two take minutes on each of the larger embeddings.
    parser.set_defaults(libraries=[name for name in PEERS if not name.endswith(("sq8", "lvq4"))])
    add_selection(parser, "--extras", ["threads", "lists"])
    parser.add_argument("--passes", type=int, default=4, help="over all workloads and libraries")
    parser.add_argument("--chart", type=Path, help="draw the comparison into this PNG file")
    parser.add_argument("--record", type=Path, help="a JSON file that gathers several runs")
    options = parser.parse_args()

    print_setup(options, sorted({PEERS[peer].distribution for peer in options.libraries}))
    is_resumed = options.record and options.record.exists()
    results = json.loads(options.record.read_text()) if is_resumed else {}
    measure(options, results)
    compare_peers(results, list(WORKLOADS), quantised=False)
    compare_peers(results, EMBEDDINGS, quantised=True)
    if options.avx2 and "intelex" in options.libraries:
        say("\nintelex is held to AVX2 in MKL only; its own loops may use AVX-512.")
    if any(ALONE in row for row in results.values()):
        compare_threads(options, results)
    if "lists" in options.extras:
        compare_lists(options, Repeats())
    if options.chart:
        times = {
            workload: {name: entry[0] for name, entry in results[workload].items() if name != ALONE}
            for workload in WORKLOADS
            if lead(results.get(workload, {}), True)
        }
        if not times:
            parser.error("--chart needs at least one library and one workload")
        draw(times, options.threads, options.chart)


if __name__ == "__main__":
    main()
