"""Lloyd's algorithm under scikit-learn's `tol` and `verbose`."""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from ._engine import exact_total, measure
from ._lloyd import Lloyd, one_cluster
from ._sources import Source
from ._summary import Summary, exact_fraction, rounded
from ._types import Doubles


class TolerantLloyd(Lloyd):
    """Also stops once a round's squared shifts add up to at most `tol` × the mean variance.

    Both sides are exact sums, so the last round is the same for any order of the rows.
    """

    def __init__(
        self,
        source: Source,
        summary: Summary,
        centroids: Doubles,
        rounds: int,
        *,
        tol: float,
        verbose: bool,
    ) -> None:
        self.least_shift = Fraction(tol) * _mean_variance(source, summary) if tol else None
        self.verbose = verbose
        super().__init__(source, summary, centroids, rounds)
        self._say("Initialization complete")

    def rounds(self, limit: int) -> Iterator[int]:
        previous = self.centroids.copy()
        for number in super().rounds(limit):
            yield number
            # The lines start as scikit-learn's do, for programs that read them.
            if self.verbose:
                print(f"Iteration {number - 1}, inertia {rounded(self.inertia(), 'the inertia')}.")
            if self.converged:
                self._say(f"Converged at iteration {number - 1}: strict convergence.")
            elif self.least_shift is not None:
                if (shift := self._shift_from(previous)) <= self.least_shift:
                    self._say(
                        f"Converged at iteration {number - 1}: center shift {float(shift)} "
                        f"within tolerance {float(self.least_shift)}."
                    )
                    return
                previous[:] = self.centroids

    def _shift_from(self, previous: Doubles) -> Fraction:
        each = np.arange(len(previous), dtype=np.int32)
        shifts = measure(previous, each, self.centroids, self.source.team)
        return exact_fraction(exact_total(shifts))

    def _say(self, line: str) -> None:
        if self.verbose:
            print(line)


def _mean_variance(source: Source, summary: Summary) -> Fraction:
    """The columns' weighted variance, on average: the inertia of one cluster, for each value."""
    return one_cluster(source, summary).inertia() / (summary.total_weight * source.width)
