"""Measure the peak extra memory of k_means (Linux only), and its time at n and 10 n points."""

import argparse
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import libraries
from benchmarks.harness import (
    Repeats,
    Result,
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
from benchmarks.workloads import LARGE, draw_start, load, uniform

MEGABYTE = 10**6

Case = tuple[np.ndarray, np.ndarray, int]


def with_start(points: np.ndarray, k: int, iterations: int) -> Case:
    return points, draw_start(points, k), iterations


CASES: dict[str, Callable[[], Case]] = {name: partial(load, name) for name in LARGE} | {
    # n × k is above 2³¹.
    "many-centroids": lambda: with_start(uniform(66_000, 1), 33_000, 3),
    "bytes": lambda: with_start(
        np.random.default_rng(1).integers(256, size=(1_000_000, 48), dtype=np.uint8), 64, 10
    ),
    # A bound for every point and centroid would be 16 times the input, even in 16 bits.
    "million": lambda: with_start(
        np.random.default_rng(1).random((1_000_000, 128), dtype=np.float32), 4096, 5
    ),
}

# name: (n, d, k). Uniform points, which do not converge within the rounds at either size.
GROWTH = {"narrow": (200_000, 2, 100), "medium": (200_000, 16, 32), "wide": (20_000, 128, 256)}
GROWTH_ITERATIONS = 10


def process_bytes(field: str) -> int:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{field}:\s+(\d+) kB", status)[0]) * 1024


def with_peak(call: Callable[[], Result]) -> tuple[int, float, Result]:
    """Return how far the call raises the resident memory at its peak, its seconds and result."""
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak to the present size.
    before = process_bytes("VmRSS")
    seconds, result = timed(call)
    return process_bytes("VmHWM") - before, seconds, result


def measure_peak(file: Path, start: np.ndarray, iterations: int) -> tuple[int, float]:
    return with_peak(libraries.ours(np.load(file), start, iterations))[:2]


def print_peaks(options: argparse.Namespace) -> None:
    print_head(
        "Peak resident memory during one call, beyond what the process held before it.",
        *("case", "n", "d", "k", "iterations", "dtype", "input, MB", "as float64, MB"),
        *("extra, MB", "extra / input", "seconds"),
    )
    for name in options.cases:
        points, start, iterations = CASES[name]()
        # A new process that reads a file has no freed memory for the call to reuse unseen.
        with TemporaryDirectory() as folder, Worker(options.threads, options.avx2) as worker:
            file = Path(folder, "points.npy")
            np.save(file, points)
            extra, seconds = worker.run(measure_peak, file, start, iterations)
        print_row(
            *(name, *points.shape, len(start), iterations, points.dtype),
            *(figure(size / MEGABYTE) for size in (points.nbytes, points.size * 8, extra)),
            *(figure(extra / points.nbytes), figure(seconds)),
        )


def time_uniform(n: int, d: int, k: int) -> float:
    case = with_start(uniform(n, d), k, GROWTH_ITERATIONS)
    return libraries.time_rounds(libraries.ours, *case, Repeats())


def print_growth(options: argparse.Namespace) -> None:
    print_head(
        f"Milliseconds for {GROWTH_ITERATIONS} rounds on uniform points. {Repeats()}",
        *("shape", "n", "d", "k", "n points", "10 n points", "ratio"),
    )
    with Worker(options.threads, options.avx2) as worker:
        for name in options.growth:
            n, d, k = GROWTH[name]
            few, many = (worker.run(time_uniform, size, d, k) for size in (n, 10 * n))
            print_row(name, n, d, k, milliseconds(few), milliseconds(many), figure(many / few))


def main() -> None:
    parser = make_parser(__doc__)
    add_selection(parser, "--cases", CASES)
    add_selection(parser, "--growth", GROWTH)
    options = parser.parse_args()

    print_setup(options, [])
    if options.cases:
        print_peaks(options)
    if options.growth:
        print_growth(options)


if __name__ == "__main__":
    main()
