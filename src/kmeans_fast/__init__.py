"""Exact k-means, compiled."""

from . import reference
from ._api.choose_k import Choice, choose_k
from ._api.clustering import Clustering
from ._api.fit import fit
from ._api.gaussian_classes import gaussian_classes
from ._api.k_means import k_means
from ._api.maximin import Maximin, maximin
from ._api.model import Model
from ._api.show_config import show_config
from ._runtime.threadpoolctl import register_threads

__all__ = [
    "Choice",
    "Clustering",
    "Maximin",
    "Model",
    "choose_k",
    "fit",
    "gaussian_classes",
    "k_means",
    "maximin",
    "reference",
    "show_config",
]

register_threads()
