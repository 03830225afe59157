"""Choosing the number of clusters by the Calinski–Harabasz score."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import takewhile
from math import inf
from operator import add
from sys import float_info
from typing import Any

import numpy as np

from .._engine import Team, exact_total
from .._input import TooFewPointsError, as_count, as_integer, check_metric, column_names
from .._refine import Converge, Finish, Lloyd, one_cluster
from .._runtime.progress import Callback, Progress
from .._sources import Block, Opened, Source
from .._sources.summary import exact_fraction, rounded
from .._start import Growing, Search
from .._types import Doubles, Integers
from .clustering import Clustering
from .pipeline import Pipeline
from .result import Result


@dataclass(frozen=True, eq=False, repr=False)
class Choice(Result):
    """The best number of clusters, with the curves behind it. Immutable.

    Attributes:
        k: the candidate with the highest score; of equal ones, the smallest.
        clustering: its clustering.
        candidates: those that could be scored, in rising order.
        scores: each one's Calinski–Harabasz score.
        inertias: each one's inertia.
        at_edge: whether k is the first or last candidate.
    """

    __module__ = "kmeans_fast"  # Pickles name the public place, which will not move.

    k: int
    clustering: Clustering
    candidates: Integers
    scores: Doubles
    inertias: Doubles
    at_edge: bool

    def __repr__(self) -> str:
        edge = ", at the edge of the candidates" if self.at_edge else ""
        return (
            f"Choice(k={self.k} of {self.candidates[0]} to {self.candidates[-1]}, "
            f"score={self.scores.max():.6g}{edge})"
        )


def choose_k(
    points: Any,
    candidates: Iterable[int] = range(2, 21),
    *,
    weights: Any = None,
    metric: str = "euclidean",
    seed: int = 0,
    threads: int | None = None,
    progress: bool | Callback | None = None,
) -> Choice:
    """Cluster the points for each candidate count, and pick the best Calinski–Harabasz score.

    The score needs 2 <= k < distinct points; other candidates are left out. The remaining
    arguments are those of `fit`.
    """
    check_metric(metric)
    seed = as_count(seed, "seed", 0)
    wanted = _checked_candidates(candidates)
    with (
        Progress(progress) as reporter,
        Opened(points, weights, metric == "cosine", threads, flat=True) as source,
    ):
        search = Search(source, wanted[-1], seed, reporter)
        distinct = search.distinct(wanted[-1] + 1)
        wanted = list(takewhile(lambda k: k < distinct, wanted))
        score_of, growing = _Score(source), Growing(search)
        rows: list[tuple[int, float, float]] = []
        best, best_score = None, -inf
        silent = Progress(False)  # One bar for all the candidates is enough.
        for done, k in enumerate(wanted):
            reporter.step("choosing", done, len(wanted))
            try:
                outcome = Pipeline(growing.to(k), Finish(Converge())).run(source, silent)
            except TooFewPointsError as error:  # Some rows differ by rounding alone.
                distinct = error.distinct
                break
            score = score_of(*outcome)
            rows.append((k, score, rounded(outcome.inertia, "the inertia")))
            if score > best_score:
                best, best_score = outcome.clustering(column_names(points)), score
        if best is None:
            raise ValueError(
                "no value in candidates can be scored: the score needs 2 <= k < distinct points, "
                f"and points has {distinct}"
            )
        reporter.step("choosing", len(wanted), len(wanted))
    counts, scores, inertias = zip(*rows, strict=True)
    k = len(best.centroids)
    at_edge = k in (counts[0], counts[-1])
    return Choice(
        k, best, np.array(counts, np.int64), np.array(scores), np.array(inertias), at_edge
    )


def _checked_candidates(candidates: Iterable[int]) -> Sequence[int]:
    """Those from 2 up, in rising order."""
    counts: Sequence[int]
    if isinstance(candidates, range):  # It may be huge, to say that there is no upper limit.
        counts = candidates if candidates.step > 0 else candidates[::-1]
        counts = counts[max(0, -((counts.start - 2) // counts.step)) :]
    elif isinstance(candidates, Iterable) and getattr(candidates, "ndim", None) != 0:
        named = ((f"candidates[{place}]", k) for place, k in enumerate(candidates))
        counts = sorted(k for k in {as_integer(k, name) for name, k in named} if k >= 2)
    else:
        raise TypeError(
            f"candidates must be counts of clusters, such as range(2, 21), not {candidates!r}"
        )
    if not counts:
        raise ValueError("candidates has no count of 2 or more, which the score needs")
    return counts


class _Score:
    """(between / (k - 1)) / (within / (n - k)), from exact sums of squares about the means."""

    def __init__(self, source: Source) -> None:
        self.count = source.summary.total_weight
        if source.summary.weights is not None:
            self.count = exact_fraction(source.fold(_observations, add))
        self.scatter = one_cluster(source).inertia()

    def __call__(self, lloyd: Lloyd, inertia: Fraction) -> float:
        are_means = lloyd.converged and not lloyd.source.spherical
        within = inertia if are_means else lloyd.inertia(lloyd.means())
        if within == 0:
            return inf
        k = len(lloyd.centroids)
        score = (self.scatter - within) * (self.count - k) / (within * (k - 1))
        return float(score) if score <= float_info.max else inf


def _observations(block: Block, team: Team) -> int:
    """A weight counts as so many points, but as one at least: shares of 1 are no sample size."""
    assert block.weights is not None
    return exact_total(np.maximum(block.weights, block.weights > 0))
