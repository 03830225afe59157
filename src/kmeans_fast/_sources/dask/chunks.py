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


def shape_of(collection: Any) -> tuple[int, ...]:
    """Computes nothing: an unknown size counts as 1."""
    if isinstance(collection, dask.array.Array):
        return tuple(1 if isnan(size) else size for size in collection.shape)
    return (1, len(collection.columns)) if collection.ndim == 2 else (1,)


def with_known_width(points: Any) -> Any:
    if isinstance(points, dask.array.Array) and points.ndim == 2 and isnan(points.shape[1]):
        return points.copy().compute_chunk_sizes()
    return points


class Chunks:
    """The chunks of an array with one or two dimensions, or the partitions of a frame or series."""

    def __init__(self, collection: Any, scheduler: Scheduler) -> None:
        self.scheduler = scheduler
        self.rows: list[range] = []
        self.held: list[Any] = []
        parts = collection.to_delayed()
        if isinstance(collection, dask.array.Array):
            parts = parts.reshape(len(parts), -1)
            if not isnan(collection.shape[0]):
                self.rows = _ranges(collection.chunks[0])
        else:
            parts = [[part] for part in parts]
        self.input = parts[0][0]  # They all share one graph.
        self.keys = [[part.key for part in row] for row in parts]

    def chunk(self, graph: Graph, step: str, index: int) -> TaskRef:
        columns = [TaskRef(key) for key in self.keys[index]]
        if len(columns) == 1:
            return columns[0]
        return graph.add(step, index, tasks.join_columns, *columns)

    def count(self, hold: bool) -> None:
        """Find `rows`. If that takes a pass, `hold` keeps its chunks for the next."""
        if self.rows:
            return
        graph = Graph([self.input])
        chunks = [
            graph.add("read", index, tasks.join_columns, *map(TaskRef, keys))
            for index, keys in enumerate(self.keys)
        ]
        counts = [
            graph.add("count", index, tasks.count_rows, index, chunk)
            for index, chunk in enumerate(chunks)
        ]
        kept = chunks if hold else []
        held = self.scheduler.hold(graph, kept + graph.reduce(counts, or_))
        self.held, lengths = held[: len(kept)], receive(held[len(kept) :], or_)
        self.rows = _ranges(lengths[index] for index in range(len(chunks)))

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


def _ranges(lengths: Any) -> list[range]:
    return [range(*ends) for ends in pairwise(accumulate(map(int, lengths), initial=0))]
