"""Pictures of clusterings and of their curves. Needs matplotlib: the extra "plot".

Each function draws on `ax`, or else on a new pyplot figure, and returns the axes.
"""

from ._curves import choice, maximin, moved
from ._scatter import clusters

__all__ = ["choice", "clusters", "maximin", "moved"]
