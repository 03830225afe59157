"""What runs on the workers. No task changes its arguments, so any may run twice.

Whatever travels between tasks is a message: pickled bytes. So the scheduler knows its size, and
each reader gets an aligned copy of its own.

Whatever converts or computes does so inside a `ThreadPool`, which sets the floating-point mode.
"""

import pickle
from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple
from uuid import UUID, uuid4

import numpy as np

from ..._engine import BUDGET_PER_VALUE, Shard, Sums, ThreadPool, assign
from ..._input import as_weights
from ..._types import Doubles, Labels
from ..block import Block, label_block, load_block
from ..nearest import Finder

# In place of the flat allowance of a shard's default budget, too much for many partitions.
_BUDGET_PER_ROW = 32


class Reading(NamedTuple):
    """How chunks become blocks."""

    width: int
    spherical: bool
    skips_missing: bool


class Refusal(NamedTuple):
    """Bad input travels as a result, so that the caller gets the first fault, in plain words."""

    first_row: int
    error: Exception


@dataclass(frozen=True)
class Partition:
    """A converted block. One that is loaded anew has a new stamp."""

    block: Block
    stamp: UUID

    def __sizeof__(self) -> int:
        weights = self.block.weights
        return self.block.points.dense().nbytes + (0 if weights is None else weights.nbytes)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Weights that come over the network may start at any byte. The rows see to themselves.
        points, weights, *rest = state["block"]
        if weights is not None:
            weights = np.require(weights, requirements="A")
        vars(self).update(state, block=Block(points, weights, *rest))


@dataclass(frozen=True)
class State:
    """What a round leaves of a bundle."""

    shards: dict[UUID, Shard]  # by the stamps of their partitions
    order: bytes  # the round's centroids, with what else `assign` is told
    change: bytes  # the round's sums

    def __sizeof__(self) -> int:
        buffers: list[pickle.PickleBuffer] = []  # Collected, not copied.
        size = len(pickle.dumps(self, 5, buffer_callback=buffers.append))
        return size + sum(buffer.raw().nbytes for buffer in buffers)


def join_columns(*chunks: Any) -> Any:
    if len(chunks) == 1:
        return chunks[0]
    join = np.ma.concatenate if any(map(np.ma.isMaskedArray, chunks)) else np.concatenate
    with ThreadPool(1):
        return join(chunks, axis=1)


def after(_earlier: object, result: Any) -> Any:
    return result


def count_rows(index: int, chunk: Any) -> bytes:
    return pickle.dumps({index: chunk.shape[0]})


def take_rows(chunk: Any, start: int, stop: int) -> Any:
    return getattr(chunk, "iloc", chunk)[start:stop]


def load(chunk: Any, rows: range, reading: Reading, *pieces: Any) -> Partition | Refusal:
    """`pieces` are the weights of the rows, if there are any."""
    try:
        with ThreadPool(1) as pool:
            weights, first_row = [], rows.start
            for piece in pieces:
                weights.append(as_weights(piece, len(piece), first_row))
                first_row += len(piece)
            joined = np.concatenate(weights) if weights else None
            return Partition(_block(chunk, joined, rows, reading, pool), uuid4())
    except (TypeError, ValueError) as error:
        return Refusal(rows.start, error.with_traceback(None))


def _block(
    chunk: Any, weights: Doubles | None, rows: range, reading: Reading, pool: ThreadPool
) -> Block:
    width, spherical, skips_missing = reading
    # A single column may hold vectors. A flat chunk comes only where the call allows one.
    if chunk.shape[0] != len(rows) or chunk.shape[1:] not in ((), (1,), (width,)):
        raise ValueError(
            f"the chunk at points[{rows.start}] has shape {chunk.shape}, "
            f"but was declared or counted as {(len(rows), width)}"
        )
    return load_block(chunk, weights, rows.start, spherical, pool, True, width, skips_missing)


def measure(chunk: Any, first_row: int, flat: bool) -> bytes:
    """The count of rows and their width, which is 0 if all are missing."""
    count, width = len(chunk), 0
    try:
        if count:
            with ThreadPool(1) as pool:
                # Missing vectors look flat, so only a row that is there can be refused as that.
                block = load_block(chunk, np.zeros(count), first_row, False, pool, True)
                if block.absent is None or not block.absent.all():
                    width = block.points.shape[1]
                if width == 1 and not flat:
                    load_block(chunk, np.zeros(count), first_row, False, pool)
    except (TypeError, ValueError) as error:
        return pickle.dumps(Refusal(first_row, error.with_traceback(None)))
    return pickle.dumps((count, width))


def visit(functions: bytes, *bundle: Partition | Refusal) -> bytes:
    function, combine = pickle.loads(functions)

    def visit_one(partition: Partition | Refusal) -> Any:
        if isinstance(partition, Refusal):
            return partition
        try:
            return function(partition.block, pool)
        except ValueError as error:
            return Refusal(partition.block.first_row, error)

    with ThreadPool(1) as pool:
        return pickle.dumps(combined(combine, map(visit_one, bundle)))


