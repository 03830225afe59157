"""The weighted rows that the search runs on: all distinct rows if they are few, else a draw.

The sample is the same for any order or chunking of the rows, and for a weight as for copies. Its
own order is that of the hashes, so the search may use positions and rounded sums freely.
"""

from collections.abc import Callable
from functools import partial
from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from .._engine import Searcher, ThreadPool
from .._input.effort import QUICK
from .._rows import Rows
from .._sources import Block, Source
from .._types import Doubles, Hashes, Integers
from .distinct import DistinctRows, Hasher, merge_rows
from .importance import draw_rows
from .shares import as_shares

# More rows find better centroids and leave less to the run on all points, in more time and memory.
_LEAST_ROWS_PER_CLUSTER = 128
_MOST_ROWS_PER_CLUSTER = 8192
_CHEAP_ROWS = 1 << 17
_CHEAP_VALUES = 1 << 26
# On thin rows, the search's sweeps cost about as much as Lloyd's rounds, and gain far more.
_THIN_ROWS = 1 << 20
_BRIEF_ROWS_PER_CLUSTER = 32
_LEAST_BRIEF_ROWS = 8192
# The pilot only has to tell ordinary rows from remote ones.
_MOST_PILOT_CLUSTERS = 128
_PILOT_ROWS_PER_CLUSTER = 16
# Two values that differ, and are zero or above this, differ by enough for a nonzero square.
_SAFE_MAGNITUDE = 1e-140


class Sample(NamedTuple):
    points: Rows  # They hold the sample among others.
    places: Integers
    weights: Doubles
    key: int  # for random choices
    is_complete: bool  # whether it has every distinct row

    def count_distinct(self, source: Source) -> int | None:
        """Of all the points, if the sample tells."""
        if not self.is_complete:
            return None
        rows = self.points[self.places]
        if rows.survey(source.pool)[1] > _SAFE_MAGNITUDE:
            return len(np.unique(rows.hashes(self.key, source.pool)))
        return len(np.unique(rows.labels(rows.dense().astype(np.float64), source.pool)))

    def searcher(self, source: Source) -> Searcher:
        # Unlike sum, cumsum adds in the same order on every CPU.
        shares = as_shares(self.weights, self.weights.cumsum()[-1])
        return Searcher(
            self.points.native, self.places, shares, source.spherical, self.key, source.pool
        )


class Remote(NamedTuple):
    """The rows whose squared distance from all of these centroids is above `reach`."""

    centroids: Doubles
    reach: float

    def lowest(self, hasher: Hasher, limit: int, block: Block, pool: ThreadPool) -> DistinctRows:
        """As Hasher.lowest, among these rows alone."""
        labels = block.points.labels(self.centroids, pool)
        places = np.flatnonzero(block.points.measure(labels, self.centroids, pool) > self.reach)
        weights = None if block.weights is None else block.weights[places]
        rows = hasher.lowest(limit, Block(block.points[places], weights, 0), pool)
        return rows._replace(numbers=places[rows.numbers] + block.first_row)


def sample_size(clusters: int, width: int) -> int:
    cheap = min(_CHEAP_ROWS, _CHEAP_VALUES // width, _MOST_ROWS_PER_CLUSTER * max(clusters, 2))
    return max(_LEAST_ROWS_PER_CLUSTER * clusters, cheap)


def draw_sample(
    source: Source,
    clusters: int,
    seed: int,
    is_brief: bool,
    report: Callable[[], None],
    remote: Remote | None = None,
) -> Sample:
    """A brief one takes a few rows as they come, in one pass. `report` is called before each.

    The `remote` rows are added to the draw, up to as many as it has.
    """
    key = int.from_bytes(blake2b(hex(seed).encode(), digest_size=8).digest())
    hasher = Hasher(key, source.summary.whole_weights)
    size = sample_size(clusters, source.width)
    if source.is_thin:
        size = max(size, _THIN_ROWS)
    if is_brief:
        size = max(_BRIEF_ROWS_PER_CLUSTER * clusters, _LEAST_BRIEF_ROWS)
    limit = min(size, source.summary.row_count) + 1
    report()
    merge: Callable[[DistinctRows, DistinctRows], DistinctRows] = partial(merge_rows, limit=limit)
    rows = source.fold(partial(hasher.lowest, limit), merge)
    if (is_complete := len(rows.hashes) <= size) or (is_brief and remote is None):
        return Sample(*_find(source, key, rows), rows.weights(), key, is_complete)

    if is_brief:  # It has all rows up to its last hash, and they stand for the others.
        copies = np.full(len(rows.hashes), 2**64 / (int(rows.hashes[-1]) + 1))
    else:
        rough_count = min(clusters, _MOST_PILOT_CLUSTERS)
        rows = rows.at(slice(_PILOT_ROWS_PER_CLUSTER * rough_count))
        pilot = Sample(*_find(source, key, rows), rows.weights(), key, False)
        rough = pilot.searcher(source).find(rough_count, QUICK, lambda *_: None)
        rows, copies = draw_rows(source, hasher, rough, size, report)
    if remote is not None:
        report()
        added = source.fold(partial(remote.lowest, hasher, limit), merge)
        added = added.at(np.flatnonzero(~np.isin(added.hashes, rows.hashes)))
        order = np.argsort(np.append(rows.hashes, added.hashes))
        rows, copies = merge_rows(rows, added), np.append(copies, np.ones(len(added.hashes)))[order]
    return Sample(*_find(source, key, rows), rows.weights() * copies, key, False)


def _find(source: Source, key: int, rows: DistinctRows) -> tuple[Rows, Integers]:
    """Rows that include these, and their places among them."""
    if (points := source.in_memory()) is not None:
        return points, rows.numbers
    # By hash, not by number: a partition that was lost may have come back in another order.
    wanted = rows.value_hashes()
    found, pieces = source.fold(partial(_pick, key, np.unique(wanted)), _join)
    if not np.isin(wanted, found).all():
        raise ValueError("points changed while they were being read")
    order = np.argsort(found)
    return pieces[0].followed_by(pieces[1:]), order[np.searchsorted(found[order], wanted)]


# The hashes of some rows, and those rows in pieces.
_Picked = tuple[Hashes, list[Rows]]


def _pick(key: int, wanted: Hashes, block: Block, pool: ThreadPool) -> _Picked:
    hashes, places = np.unique(block.points.hashes(key, pool), return_index=True)
    is_wanted = wanted[np.searchsorted(wanted[:-1], hashes)] == hashes
    return hashes[is_wanted], [block.points[places[is_wanted]]]


def _join(one: _Picked, other: _Picked) -> _Picked:
    is_new = ~np.isin(other[0], one[0], assume_unique=True)
    return np.append(one[0], other[0][is_new]), [
        *one[1],
        other[1][0].followed_by(other[1][1:])[is_new],
    ]
