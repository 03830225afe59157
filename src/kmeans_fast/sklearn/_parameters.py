"""The values that scikit-learn's class allows for the parameters, and its errors for any other."""

from collections.abc import Callable
from math import inf
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn import cluster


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


# In alphabetical order, in which scikit-learn looks for a fault.
_RULES: dict[str, Callable[[Any], bool]] = {
    "algorithm": lambda x: _is_among(x, "lloyd", "elkan"),
    "copy_x": lambda x: isinstance(x, bool | np.bool_),
    "init": lambda x: _is_among(x, "k-means++", "random") or callable(x) or _is_array(x),
    "max_iter": _is_count,
    "n_clusters": _is_count,
    "n_init": lambda x: _is_among(x, "auto") or _is_count(x),
    "random_state": _is_state,
    "tol": lambda x: isinstance(x, Real) and 0 <= float(x) < inf,
    "verbose": lambda x: isinstance(x, np.bool_) or (isinstance(x, Integral) and int(x) >= 0),
}


def check_parameters(estimator: Any) -> None:
    for name, is_allowed in _RULES.items():
        if not is_allowed(value := getattr(estimator, name)):
            # The class of scikit-learn's error is private, so its own estimator has to raise it.
            cluster.KMeans(**{"n_clusters": 1, name: value}).fit([[0.0]])
            raise ValueError(f"The {name!r} parameter of KMeans cannot be {value!r}.")