def visit_labelled(functions: bytes, state: State, *bundle: Partition) -> bytes:
    function, combine = pickle.loads(functions)
    with ThreadPool(1) as pool:
        results = (
            function(partition.block, _shard_for(partition, state, pool).labels, pool)
            for partition in bundle
        )
        return pickle.dumps(combined(combine, results))


def merge(combine: Callable[[Any, Any], Any], *messages: bytes) -> bytes:
    with ThreadPool(1):
        return pickle.dumps(combined(combine, map(pickle.loads, messages)))


def combined(combine: Callable[[Any, Any], Any], results: Iterable[Any]) -> Any:
    def either(one: Any, other: Any) -> Any:
        refusals = [part for part in (one, other) if isinstance(part, Refusal)]
        return min(refusals) if refusals else combine(one, other)

    return reduce(either, results)


def assign_partition(order: bytes, before: State | None, *bundle: Partition) -> State:
    with ThreadPool(1) as pool:
        centroids, grid, reused = pickle.loads(order)
        sums, shards = Sums(grid, *centroids.shape), {}
        for partition in bundle:
            if before is None:
                shard = _new_shard(partition, reused)
            else:
                shard = deepcopy(_shard_for(partition, before, pool))
            assign(
                shard,
                partition.block.points.dense(),
                partition.block.weights,
                centroids,
                sums,
                pool,
            )
            shards[partition.stamp] = shard
        return State(shards, order, pickle.dumps(sums))


def _new_shard(partition: Partition, reused: bool) -> Shard:
    count, width = partition.block.points.shape
    return Shard(reused, count * (BUDGET_PER_VALUE * width + _BUDGET_PER_ROW))


def _shard_for(partition: Partition, state: State, pool: ThreadPool) -> Shard:
    """A partition that was lost may come back in another order, as after a shuffle."""
    if partition.stamp in state.shards:
        return state.shards[partition.stamp]
    centroids, _, reused = pickle.loads(state.order)
    shard = _new_shard(partition, reused)
    assign(shard, partition.block.points.dense(), None, centroids, None, pool)
    return shard


def change_of(state: State) -> bytes:
    return state.change


def absorb(one: Sums, other: Sums) -> Sums:
    one.absorb(other)
    return one


def label(
    centroids: bytes, chunk: Any, rows: range, reading: Reading, excused: bool = False
) -> Labels:
    """`excused` says that a fit has found weight 0 on every row with a bad value."""
    table, weights = pickle.loads(centroids), np.zeros(len(rows)) if excused else None
    with ThreadPool(1) as pool:
        block = _block(chunk, weights, rows, reading, pool)
        return label_block(block, table, pool)


def nearest(
    message: bytes, chunk: Any, rows: range, reading: Reading, count: int
) -> tuple[Labels, Doubles]:
    if not rows:
        return np.empty((0, count), np.int32), np.empty((0, count))
    finder: Finder = pickle.loads(message)
    with ThreadPool(1) as pool:
        block = _block(chunk, None, rows, reading, pool)
        return finder.nearest(block, count, pool)


@dataclass(frozen=True)
class Labeller:
    """Labels a frame's partition, on its index."""

    centroids: bytes
    counted: tuple[range, ...]  # Each partition's rows, for messages alone.
    reading: Reading
    excused: bool

    def __call__(self, chunk: Any, number: int) -> Any:
        # Dask may cut the same rows otherwise in another plan, as it does with Parquet files.
        is_as_counted = number < len(self.counted) and len(self.counted[number]) == len(chunk)
        rows = self.counted[number] if is_as_counted else range(len(chunk))
        try:
            return self.answer(chunk, rows)
        except (TypeError, ValueError) as error:
            if not is_as_counted:
                error.add_note(f"Rows are counted from the one with the index {chunk.index[0]}.")
            raise

    def answer(self, chunk: Any, rows: range) -> Any:
        from pandas import Series

        labels: Any = label(self.centroids, chunk, rows, self.reading, self.excused) if rows else []
        return Series(labels, chunk.index, np.int32, "label")


@dataclass(frozen=True)
class Ranker(Labeller):
    """Gives both results of `nearest` side by side. Its centroids are a Finder."""

    count: int

    def answer(self, chunk: Any, rows: range) -> Any:
        from pandas import DataFrame, concat

        tables = nearest(self.centroids, chunk, rows, self.reading, self.count)
        both = concat(map(DataFrame, tables), axis=1, ignore_index=True)
        return both.set_axis(chunk.index)


@dataclass(frozen=True)
class Half:
    """Takes one of the two results from a Ranker's frame."""

    part: int

    def __call__(self, both: Any, number: int) -> Any:
        count = both.shape[1] // 2
        return both.iloc[:, self.part * count :].iloc[:, :count].set_axis(range(count), axis=1)
