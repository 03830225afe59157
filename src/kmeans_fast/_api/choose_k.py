"""Choosing the number of clusters: cluster for each count, and judge the counts together."""

from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import Any

import numpy as np

from .._input import (
    as_count,
    as_effort,
    as_integer,
    check_metric,
    column_names,
    skips_missing,
)
from .._runtime.progress import Callback, Progress
from .._sources import Opened, Source
from .._sources.summary import rounded
from .._start import Search
from .choice import Choice
from .criterion import LEAST_BEND, bends, lie_apart, log_steps, root_steps, scores
from .fits import beyond, fit_all
from .kept import Fit
from .pipeline import Outcome
from .valleys import has_valleys


def choose_k(
    points: Any,
    candidates: Iterable[int] = range(2, 21),
    *,
    effort: str = "normal",
    weights: Any = None,
    metric: str = "euclidean",
    missing: str = "refuse",
    seed: int = 0,
    threads: int | None = None,
    progress: bool | Callback | None = None,
) -> Choice:
    """Cluster the points for each candidate count, and pick the one that stands out most.

    That is where the inertia bends most. `clear` says whether the points fall into natural groups.
    If they do not, the count is only a convenient cut, or 1 if that is among the candidates.

    Candidates above 1 must be below the count of distinct points; others are left out. The
    remaining arguments are those of `fit`.
    """
    check_metric(metric)
    how_hard = as_effort(effort)
    skips = skips_missing(missing)
    seed = as_count(seed, "seed", 0)
    wanted = _checked_candidates(candidates)
    with (
        Progress(progress) as reporter,
        Opened(points, weights, metric == "cosine", threads, True, skips) as source,
    ):
        most = beyond(wanted)[-1]
        search = Search(source, most, seed, reporter, how_hard)
        distinct = min(search.distinct(most + 1), source.summary.row_count)
        wanted = _scorable(wanted, distinct)
        fits, distinct = fit_all(source, search, wanted, distinct, reporter)
        wanted = _scorable(wanted, distinct)

        unequal = search.unequal
        del search
        scored = _scored(source, fits, wanted, unequal, seed)
        k = wanted[int(np.argmax(scored))]
        outcome = Outcome(fits[k].resumed(source), fits[k].inertia)
        reporter.step("choosing", len(wanted), len(wanted))
        clustering = outcome.clustering(column_names(points))
        inertias = [rounded(fits[count].inertia, "the inertia") for count in wanted]
        return Choice(
            k=k,
            clustering=clustering,
            candidates=np.array(wanted, np.int64),
            scores=np.array(scored),
            inertias=np.array(inertias),
            at_edge=k == wanted[-1] or k == wanted[0] > 2,
            clear=max(scored) > 1,
            _centroids=tuple(fits[count].centroids for count in wanted),
        )


def _scored(
    source: Source, fits: dict[int, Fit], wanted: list[int], unequal: int | None, seed: int
) -> list[float]:
    counts, inertias = [*fits], [fit.inertia for fit in fits.values()]
    sharp, faint = (
        dict(zip(counts, bends(counts, inertias, steps(counts)), strict=True))
        for steps in (log_steps, root_steps)
    )

    def stands_out(k: int) -> bool:
        # Only a sharp bend is worth the passes that judge its clusters.
        return sharp[k] > LEAST_BEND and lie_apart(fits[k].resumed(source), unequal)

    scored = scores(
        [sharp[k] if stands_out(k) else None for k in wanted], [faint[k] for k in wanted]
    )
    best = int(np.argmax(scored))
    if 0 < scored[best] < 1 and has_valleys(source, seed):
        scored[best] += 1
    if wanted[0] == 1:
        scored[0] = 1.0
    return scored


def _scorable(wanted: Sequence[int], distinct: int) -> list[int]:
    if kept := list(takewhile(lambda k: k == 1 or k < distinct, wanted)):
        return kept
    raise ValueError(
        "no value in candidates can be scored: the score needs k = 1 or k < distinct points, "
        f"and points has {distinct}"
    )


def _checked_candidates(candidates: Iterable[int]) -> Sequence[int]:
    """Those from 1 up, in rising order."""
    counts: Sequence[int]
    if isinstance(candidates, range):  # It may be huge, to say that there is no upper limit.
        counts = candidates if candidates.step > 0 else candidates[::-1]
        counts = counts[max(0, -((counts.start - 1) // counts.step)) :]
    elif isinstance(candidates, Iterable) and getattr(candidates, "ndim", None) != 0:
        named = ((f"candidates[{place}]", k) for place, k in enumerate(candidates))
        counts = sorted(k for k in {as_integer(k, name) for name, k in named} if k >= 1)
    else:
        raise TypeError(
            f"candidates must be counts of clusters, such as range(2, 21), not {candidates!r}"
        )
    if not counts:
        raise ValueError("candidates has no count of 1 or more")
    return counts
