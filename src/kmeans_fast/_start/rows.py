"""Distinct rows in the order of their hashes: the data, without its row order or copies."""

from dataclasses import dataclass
from hashlib import blake2b
from math import frexp
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._engine import Team, hash_rows
from .._sources import Block
from .._sources.summary import WHOLE_WEIGHT_LIMIT, Summary
from .._types import Hashes, Integers
from .kept import Kept, head, joined, take


@dataclass(frozen=True)
class Scales:
    """Gives each row a hash, and its weight as a whole number: its mass.

    Whole numbers add up exactly, in any order. Weights that are not whole are scaled by a power of
    two and rounded up, which steers the search only; results use the weights themselves.
    """

    key: int
    mass_exponent: int

    @staticmethod
    def of(summary: Summary, seed: int) -> "Scales":
        key = int.from_bytes(blake2b(hex(seed).encode(), digest_size=8).digest())
        if summary.whole_weights:
            return Scales(key, 0)
        return Scales(key, WHOLE_WEIGHT_LIMIT.bit_length() - 3 - frexp(summary.total_weight)[1])

    def hashes(self, block: Block, team: Team) -> Hashes:
        return hash_rows(block.points, self.key, team)

    def masses(self, block: Block) -> Integers:
        if block.weights is None:
            return np.ones(len(block.points), np.int64)
        with np.errstate(under="ignore"):
            scaled = np.ceil(np.ldexp(block.weights, self.mass_exponent)).astype(np.int64)
        return np.maximum(scaled, block.weights > 0)


class DistinctRows(NamedTuple):
    """Rows with one hash count as one row; two that differ share one with a chance of 2^-64."""

    hashes: Hashes
    masses: Integers
    points: Kept

    def first(self, count: int) -> "DistinctRows":
        return DistinctRows(self.hashes[:count], self.masses[:count], head(self.points, count))


def distinct_rows(
    points: Kept,
    hashes: Hashes,
    masses: Integers,
    chosen: NDArray[np.intp],
    limit: int | None = None,
) -> DistinctRows:
    """The first `limit` of the chosen rows by hash, with the masses of copies added up."""
    order = chosen[np.argsort(hashes[chosen])]
    ordered = hashes[order]
    is_new = np.ones(len(order), bool)
    is_new[1:] = ordered[1:] != ordered[:-1]
    starts = np.flatnonzero(is_new)
    totals = np.add.reduceat(masses[order], starts)[:limit]
    starts = starts[:limit]
    # Copies may differ in the sign of a zero, which `take` drops.
    return DistinctRows(ordered[starts], totals, take(points, order[starts]))


def merge_rows(one: DistinctRows, other: DistinctRows, limit: int | None = None) -> DistinctRows:
    hashes = np.concatenate([one.hashes, other.hashes])
    masses = np.concatenate([one.masses, other.masses])
    points = joined(one.points, other.points)
    return distinct_rows(points, hashes, masses, np.arange(len(hashes)), limit)


def lowest_rows(scales: Scales, limit: int, block: Block, team: Team) -> DistinctRows:
    """The block's `limit` distinct rows of lowest hash, among those that have weight."""
    hashes, masses = scales.hashes(block, team), scales.masses(block)
    present = masses > 0
    # Hashes are uniform, so a cut spares most of the sorting. Copies may make it too low.
    share = 1.1 * (limit + 100) / len(hashes)
    while share < 1:
        chosen = np.flatnonzero(present & (hashes < np.uint64(share * 2.0**64)))
        rows = distinct_rows(block.points, hashes, masses, chosen, limit)
        if len(rows.hashes) == limit:
            return rows
        share *= 1.2 * limit / (len(rows.hashes) + 1)
    return distinct_rows(block.points, hashes, masses, np.flatnonzero(present), limit)
