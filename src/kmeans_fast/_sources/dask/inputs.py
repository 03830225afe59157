"""Users' collections as one graph, in which the rows of points and weights keep one order."""

import re
from copy import copy
from typing import Any
from uuid import uuid4

import dask.array
from dask.base import collections_to_expr
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph

from . import tasks

# How Dask's shuffle on disk names the task that opens its store, and those that append to it.
_STORE, _APPEND = "zpartd-", "shuffle-partition-"
# How it names a step within each kind of shuffle and join. A persisted result has none of them.
_SHUFFLING = re.compile(
    rf"{_STORE}|split-.*shuffle-|(shuffle|hash-join)-transfer-|inter-broadcastjoin-"
)


def is_shuffled(collection: Any) -> bool:
    """Whether computing it takes a step after which the order of the rows is not fixed."""
    names = {key[0] if isinstance(key, tuple) else key for key in collection.__dask_graph__()}
    return any(_SHUFFLING.match(str(name)) for name in names)


def together(*collections: Any) -> tuple[Any, list[Any]]:
    """A collection with the tasks of them all, and the keys of each. What they share runs once."""
    graph: dict[Any, Any] = {}
    keys = {}
    if arrays := [each for each in collections if isinstance(each, dask.array.Array)]:
        keys = {id(array): array.__dask_keys__() for array in arrays}
        merged = HighLevelGraph.merge(*(array.__dask_graph__() for array in arrays))
        layers = {name: _in_order(layer) for name, layer in merged.layers.items()}
        merged = HighLevelGraph(layers, merged.dependencies)
        graph.update(arrays[0].__dask_optimize__(merged, list(keys.values())))
    if frames := [each for each in collections if not isinstance(each, dask.array.Array)]:
        from .frames import shared_pin

        plan = collections_to_expr([*frames, shared_pin(*frames)]).optimize()
        graph.update(_in_order(plan.__dask_graph__()))
        keys.update(zip(map(id, frames), plan.__dask_keys__(), strict=False))
    name = f"input-{uuid4().hex}"
    whole = Delayed(name, HighLevelGraph.from_collections(name, graph))
    return whole, [keys[id(collection)] for collection in collections]


def _in_order(layer: Any) -> Any:
    """Make a shuffle on disk keep the order of its input, as Dask's other methods do.

    An array made from a frame has its own copy of the shuffle, which nothing can share.
    """
    changed: dict[Any, Any] = {}
    if isinstance(layer, dict) or layer.is_materialized():
        for key, task in layer.items():
            match key, task:
                case [str(name)], [opener] if name.startswith(_STORE):
                    # Its buffer gives back what it still holds ahead of what it has written.
                    opener = copy(opener)
                    opener.buffer = False
                    changed[key] = (opener,)
                case [str(name), int(index)], _ if name.startswith(_APPEND) and index:
                    changed[key] = (tasks.after, (name, index - 1), task)
    return {**layer, **changed} if changed else layer
