"""Collections computed once and together, so that each can be read alone in one order of rows."""

# mypy: allow-untyped-calls

from typing import Any

import dask.array
from dask.base import persist
from dask.core import flatten
from dask.delayed import Delayed

from ..kinds import is_dask, unwrapped
from .inputs import together


def held_together(*parts: Any) -> list[Any]:
    """The parts, with each Dask collection among them replaced by one of its computed chunks."""
    lazy = {at: unwrapped(part) for at, part in enumerate(parts) if is_dask(part)}
    whole, nested_keys = together(*lazy.values())
    keys = [list(flatten(own)) for own in nested_keys]
    chunks = (Delayed(key, whole.dask, layer=whole.key) for own in keys for key in own)
    held = iter(persist(*chunks, optimize_graph=False))
    rebuilt = {
        at: _rebuilt(collection, [next(held) for _ in own])
        for (at, collection), own in zip(lazy.items(), keys, strict=True)
    }
    return [rebuilt.get(at, part) for at, part in enumerate(parts)]


def _rebuilt(collection: Any, chunks: list[Any]) -> Any:
    if isinstance(collection, dask.array.Array):
        graph = {key: value for chunk in chunks for key, value in chunk.dask.items()}
        return dask.array.Array(graph, collection.name, collection.chunks, meta=collection)
    from dask.dataframe import from_delayed

    return from_delayed(chunks, meta=collection._meta, verify_meta=False)
