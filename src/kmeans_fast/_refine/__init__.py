"""From centroids to a clustering. Each way to get there is a `Refine`."""

from collections.abc import Callable

from .._runtime.progress import Progress
from .._sources import Source
from .beginning import Beginning
from .converge import DEFAULT_ITERATIONS, Converge
from .finishing import Finish, has_cheap_rounds
from .lloyd import Lloyd, block_inertia, one_cluster
from .within import ConvergeWithin, FinishWithin, checked_source

__all__ = [
    "DEFAULT_ITERATIONS",
    "Beginning",
    "Converge",
    "ConvergeWithin",
    "Finish",
    "FinishWithin",
    "Lloyd",
    "Refine",
    "block_inertia",
    "checked_source",
    "has_cheap_rounds",
    "one_cluster",
]

# Moves the centroids in place, and returns the run that ends at them.
Refine = Callable[[Source, Beginning, Progress], Lloyd]
