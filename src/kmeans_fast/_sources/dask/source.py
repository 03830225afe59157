"""A pass is a task for each bundle of partitions, and a tree over their results.

Each pass is a graph of its own, which refers to the results that earlier ones left.
"""

import pickle
from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array
import numpy as np

from ..._engine import Sums, ThreadPool
from ..._input import as_weights, check_weight_count
from ..._types import Doubles
from ..base import Combine, LabelledVisit, Result, Run, Source, Visit
from ..block import check_shape, check_weights_shape
from ..kinds import is_dask, unwrapped
from ..nearest import Finder
from . import tasks
from .bundles import bundle
from .chunks import (
    Chunks,
    chunks_of,
    count_rows,
    may_hold_vectors,
    measured_width,
    shape_of,
    with_known_width,
)
from .graphs import Graph, Scheduler, receive

_ANY_NUMBERS = np.dtype(np.float64)


class DaskSource(Source):
    def __init__(
        self,
        points: Any,
        weights: Any,
        spherical: bool,
        pool: ThreadPool,
        flat: bool,
        skips_missing: bool,
    ) -> None:
        points = with_known_width(unwrapped(points))
        self.scheduler = Scheduler()
        shape = shape_of(points)
        self.has_no_width = False
        if may_hold_vectors(points):
            width = measured_width(points, flat, self.scheduler)
            shape, self.has_no_width = (shape[0], width or 1), width == 0
        elif flat and len(shape) == 1:
            shape = (shape[0], 1)
        check_shape((max(shape[0], 1), *shape[1:]) if shape else (), _ANY_NUMBERS)
        self.width, self.spherical, self.pool = shape[1], spherical, pool
        self.reading = tasks.Reading(self.width, spherical, skips_missing)
        self.points, self.weights = points, unwrapped(weights)
        self._rows: list[range] = []
        self._bundles: list[list[Any]] = []

    def assume_width(self, width: int) -> None:
        if self.has_no_width:
            self.width, self.reading = width, self.reading._replace(width=width)

    def _count(self, group: list[Chunks], hold: bool) -> int:
        count_rows(group, self.scheduler, hold)
        self._rows = group[0].rows
        return self._rows[-1].stop

    @property
    def bundles(self) -> list[list[Any]]:
        """The partitions that have rows, converted and held. Only a fit asks for them."""
        self._bundles = self._bundles or self._load()
        return self._bundles

    def _load(self) -> list[list[Any]]:
        lazy = [self.weights] if is_dask(self.weights) and self.weights.ndim == 1 else []
        points, *weights = group = chunks_of(self.points, *lazy)
        count, graph = self._count(group, hold=True), Graph([points.input])
        check_shape((count, self.width), _ANY_NUMBERS)
        weights_of = self._weights(graph, count, *weights)
        loads = []
        for index, rows in enumerate(points.rows):
            if rows:
                chunk = points.held_chunk(graph, "join", index)
                arguments = (chunk, rows, self.reading, *weights_of(rows))
                loads.append(graph.add("load", index, tasks.load, *arguments))
        for chunks in group:
            chunks.held = []
        return bundle(self.scheduler.hold(graph, loads), count * self.width)

    def _weights(
        self, graph: Graph, count: int, chunks: Chunks | None = None
    ) -> Callable[[range], Any]:
        """A function that gives the pieces of some rows' weights."""
        if self.weights is None:
            return lambda rows: []
        if chunks is not None:
            check_weight_count(chunks.rows[-1].stop, count)
            return partial(chunks.pieces, graph)
        if is_dask(self.weights):
            check_weights_shape(shape_of(self.weights), count)
        vector = as_weights(self.weights, count)
        return lambda rows: [vector[rows.start : rows.stop]]

    def fold(self, visit: Visit[Result], combine: Combine[Result]) -> Result:
        return self.gather(tasks.visit, visit, combine, self.bundles)

    def gather(
        self,
        task: Callable[..., bytes],
        visit: Callable[..., Result],
        combine: Combine[Result],
        arguments: list[list[Any]],
    ) -> Result:
        graph = Graph()
        functions = graph.share("pass", (visit, combine))
        messages = [
            graph.add("visit", index, task, functions, *own) for index, own in enumerate(arguments)
        ]
        held = self.scheduler.hold(graph, graph.reduce(messages, combine))
        result: Result = receive(held, combine)
        return result

    def snapshot(self, centroids: Doubles) -> Doubles:
        return centroids.copy()  # A graph may outlive the pass.

    def start(self, reused: bool) -> Run:
        return DaskRun(self, reused)

    def predict(self, centroids: Doubles) -> Any:
        if not self._rows:
            self._count(chunks_of(self.points), hold=False)
        # So the labels of a fit need not compute its weights again.
        excused = self.weights is not None and self.summary.absent_count > 0
        if isinstance(self.points, dask.array.Array):
            return self._label_array(centroids, excused)
        from .frames import label_series  # Arrays need no pandas.

        labeller = tasks.Labeller(pickle.dumps(centroids), tuple(self._rows), self.reading, excused)
        return label_series(self.points, labeller)

    def _label_array(self, centroids: Doubles, excused: bool) -> Any:
        # On the user's own tasks, not optimised ones, so that computing both runs them once.
        chunks = Chunks(self.points, self.points, self.points.__dask_keys__())
        graph = Graph([self.points])
        table = graph.share("centroids", centroids)
        for index, rows in enumerate(self._rows):
            if rows:
                chunk = chunks.chunk(graph, "join", index)
                graph.add("label", index, tasks.label, table, chunk, rows, self.reading, excused)
            else:
                graph.add("label", index, np.zeros, 0, np.int32)
        return graph.array("label", [len(rows) for rows in self._rows], np.int32)

    def nearest(self, finder: Finder, count: int) -> tuple[Any, Any]:
        self._count(chunks_of(self.points), hold=False)
        if not isinstance(self.points, dask.array.Array):
            from .frames import label_series

            shared = (pickle.dumps(finder), tuple(self._rows), self.reading, False, count)
            both = label_series(self.points, tasks.Ranker(*shared))
            return label_series(both, tasks.Half(0)), label_series(both, tasks.Half(1))
        chunks = Chunks(self.points, self.points, self.points.__dask_keys__())
        graph = Graph([self.points])
        message = graph.share("centroids", finder)
        results = [
            graph.add(
                "nearest",
                at,
                tasks.nearest,
                message,
                chunks.chunk(graph, "join", at),
                rows,
                self.reading,
                count,
            )
            for at, rows in enumerate(self._rows)
        ]
        return graph.tables(results, list(map(len, self._rows)), count, np.int32, np.float64)

    def close(self) -> None:
        self.scheduler.close()


