"""What is in each cluster, and which columns make the differences."""

from collections.abc import Callable, Iterable
from fractions import Fraction
from math import fsum, nan, sqrt
from typing import Any

import numpy as np

from .._input import EUCLIDEAN, column_names
from .._input.arrays import row_pieces
from .._input.values import is_sequence
from .._sources.members import END_ROWS
from .._types import Doubles
from .description import Description, ratio
from .labelled import Labelled

# Keeps a piece of the means small. All those of sparse rows may take more memory than the rows.
_TEMPORARIES = 16


def describe(
    points: Any,
    labels: Any,
    *,
    weights: Any = None,
    metric: str = EUCLIDEAN,
    columns: Iterable[Any] | None = None,
    threads: int | None = None,
) -> Description:
    """Describe each cluster and each column, in the units of `points`.

    Args:
        points: any table with the rows that were labelled, in their order. So a fit on standardised
            data can be described in the original units, or by columns that it never saw.
        labels: a number or a text for each row, or a result or fitted estimator that has them. Rows
            labelled -1 are left out.
        weights: as for `fit`. Rows of weight 0 are left out.
        metric: "euclidean", or "cosine" to describe the unit rows. By default, a result's own.
        columns: a name for each column; by default, the table's own.
        threads: as for `fit`.
    """
    labelled = Labelled(points, labels, weights, metric)
    with labelled.opened(threads) as members, np.errstate(under="ignore"):
        names = _checked_names(columns, points, members.source.width)
        sizes, means = members.sizes_and_means()
        spreads = members.spreads(means)
        total = members.source.summary.total_weight
        shares = sizes / float(total)
        within = members.source.within_columns(members.fold, shares, means)

        # Taken from the largest cluster's mean, the gaps stay accurate far from the origin.
        origin = means[sizes.argmax()]
        shift = _over_clusters(shares, means, lambda rows: rows - origin)
        between = _over_clusters(shares, means, lambda rows: (rows - origin - shift) ** 2)
        variances = between + within
        means[sizes == 0] = nan
        radii = [
            sqrt(spread.scatter / Fraction(size)) if size else nan
            for spread, size in zip(spreads, sizes.tolist(), strict=True)
        ]
        return Description(
            clusters=labelled.grouping.clusters,
            columns=names,
            sizes=sizes.astype(np.int64) if weights is None else sizes,
            shares=shares,
            means=means,
            radii=np.array(radii),
            typical=tuple(tuple(spread.rows[:END_ROWS].tolist()) for spread in spreads),
            remote=tuple(tuple(spread.rows[::-1][:END_ROWS].tolist()) for spread in spreads),
            column_shares=ratio(between, np.array(fsum(between))),
            explained=ratio(between, variances),
            _shift=shift,
            _deviations=np.sqrt(variances),
        )


def _checked_names(columns: Any, points: Any, width: int) -> tuple[Any, ...]:
    if columns is None:
        names = column_names(points) or ()
        return names if len(names) == width else tuple(range(width))
    if not is_sequence(columns):
        raise TypeError(f"columns must be a list with a name for each column, not {columns!r}")
    if len(columns) != width:
        raise ValueError(f"columns has a length of {len(columns)}, but points has {width} columns")
    return tuple(name.item() if isinstance(name, np.generic) else name for name in columns)


def _over_clusters(shares: Doubles, means: Doubles, term: Callable[[Doubles], Doubles]) -> Doubles:
    """The weighted mean of a term, added in order: a matrix product's bits vary with the CPU."""
    total = np.zeros(means.shape[1])
    for rows in row_pieces((len(means), _TEMPORARIES * means.shape[1])):
        terms = shares[rows, None] * term(means[rows])
        terms[0] += total
        total = np.cumsum(terms, axis=0)[-1]
    return total
