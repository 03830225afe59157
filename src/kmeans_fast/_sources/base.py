"""What the algorithms need of points, wherever those are kept: passes over blocks of rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, TypeVar

from .._engine import Sums, ThreadPool
from .._rows import Rows
from .._types import Doubles, Integers, Labels
from .block import Block
from .columns import Fold, within_dense_columns
from .nearest import Finder
from .summary import Summary, merge_summaries, summarise_block

Result = TypeVar("Result")
Visit = Callable[[Block, ThreadPool], Result]
LabelledVisit = Callable[[Block, Labels, ThreadPool], Result]
Combine = Callable[[Result, Result], Result]


class Run(ABC):
    """The shards of a source: what is remembered of its rows from round to round."""

    @abstractmethod
    def assign(self, centroids: Doubles, sums: Sums) -> None:
        """Label every row, and record in `sums` how that differs from the previous labels.

        There are as many centroids in each call. The caller changes them in place afterwards.
        """

    def assign_updated(self, centroids: Doubles, sums: Sums) -> None:
        """As assign, if since the last call only updates from these sums moved the centroids."""
        self.assign(centroids, sums)

    @abstractmethod
    def fold(self, visit: LabelledVisit[Result], combine: Combine[Result]) -> Result:
        """As Source.fold, with each block's latest labels."""

    def run_rounds(self, centroids: Doubles, sums: Sums, spherical: bool, limit: int) -> bool:
        """On a new run, make all rounds in one go if that is quicker. Return whether it did."""
        return False

    def suggest(self, guesses: Labels) -> None:  # noqa: B027 (they only save time)
        """Before the first round: a label for each row, of which most are right."""

    def renumber(self, order: Integers) -> bool:
        """Take the labels over to the latest `centroids[order]`, if it is known that no tie would
        go another way. Return whether it did.
        """
        return False

    @abstractmethod
    def labels(self) -> Any:
        """The latest labels of all rows, as users get them. A later round may change them."""


class Source(ABC):
    """Points and their weights, for the length of one call."""

    width: int
    spherical: bool
    pool: ThreadPool
    _summary: Summary | None = None
    is_sparse = False  # whether its rows are stored as nonzeros
    holds_two_runs = True  # whether a second run may start while the first is still held
    is_thin = False  # whether work on their dense form would be out of all proportion

    def check_room(self, clusters: int) -> None:  # noqa: B027 (dense centroids are as small as rows)
        """Refuse this many centroids if memory could not hold them."""

    def assume_width(self, width: int) -> None:  # noqa: B027 (most rows have a width of their own)
        """Take this one if every row is a missing vector."""

    def snapshot(self, centroids: Doubles) -> Doubles:
        """For a pass: a copy if something could read it after the centroids have moved on."""
        return centroids

    def within_columns(self, fold: Fold, shares: Doubles, means: Doubles) -> Doubles:
        """Each column's variance within the clusters that have these shares of the weight."""
        return within_dense_columns(fold, self.summary.total_weight, means)

    def new_sums(self, clusters: int) -> Sums:
        return Sums(self.summary.grid(), clusters, self.width)

    @property
    def summary(self) -> Summary:
        """From the first pass, which also checks the values."""
        if self._summary is None:
            self._summary = self.fold(summarise_block, merge_summaries).checked()
        return self._summary

    @abstractmethod
    def fold(self, visit: Visit[Result], combine: Combine[Result]) -> Result:
        """Visit every block, and combine the results in any order and grouping.

        Both functions pickle, and leave their arguments unchanged.
        """

    @abstractmethod
    def start(self, reused: bool) -> Run:
        """Begin a run of one round or, if `reused`, of any number."""

    @abstractmethod
    def predict(self, centroids: Doubles) -> Any:
        """Check the values, and return each row's label as users get them."""

    def in_memory(self) -> Rows | None:
        """All rows, if any can be read at no cost. Else None."""
        return None

    def label(self, finder: Finder) -> Any:
        """As predict, for centroids that serve many calls."""
        return self.predict(finder.centroids)

    @abstractmethod
    def nearest(self, finder: Finder, count: int) -> tuple[Any, Any]:
        """Check the values, and return each row's nearest centroids and its distances to them."""

    def close(self) -> None:  # noqa: B027 (most sources hold nothing)
        """Free what the source and its runs hold outside this process."""
