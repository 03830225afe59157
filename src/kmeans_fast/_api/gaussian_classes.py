"""Normal classes to try a clustering on. No BLAS is used: its order of additions varies by CPU."""

from sys import float_info
from typing import Any

import numpy as np

from .._engine import ThreadPool
from .._input import as_count, as_matrix
from .._input.limits import non_finite
from .._input.values import is_sequence
from .._types import Doubles, Labels
from .normal import fill_normal

# Mirrored entries may differ by this share of their scale, as the rounding of R D Rᵀ makes them.
_ASYMMETRY = 1e-12
# Values transformed at a time: trades the size of the temporaries against Python's overhead.
_BLOCK_VALUES = 1 << 16


def gaussian_classes(
    means: Any, covariances: Any, size: Any, *, seed: int = 0
) -> tuple[Doubles, Labels]:
    """Draw each class as X = Aξ + M, with A the Cholesky factor of its covariance.

    The same arguments give the same bits on every platform. Each class has random numbers of its
    own, so a change to one class leaves the others' points as they were.

    Args:
        means: a row of d coordinates for each class.
        covariances: a symmetric positive definite d × d matrix for each class.
        size: the number of points in every class, or one number for each.
        seed: picks the sample.

    Returns:
        The points, class after class, as a float64 array, and each one's class as int32.
    """
    seed = as_count(seed, "seed", 0)
    with ThreadPool(1):  # for its floating-point mode
        return _draw_classes(means, covariances, size, seed)


def _draw_classes(means: Any, covariances: Any, size: Any, seed: int) -> tuple[Doubles, Labels]:
    centres = _finite_matrix(means, "means")
    count, width = centres.shape
    matrices = _one_for_each(covariances, "covariances", "matrix", count)
    factors = [
        _cholesky(_checked_covariance(matrix, label, width), label)
        for label, matrix in enumerate(matrices)
    ]
    sizes = _checked_sizes(size, count)
    points = np.empty((sum(sizes), width))
    for label, rows in enumerate(np.split(points, np.cumsum(sizes[:-1], dtype=np.int64))):
        generator = np.random.PCG64(np.random.SeedSequence(seed, spawn_key=(label,)))
        fill_normal(rows.reshape(-1), generator)
        _transform(rows, factors[label], centres[label])
    return points, np.repeat(np.arange(count, dtype=np.int32), sizes)


def _finite_matrix(data: Any, name: str) -> Doubles:
    matrix = np.asarray(as_matrix(data, name), np.float64)
    for row, column in np.argwhere(~np.isfinite(matrix))[:1]:
        value = non_finite(matrix[row, column])
        raise ValueError(f"{name}[{row}][{column}] is {value}, but must be finite")
    return matrix


def _one_for_each(values: Any, name: str, kind: str, count: int) -> list[Any]:
    if not is_sequence(values):
        raise TypeError(f"{name} must hold one {kind} for each class, not be {values!r}")
    if len(values) != count:
        raise ValueError(
            f"{name} needs one {kind} for each class, but its length is {len(values)} "
            f"and that of means is {count}"
        )
    return list(values)


def _checked_sizes(size: Any, count: int) -> list[int]:
    if not is_sequence(size):
        return [as_count(size, "size", 0)] * count
    sizes = _one_for_each(size, "size", "count", count)
    return [as_count(value, f"size[{label}]", 0) for label, value in enumerate(sizes)]


def _subject(label: int) -> str:
    return f"covariances[{label}], the covariance of class {label},"


def _checked_covariance(data: Any, label: int, width: int) -> Doubles:
    wanted = f"{_subject(label)} must be a {width} × {width} matrix"
    if not is_sequence(data) or not (hasattr(data, "columns") or any(map(is_sequence, data))):
        raise ValueError(f"{wanted}; give a matrix for each class, even if all are the same")
    matrix = _finite_matrix(data, f"covariances[{label}]")
    if matrix.shape != (width, width):
        raise ValueError(f"{wanted}, not {matrix.shape[0]} × {matrix.shape[1]}")
    spreads = np.sqrt(np.abs(matrix.diagonal()))
    with np.errstate(over="ignore", under="ignore"):
        uneven = np.abs(matrix - matrix.T) > np.outer(_ASYMMETRY * spreads, spreads)
    for row, column in np.argwhere(uneven)[:1]:
        raise ValueError(
            f"{_subject(label)} is not symmetric: [{row}][{column}] is {matrix[row, column]}, "
            f"but [{column}][{row}] is {matrix[column, row]}"
        )
    return matrix


def _cholesky(covariance: Doubles, label: int) -> Doubles:
    """The lower triangular A with A Aᵀ = covariance, from the covariance's lower triangle."""
    rest, factor = covariance.copy(), np.zeros_like(covariance)
    # A pivot this small beside its variance is the rounding error of a singular matrix.
    noise = 2 * len(rest) * float_info.epsilon
    with np.errstate(all="ignore"):  # What overflows is not definite, and fails at a later pivot.
        for column in range(len(rest)):
            variance, pivot = covariance[column, column], rest[column, column]
            if not pivot > noise * abs(variance):
                cause = (
                    f"the variance [{column}][{column}] is {variance}"
                    if variance <= 0
                    else f"coordinate {column} is correlated with earlier ones by 1 or more"
                )
                raise ValueError(f"{_subject(label)} is not positive definite: {cause}")
            factor[column:, column] = rest[column:, column] / np.sqrt(pivot)
            below = factor[column + 1 :, column]
            rest[column + 1 :, column + 1 :] -= np.outer(below, below)
    return factor


def _transform(rows: Doubles, factor: Doubles, mean: Doubles) -> None:
    """Replace each row ξ by Aξ + M, adding the terms in column order."""
    step = max(1, _BLOCK_VALUES // len(mean))
    for start in range(0, len(rows), step):
        normal = rows[start : start + step].T.copy()
        total = np.zeros_like(normal)
        for column, values in enumerate(normal):
            total[column:] += factor[column:, column, None] * values
        rows[start : start + step] = total.T + mean
