"""Time k_means on a LocalCluster beside dask-ml, and measure a round's costs (Linux only)."""

import argparse
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

import dask.array as da
import numpy as np
import psutil
from distributed import Client, LocalCluster, wait

from benchmarks import harness, libraries
from benchmarks.harness import (
    Repeats,
    add_selection,
    figure,
    make_parser,
    milliseconds,
    print_head,
    print_row,
    print_setup,
    timed,
)
from benchmarks.workloads import blobs, draw_start
from kmeans_fast import fit, k_means

WIDTH, CLUSTERS, ROUNDS = 16, 64, 20
DASK_ML = "dask-ml"
# Partitions this small take next to no time, which leaves the cost of scheduling them.
TINY_PARTITION_ROWS = 64
# (partitions, threads of a worker). Each thread gets tasks of its own, as a further worker would.
TINY_CASES = [(10, 1), (1000, 100)]
TINY_ROUNDS = 8


def make_points(count: int) -> np.ndarray:
    return blobs(count, WIDTH, 100, 1.5)


@contextmanager
def local_client(workers: int, threads: int = 1) -> Iterator[Client]:
    # There is a worker for each core, so a library's own threads would only get in the way.
    os.environ.update(dict.fromkeys(harness.THREAD_VARIABLES, "1"))
    with (
        LocalCluster(
            n_workers=workers, threads_per_worker=threads, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def spread(client: Client, points: np.ndarray, partitions: int) -> da.Array:
    """Deal the rows out evenly to the workers."""
    workers, chunks = list(client.nthreads()), []
    all_parts = np.array_split(points, partitions)
    for index, worker in enumerate(workers[:partitions]):
        parts = all_parts[index :: len(workers)]
        futures = client.scatter(parts, workers=[worker], hash=False)
        for future, part in zip(futures, parts, strict=True):
            chunks.append(da.from_delayed(future, part.shape, part.dtype))
    # A scattered array lives in a network buffer; a copy is allocated as a computed one would be.
    array = da.concatenate(chunks).map_blocks(np.copy).persist()
    wait(array)
    return array


def time_in_memory(count: int, start: np.ndarray) -> tuple[float, np.ndarray]:
    return Repeats().best(libraries.ours(make_points(count), start, ROUNDS))


def time_dask_ml(array: da.Array, start: np.ndarray) -> tuple[float, int]:
    from dask_ml.cluster import KMeans

    # The workers import it and compile its loop before the clock starts.
    KMeans(CLUSTERS, init=start, max_iter=1, tol=0).fit(array[::1000])
    seconds, model = timed(lambda: KMeans(CLUSTERS, init=start, max_iter=ROUNDS, tol=0).fit(array))
    return seconds, model.n_iter_


def print_times(options: argparse.Namespace) -> None:
    points = make_points(options.rows)
    start = draw_start(points, CLUSTERS)
    print_head(
        f"{options.rows:,} × {WIDTH} float64 in {options.partitions} partitions, k = {CLUSTERS}, "
        f"{ROUNDS} rounds, {options.threads} workers. {Repeats()} dask-ml runs once.",
        *("run", "seconds", "against Dask", "note"),
    )
    with harness.Worker(options.threads, options.avx2) as worker:
        in_memory, expected = worker.run(time_in_memory, options.rows, start)
    with local_client(options.threads) as client:
        array = spread(client, points, options.partitions)
        ours, centroids = Repeats().best(lambda: k_means(array, start, ROUNDS))
        if centroids.tobytes() != expected.tobytes():
            raise AssertionError("Dask and the array gave different centroids")

        def print_run(name: str, seconds: float, note: str) -> None:
            print_row(name, figure(seconds), f"{figure(seconds / ours)}×", note)

        print_run("k_means, Dask", ours, "")
        print_run("k_means, in memory", in_memory, "the same bits")
        seconds, result = Repeats().best(lambda: fit(array, start, max_iterations=ROUNDS))
        print_run("fit, Dask", seconds, f"{result.iterations} rounds, and the inertia")
        if DASK_ML in options.peers:
            seconds, rounds = time_dask_ml(array, start)
            print_run(DASK_ML, seconds, f"{rounds} rounds, and the inertia")


def print_rounds(options: argparse.Namespace) -> None:
    print_head(
        "One round, as the mean of all but the first. The scheduler's time is CPU time, and "
        "includes the caller's. Bytes are all that cross the loopback interface.",
        *("rows", "partitions", "threads", "ms", "scheduler, ms", "kB"),
    )
    cases = [(options.rows, options.partitions, 1, ROUNDS)]
    cases += [
        (count * TINY_PARTITION_ROWS, count, threads, TINY_ROUNDS) for count, threads in TINY_CASES
    ]
    for rows, partitions, threads, rounds in cases:
        points = make_points(rows)
        with local_client(options.threads, threads) as client:
            array = spread(client, points, partitions)
            seconds, busy, sent = measure_round(array, draw_start(points, CLUSTERS), rounds)
        print_row(
            *(f"{rows:,}", partitions, options.threads * threads),
            *(milliseconds(seconds), milliseconds(busy), figure(sent / 1000)),
        )


def measure_round(array: da.Array, start: np.ndarray, rounds: int) -> np.ndarray:
    readings = []

    def read_meters(*_: object) -> None:
        sent = psutil.net_io_counters(pernic=True)["lo"].bytes_sent
        readings.append((time.perf_counter(), time.process_time(), sent))

    fit(array, start, max_iterations=rounds, progress=read_meters)
    return np.diff(readings, axis=0).mean(axis=0)


TABLES = {"times": print_times, "rounds": print_rounds}


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000, help="of 16 float64 each")
    parser.add_argument("--partitions", type=int, default=10, help="shared among the workers")
    add_selection(parser, "--tables", TABLES)
    add_selection(parser, "--peers", [DASK_ML])
    options = parser.parse_args()
    print_setup(options, ["dask", "distributed", *options.peers])
    for name in options.tables:
        TABLES[name](options)


if __name__ == "__main__":
    main()
