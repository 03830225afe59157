"""A stand-in for `sklearn.cluster.MiniBatchKMeans`."""

from copy import copy
from math import inf
from operator import add
from typing import Any, Self

import numpy as np

from .._api.clustering import Clustering
from .._engine import ThreadPool
from .._input import check_not_vanishing
from .._rows import DenseRows
from .._sources import Block, Source
from .._start.cells import Cells
from .._start.reservoir import Reservoir
from .._types import Doubles, Labels
from ._base import Estimator
from ._data import check_finite, checked_weights
from ._distances import labels_and_error
from ._parameters import check_parameters

# Cells are dense. Up to this width, sparse batches can afford them, and get the dense form's bits.
_MOST_CELL_COLUMNS = 1024


class MiniBatchKMeans(Estimator):
    """k-means for data that keeps arriving, with scikit-learn's interface.

    `fit` is `kmeans_fast.fit` at its quick effort. `partial_fit` keeps a bounded summary of all the
    rows so far, and moves the centres to wherever those rows need them.

    Args:
        n_clusters: how many clusters to find.
        init: "k-means++" or "random", to search. Or the centres to start from, or a function of
            (X, n_clusters, random_state) that returns them.
        max_iter: the most rounds of a Lloyd run in `fit`.
        verbose: whether to print the inertia of each round or batch.
        compute_labels: whether to keep `labels_`, and in `partial_fit` `inertia_`.
        random_state: a seed or a `numpy.random.RandomState`. None is seed 0.
        tol: as for `KMeans`, in `fit`.
        n_init: how many runs to take the best of. "auto" is 3 for a function, otherwise 1.
        batch_size, max_no_improvement, init_size, reassignment_ratio: have no effect, as they steer
            random batches, and none are drawn.

    Attributes:
        cluster_centers_: an n_clusters × n_features float64 array.
        labels_: the nearest centre of each sample of the last call, as int32.
        inertia_: their sum of weight × squared distance to that centre.
        n_iter_: the passes of Lloyd's algorithm over the samples in `fit`.
        n_steps_: those, plus the calls of `partial_fit`.
        n_features_in_: the number of features in the fit.
        feature_names_in_: their names, after a fit on a data frame whose names are all text.
    """

    __module__ = "kmeans_fast.sklearn"  # Pickles name the public place, which will not move.

    effort = "quick"
    _auto_calls = 3

    _cells: Cells | Reservoir | None = None
    _fitted: tuple[Doubles, Doubles] | None = None  # The centroids and sizes that `fit` found.
    _largest = 0.0  # of the magnitudes in the batches so far

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        max_iter: int = 100,
        batch_size: int = 1024,
        verbose: int = 0,
        compute_labels: bool = True,
        random_state: int | np.random.RandomState | None = None,
        tol: float = 0.0,
        max_no_improvement: int | None = 10,
        init_size: int | None = None,
        n_init: int | str = "auto",
        reassignment_ratio: float = 0.01,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.verbose = verbose
        self.compute_labels = compute_labels
        self.random_state = random_state
        self.tol = tol
        self.max_no_improvement = max_no_improvement
        self.init_size = init_size
        self.n_init = n_init
        self.reassignment_ratio = reassignment_ratio

    def fit_predict(self, X: Any, y: object = None, sample_weight: Any = None) -> Labels:
        """Cluster X, and return its labels."""
        self.fit(X, sample_weight=sample_weight)
        return self.labels_ if self.compute_labels else self.predict(X)

    def partial_fit(self, X: Any, y: object = None, sample_weight: Any = None) -> Self:
        """Take in one more batch, which may be sparse. One that is refused changes nothing.

        The first batch needs at least n_clusters rows. After `fit`, its clusters count as seen.
        """
        if not self.__sklearn_is_fitted__():
            fresh = copy(self)  # scikit-learn's checks record the names before they see the values.
            fresh._begin(X, sample_weight)
            self.__dict__.update(vars(fresh))
            return self
        X = self._checked(X, sample_weight)
        with ThreadPool(1):  # for its floating-point mode
            weights = checked_weights(sample_weight, X.shape[0])
        try:
            with self._opened(X, weights) as source:
                self._take(source, self._resumed(source))
        except ValueError:
            check_finite(self, X, weights)
            raise
        return self

    def _keep(self, best: Clustering) -> None:
        super()._keep(best)
        self.n_steps_ = self.n_iter_ = max(best.iterations, 1)  # The labels take one pass.
        sizes = np.zeros(len(best.centroids))  # Spare centres have none.
        sizes[: len(best.sizes)] = best.sizes
        self._cells, self._fitted, self._largest = None, (best.centroids, sizes), 0.0
        if not self.compute_labels:
            del self.labels_

    def _begin(self, X: Any, sample_weight: Any) -> None:
        check_parameters(self)
        X, weights, self._columns = self._first_input(X, sample_weight)
        with self._opened(X, weights) as source:
            # Given centres take one step, that of joining the rows, so they keep their meaning.
            limit = int(self.max_iter) if isinstance(self.init, str) else 0
            start = self._best_run(X, source, self._columns, limit).centroids
            self.n_steps_ = 0
            self._take(source, self._summary(source, start))

    def _summary(self, source: Source, centroids: Doubles) -> Cells | Reservoir:
        is_wide = source.is_sparse and source.width > _MOST_CELL_COLUMNS
        return (Reservoir if is_wide else Cells)(centroids, self._seeds()[0])

    def _resumed(self, source: Source) -> Cells | Reservoir:
        """Programs reorder, edit and replace `cluster_centers_`. The summary then joins those."""
        cells = self._cells
        if cells is not None and np.array_equal(self.cluster_centers_, cells.centroids):
            return cells
        resumed = self._summary(source, self._centroids(source))
        if (seen := self._fitted if cells is None else cells.in_use()) is not None:
            # Copies, since those of a pickle may have another byte order.
            means, weights = (np.array(part, np.float64) for part in seen)
            resumed.begin([Block(DenseRows(means), weights, 0)], source.pool)
        return resumed

    def _take(self, source: Source, cells: Cells | Reservoir) -> None:
        summary = source.summary
        largest = max(self._largest, summary.largest)
        if cells is not self._cells:
            largest = max(largest, float(np.abs(cells.centroids).max()))
        check_not_vanishing(largest)
        total = cells.total() + float(summary.total_weight)
        if not (2 * largest) ** 2 * source.width * total < inf:
            raise ValueError("the inertia could overflow a float64; rescale X or sample_weight")

        # Nothing is refused from here on.
        blocks: list[Block] = source.fold(lambda block, _: [block], add)  # They lie in memory.
        if cells.count == 0:
            cells.begin(blocks, source.pool)
        else:
            cells.take(blocks, source.pool)
        self._cells, self._fitted, self._largest = cells, None, largest
        self.cluster_centers_ = cells.centroids.copy()
        self.n_steps_ = getattr(self, "n_steps_", 0) + 1
        if self.compute_labels:
            self.labels_, self.inertia_ = labels_and_error(source, cells.centroids)
            if self.verbose:
                print(f"Minibatch step {self.n_steps_}: batch inertia {self.inertia_}.")
