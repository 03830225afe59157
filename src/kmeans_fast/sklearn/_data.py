"""X and sample_weight, made fit for scikit-learn's public checks."""

from math import prod
from numbers import Number
from typing import Any

import numpy as np
from sklearn.utils import assert_all_finite, check_array
from sklearn.utils.validation import validate_data

from .._engine import ThreadPool
from .._input import as_matrix
from .._input.arrays import as_array, contiguous, copied, is_from, is_plain
from .._input.frames import is_frame, is_one_array, only_column
from .._input.rows import first_row_in
from .._input.series import holds_vectors, is_series, series_numbers
from .._input.sparse import as_sparse_rows, check_structure, is_sparse
from .._types import PRECISIONS, Doubles

# The engine reads these as they are. Any other type becomes the first.
DTYPES = tuple(PRECISIONS)
# Values of a frame that scikit-learn converts at a time. It takes milliseconds to look at a wide
# frame, and Ctrl-C waits for a piece.
_FRAME_VALUES = 1 << 24


def readable(X: Any, sample_weight: Any = None) -> Any:
    """Convert what scikit-learn would refuse or misread, or copy with no regard for Ctrl-C."""
    if is_sparse(X):
        return _readable_sparse(X)
    if _is_column_of_vectors(X):
        weights = checked_weights(sample_weight, len(X))
        return as_matrix(X, "X", weightless=None if weights is None else weights == 0)
    if is_from("torch", "Tensor", X):
        X = as_array(X)
    if not isinstance(X, np.ndarray) or X.ndim != 2 or not is_plain(X.dtype):
        return X
    if np.ma.is_masked(X):  # scikit-learn would drop the mask, and read what lies under it.
        values = copied(np.asarray(X), np.float32 if X.dtype == np.float32 else np.float64)
        values[np.ma.getmaskarray(X)] = np.nan
        return values
    if type(X) is not np.ndarray or X.dtype in DTYPES:
        return X
    return contiguous(X, np.float64 if X.dtype.kind != "V" else np.float32)  # bfloat16 is a "V".


def _readable_sparse(X: Any) -> Any:
    """scikit-learn would trust its indices, and add up repeats in another type or order."""
    from scipy import sparse

    check_structure(X, "X")
    if 0 in X.shape or (X.format == "csr" and X.dtype in DTYPES and X.nnz == len(X.data)):
        return X
    with ThreadPool(1) as pool:
        rows = as_sparse_rows(X, "X", pool)
    values = rows.values.astype(np.float32) if X.dtype == np.float32 else rows.values
    kind = sparse.csr_matrix if isinstance(X, sparse.spmatrix) else sparse.csr_array
    starts = rows.starts.astype(np.int32) if len(values) < 2**31 else rows.starts
    return kind((values, rows.columns, starts), X.shape)


def validated(estimator: Any, X: Any, reset: bool, finite: bool) -> Any:
    """scikit-learn's `validate_data`, which also records or checks the names and the width."""
    options = {"accept_sparse": "csr", "dtype": DTYPES, "ensure_all_finite": finite}
    if not is_frame(X) or prod(X.shape) <= _FRAME_VALUES or is_one_array(X):
        return validate_data(estimator, X, reset=reset, **options)
    validate_data(estimator, X, reset=reset, skip_check_array=True)
    rows = X.iloc if is_from("pandas", "DataFrame", X) else X

    def read(start: int, stop: int) -> Any:
        return check_array(rows[start:stop], estimator=estimator, input_name="X", **options)

    matrix = np.empty(X.shape, np.float32 if read(0, 1).dtype == np.float32 else np.float64)
    step = max(1, _FRAME_VALUES // X.shape[1])
    for start in range(0, len(matrix), step):
        matrix[start : start + step] = read(start, start + step)
    return matrix


def _is_column_of_vectors(X: Any) -> bool:
    if is_frame(X):
        X = only_column(X)
    if isinstance(X, np.ndarray):
        return X.ndim == 1 and X.dtype == object and first_row_in(X) is not None
    return is_series(X) and holds_vectors(X)


def checked_weights(sample_weight: Any, count: int) -> Doubles | None:
    """A number for each sample. The errors have scikit-learn's words."""
    if sample_weight is None:
        return None
    if isinstance(sample_weight, Number):
        sample_weight = np.full(count, sample_weight)
    elif is_from("polars", "Series", sample_weight):
        sample_weight = series_numbers(sample_weight, "sample_weight[{}]".format, "rescale it")
    elif is_from("torch", "Tensor", sample_weight):
        sample_weight = as_array(sample_weight)
    weights: Doubles = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, order="C", input_name="sample_weight"
    )
    if weights.ndim != 1:
        raise ValueError(
            f"Sample weights must be 1D array or scalar, got {weights.ndim}D array. "
            f"Expected either a scalar value or a 1D array of length {count}."
        )
    if len(weights) != count:
        raise ValueError(f"sample_weight.shape == {weights.shape}, expected {(count,)}!")
    if not weights.any():
        raise ValueError("Sample weights must contain at least one non-zero number.")
    return weights


def check_finite(estimator: Any, X: Any, weights: Doubles | None = None) -> None:
    """Raise scikit-learn's own error for NaN or infinity, unless only rows of weight 0 have any."""
    try:
        assert_all_finite(X, estimator_name=type(estimator).__name__, input_name="X")
        return
    except ValueError:
        if weights is None or weights.all():
            raise
    check_finite(estimator, X[weights != 0])
