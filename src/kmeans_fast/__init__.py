"""Exact k-means, compiled."""

from . import _threadpoolctl, reference
from ._choose import Choice, choose_k
from ._clustering import Clustering
from ._config import show_config
from ._fit import fit
from ._k_means import k_means
from ._maximin import Maximin, maximin
from ._samples import gaussian_classes

__all__ = [
    "Choice",
    "Clustering",
    "Maximin",
    "choose_k",
    "fit",
    "gaussian_classes",
    "k_means",
    "maximin",
    "reference",
    "show_config",
]

_threadpoolctl.register_when_loaded()
