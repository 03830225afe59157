"""Keeps Dask's optimiser from giving each reader of a frame a shuffle of its own.

It moves a choice of columns or rows ahead of a shuffle. Two readers then get two shuffles, whose
rows may come in different orders. Dask has no public way to forbid that, so all that leans on its
internal classes is here.
"""

# mypy: allow-untyped-calls

from typing import Any

from dask._collections import new_collection
from dask._expr import _ExprSequence
from dask.dataframe.dask_expr._concat import Concat
from dask.dataframe.dask_expr._expr import Blockwise, Elemwise, Expr, Partitions, _DelayedExpr
from dask.dataframe.dask_expr._repartition import Repartition
from dask.dataframe.dask_expr._shuffle import SortValues
from dask.dataframe.dask_expr.io import IO
from dask.task_spec import DataNode, Task

_KEEP_ORDER = (Blockwise, Concat, IO, Partitions, Repartition)


def shared_pin(*frames: Any) -> Any:
    """A scalar that, in one plan with the frames, keeps the shuffles that they share whole."""
    first, *others = map(_shuffles, frames)
    shared = [step for name, step in first.items() if all(name in own for own in others)]
    return new_collection(Pin(*shared))


def label_series(frame: Any, labeller: Any) -> Any:
    """The labels as a step in the frame's own plan. An array would have a shuffle of its own."""
    pin = Pin(frame.expr, *_shuffles(frame).values())
    return new_collection(Labels(frame.expr, pin, labeller))


def _shuffles(frame: Any) -> dict[str, Any]:
    """The steps that may change the order of rows."""
    steps = frame.expr.walk()
    return {step._name: step for step in steps if step.ndim and not isinstance(step, _KEEP_ORDER)}


class Pin(_DelayedExpr):
    """A scalar that reads nothing, but claims every column of its operands.

    No filter is moved ahead of a step that has a reader of this base class.
    """

    _parameters: Any = []  # noqa: RUF012
    _meta = 0
    ndim = 0

    @property
    def _name(self) -> str:
        return f"kmeans-pin-{self.deterministic_token}"

    def __str__(self) -> str:
        return "Pin"

    @property
    def _projection_columns(self) -> list[Any]:
        return [column for operand in self.operands for column in operand.columns]

    def _layer(self) -> dict[Any, Any]:
        return {(self._name, 0): DataNode((self._name, 0), 0)}


class Labels(Elemwise):
    """Declared as row by row, so that `head` takes the same rows of the labels as of the frame."""

    _parameters: Any = ["frame", "pin", "labeller"]  # noqa: RUF012

    @property
    def _name(self) -> str:
        return f"kmeans-label-{self.deterministic_token}"

    @property
    def _meta(self) -> Any:
        return self.labeller(self.frame._meta, 0)

    def _task(self, name: Any, index: int) -> Task:
        return Task(name, self.labeller, self._blockwise_arg(self.frame, index), index)

    def finalize_compute(self) -> Any:
        return ComputedLabels(self)

    def _simplify_up(self, parent: Any, dependents: Any) -> None:
        """ComputedLabels cannot guard a series that is derived from the labels."""
        if not (
            isinstance(parent, Elemwise) and parent.ndim == 1 and _is_computed(parent, dependents)
        ):
            return
        sorts = self.find_operations(SortValues)
        readers = (reader() for sort in sorts for reader in dependents[sort._name])
        if any(isinstance(reader, _ExprSequence) for reader in readers):
            raise ValueError(
                "a sorted frame and a series that is derived from its labels would be computed "
                "with tied rows in different orders; compute frame.assign(label=...) instead, or "
                "call frame = frame.persist() before the fit"
            )


def _is_computed(step: Any, dependents: Any) -> bool:
    """Whether this series, or one made from it row by row, is gathered into a result."""
    readers = [reader() for reader in dependents[step._name]]
    if any(isinstance(reader, Repartition) for reader in readers):
        return True
    derived = (reader for reader in readers if isinstance(reader, Elemwise) and reader.ndim == 1)
    return any(_is_computed(reader, dependents) for reader in derived)


class ComputedLabels(Expr):
    """Guards the sorts of all that is computed with the labels.

    For a computed frame, Dask would sort all rows as one partition, with ties in another order.
    """

    _parameters: Any = ["labels"]  # noqa: RUF012

    @property
    def _meta(self) -> Any:
        return self.labels._meta

    def _divisions(self) -> tuple[None, None]:
        return None, None

    def _simplify_up(self, parent: Any, dependents: Any) -> Any:
        if not isinstance(parent, _ExprSequence):
            return None
        parent = parent.substitute(self, self._lower())
        for sort in self.labels.find_operations(SortValues):
            frame = new_collection(sort)
            parent = parent.substitute(sort, frame.map_partitions(_same, meta=frame._meta).expr)
        return parent

    def _lower(self) -> Any:
        return Repartition(self.labels, 1)


def _same(partition: Any) -> Any:
    return partition
