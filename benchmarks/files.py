"""Cluster a file under a limit on the process's own memory (Linux only), beside runs in memory.

The runs in memory need about three times the file's size. The file stays in the page cache.
"""

import os
import resource
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import libraries
from benchmarks.harness import (
    Worker,
    add_selection,
    figure,
    make_parser,
    print_head,
    print_row,
    print_setup,
    timed,
)
from benchmarks.memory import MEGABYTE, process_bytes
from benchmarks.workloads import draw_start

WIDTH, CLUSTERS, ROUNDS = 128, 256, 20
DATA_LIMIT = 10**9
# name: (centres, spread) of blobs of unit width. Bounds help much with the first, and hardly at all
# with the second. Neither converges within the rounds.
BLOBS = {"separate": (256, 1.5), "overlapping": (1000, 0.5)}
ROWS_WRITTEN_AT_ONCE = 100_000

IN_MEMORY = {libraries.OURS: libraries.ours, libraries.SCIKIT_LEARN: libraries.scikit_learn}


def write_points(file: Path, count: int, centres: int, spread: float) -> np.ndarray:
    """Fill the file, and return the centroids to start from."""
    random = np.random.default_rng(1)
    means = random.normal(scale=spread, size=(centres, WIDTH)).astype(np.float32)
    points = np.lib.format.open_memmap(file, "w+", np.float32, (count, WIDTH))
    for first in range(0, count, ROWS_WRITTEN_AT_ONCE):
        block = points[first : first + ROWS_WRITTEN_AT_ONCE]
        noise = random.standard_normal(block.shape, np.float32)
        block[:] = means[random.integers(centres, size=len(block))] + noise
    points.flush()
    return draw_start(np.asarray(points[:ROWS_WRITTEN_AT_ONCE]), CLUSTERS)


def run_on_file(file: Path, start: np.ndarray) -> tuple[float, np.ndarray, int]:
    """Return the seconds, the centroids, and the most memory of its own that the process had."""
    resource.setrlimit(resource.RLIMIT_DATA, (DATA_LIMIT, DATA_LIMIT))
    points = np.load(file, mmap_mode="r")
    points.max()  # Brings back any pages that have left the cache.
    call = libraries.ours(points, start, ROUNDS)
    seconds, centroids = timed(call)
    # Linux keeps the peak of all mappings only. The others (the file, code) have not shrunk.
    peak = process_bytes("VmPeak") - (process_bytes("VmSize") - process_bytes("VmData"))
    return seconds, centroids, peak


def run_in_memory(name: str, file: Path, start: np.ndarray) -> tuple[float, object]:
    seconds, result = timed(IN_MEMORY[name](np.load(file), start, ROUNDS))
    return seconds, result if name == libraries.OURS else result.n_iter_


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--rows", type=int, default=12_000_000, help="of 128 float32 each")
    parser.add_argument("--blobs", choices=BLOBS, default="separate", help="the kind of points")
    parser.add_argument("--memory", type=float, default=512, help="the working memory in MB")
    add_selection(parser, "--in-memory", IN_MEMORY)
    options = parser.parse_args()
    os.environ["KMEANS_FAST_MEMORY_MB"] = str(options.memory)

    print_setup(options, [libraries.SCIKIT_LEARN])
    with TemporaryDirectory() as folder:
        file = Path(folder, "points.npy")
        start = write_points(file, options.rows, *BLOBS[options.blobs])
        print_head(
            f"{options.rows:,} × {WIDTH} float32 ({figure(file.stat().st_size / 1e9)} GB), "
            f"{options.blobs} blobs, k = {CLUSTERS}, {ROUNDS} rounds. One run each.",
            *("run", "seconds", "against the file", "note"),
        )
        with Worker(options.threads, options.avx2) as worker:
            on_file, centroids, peak = worker.run(run_on_file, file, start)
        note = f"peak {figure(peak / MEGABYTE)} MB of {figure(DATA_LIMIT / MEGABYTE)} allowed"
        print_row(f"{libraries.OURS}, file", figure(on_file), "1×", note)
        for name in options.in_memory:
            with Worker(options.threads, options.avx2) as worker:
                seconds, result = worker.run(run_in_memory, name, file, start)
            if name != libraries.OURS:
                note = f"{result} rounds"
            elif np.asarray(result).tobytes() == centroids.tobytes():
                note = "the same bits"
            else:
                raise AssertionError("the file and the array gave different centroids")
            print_row(f"{name}, in memory", figure(seconds), f"{figure(seconds / on_file)}×", note)


if __name__ == "__main__":
    main()
