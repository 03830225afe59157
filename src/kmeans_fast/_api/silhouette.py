"""How much nearer each row lies to its own cluster than to the next."""

from dataclasses import dataclass
from functools import partial
from operator import add
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._engine import (
    PairLengths,
    ThreadPool,
)
from .._input import EUCLIDEAN, as_count
from .._rows import Rows
from .._runtime.progress import Callback, Progress
from .._sources import Block
from .._sources.members import Members
from .._types import Doubles, Hashes, Integers, Labels
from .labelled import Labelled
from .result import Result
from .strata import allotted, drawn_ranks, estimate, mean_of

# Seconds in a few columns, and minutes in hundreds. Beyond it, a call would seem to hang.
MOST_PAIRS = 20_000_000_000
# Sampled rows meet the points in batches, a pass for each. Larger ones read a file less often;
# smaller ones report progress sooner.
_LEAST_BATCH = 256
_BATCH_COST = 1 << 34
# Distances from rows to clusters that are held at a time.
_TABLE_VALUES = 1 << 21
# Keys that are sorted at a time. Ctrl-C cannot interrupt a single call to numpy.
_SORTED_KEYS = 1 << 20
_PHASE = "measuring"


@dataclass(frozen=True, eq=False, repr=False)
class Silhouette(Result):
    """The silhouettes of some or all rows, each from -1 to 1. Immutable.

    Attributes:
        mean: the mean over all rows; from a sample, an unbiased estimate of it.
        error: its standard error, if the rows are a sample; else 0.
        clusters: the clusters' labels, in rising order.
        by_cluster: the mean of each one's values; NaN for an empty cluster.
        rows: the rows that were measured, in rising order.
        labels: their labels.
        values: their silhouettes.
    """

    __module__ = "kmeans_fast"  # Pickles name the public place, which will not move.

    mean: float
    error: float
    clusters: NDArray[Any]
    by_cluster: Doubles
    rows: Integers
    labels: NDArray[Any]
    values: Doubles

    def __repr__(self) -> str:
        error = f", error={self.error:.2g}" if self.error else ""
        return (
            f"Silhouette(mean={self.mean:.4f}{error}, clusters={len(self.clusters)}, "
            f"rows={len(self.rows)})"
        )


def silhouette(
    points: Any,
    labels: Any,
    *,
    metric: str = EUCLIDEAN,
    sample: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | Callback | None = None,
) -> Silhouette:
    """Measure (b - a) / max(a, b) for each row, or 0 for a row that is alone in its cluster.

    Here a is the row's mean distance to the others in its cluster, and b its least mean distance to
    another cluster. The result has the same bits for any thread count, instruction set and order of
    the rows.

    Args:
        points: as for `fit`.
        labels: a number or a text for each row, or a result or fitted estimator that has them. Rows
            labelled -1 are left out.
        metric: "euclidean" or "cosine", which leaves zero rows out. By default, a result's own.
        sample: measure only this many rows, some of every cluster, each against all points. The
            Euclidean metric needs it above 20,000,000,000 pairs, which is 200,000 rows.
        seed: decides the sample.
        threads: as for `fit`.
        progress: as for `fit`. The one phase is "measuring".
    """
    seed = as_count(seed, "seed", 0)
    labelled = Labelled(points, labels, None, metric)
    groups, clusters = labelled.grouping
    if sample is not None:
        sample = as_count(sample, "sample", 2)
    elif labelled.metric == "euclidean":
        _check_pairs(int(np.count_nonzero(groups >= 0)))
    with Progress(progress) as reporter, labelled.opened(threads) as members:
        order, sizes = _fixed_order(members)
        if np.count_nonzero(sizes) < 2:
            raise ValueError("labels has only 1 cluster, but a silhouette needs 2 or more")
        rows, counts = order, sizes
        if sample is not None and sample < len(order):
            counts = allotted(sizes, sample)
            rows = order[drawn_ranks(sizes, counts, seed)]
        if members.source.spherical:
            values = _by_means(members, rows, reporter)
        elif len(rows) == len(order) and not members.source.is_sparse:
            values = _by_pairs(members, rows, sizes, reporter)
        else:
            values = _by_probes(members, rows, reporter)

        parts = np.split(values, np.cumsum(counts)[:-1])
        by_cluster, (mean, error) = np.array([*map(mean_of, parts)]), estimate(parts, sizes)
    rising = np.argsort(rows)
    rows = rows[rising]
    return Silhouette(
        mean, error, clusters, by_cluster, rows, clusters.take(groups[rows]), values[rising]
    )


