"""The values that scikit-learn allows for the parameters, and its errors for any other."""

from collections.abc import Callable
from math import inf
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn import cluster

from .._input import as_effort, check_metric


def _is_count(value: Any) -> bool:
    return isinstance(value, Integral) and int(value) >= 1


def _is_among(value: Any, *options: str) -> bool:
    return isinstance(value, str) and value in options


def _is_array(value: Any) -> bool:
    is_sized = any(hasattr(value, name) for name in ("__len__", "shape", "__array__"))
    return is_sized and not np.isscalar(value) and not hasattr(value, "nnz")


def _is_state(value: Any) -> bool:
    if isinstance(value, Integral):
        return 0 <= int(value) < 1 << 32
    return value is None or isinstance(value, np.random.RandomState)


def _is_from_zero(value: Any, kind: type) -> bool:
    return isinstance(value, kind) and 0 <= value < inf  # type: ignore[operator]


# In alphabetical order, in which scikit-learn looks for a fault.
_RULES: dict[str, Callable[[Any], bool]] = {
    "algorithm": lambda x: _is_among(x, "lloyd", "elkan"),
    "batch_size": _is_count,
    "compute_labels": lambda x: isinstance(x, bool | np.bool_),
    "copy_x": lambda x: isinstance(x, bool | np.bool_),
    "init": lambda x: _is_among(x, "k-means++", "random") or callable(x) or _is_array(x),
    "init_size": lambda x: x is None or _is_count(x),
    "max_iter": _is_count,
    "max_no_improvement": lambda x: x is None or _is_from_zero(x, Integral),
    "n_clusters": _is_count,
    "n_init": lambda x: _is_among(x, "auto") or _is_count(x),
    "random_state": _is_state,
    "reassignment_ratio": lambda x: _is_from_zero(x, Real),
    "tol": lambda x: _is_from_zero(x, Real),
    "verbose": lambda x: isinstance(x, np.bool_) or _is_from_zero(x, Integral),
}


def check_parameters(estimator: Any) -> None:
    own = vars(estimator)
    for name, is_allowed in _RULES.items():
        if name in own and not is_allowed(own[name]):
            # The class of scikit-learn's error is private, so its own estimator has to raise it.
            original = cluster.MiniBatchKMeans if "batch_size" in own else cluster.KMeans
            original(**{"n_clusters": 1, name: own[name]}).fit([[0.0]])
            raise ValueError(
                f"The {name!r} parameter of {original.__name__} cannot be {own[name]!r}."
            )
    as_effort(estimator.effort)
    check_metric(estimator.metric)
