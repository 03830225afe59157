"""The start from a count: a search on a sample of the points."""

from dataclasses import dataclass
from itertools import count
from math import inf

import numpy as np

from .._input import check_not_vanishing, refuse_too_few
from .._input.effort import NORMAL, Effort
from .._refine import Beginning, has_cheap_rounds
from .._runtime.progress import Progress
from .._sources import Source
from .._types import Labels
from .line import Column
from .sample import Remote, draw_sample

# The rows that the search has not seen get a poor guess, which slows their rounds.
_LEAST_GUESSED_SHARE = 0.95
# A row at this multiple of the largest squared distance in the sample shows a group that the sample
# lacks. A lower one finds small groups nearer to the others, and more often searches again in vain.
_REMOTE_RATIO = 4


class Search:
    """Holds enough of the points for up to `most` clusters."""

    def __init__(
        self,
        source: Source,
        most: int,
        seed: int,
        progress: Progress,
        effort: Effort = NORMAL,
        remote: Remote | None = None,
    ) -> None:
        check_not_vanishing(source.summary.largest)
        source.check_room(min(most, source.summary.row_count))
        self.effort, self.column = effort, None
        if source.width == 1 and not source.spherical:
            self.column = Column(source, most, effort.extra_swaps > 0, progress)
            self.known: int | None = self.column.distinct
            # The count of unequal rows, if the search holds them all.
            self.unequal = self.known if self.column.bins is None else None
            return
        passes = count()
        is_brief = not effort.converges and has_cheap_rounds(most, source.width)
        sample = draw_sample(
            source,
            most,
            seed,
            is_brief,
            lambda: progress.step("sampling", next(passes), None),
            remote,
        )
        self.known = sample.count_distinct(source) if len(sample.places) <= most else None
        self.unequal = len(sample.places) if sample.is_complete else None
        self.searcher = sample.searcher(source)
        self.places, self.row_count = sample.places, source.summary.row_count
        self.seed, self.may_lack_groups = seed, not sample.is_complete and remote is None
        self.is_in_place = source.in_memory() is not None

    def distinct(self, limit: int) -> int:
        """The number of distinct rows, up to `limit`, which is at most one above `most`."""
        return min(limit, self.known or limit)

    def begin(self, clusters: int, progress: Progress) -> Beginning:
        """Each call goes on from the clusters of the last, and asks for no fewer."""
        if (distinct := self.distinct(clusters)) < clusters:
            refuse_too_few(distinct, clusters)
        if self.column is not None:
            return Beginning(self.column.best(clusters, progress))
        means = self.searcher.find(clusters, self.effort, progress.step)
        # If no distance was left to split, the repeats are refilled from all the points.
        if len(means) < clusters:
            return Beginning(np.resize(means, (clusters, means.shape[1])))
        if not self.may_lack_groups or (reach := self.searcher.largest_square()) == inf:
            return Beginning(means, self._guesses())
        reach *= _REMOTE_RATIO
        again = Searched(clusters, self.seed, self.effort, Remote(means.copy(), reach))
        return Beginning(means, self._guesses(), reach, again)

    def _guesses(self) -> Labels | None:
        if not self.is_in_place or len(self.places) < _LEAST_GUESSED_SHARE * self.row_count:
            return None
        if (labels := self.searcher.labels()) is None:
            return None
        guesses = np.zeros(self.row_count, np.int32)
        guesses[self.places] = labels
        return guesses


@dataclass(frozen=True)
class Searched:
    """The start from a count."""

    clusters: int
    seed: int
    effort: Effort
    remote: Remote | None = None  # rows that the sample must have

    def __call__(self, source: Source, progress: Progress) -> Beginning:
        search = Search(source, self.clusters, self.seed, progress, self.effort, self.remote)
        return search.begin(self.clusters, progress)
