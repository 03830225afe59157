"""Stand-ins for scikit-learn's estimators. docs/scikit-learn.md lists what differs."""

try:
    import sklearn  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        'kmeans_fast.sklearn needs scikit-learn: pip install "kmeans_fast[sklearn]"', name="sklearn"
    ) from error

from ._k_means import KMeans
from ._mini_batch import MiniBatchKMeans

__all__ = ["KMeans", "MiniBatchKMeans"]
