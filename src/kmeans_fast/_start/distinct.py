"""Distinct rows in the order of their hashes: the data, without its row order or copies."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._engine import ThreadPool
from .._sources import Block
from .._types import Doubles, Hashes, Integers
from .shares import scaled

# A weight that is not whole becomes a whole mass of at least this many bits, times a power of two
# whose exponent is a multiple of _OCTAVES. Wider classes merge more copies, but overflow sooner.
_MASS_BITS = 16
_OCTAVES = 8
_SALT = np.uint64(0x9E3779B97F4A7C15)


class DistinctRows(NamedTuple):
    """Rows with one hash count as one row; two that differ share one with a chance of 2^-64.

    Masses and chances are whole numbers, so those of copies add up alike in any order.
    """

    hashes: Hashes
    numbers: Integers  # of any one copy, among all the points
    exponents: Integers  # A weight is mass × 2^exponent. It salts the hash.
    masses: Integers
    chances: Integers  # of being drawn

    def at(self, places: Integers | slice) -> "DistinctRows":
        return DistinctRows._make(column[places] for column in self)

    def merged(self, limit: int | None = None) -> "DistinctRows":
        """The first `limit` by hash, each with its copies."""
        rows = self.at(np.argsort(self.hashes))
        if not (is_copy := rows.hashes[1:] == rows.hashes[:-1]).any():
            return rows.at(slice(limit))
        starts = np.flatnonzero(np.append(True, ~is_copy))
        masses, chances = (np.add.reduceat(each, starts) for each in (rows.masses, rows.chances))
        return rows.at(starts)._replace(masses=masses, chances=chances).at(slice(limit))

    def value_hashes(self) -> Hashes:
        return self.hashes - self.exponents.view(np.uint64) * _SALT

    def weights(self) -> Doubles:
        """Scaled by a power of two, so that none overflows."""
        with np.errstate(under="ignore"):
            return scaled(self.masses.astype(np.float64), self.exponents - self.exponents.max())


@dataclass(frozen=True)
class Hasher:
    key: int
    whole_weights: bool

    def rows(self, block: Block, pool: ThreadPool) -> DistinctRows:
        """All of a block's rows, not merged yet. Those without weight have no mass."""
        count, weights = len(block.points), block.weights
        hashes = block.points.hashes(self.key, pool)
        exponents = np.zeros(count, np.int64)
        if weights is None:
            masses = np.ones(count, np.int64)
        elif self.whole_weights:
            masses = weights.astype(np.int64)
        else:
            exponents += np.frexp(weights)[1] // _OCTAVES * _OCTAVES - _MASS_BITS
            masses = np.rint(scaled(weights, -exponents)).astype(np.int64)
            hashes += exponents.view(np.uint64) * _SALT
        numbers = np.arange(block.first_row, block.first_row + count, dtype=np.int64)
        return DistinctRows(hashes, numbers, exponents, masses, masses)

    def lowest(self, limit: int, block: Block, pool: ThreadPool) -> DistinctRows:
        """The block's `limit` distinct rows of lowest hash, among those that have weight."""
        rows = self.rows(block, pool)
        if block.weights is not None:
            rows = rows.at(np.flatnonzero(rows.masses > 0))
        # Hashes are uniform, so a cut spares most of the sorting. Copies may make it too low.
        share = 1.1 * (limit + 100) / max(len(rows.hashes), 1)
        while share < 1:
            low = rows.at(np.flatnonzero(rows.hashes < np.uint64(share * 2.0**64))).merged(limit)
            if len(low.hashes) == limit:
                return low
            share *= 1.2 * limit / (len(low.hashes) + 1)
        return rows.merged(limit)


def merge_rows(one: DistinctRows, other: DistinctRows, limit: int | None = None) -> DistinctRows:
    return DistinctRows._make(map(np.concatenate, zip(one, other, strict=True))).merged(limit)
