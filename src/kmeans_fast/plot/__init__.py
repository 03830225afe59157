"""Pictures of clusterings and of their curves. Needs matplotlib: the extra "plot".

Each function draws on `ax`, or else on a new pyplot figure, and returns the axes.
"""

try:
    import matplotlib  # noqa: F401 (only to say how to get it)
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        'kmeans_fast.plot needs matplotlib: pip install "kmeans_fast[plot]"', name="matplotlib"
    ) from error

from ._curves import choice, maximin, moved
from ._judging import description, silhouette
from ._scatter import clusters

__all__ = ["choice", "clusters", "description", "maximin", "moved", "silhouette"]
