"""From points to their first centroids. Each way to get them is a `Start`."""

from collections.abc import Callable

from .._runtime.progress import Progress
from .._sources import Source
from .._types import Doubles
from .given import Given
from .search import Growing, Search, Searched

__all__ = ["Given", "Growing", "Search", "Searched", "Start"]

# Returns centroids that the caller may change.
Start = Callable[[Source, Progress], Doubles]