class DaskRun(Run):
    def __init__(self, source: DaskSource, reused: bool) -> None:
        self.source, self.reused = source, reused
        self.states: list[Any] = [None] * len(source.bundles)

    def assign(self, centroids: Doubles, sums: Sums) -> None:
        graph = Graph()
        order = graph.share("centroids", (centroids, sums.grid, self.reused))
        states = [
            graph.add("assign", index, tasks.assign_partition, order, *own)
            for index, own in enumerate(self._held())
        ]
        # A task of its own takes the sums out, or the whole state would travel up the tree.
        changes = [
            graph.add("sums", index, tasks.change_of, state) for index, state in enumerate(states)
        ]
        held = self.source.scheduler.hold(graph, states + graph.reduce(changes, tasks.absorb))
        self.states = held[: len(states)]
        del graph  # It holds the old states, which can go one by one as the new ones come.
        sums.absorb(receive(held[len(states) :], tasks.absorb))
        self.latest = centroids.copy()

    def fold(self, visit: LabelledVisit[Result], combine: Combine[Result]) -> Result:
        return self.source.gather(tasks.visit_labelled, visit, combine, self._held())

    def _held(self) -> list[list[Any]]:
        return [[state, *own] for state, own in zip(self.states, self.source.bundles, strict=True)]

    def labels(self) -> Any:
        return self.source.predict(self.latest)
