"""Builds the graph of one pass, and runs it on whichever scheduler is active."""

import pickle
from collections.abc import Callable, Iterable, Sequence
from operator import getitem
from typing import Any
from uuid import uuid4
from weakref import WeakSet

import dask.array
import dask.threaded
from dask.base import persist
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode, Task, TaskRef

from ..._input.arrays import is_from
from . import tasks

# Results that one task combines. More make fewer tasks; fewer, less traffic into one worker.
_FAN_IN = 16
# A message up to this size goes inside each task, which saves a hop but loads the scheduler.
_INLINE_BYTES = 1 << 14


class Graph:
    """Tasks on top of users' collections, as a Dask collection whose keys are `wanted`.

    A task's argument is a reference to another, a result that is held, or a plain value.
    """

    __dask_scheduler__ = staticmethod(dask.threaded.get)
    __dask_optimize__ = None

    def __init__(self, inputs: Sequence[Any] = ()) -> None:
        self.inputs, self.token = inputs, uuid4().hex
        self.nodes: dict[Any, Any] = {}
        self.wanted: list[Any] = []

    def name(self, step: str) -> str:
        return f"kmeans-{step}-{self.token}"

    def add(self, step: str, index: int, function: Callable[..., Any], *arguments: Any) -> TaskRef:
        key = (self.name(step), index)
        self.nodes[key] = Task(key, function, *arguments)
        return TaskRef(key)

    def share(self, step: str, value: object) -> bytes | TaskRef:
        """A message for many tasks."""
        key, message = self.name(step), pickle.dumps(value)
        if len(message) <= _INLINE_BYTES:
            return message
        self.nodes[key] = DataNode(key, message)
        return TaskRef(key)

    def reduce(self, messages: list[TaskRef], combine: Callable[[Any, Any], Any]) -> list[TaskRef]:
        """A tree of tasks, all but its root. That is `receive`."""
        while len(messages) > _FAN_IN:
            messages = [
                self.add(
                    "combine", len(self.nodes), tasks.merge, combine, *messages[at : at + _FAN_IN]
                )
                for at in range(0, len(messages), _FAN_IN)
            ]
        return messages

    def array(self, step: str, lengths: Sequence[int], dtype: type) -> Any:
        """The results of a step as the chunks of a lazy vector."""
        name = self.name(step)
        return dask.array.Array(self._layers(name), name, (tuple(lengths),), dtype)

    def tables(
        self, results: list[TaskRef], lengths: Sequence[int], width: int, *dtypes: type
    ) -> tuple[Any, ...]:
        """A lazy matrix for each place in the results, which are tuples of chunks."""
        names = [self.name(f"part{place}") for place in range(len(dtypes))]
        shared, tables = self._layers(self.name("parts")), []
        for place, (name, dtype) in enumerate(zip(names, dtypes, strict=True)):
            own: dict[Any, Any] = {
                (name, index, 0): Task((name, index, 0), getitem, result, place)
                for index, result in enumerate(results)
            }
            layers = HighLevelGraph(
                {**shared.layers, name: own}, {**shared.dependencies, name: {self.name("parts")}}
            )
            tables.append(dask.array.Array(layers, name, (tuple(lengths), (width,)), dtype))
        return tuple(tables)

    def _layers(self, name: str) -> HighLevelGraph:
        return HighLevelGraph.from_collections(name, self.nodes, self.inputs)

    def __dask_graph__(self) -> HighLevelGraph:
        return self._layers(self.name("graph")).cull(set(self.wanted))

    def __dask_layers__(self) -> tuple[str]:
        return (self.name("graph"),)

    def __dask_keys__(self) -> list[Any]:
        return self.wanted

    def __dask_tokenize__(self) -> str:
        return self.token

    def __dask_postpersist__(self) -> tuple[Callable[..., Any], tuple[()]]:
        return dict, ()

    def __dask_postcompute__(self) -> tuple[Callable[..., Any], tuple[()]]:
        return list, ()


class Scheduler:
    """Runs the graphs of one call, and knows what they left on the workers."""

    def __init__(self) -> None:
        self.futures: WeakSet[Any] = WeakSet()

    def hold(self, graph: Graph, wanted: Iterable[TaskRef]) -> list[Any]:
        """The results, to be passed to later tasks. Those of a cluster are futures."""
        graph.wanted = [reference.key for reference in wanted]
        (results,) = persist(graph, traverse=False, optimize_graph=False)
        self.futures.update(filter(is_future, results.values()))
        return [results[key] for key in graph.wanted]

    def close(self) -> None:
        # A traceback would keep the futures alive, and a notebook keeps the last traceback.
        for future in list(self.futures):
            future.release()


def receive(held: list[Any], combine: Callable[[Any, Any], Any]) -> Any:
    """The combined content of the messages that tasks left."""
    messages = held[0].client.gather(held) if is_future(held[0]) else held
    content = tasks.combined(combine, map(pickle.loads, messages))
    if isinstance(content, tasks.Refusal):
        raise content.error
    return content


def is_future(held: object) -> bool:
    return is_from("distributed", "Future", held)
