"""From centroids to a clustering. Each way to get there is a `Refine`."""

from collections.abc import Callable

from .._runtime.progress import Progress
from .._sources import Source
from .._types import Doubles
from .converge import DEFAULT_ITERATIONS, Converge
from .finishing import Finish, has_cheap_rounds
from .lloyd import Lloyd, block_inertia, one_cluster

__all__ = [
    "DEFAULT_ITERATIONS",
    "Converge",
    "Finish",
    "Lloyd",
    "Refine",
    "block_inertia",
    "has_cheap_rounds",
    "one_cluster",
]

# Moves the centroids in place, and returns the run that ends at them.
Refine = Callable[[Source, Doubles, Progress], Lloyd]
