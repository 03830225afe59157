"""Groups the partitions that lie on one worker, so that one task can serve them all.

A cluster spends milliseconds on each task, as much as a late round does on a large partition.
Bundles are a matter of speed alone: Dask brings together the partitions of one that got scattered.
"""

from collections import defaultdict
from math import ceil
from typing import Any

from .graphs import is_future

# Larger bundles make fewer tasks; smaller ones are easier to move when a worker comes or goes.
_MOST_VALUES = 1 << 27


def bundle(partitions: list[Any], values: int) -> list[list[Any]]:
    """`values` is the count of coordinates in all the partitions."""
    if not is_future(partitions[0]):
        return [[partition] for partition in partitions]

    from distributed import wait

    client = partitions[0].client
    with client.as_current():  # It need not be the default one.
        wait(partitions)
    holders, threads = client.who_has(partitions), client.nthreads()
    by_worker = defaultdict(list)
    for partition in partitions:  # One that failed or was just lost has no holder.
        by_worker[min(holders.get(partition.key, ()), default=None)].append(partition)

    # A worker with more than its share gets more bundles, which idle workers may take over.
    longest = ceil(len(partitions) / max(sum(threads.values()), values / _MOST_VALUES))
    bundles = []
    for worker, own in by_worker.items():
        lanes = threads.get(worker, len(own))
        count = min(len(own), lanes * ceil(len(own) / (longest * lanes)))
        bundles += [own[start::count] for start in range(count)]
    return bundles
