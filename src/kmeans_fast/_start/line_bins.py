"""One column in bins: what stands in for values that are too many to hold."""

from functools import partial
from typing import NamedTuple

import numpy as np

from .._engine import Grid, Sums, ThreadPool, tally, update
from .._sources import Block, Source
from .._types import Doubles, Integers
from .line_optimum import Units
from .line_values import sorted_rows
from .shares import scaled


class Bins(NamedTuple):
    """Those that have weight, in rising order."""

    lows: Doubles  # the least value in each
    highs: Doubles
    means: Doubles
    weights: Doubles

    @staticmethod
    def of(source: Source, edges: Doubles) -> "Bins":
        """Take one pass. Each of the rising `edges` starts a bin."""
        sums, lows, highs = source.fold(partial(_fill, source.summary.grid(), edges), _merge)
        means = np.zeros((len(lows), 1))
        update(sums, means, False, source.pool, True)
        used = lows <= highs
        lows, highs, weights = lows[used], highs[used], np.array(sums.sizes(), np.float64)[used]
        return Bins(lows, highs, np.clip(means[used, 0], lows, highs), weights)

    def ends(self) -> tuple[Doubles, Doubles]:
        """Values and weights, with each bin's weight shared by its ends so that its mean stays."""
        widths = self.highs - self.lows
        shares = np.full((2, len(widths)), 0.5)
        reaches = [self.highs - self.means, self.means - self.lows]
        np.divide(reaches, widths, out=shares, where=widths > 0)
        return np.stack([self.lows, self.highs], axis=1).ravel(), (shares * self.weights).T.ravel()

    def doubts(self, units: Units) -> Doubles:
        """The most error that can lie within each bin: that of its ends about its mean."""
        rounding = np.spacing(np.abs(self.means)) * (self.lows < self.highs)
        leads, trails = self.means - self.lows + rounding, self.highs - self.means + rounding
        return units.weights(self.weights) * units.values(leads) * units.values(trails)

    def finer_edges(self, doubts: Doubles, more: int) -> Doubles:
        """Edges for about `more` further bins, which go where the doubts are."""
        wide = self.lows < self.highs
        # Cutting a bin in p leaves 1 / p³ of its doubt in each piece.
        thirds = np.frexp(np.maximum(doubts[wide], 5e-324))[1] // 3
        shares = scaled(1.0, np.maximum(thirds - thirds.max() + 20, -1)).astype(np.int64)
        pieces = shares * more // int(shares.sum()) + 1
        inner = even_edges(self.lows[wide], self.highs[wide], pieces)
        # With its highest value set apart, even a bin of two neighbouring doubles is divided.
        return np.unique(np.concatenate([self.lows, inner, self.highs[wide][pieces > 1]]))


def even_edges(lows: Doubles, highs: Doubles, pieces: Integers) -> Doubles:
    """The starts of the equal pieces of each range."""
    steps = np.arange(pieces.sum()) - np.repeat(np.cumsum(pieces) - pieces, pieces)
    edges: Doubles = np.repeat(lows, pieces) + steps * np.repeat((highs - lows) / pieces, pieces)
    return edges


class _Filled(NamedTuple):
    sums: Sums
    lows: Doubles
    highs: Doubles


def _fill(grid: Grid, edges: Doubles, block: Block, pool: ThreadPool) -> _Filled:
    values, weights = sorted_rows(block)
    borders = np.concatenate([[0], np.searchsorted(values, edges[1:]), [len(values)]])
    counts, sums = np.diff(borders), Sums(grid, len(edges), 1)
    if len(values):
        labels = np.repeat(np.arange(len(edges), dtype=np.int32), counts)
        tally(sums, values.reshape(-1, 1), weights, labels, pool)
    lows, highs, used = np.full(len(edges), np.inf), np.full(len(edges), -np.inf), counts > 0
    lows[used], highs[used] = values[borders[:-1][used]], values[borders[1:][used] - 1]
    return _Filled(sums, lows + 0.0, highs + 0.0)


def _merge(one: _Filled, other: _Filled) -> _Filled:
    lows, highs = np.minimum(one.lows, other.lows), np.maximum(one.highs, other.highs)
    return _Filled(one.sums + other.sums, lows, highs)
