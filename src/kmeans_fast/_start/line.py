"""The start for one column, where the best clustering can be computed."""

from itertools import count
from math import fsum

import numpy as np

from .._input import check_not_vanishing, refuse_too_few
from .._runtime.progress import Progress
from .._sources import Source
from .._types import Doubles
from .line_bins import Bins, even_edges
from .line_optimum import Optimum, Units
from .line_values import all_values, lowest_values

# This many distinct values are held, or this many for each cluster. Beyond, they go into bins.
_MOST_VALUES = 1 << 17
_MOST_VALUES_PER_CLUSTER = 1024
# The bins of a first pass. More take longer to cut, and make a second pass rarer.
_LEAST_BINS = 1 << 14
_BINS_PER_CLUSTER = 512
# How far above the optimum a cut of bins may be, as a share of it.
_TOLERANCE = 1e-4


class Column:
    """One gathering of the values, which serves every count of clusters up to `most`."""

    def __init__(self, source: Source, most: int, exhaustive: bool, progress: Progress) -> None:
        summary = source.summary
        check_not_vanishing(summary.largest)
        self.source, self.passes = source, count()
        limit = max(_MOST_VALUES, _MOST_VALUES_PER_CLUSTER * most)
        progress.step("sampling", next(self.passes), None)
        with np.errstate(under="ignore"):  # Whatever the user has set: such terms do not count.
            found = all_values(source) if exhaustive else lowest_values(source, limit)
            values = found.values
            if len(values) == 0:
                raise ValueError("weights changed while they were being read")
            self.units = Units.of(values[0], values[-1], float(summary.total_weight))
            # The number of distinct values or, if they are not all held, a number above `most`.
            self.distinct = len(values)
            self.bins: Bins | None = None
            if exhaustive or len(values) <= limit:
                self._hold(values, found.weights())
            else:
                self.first_bins = max(_LEAST_BINS, _BINS_PER_CLUSTER * most)
                self._bin(
                    even_edges(values[:1], values[-1:], np.array([self.first_bins])), progress
                )

    def best(self, clusters: int, progress: Progress) -> Doubles:
        """Centroids in rising order."""
        steps = count()

        def report() -> None:
            progress.step("searching", next(steps), None)

        with np.errstate(under="ignore"):
            while (bins := self.bins) is not None:
                doubts = bins.doubts(self.units)
                if len(doubts) >= clusters:
                    cut = self.optimum.cut(clusters, report)
                    # The squared distance to the nearest centroid, less that to a bin's mean, is
                    # concave. So, leaving out the error within bins, floor <= optimum <= cut.error.
                    floor = self.ends.cut(clusters, report).error - fsum(doubts)
                    if cut.error - floor <= _TOLERANCE * floor:
                        return self.optimum.centroids(cut)
                self._bin(bins.finer_edges(doubts, max(self.first_bins, len(doubts))), progress)
            if self.distinct < clusters:
                refuse_too_few(self.distinct, clusters)
            return self.optimum.centroids(self.optimum.cut(clusters, report))

    def _bin(self, edges: Doubles, progress: Progress) -> None:
        progress.step("sampling", next(self.passes), None)
        bins, pool = Bins.of(self.source, edges), self.source.pool
        if (bins.lows < bins.highs).any():
            self.bins, self.optimum = bins, Optimum(bins.means, bins.weights, self.units, pool)
            self.ends = Optimum(*bins.ends(), self.units, pool)
        else:
            self._hold(bins.means, bins.weights)

    def _hold(self, values: Doubles, weights: Doubles) -> None:
        self.bins, self.optimum = None, Optimum(values, weights, self.units, self.source.pool)
        # No centroids can part values whose squared distance vanishes.
        self.distinct = 1 + int(np.count_nonzero(np.square(np.diff(values))))
