"""Builds the graph of one pass, and runs it on whichever scheduler is active."""

import pickle
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any
from uuid import uuid4
from weakref import WeakSet

import dask.array
import dask.threaded
from dask.base import persist
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode, Task, TaskRef

from . import tasks

# Results that one task combines. More make fewer tasks; fewer, less traffic into one worker.
_FAN_IN = 8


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

    def share(self, step: str, value: object) -> TaskRef:
        """A message for many tasks, which the graph holds once."""
        key = self.name(step)
        self.nodes[key] = DataNode(key, pickle.dumps(value))
        return TaskRef(key)

    def reduce(self, messages: list[TaskRef], combine: Callable[[Any, Any], Any]) -> TaskRef:
        while len(messages) > 1:
            messages = [
                self.add(
                    "combine", len(self.nodes), tasks.merge, combine, *messages[at : at + _FAN_IN]
                )
                for at in range(0, len(messages), _FAN_IN)
            ]
        return messages[0]

    def array(self, step: str, lengths: Sequence[int], dtype: type) -> Any:
        """The results of a step as the chunks of a lazy vector."""
        name = self.name(step)
        return dask.array.Array(self._layers(name), name, (tuple(lengths),), dtype)

    def _layers(self, name: str) -> HighLevelGraph:
        return HighLevelGraph.from_collections(name, self.nodes, self.inputs)

    def __dask_graph__(self) -> HighLevelGraph:
        return self._layers(self.name("pass")).cull(set(self.wanted))

    def __dask_layers__(self) -> tuple[str]:
        return (self.name("pass"),)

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
        self.futures.update(filter(_is_future, results.values()))
        return [results[key] for key in graph.wanted]

    def close(self) -> None:
        # A traceback would keep the futures alive, and a notebook keeps the last traceback.
        for future in list(self.futures):
            future.release()


def receive(held: Any) -> Any:
    """The content of a message that a task left."""
    content = pickle.loads(held.result() if _is_future(held) else held)
    if isinstance(content, tasks.Refusal):
        raise content.error
    return content


def _is_future(held: object) -> bool:
    return isinstance(held, getattr(sys.modules.get("distributed"), "Future", ()))
