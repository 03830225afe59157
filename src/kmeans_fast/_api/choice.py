"""The result of `choose_k`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._input import as_integer
from .._types import Doubles, Integers
from .clustering import Clustering
from .kept import Compact, expanded
from .model import Model
from .result import Result


@dataclass(frozen=True, eq=False, repr=False)
class Choice(Result):
    """The best number of clusters, with the curves behind it. Immutable.

    Attributes:
        k: the candidate with the highest score; of equal ones, the smallest.
        clustering: its clustering.
        candidates: those that could be scored, in rising order.
        scores: each one's score. Above 1, it stands out from shapeless data. One cluster scores 1.
        inertias: each one's inertia.
        at_edge: whether k is the last candidate, or the first and above 2.
        clear: whether the points fall into natural groups. If not, k is a convenient cut, or 1.
            None in a pickle of version 0.1.0, whose scores are Calinski and Harabasz's.
    """

    __module__ = "kmeans_fast"  # Pickles name the public place, which will not move.

    k: int
    clustering: Clustering
    candidates: Integers
    scores: Doubles
    inertias: Doubles
    at_edge: bool
    clear: bool | None
    # Each candidate's. Version 0.1.0 kept only the winner's.
    _centroids: tuple[Compact, ...] | None

    @property
    def levels(self) -> Integers:
        """The candidates that stand out, in rising order. Where groups nest, there are several."""
        return self.candidates[self.scores > 1] if self.clear else np.zeros(0, np.int64)

    def model_for(self, k: int) -> Model:
        """Return the model that was found for one of the candidates, without fitting again."""
        k, candidates = as_integer(k, "k"), self.candidates.tolist()
        if k not in candidates:
            raise ValueError(f"k is {k}, but must be one of the candidates {candidates}")
        if k == self.k:
            return self.clustering.model
        if self._centroids is None:
            raise ValueError(
                f"k is {k}, but this choice comes from version 0.1.0, which kept only the "
                f"centroids for k = {self.k}; run choose_k again"
            )
        centroids = expanded(
            self._centroids[candidates.index(k)], self.clustering.centroids.shape[1]
        )
        return Model(centroids, metric=self.clustering.metric, columns=self.clustering.columns)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"clear": None, "_centroids": None} | state)

    def __repr__(self) -> str:
        verdict = ""
        if self.clear is False:
            verdict = (
                ", a convenient cut and not natural groups" if self.k > 1 else ", no natural groups"
            )
        elif len(self.levels) > 1:
            verdict = f", levels={self.levels.tolist()}"
        edge = ", at the edge of the candidates" if self.at_edge else ""
        return (
            f"Choice(k={self.k} of {self.candidates[0]} to {self.candidates[-1]}, "
            f"score={self.scores.max():.3g}{verdict}{edge})"
        )
