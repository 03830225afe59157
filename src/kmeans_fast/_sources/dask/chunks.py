"""A user's Dask collection as chunks of whole rows, and the rows that each one has."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, pairwise
from math import isnan
from operator import or_
from typing import Any

import dask.array
from dask.task_spec import TaskRef

from . import tasks
from .graphs import Graph, Scheduler, receive
from .inputs import together


def shape_of(collection: Any) -> tuple[int, ...]:
    """Computes nothing: an unknown size counts as 1."""
    if isinstance(collection, dask.array.Array):
        return tuple(1 if isnan(size) else size for size in collection.shape)
    return (1, len(collection.columns)) if collection.ndim == 2 else (1,)


def may_hold_vectors(points: Any) -> bool:
    """Whether there is one column, of a type that does not tell numbers from rows of them."""
    if isinstance(points, dask.array.Array):
        return bool(points.ndim == 1 and points.dtype.kind == "O")
    dtypes = list(points.dtypes) if points.ndim == 2 else [points.dtype]
    return len(dtypes) == 1 and dtypes[0].kind == "O"


def measured_width(points: Any, flat: bool, scheduler: Scheduler) -> int:
    """Computes chunks until one has a row that is not missing. If none has, it is 0."""
    (chunks,), first_row = chunks_of(points), 0
    for index in range(len(chunks.keys)):
        graph = Graph([chunks.input])
        chunk = chunks.chunk(graph, "join", index)
        message = graph.add("measure", index, tasks.measure, chunk, first_row, flat)
        count, width = receive(scheduler.hold(graph, [message]), or_)
        if width:
            return int(width)
        first_row += count
    return 0


def with_known_width(points: Any) -> Any:
    if isinstance(points, dask.array.Array) and points.ndim == 2 and isnan(points.shape[1]):
        return points.copy().compute_chunk_sizes()
    return points


class Chunks:
    """The chunks of an array with one or two dimensions, or the partitions of a frame or series."""

    def __init__(self, collection: Any, whole: Any, keys: list[Any]) -> None:
        """`whole` is a collection whose graph has the keys."""
        self.input = whole
        self.keys = [row if isinstance(row, list) else [row] for row in keys]
        self.rows: list[range] = []
        self.held: list[Any] = []
        if isinstance(collection, dask.array.Array) and not isnan(collection.shape[0]):
            self.rows = _ranges(collection.chunks[0])

    def chunk(self, graph: Graph, step: str, index: int) -> TaskRef:
        columns = [TaskRef(key) for key in self.keys[index]]
        if len(columns) == 1:
            return columns[0]
        return graph.add(step, index, tasks.join_columns, *columns)

    def held_chunk(self, graph: Graph, step: str, index: int) -> Any:
        return self.held[index] if self.held else self.chunk(graph, step, index)

    def pieces(self, graph: Graph, rows: range) -> Iterator[TaskRef]:
        """Tasks that cut these rows out of the chunks, where those lie."""
        start = rows.start
        while start < rows.stop:
            index = bisect_right(self.rows, start, key=lambda own: own.stop)
            own = self.rows[index]
            stop = min(rows.stop, own.stop)
            chunk = self.held_chunk(graph, "weights", index)
            yield graph.add(
                "cut", start, tasks.take_rows, chunk, start - own.start, stop - own.start
            )
            start = stop


def chunks_of(*collections: Any) -> list[Chunks]:
    """They share one input."""
    if len(collections) > 1:
        whole, keys = together(*collections)
        return [Chunks(each, whole, own) for each, own in zip(collections, keys, strict=True)]
    parts = collections[0].to_delayed()
    if isinstance(parts, list):
        return [Chunks(collections[0], parts[0], [part.key for part in parts])]
    return [Chunks(collections[0], parts.flat[0], collections[0].__dask_keys__())]


def count_rows(group: list[Chunks], scheduler: Scheduler, hold: bool) -> None:
    """Find the `rows` of each. If that takes a pass, `hold` keeps its chunks for the next.

    The pass reads them all, as a second one might find the rows in another order.
    """
    if all(chunks.rows for chunks in group):
        return
    graph = Graph([group[0].input])
    reads = [
        graph.add("read", index, tasks.join_columns, *map(TaskRef, keys))
        for index, keys in enumerate(keys for chunks in group for keys in chunks.keys)
    ]
    counts = [
        graph.add("count", index, tasks.count_rows, index, read) for index, read in enumerate(reads)
    ]
    kept = reads if hold else []
    held = scheduler.hold(graph, kept + graph.reduce(counts, or_))
    held, lengths = held[: len(kept)], receive(held[len(kept) :], or_)
    for chunks, own in zip(group, _ranges(len(chunks.keys) for chunks in group), strict=True):
        chunks.held = held[own.start : own.stop]
        chunks.rows = chunks.rows or _ranges(lengths[index] for index in own)


def _ranges(lengths: Any) -> list[range]:
    return [range(*ends) for ends in pairwise(accumulate(map(int, lengths), initial=0))]
