"""The one way from points to a clustering: start, then refine."""

from fractions import Fraction
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from .._input import Sizes
from .._input.effort import Effort
from .._refine import Converge, Finish, FinishWithin, Lloyd, Refine
from .._runtime.progress import Progress
from .._sources import Source
from .._sources.summary import rounded
from .._start import Given, Searched, Start
from .clustering import Clustering
from .kept import Fit


class Outcome(NamedTuple):
    """A finished run. Its labels may cost a pass, so only `clustering` asks for them."""

    lloyd: Lloyd
    inertia: Fraction

    def clustering(self, columns: tuple[Any, ...] | None = None) -> Clustering:
        lloyd = self.lloyd
        counts = np.int64 if lloyd.source.summary.weights is None else np.float64
        return Clustering(
            centroids=lloyd.centroids,
            labels=lloyd.run.labels(),
            sizes=np.array(lloyd.sums.sizes(), counts),
            inertia=rounded(self.inertia, "the inertia"),
            iterations=len(lloyd.moved),
            converged=lloyd.converged,
            moved=np.array(lloyd.moved, counts),
            metric="cosine" if lloyd.source.spherical else "euclidean",
            columns=columns,
        )


class Pipeline(NamedTuple):
    start: Start
    refine: Refine
    rival: "Pipeline | None" = None  # It is run too, and the lower inertia wins.

    @staticmethod
    def from_count(
        clusters: int, seed: int, effort: Effort, converge: Converge, sizes: Sizes | None = None
    ) -> "Pipeline":
        rival = None
        if effort.rival is not None:
            rival = Pipeline.from_count(clusters, seed, effort.rival, converge, sizes)
        finish: Refine = Finish(converge, effort)
        if sizes is not None:
            finish = FinishWithin(converge, sizes, effort, seed)
        return Pipeline(Searched(clusters, seed, effort), finish, rival)

    @staticmethod
    def from_centroids(centroids: Any, name: str, refine: Refine) -> "Pipeline":
        return Pipeline(Given(centroids, name), refine)

    def run(self, source: Source, progress: Progress) -> Outcome:
        beginning = self.start(source, progress)
        lloyd, rival = self.refine(source, beginning, progress), self.rival
        if beginning.again is None:
            outcome = Outcome(lloyd, lloyd.inertia())
        else:
            inertia, reach = lloyd.inertia_and_reach()
            outcome = Outcome(lloyd, inertia)
            if reach > beginning.reach:
                rival = self._replace(start=beginning.again)
        if rival is None:
            return outcome
        del beginning
        if not source.holds_two_runs:
            kept = Fit.of(*outcome)
            del lloyd, outcome
            if (other := rival.run(source, progress)).inertia < kept.inertia:
                return other
            del other
            return Outcome(kept.resumed(source), kept.inertia)
        return min(outcome, rival.run(source, progress), key=attrgetter("inertia"))
