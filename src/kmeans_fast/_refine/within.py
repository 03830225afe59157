"""Refining within limits on the sizes of the clusters."""

from .._input import Limits, Sizes, refuse_sizes_outside_memory
from .._input.effort import Effort
from .._runtime.progress import Progress
from .._sources import LimitedSource, MemorySource, Source
from .beginning import Beginning
from .converge import Converge
from .finishing import Finish
from .lloyd import Lloyd
from .relocation import relocated

# Of the quick effort's last run. It needs some, as the search knew nothing of the limits.
_QUICK_ROUNDS = 2


def checked_source(source: Source, sizes: Sizes, clusters: int) -> LimitedSource:
    """Refuses what cannot be done, at the cost of no more than a first pass."""
    if type(source) is not MemorySource:  # Its subclass for sparse rows will not do.
        refuse_sizes_outside_memory()
    summary = source.summary
    return LimitedSource(source, sizes.limits(summary.row_count, summary.absent_count, clusters))


def _obeys(lloyd: Lloyd, limits: Limits) -> bool:
    sizes = lloyd.sums.sizes()
    return limits.fewest <= min(sizes) and max(sizes) <= limits.most


class ConvergeWithin:
    """From given centroids: the run without limits if it ends within them, else one with them."""

    def __init__(self, converge: Converge, sizes: Sizes) -> None:
        self.converge, self.sizes = converge, sizes

    def __call__(self, source: Source, beginning: Beginning, progress: Progress) -> Lloyd:
        centroids = beginning.centroids
        limited, start = checked_source(source, self.sizes, len(centroids)), centroids.copy()
        if _obeys(free := self.converge(source, beginning, progress), limited.limits):
            return free
        del free
        centroids[:] = start
        return self.converge(limited, Beginning(centroids), progress)


class FinishWithin:
    """From a search: the result without limits if it is within them, else the start for one."""

    def __init__(self, converge: Converge, sizes: Sizes, effort: Effort, seed: int) -> None:
        self.converge, self.sizes, self.effort, self.seed = converge, sizes, effort, seed

    def __call__(self, source: Source, beginning: Beginning, progress: Progress) -> Lloyd:
        centroids = beginning.centroids
        limited, converge = checked_source(source, self.sizes, len(centroids)), self.converge
        if _obeys(
            free := Finish(converge, self.effort)(source, beginning, progress), limited.limits
        ):
            return free
        del free
        if not self.effort.converges:
            converge = converge.at_most(_QUICK_ROUNDS)
        if (plan := self.effort.relocation) is not None:
            centroids[:] = relocated(limited, centroids, plan, self.seed, progress)
        return Finish(converge)(limited, Beginning(centroids), progress)
