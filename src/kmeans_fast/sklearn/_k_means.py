"""A stand-in for `sklearn.cluster.KMeans`."""

from typing import Any

import numpy as np

from .._refine import DEFAULT_ITERATIONS
from ._base import Estimator


class KMeans(Estimator):
    """Exact k-means with scikit-learn's interface. The defaults give `kmeans_fast.fit`'s result.

    Args:
        n_clusters: how many clusters to find.
        init: "k-means++" or "random", to search as `fit` does. Or the centres to start from, or a
            function of (X, n_clusters, random_state) that returns them, to run plain Lloyd.
        n_init: how many runs to take the best of. "auto" is 10 for a function, otherwise 1.
        max_iter: the most rounds of a Lloyd run on all points.
        tol: also stop once the centres' squared shifts add up to at most this share of the
            features' mean variance. With 0, a run ends at a fixed point.
        verbose: whether to print each round's inertia.
        random_state: a seed or a `numpy.random.RandomState`. None is seed 0.
        copy_x: has no effect, as X is never changed.
        algorithm: "lloyd" or "elkan". Has no effect, as the engine picks its own bounds.
        metric: "euclidean", or "cosine" to cluster directions. A zero row then has the label -1.
        effort: of the search: "quick", "normal" or "thorough".

    Attributes:
        cluster_centers_: an n_clusters × n_features float64 array.
        labels_: each sample's nearest centre, as int32; -1 for NaN or masked ones of weight 0.
        inertia_: the sum of weight × squared distance to that centre.
        n_iter_: the rounds of the last Lloyd run on all points.
        n_features_in_: the number of features in the fit.
        feature_names_in_: their names, after a fit on a data frame whose names are all text.
    """

    __module__ = "kmeans_fast.sklearn"  # Pickles name the public place, which will not move.

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = DEFAULT_ITERATIONS,
        tol: float = 0.0,
        verbose: int = 0,
        random_state: int | np.random.RandomState | None = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        metric: str = "euclidean",
        effort: str = "normal",
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.metric = metric
        self.effort = effort
