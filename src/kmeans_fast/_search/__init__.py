"""From a count of clusters to good centroids: sample, seed, breathe, and finish on all points."""

from .finishing import TooFewPointsError, finish
from .search import Search

__all__ = ["Search", "TooFewPointsError", "finish"]
