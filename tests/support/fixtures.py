"""Reading what released versions stored."""

import pickle
import warnings

import numpy as np
import pytest


def unpickled(folder, name):
    pytest.importorskip("numpy._core", reason="numpy reads the pickles of numpy 2 from 1.26.1 on")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Trying to unpickle")  # scikit-learn's own version
        return pickle.loads((folder / f"{name}.pickle").read_bytes())


def assert_holds(result, fields):
    """`fields` are as JSON has them: lists for tuples, and a dict for an array or a result."""
    for name, expected in fields.items():
        actual = getattr(result, name)
        if isinstance(actual, np.ndarray):
            assert str(actual.dtype) == expected["dtype"], name
            np.testing.assert_array_equal(actual, expected["values"], name)
        elif isinstance(expected, dict):
            assert_holds(actual, expected)
        else:
            assert actual == as_tuples(expected), name


def as_tuples(value):
    return tuple(map(as_tuples, value)) if isinstance(value, list) else value
