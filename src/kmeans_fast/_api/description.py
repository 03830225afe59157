"""The result of `describe`, and how it is shown."""

from dataclasses import dataclass
from functools import cached_property
from math import fsum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._engine import ThreadPool
from .._types import Doubles, Integers
from .result import Result
from .tables import Table, figure, least_gap, shown

# What is printed: more tells more, and less fits a screen.
_CLUSTERS_SHOWN = 30
_COLUMNS_SHOWN = 8
_DISTINCTIVE_SHOWN = 3
# A cluster's distinctive columns are at most so many, each with this contrast at least. By
# convention, a fifth of a standard deviation is the least difference worth a mention.
_MOST_DISTINCTIVE = 5
_LEAST_CONTRAST = 0.2


@dataclass(frozen=True, eq=False, repr=False)
class Description(Result):
    """What is in each of k clusters, in the units of a table's d columns. Immutable.

    An empty cluster has NaN for its mean and radius, and no rows.

    Attributes:
        clusters: the clusters' labels, in rising order.
        columns: the columns' names, or else their numbers.
        sizes: each cluster's count of rows (int64) or, with weights, their sum (float64).
        shares: each size over the sum of the sizes.
        means: k × d.
        radii: the root of the mean squared distance of each cluster's rows to its mean.
        typical: for each cluster, the positions of its five rows nearest the mean, nearest first.
        remote: likewise for the five farthest, farthest first.
        column_shares: each column's share of the sum of squares between the clusters.
        explained: the share of each column's own variance that lies between the clusters.
    """

    __module__ = "kmeans_fast"  # Pickles name the public place, which will not move.

    clusters: NDArray[Any]
    columns: tuple[Any, ...]
    sizes: NDArray[Any]
    shares: Doubles
    means: Doubles
    radii: Doubles
    typical: tuple[tuple[int, ...], ...]
    remote: tuple[tuple[int, ...], ...]
    column_shares: Doubles
    explained: Doubles
    _shift: Doubles  # from the largest cluster's mean to that of all rows
    _deviations: Doubles

    @cached_property
    def contrasts(self) -> Doubles:
        """k × d; a cluster's mean less that of all other rows, in the column's standard deviations.

        Made on first use: for sparse rows it may take more memory than all else together.
        """
        table = np.empty_like(self.means)
        for at, row in enumerate(table):
            row[:] = self._contrasts_of(at)
        table.flags.writeable = False
        return table

    def _contrasts_of(self, at: int) -> Doubles:
        largest, others = self._others
        with ThreadPool(1), np.errstate(under="ignore"):
            gaps = self.means[at] - self.means[largest] - self._shift
            return ratio(gaps, others[at] * self._deviations)

    @cached_property
    def _others(self) -> tuple[int, Doubles]:
        """The largest cluster, and for each the share of all others, or 0 if it is empty."""
        largest = int(self.sizes.argmax())
        with ThreadPool(1):
            others = np.where(self.sizes > 0, 1 - self.shares, 0)
            others[largest] = fsum(np.delete(self.shares, largest))
        return largest, others

    @property
    def distinctive(self) -> tuple[tuple[Any, ...], ...]:
        """For each cluster, the columns that set it apart, by falling size of their contrast."""
        return tuple(
            tuple(self.columns[column] for column in distinctive_columns(self._contrasts_of(at)))
            for at in range(len(self.means))
        )

    def to_frame(self) -> Any:
        """A pandas frame with a row for each cluster: the means, and then the other facts.

        A fact whose name is also a column's gets "cluster_" before it.
        """
        import pandas

        index = pandas.Index(self.clusters, name="cluster")
        columns = pandas.Index(self.columns, tupleize_cols=False)
        frame = pandas.DataFrame(self.means, index, columns, copy=True)
        facts = {"size": self.sizes, "share": self.shares, "radius": self.radii}
        lists = {"typical": self.typical, "remote": self.remote, "distinctive": self.distinctive}
        for name, values in (*facts.items(), *lists.items()):
            while name in self.columns:
                name = f"cluster_{name}"
            frame[name] = pandas.Series(values, index, copy=True)
        return frame

    def __repr__(self) -> str:
        return "\n\n".join(table.as_text() for table in self._tables())

    def _repr_html_(self) -> str:
        return "".join(table.as_html() for table in self._tables())

    def _tables(self) -> list[Table]:
        clusters = np.sort(np.argsort(-self.shares, kind="stable")[:_CLUSTERS_SHOWN])
        columns = np.argsort(-self.explained, kind="stable")[:_COLUMNS_SHOWN]
        head = ["cluster", "size", "share", "radius", "set apart by: mean (contrast)"]
        by_cluster = Table(
            [head, *(self._cluster_row(at, clusters) for at in clusters)],
            "<>>><",
            _rest(len(self.clusters) - len(clusters), "cluster"),
        )
        head = ["column", "variance explained"]
        by_column = Table(
            [head, *map(self._column_row, columns)],
            "<>",
            _rest(len(self.columns) - len(columns), "column"),
        )
        return [by_cluster, by_column]

    def _cluster_row(self, at: int, among: Integers) -> list[str]:
        def mean(column: int) -> str:
            return figure(self.means[at, column], least_gap(self.means[among, column]))

        contrasts = self._contrasts_of(at)
        apart = ", ".join(
            f"{shown(column_title(self.columns[column]))} {mean(column)} ({contrasts[column]:+.1f})"
            for column in distinctive_columns(contrasts)[:_DISTINCTIVE_SHOWN]
        )
        size, share, radius = figure(self.sizes[at]), self.shares[at], figure(self.radii[at])
        return [shown(self.clusters[at]), size, f"{share:.1%}", radius, apart or "no column"]

    def _column_row(self, at: int) -> list[str]:
        name = shown(column_title(self.columns[at]))
        return [name, f"{self.explained[at]:.1%}"]


def ratio(parts: Doubles, wholes: Doubles) -> Doubles:
    ratios: Doubles = np.divide(parts, wholes, out=np.zeros_like(parts), where=wholes > 0)
    return ratios


def distinctive_columns(contrasts: Doubles) -> Integers:
    sizes = np.abs(contrasts)
    columns = np.flatnonzero(sizes >= _LEAST_CONTRAST)
    ranked: Integers = columns[np.argsort(-sizes[columns], kind="stable")[:_MOST_DISTINCTIVE]]
    return ranked


def column_title(name: object) -> str:
    """A bare number would read as a value."""
    return f"column {name}" if type(name) is int else str(name)


def _rest(count: int, kind: str) -> str:
    return f"and {count:,} more {kind}{'s' * (count > 1)}, with no larger share" if count else ""