def _check_pairs(count: int) -> None:
    if (pairs := count * (count - 1) // 2) > MOST_PAIRS:
        raise ValueError(
            f"points has {count:,} labelled rows, which make {pairs:,} pairs, but an exact "
            f"silhouette takes at most {MOST_PAIRS:,}; give sample, such as sample=10_000"
        )


def _fixed_order(members: Members) -> tuple[Integers, Integers]:
    """The rows that count, by cluster and then by hash, whatever order they came in; and the size
    of each cluster.
    """
    blocks = members.in_row_order(partial(_sorted_runs, members.cluster_count))
    runs = [run for own, _ in blocks for run in own]
    # Runs are merged one range of keys at a time, so that no single sort delays Ctrl-C for long.
    step = max(_SORTED_KEYS // len(runs), 1)
    borders = np.sort(np.concatenate([keys[step::step] for _, keys in runs]))[:: len(runs)]
    cuts = [[0, *keys.searchsorted(borders).tolist(), len(keys)] for _, keys in runs]
    sizes = np.sum([own for _, own in blocks], axis=0)
    order, done = np.empty(sizes.sum(), np.int64), 0
    for at in range(len(borders) + 1):
        here = [slice(*own[at : at + 2]) for own in cuts]
        rows, keys = (
            np.concatenate([run[part][own] for run, own in zip(runs, here, strict=True)])
            for part in (0, 1)
        )
        order[done : (done := done + len(rows))] = rows.take(np.argsort(keys, kind="stable"))
    return order, sizes


def _sorted_runs(
    cluster_count: int, block: Block, groups: Labels, pool: ThreadPool
) -> tuple[list[tuple[Integers, Hashes]], Integers]:
    """The block's rows that count, in runs that are sorted by their keys, and its cluster sizes."""
    rows, bits = np.flatnonzero(groups >= 0), np.uint64(cluster_count.bit_length())
    keys = groups[rows].astype(np.uint64) << (np.uint64(64) - bits)
    keys |= block.points.hashes(0, pool)[rows] >> bits
    runs = []
    for start in range(0, max(len(rows), 1), _SORTED_KEYS):
        order = start + np.argsort(keys[start : start + _SORTED_KEYS], kind="stable")
        runs.append((rows[order] + block.first_row, keys[order]))
    return runs, np.bincount(groups[rows], minlength=cluster_count)


def _ratios(own_sums: Doubles, own_sizes: NDArray[Any], nearest: Doubles) -> Doubles:
    own = own_sums / np.maximum(own_sizes - 1, 1)
    larger = np.maximum(own, nearest)
    ratios = np.zeros(len(own))
    np.divide(nearest - own, larger, out=ratios, where=(larger > 0) & (own_sizes > 1))
    return ratios


def _from_table(sums: Doubles, groups: Labels, sizes: Doubles) -> Doubles:
    """From each row's sum of distances to each cluster."""
    means = np.divide(sums, sizes, out=np.full_like(sums, np.inf), where=sizes > 0)
    own = np.arange(len(groups)), groups.astype(np.intp)
    means[own] = np.inf
    return _ratios(sums[own], sizes.take(groups), means.min(axis=1))


def _only(members: Members, rows: Integers) -> tuple[Members, Integers]:
    """The members with all other rows left out, and the place of each of `rows` among them."""
    groups = np.full_like(members.groups, -1)
    groups[rows] = members.groups[rows]
    places = np.empty(len(rows), np.int64)
    places[np.argsort(rows)] = np.arange(len(rows))
    return members._replace(groups=groups), places


def _fetched(members: Members, rows: Integers) -> Rows:
    wanted, places = _only(members, rows)
    first, *others = wanted.in_row_order(_rows_of)
    return first.followed_by(others)[places]


def _rows_of(block: Block, groups: Labels, pool: ThreadPool) -> Rows:
    return block.points if groups.min() >= 0 else block.points[groups >= 0]


def _by_pairs(members: Members, rows: Integers, sizes: Integers, reporter: Progress) -> Doubles:
    """All rows at once, so that each pair is measured only once."""
    lengths = PairLengths(_fetched(members, rows).dense(), np.cumsum(sizes).tolist())
    share = 0.0
    for step in range(lengths.steps):
        share += lengths.run(step, members.source.pool)
        reporter.step(_PHASE, round(share * len(rows)), len(rows))
    return _ratios(lengths.own, sizes.take(members.groups[rows]), lengths.nearest)


def _by_probes(members: Members, rows: Integers, reporter: Progress) -> Doubles:
    """Some rows against all points, which stay where they are."""
    source = members.source
    sizes, means = members.sizes_and_means()
    reaches = np.sqrt([spread.distances.max(initial=0) for spread in members.spreads(means)])
    probes, values = _fetched(members, rows), np.empty(len(rows))
    batch = max(_LEAST_BATCH, _BATCH_COST // (len(members.groups) * (probes.values_per_row + 16)))
    batch = min(batch, max(1, _TABLE_VALUES // len(means)))
    ready = probes.prepared(means, source.pool)
    for start in range(0, len(rows), batch):
        reporter.step(_PHASE, start, len(rows))
        here = slice(start, start + batch)
        # No distance to a cluster exceeds that to its mean plus its reach, and their sum is at
        # least half as large. The margin covers rounding, and the floor squares that underflow.
        bounds = 1.01 * (np.sqrt(probes[here].all_distances(ready, source.pool)) + reaches)
        powers = np.ldexp(1.0, np.frexp(bounds + 1e-158)[1])
        low, high = members.fold(partial(_probe, probes[here], powers), add)
        sums = (low * 2.0**-52 + high * 2.0**-26) * powers
        values[here] = _from_table(sums, members.groups[rows[here]], sizes)
    reporter.step(_PHASE, len(rows), len(rows))
    return values


def _probe(
    probes: Rows, powers: Doubles, block: Block, groups: Labels, pool: ThreadPool
) -> NDArray[np.uint64]:
    return block.points.summed_lengths(probes, powers, groups, pool)


def _by_means(members: Members, rows: Integers, reporter: Progress) -> Doubles:
    """The cosine distance is half the squared distance between unit rows, so it needs no pairs.

    A row's squared distances to a cluster sum to size × that to the mean, plus the scatter.
    """
    reporter.step(_PHASE, 0, len(rows))
    sizes, means = members.sizes_and_means()
    scatters = np.array([float(spread.scatter) for spread in members.spreads(means)])
    wanted, places = _only(members, rows)
    pieces = wanted.in_row_order(partial(_cosine_values, sizes, means, scatters))
    reporter.step(_PHASE, len(rows), len(rows))
    values: Doubles = np.concatenate(pieces)[places]
    return values


def _cosine_values(
    sizes: Doubles,
    means: Doubles,
    scatters: Doubles,
    block: Block,
    groups: Labels,
    pool: ThreadPool,
) -> Doubles:
    rows = np.flatnonzero(groups >= 0)
    values, ready = np.empty(len(rows)), block.points.prepared(means, pool)
    step = max(1, _TABLE_VALUES // max(len(means), block.points.values_per_row))
    for start in range(0, len(rows), step):
        here = rows[start : start + step]
        sums = block.points[here].all_distances(ready, pool) * sizes + scatters
        values[start : start + step] = _from_table(sums, groups[here], sizes)
    return values
