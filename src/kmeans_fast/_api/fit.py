"""k-means with its full story, from given centroids or from a count."""

from typing import Any

from .._input import (
    EUCLIDEAN,
    as_count,
    as_effort,
    as_sizes,
    check_alike,
    check_columns,
    check_metric,
    column_names,
    skips_missing,
)
from .._refine import DEFAULT_ITERATIONS, Converge, ConvergeWithin, checked_source
from .._runtime.progress import Callback, Progress
from .._sources import Opened
from .._start import Given
from .clustering import Clustering
from .model import Model
from .pipeline import Pipeline


def fit(
    points: Any,
    clusters: Any,
    *,
    effort: str = "normal",
    sizes: str | tuple[int | None, int | None] | None = None,
    weights: Any = None,
    metric: str = EUCLIDEAN,
    missing: str = "refuse",
    seed: int = 0,
    max_iterations: int = DEFAULT_ITERATIONS,
    threads: int | None = None,
    progress: bool | Callback | None = None,
) -> Clustering:
    """Cluster the points.

    The result has the same bits for any thread count, instruction set and order of the rows.

    Args:
        points: n rows of d coordinates, as lists, an array or a data frame. A memmap, a zarr or
            HDF5 array and a Dask collection stay where they are. With a count, n numbers are taken
            as one column.
        clusters: a count, to search for the best centroids; they come sorted, and none is empty.
            Or the centroids to start from, to run `k_means` until no centroid changes.
            Or an earlier Clustering or Model, to go on from its centroids under their numbers.
        effort: of the search. "quick" suits indexes and codebooks: it is bounded, and need not
            end at a fixed point. "thorough" takes far longer, and never ends above "normal".
        sizes: "equal" for sizes that differ by at most one, or (fewest, most), either of which
            may be None. The labels are then the best assignment within these limits, so they can
            differ from `predict`, which gives the nearest centroid. For points in memory only.
        weights: a number from 0 up for each point. A weight of 3 is three copies. A row of
            weight 0 may hold NaN or missing values, and then has the label -1.
        metric: "euclidean", or "cosine" for spherical k-means on the normalised rows. A zero row
            is then left out, and has the label -1. An earlier result in `clusters` brings its own.
        missing: "refuse" a row with NaN or a missing value, or "skip" it. It then has the label
            -1, and the result is otherwise that of a fit without it.
        seed: decides the search's random choices.
        max_iterations: the most rounds of a Lloyd run on all points.
        threads: the most threads to use; by default, the cores that the process may use.
        progress: True or False for a bar, or a function of (phase, done, total). By default, long
            work shows a bar in a terminal or notebook, if tqdm is installed.
    """
    earlier = clusters.model if isinstance(clusters, Clustering) else clusters
    metric = _metric(metric, earlier)
    how_hard = as_effort(effort)
    skips = skips_missing(missing)
    seed = as_count(seed, "seed", 0)
    converge = Converge(as_count(max_iterations, "max_iterations", 0))
    wanted = None if sizes is None else as_sizes(sizes, weights)
    onward = converge if wanted is None else ConvergeWithin(converge, wanted)
    columns = column_names(points)
    is_start = hasattr(clusters, "__len__") and getattr(clusters, "ndim", None) != 0
    flat = not is_start
    if isinstance(earlier, Model):
        check_columns(earlier.columns, points)
        columns, flat = earlier.columns or columns, earlier.centroids.shape[1] == 1
        pipeline = Pipeline(Given(earlier.centroids, "clusters", is_normalised=True), onward)
    elif is_start:
        if columns is not None:
            check_alike(column_names(clusters), "clusters", columns, "points")
        pipeline = Pipeline.from_centroids(clusters, "clusters", onward)
    else:
        clusters = as_count(clusters, "clusters", 1)
        pipeline = Pipeline.from_count(clusters, seed, how_hard, converge, wanted)
    with (
        Progress(progress) as reporter,
        Opened(points, weights, metric == "cosine", threads, flat, skips) as source,
    ):
        if wanted is not None and isinstance(clusters, int):
            checked_source(source, wanted, clusters)  # A refusal should not wait for the search.
        return pipeline.run(source, reporter).clustering(columns)


def _metric(metric: str, clusters: Any) -> str:
    check_metric(metric)
    if not isinstance(clusters, Model):
        return metric
    if metric is not EUCLIDEAN and metric != clusters.metric:
        raise ValueError(
            f"metric is {metric!r}, but clusters has the metric {clusters.metric!r}; "
            "to change it, pass clusters.centroids"
        )
    return clusters.metric
