"""Exact k-means, compiled."""

from . import reference
from ._choose import Choice, choose_k
from ._clustering import Clustering
from ._config import show_config
from ._fit import fit
from ._k_means import k_means

__all__ = ["Choice", "Clustering", "choose_k", "fit", "k_means", "reference", "show_config"]
