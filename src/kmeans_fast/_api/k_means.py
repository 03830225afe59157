"""The drop-in replacement for reference.k_means."""

from typing import Any, overload

from .._input import as_count, check_alike, column_names
from .._refine import Lloyd
from .._sources import Opened
from .._start import Given
from .._types import Doubles


@overload
def k_means(
    points: list[Any] | tuple[Any, ...],
    centroids: Any,
    iterations: int,
    *,
    threads: int | None = None,
) -> list[list[float]]: ...
@overload
def k_means(
    points: object, centroids: Any, iterations: int, *, threads: int | None = None
) -> Doubles: ...
def k_means(
    points: object, centroids: Any, iterations: int, *, threads: int | None = None
) -> list[list[float]] | Doubles:
    """Assign each point to its nearest centroid, move each centroid to its points' mean; repeat.

    A tie goes to the lower index, and a centroid without points stays. The result has the bits of
    `kmeans_fast.reference.k_means`, whatever the CPU, the threads or the order of the rows.

    Args:
        points: n rows of d coordinates, as lists, an array or a data frame. A memmap, a zarr or
            HDF5 array and a Dask collection stay where they are.
        centroids: k rows of d coordinates to start from.
        iterations: how many rounds to run.
        threads: the most threads to use; by default, the cores that the process may use.

    Returns:
        The centroids in their original order: lists of floats if `points` is a list or tuple,
        otherwise a float64 array.
    """
    iterations = as_count(iterations, "iterations", 0)
    if (names := column_names(centroids)) is not None:
        check_alike(names, "centroids", column_names(points), "points")
    with Opened(points, None, False, threads) as source:
        current = Given(centroids, "centroids").checked(source)
        Lloyd(source, current, iterations > 1).run_unwatched(iterations)
    return current.tolist() if isinstance(points, list | tuple) else current
