"""Exact k-means, compiled."""

from . import reference
from ._api.choice import Choice
from ._api.choose_k import choose_k
from ._api.clustering import Clustering
from ._api.describe import describe
from ._api.description import Description
from ._api.fit import fit
from ._api.gaussian_classes import gaussian_classes
from ._api.k_means import k_means
from ._api.maximin import Maximin, maximin
from ._api.model import Model
from ._api.show_config import show_config
from ._api.silhouette import Silhouette, silhouette
from ._runtime.threadpoolctl import register_threads

__all__ = [
    "Choice",
    "Clustering",
    "Description",
    "Maximin",
    "Model",
    "Silhouette",
    "choose_k",
    "describe",
    "fit",
    "gaussian_classes",
    "k_means",
    "maximin",
    "reference",
    "show_config",
    "silhouette",
]

register_threads()
