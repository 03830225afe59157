"""From points to their first centroids. Each way to get them is a `Start`."""

from collections.abc import Callable

from .._refine import Beginning
from .._runtime.progress import Progress
from .._sources import Source
from .given import Given
from .search import Search, Searched

Start = Callable[[Source, Progress], Beginning]
