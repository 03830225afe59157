"""Lloyd's algorithm under scikit-learn's `tol` and `verbose`."""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from .._engine import exact_total, measure
from .._refine import Beginning, Converge, Lloyd, one_cluster
from .._sources import Source
from .._sources.summary import exact_fraction, rounded
from .._types import Doubles


class Tolerant(Converge):
    """Also stops once a round's squared shifts add up to at most `tol` × the mean variance.

    Both sides are exact sums, so the last round is the same for any order of the rows.
    """

    def __init__(self, source: Source, limit: int, tol: float, verbose: bool) -> None:
        super().__init__(limit)
        self.least_shift = Fraction(tol) * _mean_variance(source) if tol else None
        self.is_exact, self.verbose = not tol, verbose

    def begin(self, source: Source, beginning: Beginning) -> Lloyd:
        self._say("Initialization complete")
        return super().begin(source, beginning)

    def rounds(self, lloyd: Lloyd) -> Iterator[int]:
        previous = lloyd.centroids.copy()
        for number in super().rounds(lloyd):
            yield number
            # The lines start as scikit-learn's do, for programs that read them.
            if self.verbose:
                print(f"Iteration {number - 1}, inertia {rounded(lloyd.inertia(), 'the inertia')}.")
            if lloyd.converged:
                self._say(f"Converged at iteration {number - 1}: strict convergence.")
            elif self.least_shift is not None:
                if (shift := _shift(previous, lloyd)) <= self.least_shift:
                    self._say(
                        f"Converged at iteration {number - 1}: center shift {float(shift)} "
                        f"within tolerance {float(self.least_shift)}."
                    )
                    return
                previous[:] = lloyd.centroids

    def _say(self, line: str) -> None:
        if self.verbose:
            print(line)


def _shift(previous: Doubles, lloyd: Lloyd) -> Fraction:
    each = np.arange(len(previous), dtype=np.int32)
    return exact_fraction(exact_total(measure(previous, each, lloyd.centroids, lloyd.source.pool)))


def _mean_variance(source: Source) -> Fraction:
    """The columns' weighted variance, on average: the inertia of one cluster, for each value."""
    return one_cluster(source).inertia() / (source.summary.total_weight * source.width)
