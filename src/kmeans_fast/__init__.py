"""Exact k-means, compiled."""

from . import reference
from ._config import show_config
from ._k_means import k_means

__all__ = ["k_means", "reference", "show_config"]
