"""Each column's variance within clusters, at the cost of the nonzeros."""

from math import frexp

import numpy as np

from .._engine import ThreadPool, survey
from .._rows import SparseRows
from .._types import Doubles, Labels
from .block import NO_CLUSTER, Block
from .summary import summarise_block

# Nonzeros in a temporary. Fewer take less memory; more take fewer calls.
_PIECE_VALUES = 1 << 16
# The clusters are counted in this many turns, each of which takes that share of their means'
# memory.
_TURNS = 4


def within_columns(
    shares: Doubles, means: Doubles, block: Block, groups: Labels, pool: ThreadPool
) -> Doubles:
    """The mean of the squared gaps to the clusters' means. A row of no cluster has no weight."""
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
