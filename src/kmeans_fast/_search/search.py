"""The search for good centroids, from the sample to the last breath."""

from itertools import count
from random import Random

from .._input import check_not_vanishing
from .._progress import Progress
from .._sources import Source
from .._summary import Summary
from .._types import Doubles
from .breathing import Breathing
from .finishing import refuse_too_few
from .rows import Scales
from .sample import draw_sample
from .seeding import count_distinct, seed_centroids


class Search:
    """Holds a sample that is large enough for up to `most` clusters."""

    def __init__(
        self, source: Source, summary: Summary, most: int, seed: int, progress: Progress
    ) -> None:
        check_not_vanishing(summary.largest)
        self.source, self.progress = source, progress
        # Python promises that random() gives the same numbers in every version.
        self.random = Random(seed)
        passes = count()
        self.sample = draw_sample(
            source,
            summary,
            Scales.of(summary, seed),
            most,
            self.random,
            lambda: progress.step("sampling", next(passes), None),
        )

    def distinct(self, limit: int) -> int:
        """The number of distinct rows, up to `limit`, which is at most one above `most`."""
        if not self.sample.complete:
            return limit
        return count_distinct(self.sample.points, limit, self.source.team)

    def best(self, clusters: int) -> Doubles:
        if (distinct := self.distinct(clusters)) < clusters:
            refuse_too_few(distinct, clusters)
        points, weights, _ = self.sample
        team, spherical = self.source.team, self.source.spherical
        self.progress.step("seeding", 0, None)
        seeds = seed_centroids(points, weights, clusters, self.random, team)
        if clusters == 1:
            return seeds
        depth = Breathing.depth(clusters)
        breathing = Breathing(self.sample, seeds, clusters + depth, spherical, self.random, team)
        return breathing.search(depth, lambda done: self.progress.step("searching", done, None))
