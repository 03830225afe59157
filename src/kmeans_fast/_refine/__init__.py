"""From centroids to a clustering. Each way to get there is a `Refine`."""

from collections.abc import Callable

from .._runtime.progress import Progress
from .._sources import Source
from .beginning import Beginning
from .converge import DEFAULT_ITERATIONS, Converge
from .finishing import Finish, has_cheap_rounds
from .lloyd import Lloyd, block_inertia, one_cluster
from .within import ConvergeWithin, FinishWithin, checked_source

# Moves the centroids in place, and returns the run that ends at them.
Refine = Callable[[Source, Beginning, Progress], Lloyd]
