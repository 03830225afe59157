"""What the estimators share: fitting all of X, and answering from `cluster_centers_`."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from numbers import Integral
from operator import attrgetter
from typing import Any, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted

from .._api.clustering import Clustering
from .._api.pipeline import Pipeline
from .._engine import ThreadPool
from .._input import Names, TooFewPointsError, as_matrix, check_alike, check_widths, column_names
from .._input.effort import as_effort
from .._runtime.progress import Progress
from .._sources import Opened, Source, checked_extent, unit_centroids
from .._types import Doubles, Labels
from ._data import DTYPES, check_finite, checked_weights, readable, validated
from ._distances import fill_distances, total_error
from ._parameters import check_parameters
from ._tolerance import Tolerant

# Above every random_state, so that two of them share no restart.
_SEED_STRIDE = 1 << 32


class Estimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    # For an estimator that lacks these parameters, or was pickled without them.
    metric = "euclidean"
    effort = "normal"
    # What n_init="auto" means for a callable, as in scikit-learn.
    _auto_calls = 10
    # Of any table in the fit. scikit-learn keeps only names that are text, of the tables it knows.
    _columns: Names = None

    def fit(self, X: Any, y: object = None, sample_weight: Any = None) -> Self:
        """Cluster X, which may be sparse. A weight of 3 is three copies; `y` is ignored."""
        check_parameters(self)
        X, weights, columns = self._first_input(X, sample_weight)
        with self._opened(X, weights) as source:
            best = self._best_run(X, source, columns, int(self.max_iter))
        if (found := np.count_nonzero(best.sizes)) < self.n_clusters:
            # Warnings start with scikit-learn's words, since programs filter them by those.
            hint = "" if isinstance(self.init, str) else " Or a centre of init won no point."
            warnings.warn(
                f"Number of distinct clusters ({found}) found smaller than n_clusters "
                f"({self.n_clusters}). Possibly due to duplicate points in X.{hint}",
                ConvergenceWarning,
                stacklevel=2,
            )
        self._keep(best)
        self._columns = columns
        return self

    def fit_predict(self, X: Any, y: object = None, sample_weight: Any = None) -> Labels:
        """Cluster X, and return its labels."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def fit_transform(self, X: Any, y: object = None, sample_weight: Any = None) -> Any:
        """Cluster X, and return its distances to the centres."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def predict(self, X: Any) -> Labels:
        """Return each row's nearest centre, exactly; a tie goes to the lower index."""
        X = self._checked(X)
        try:
            with self._opened(X) as source:
                labels: Labels = source.predict(self._centroids(source))
        except ValueError:
            check_finite(self, X)
            raise
        return labels

    def transform(self, X: Any) -> Any:
        """Return each row's distance to each centre, as float32 if X is float32.

        It is Euclidean, or 1 - cos under the cosine metric, where a zero row gets NaN.
        """
        X = self._checked(X)
        dtype = np.float32 if X.dtype == np.float32 else np.float64
        table = np.empty((X.shape[0], len(self.cluster_centers_)), dtype)
        try:
            with self._opened(X) as source:
                fill_distances(source, self._centroids(source), table)
        except ValueError:
            check_finite(self, X)
            raise
        return table

    def score(self, X: Any, y: object = None, sample_weight: Any = None) -> float:
        """Return minus the sum of weight × squared distance to the nearest centre."""
        X = self._checked(X, sample_weight)
        with ThreadPool(1):  # for its floating-point mode
            weights = checked_weights(sample_weight, X.shape[0])
            check_finite(self, X, weights)
        with self._opened(X, weights) as source:
            return -total_error(source, self._centroids(source))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cluster_centers_")

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def _first_input(self, X: Any, sample_weight: Any) -> tuple[Any, Doubles | None, Names]:
        """Check X and its weights, record its width and names, and return its columns too."""
        with ThreadPool(1):  # for its floating-point mode
            X = readable(X, sample_weight)
            columns = column_names(X)
            X = validated(self, X, reset=True, finite=sample_weight is None)
            if (weights := checked_weights(sample_weight, X.shape[0])) is not None:
                check_finite(self, X, weights)
        if X.shape[0] < self.n_clusters:
            raise ValueError(f"n_samples={X.shape[0]} should be >= n_clusters={self.n_clusters}.")
        return X, weights, columns

    def _best_run(self, X: Any, source: Source, columns: Names, limit: int) -> Clustering:
        converge = Tolerant(source, limit, float(self.tol), bool(self.verbose))
        if isinstance(self.init, str):
            runs = (self._searched(source, seed, converge) for seed in self._seeds())
        else:
            runs = (
                _run(Pipeline.from_centroids(start, "clusters", converge), source)
                for start in self._starts(X, columns)
            )
        return min(runs, key=attrgetter("inertia"))

    def _keep(self, best: Clustering) -> None:
        self.cluster_centers_ = best.centroids.copy()
        self.labels_ = best.labels.copy()
        self.inertia_ = best.inertia
        self.n_iter_ = best.iterations

    def _opened(self, X: Any, weights: Doubles | None = None) -> Opened:
        return Opened(X, weights, self.metric == "cosine", None)

    def _run_count(self) -> int:
        if self.n_init == "auto":
            return self._auto_calls if callable(self.init) else 1
        return int(self.n_init)

    def _seeds(self) -> range:
        state = 0 if self.random_state is None else self.random_state
        if not isinstance(state, Integral):
            state = check_random_state(state).randint(_SEED_STRIDE, dtype=np.int64)
        return range(int(state), int(state) + self._run_count() * _SEED_STRIDE, _SEED_STRIDE)

    def _starts(self, X: Any, columns: Names) -> Iterator[Doubles]:
        runs = self._run_count()
        if callable(self.init):
            random = check_random_state(0 if self.random_state is None else self.random_state)
            # A copy, which the function may shuffle or scale.
            own = X.astype(np.float32 if X.dtype == np.float32 else np.float64)
            for _ in range(runs):
                centres = self.init(own, self.n_clusters, random_state=random)
                yield self._checked_start(centres, X, columns)
        else:
            if runs != 1:
                warnings.warn(
                    "Explicit initial center position passed: performing only one init in "
                    f"{type(self).__name__} instead of n_init={runs}.",
                    RuntimeWarning,
                    stacklevel=5,
                )
            yield self._checked_start(self.init, X, columns)

    def _checked_start(self, centres: Any, X: Any, columns: Names) -> Doubles:
        check_alike(column_names(centres), "init", columns, "X")
        with ThreadPool(1):  # for its floating-point mode
            start: Doubles = check_array(readable(centres), dtype=np.float64, input_name="init")
        problem = f"The shape of the initial centers {start.shape} does not match the number of"
        if len(start) != self.n_clusters:
            raise ValueError(f"{problem} clusters {self.n_clusters}.")
        if start.shape[1] != X.shape[1]:
            raise ValueError(f"{problem} features of the data {X.shape[1]}.")
        return start

    def _searched(self, source: Source, seed: int, converge: Tolerant) -> Clustering:
        clusters = int(self.n_clusters)
        while True:
            try:
                fewer = _run(
                    Pipeline.from_count(clusters, seed, as_effort(self.effort), converge), source
                )
                break
            except TooFewPointsError as error:
                clusters = error.distinct
        # The spare centres repeat the last one, which keeps its points, as it has the lower index.
        spare = int(self.n_clusters) - clusters
        return replace(fewer, centroids=np.pad(fewer.centroids, ((0, spare), (0, 0)), "edge"))

    def _checked(self, X: Any, sample_weight: Any = None) -> Any:
        """X as an array or CSR matrix that suits the fit. Its values are the engine's to check."""
        # scikit-learn's checks take many times as long as labelling a row, and pass such an array.
        if (
            type(X) is np.ndarray
            and X.shape[1:] == (getattr(self, "n_features_in_", None),)
            and X.dtype in DTYPES
            and len(X) > 0
            and hasattr(self, "cluster_centers_")
            and not hasattr(self, "feature_names_in_")
        ):
            return X
        check_is_fitted(self)
        with ThreadPool(1):  # for its floating-point mode
            X = readable(X, sample_weight)
            checked = validated(self, X, reset=False, finite=False)
        fitted = tuple(getattr(self, "feature_names_in_", ())) or self._columns
        check_alike(column_names(X), "X", fitted, "the fit")
        return checked

    def _centroids(self, source: Source) -> Doubles:
        """Checked on each use, since programs reorder, edit and replace `cluster_centers_`."""
        matrix = as_matrix(self.cluster_centers_, "cluster_centers_")
        check_widths(source.width, matrix.shape[1], "cluster_centers_")
        checked_extent(matrix, "cluster_centers_", 0, source.pool)
        if source.spherical:
            return unit_centroids(matrix, "cluster_centers_", source.pool)
        return matrix.astype(np.float64, copy=False)


def _run(pipeline: Pipeline, source: Source) -> Clustering:
    return pipeline.run(source, Progress(False)).clustering()
