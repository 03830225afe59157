"""Each column's variance within clusters: the mean of the squared gaps to their means."""

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from math import frexp
from operator import add
from typing import Any

import numpy as np

from .._engine import ThreadPool, exact_total, survey
from .._rows import SparseRows
from .._types import Doubles, Labels
from .block import NO_CLUSTER, Block
from .summary import exact_fraction, summarise_block

# Values squared at a time: trades the size of the temporaries against the calls for each column.
_DENSE_PIECE_VALUES = 1 << 21
# Nonzeros in a temporary. Fewer take less memory; more take fewer calls.
_PIECE_VALUES = 1 << 16
# The clusters are counted in this many turns, each of which takes that share of their means'
# memory.
_TURNS = 4

Fold = Callable[[Any, Any], Any]  # Members.fold


def within_dense_columns(fold: Fold, total_weight: Fraction, means: Doubles) -> Doubles:
    squares = fold(partial(_column_squares, means), _add_lists)
    return np.array([float(exact_fraction(square) / total_weight) for square in squares])


def _column_squares(means: Doubles, block: Block, groups: Labels, pool: ThreadPool) -> list[int]:
    """Each column's exact sum of weight × squared gap to the cluster's mean."""
    totals = []
    step = max(1, _DENSE_PIECE_VALUES // len(groups))
    for start in range(0, means.shape[1], step):
        here = slice(start, start + step)
        gaps = np.take(means.T[here], groups, axis=1)  # A row of no cluster has no weight.
        gaps -= block.points.dense()[:, here].T
        gaps *= gaps
        totals += [exact_total(column, block.weights) for column in gaps]
    return totals


def _add_lists(one: list[int], other: list[int]) -> list[int]:
    return [first + second for first, second in zip(one, other, strict=True)]


def within_sparse_columns(fold: Fold, shares: Doubles, means: Doubles) -> Doubles:
    """At the cost of the nonzeros."""
    within: Doubles = fold(partial(_within_block, shares, means), add)
    return within


def _within_block(
    shares: Doubles, means: Doubles, block: Block, groups: Labels, pool: ThreadPool
) -> Doubles:
    """A row of no cluster has no weight."""
    rows = block.points.sparse()
    # Until it is replaced by its gap, each nonzero's place holds its cluster.
    gaps = np.repeat(groups.astype(np.float64), np.diff(rows.starts))
    for first in range(0, len(gaps), _PIECE_VALUES):
        here = slice(first, first + _PIECE_VALUES)
        gaps[here] = rows.values[here] - means[gaps[here].astype(np.intp), rows.columns[here]]
    exponent = frexp(survey(gaps.reshape(-1, 1), pool)[0])[1]  # Squares would be out of range.
    squares = np.square(np.ldexp(gaps, -exponent, out=gaps), out=gaps)
    within: Doubles = np.ldexp(
        _means(block, squares, np.minimum(groups, 0), 1, pool)[0], 2 * exponent
    )
    # Each of a cluster's zeros in a column lies as far from the mean as the mean from zero.
    gaps.fill(1)
    step = -(-len(means) // _TURNS)
    for first in range(0, len(means), step):
        own = np.where((first <= groups) & (groups < first + step), groups - first, NO_CLUSTER)
        present = _means(block, gaps, own, min(step, len(means) - first), pool)
        for at, used in enumerate(present, first):
            within += shares[at] * (1 - used) * means[at] * means[at]
    return within


def _means(block: Block, values: Doubles, groups: Labels, count: int, pool: ThreadPool) -> Doubles:
    """Exact ones, with these values in the places of the block's own."""
    own, width = block.points.sparse(), block.points.shape[1]
    rows = SparseRows(own.starts, own.columns, values, width)
    grid = summarise_block(block._replace(points=rows), pool).grid()
    sums = rows.sums(grid, count, block.weights, groups, pool)
    means = np.zeros((count, width))
    sums.update(means, False, pool, True)
    return means
