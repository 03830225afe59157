"""Time k_means on a LocalCluster beside dask-ml and a run in memory, and a round's costs."""

import argparse
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster, Worker, wait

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


def make_points(count: int) -> np.ndarray:
    return blobs(count, WIDTH, 100, 1.5)


@contextmanager
def local_client(workers: int) -> Iterator[Client]:
    # There is a worker for each core, so a library's own threads would only get in the way.
    os.environ.update(dict.fromkeys(harness.THREAD_VARIABLES, "1"))
    with (
        LocalCluster(
            n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def spread(client: Client, points: np.ndarray, partitions: int) -> da.Array:
    """Deal the rows out evenly to the workers."""
    workers, chunks = list(client.nthreads()), []
    for index, part in enumerate(np.array_split(points, partitions)):
        future = client.scatter(part, workers=[workers[index % len(workers)]], hash=False)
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
        print_head(
            "One round, as the mean over a run. Bytes are those that workers send each other.",
            *("rows", "partitions", "ms", "kB between workers"),
        )
        print_round(client, array, start)
        for partitions in options.overheads:
            tiny = make_points(partitions * TINY_PARTITION_ROWS)
            print_round(client, spread(client, tiny, partitions), start)


def bytes_received(dask_worker: Worker) -> int:
    return sum(transfer["total"] for transfer in dask_worker.transfer_incoming_log)


def forget_transfers(dask_worker: Worker) -> None:
    dask_worker.transfer_incoming_log.clear()


def print_round(client: Client, array: da.Array, start: np.ndarray) -> None:
    """Leaves out the first round, which packs the rows."""
    ends: list[float] = []
    received: list[int] = []

    def note_time(*_: object) -> None:
        ends.append(time.perf_counter())

    def note_bytes(*_: object) -> None:
        received.append(sum(client.run(bytes_received).values()))
        client.run(forget_transfers)

    for note in (note_time, note_bytes):
        fit(array, start, max_iterations=ROUNDS, progress=note)
    seconds, kilobytes = np.diff(ends).mean(), np.mean(received[1:]) / 1000
    print_row(f"{len(array):,}", array.npartitions, milliseconds(seconds), figure(kilobytes))


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000, help="of 16 float64 each")
    parser.add_argument("--partitions", type=int, default=10, help="10 is Dask's 128 MB each")
    parser.add_argument(
        "--overheads", type=int, nargs="*", default=[10, 100, 400], help="counts of tiny partitions"
    )
    add_selection(parser, "--peers", [DASK_ML])
    options = parser.parse_args()
    print_setup(options, ["dask", "distributed", *options.peers])
    print_times(options)


if __name__ == "__main__":
    main()
