"""Time the labelling of new rows, many and one, beside scikit-learn with the same centroids."""

from collections.abc import Callable

import numpy as np

from benchmarks.harness import (
    Repeats,
    Worker,
    make_parser,
    milliseconds,
    print_head,
    print_row,
    print_setup,
    ratio,
)
from benchmarks.libraries import OURS, SCIKIT_LEARN, scikit_learn
from benchmarks.workloads import draw_start

# (d, k, dtype, spread of the blobs' means): a table, and the shape of sentence embeddings.
CASES = [(16, 32, "float64", 1.5), (384, 256, "float32", 0.25)]
BLOBS = 50
TRAINING_ROWS = 20_000

Predict = Callable[[np.ndarray], np.ndarray]


def sample(n: int, d: int, dtype: str, spread: float, seed: int) -> np.ndarray:
    """Draw from overlapping blobs that are the same for every seed, with no float64 temporary."""
    means = np.random.default_rng(0).normal(scale=spread, size=(BLOBS, d)).astype(dtype)
    rng = np.random.default_rng(seed)
    rows = rng.standard_normal((n, d), dtype=dtype)
    rows += means[rng.integers(BLOBS, size=n)]
    return rows


# Fitting the centroids to themselves gives a model that holds just those centroids.
def our_model(centroids: np.ndarray) -> Predict:
    from kmeans_fast import fit

    return fit(centroids, centroids).predict


def their_model(centroids: np.ndarray) -> Predict:
    return scikit_learn(centroids, centroids, 1)().predict


def train(d: int, k: int, dtype: str, spread: float) -> np.ndarray:
    points = sample(TRAINING_ROWS, d, dtype, spread, seed=1)
    return scikit_learn(points, draw_start(points, k), 20)().cluster_centers_


def time_predict(
    model: Callable[[np.ndarray], Predict], centroids: np.ndarray, n: int, spread: float
) -> tuple[float, np.ndarray]:
    predict = model(centroids)
    rows = sample(n, centroids.shape[1], centroids.dtype.name, spread, seed=2)
    return Repeats().best(lambda: predict(rows))


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 1], help="in one call")
    options = parser.parse_args()

    print_setup(options, [SCIKIT_LEARN])
    print_head(
        f"Milliseconds for predict. {Repeats()}",
        *("rows", "d", "k", "dtype", OURS, SCIKIT_LEARN, "speed-up", "labels that differ"),
    )
    with (
        Worker(options.threads, options.avx2) as ours,
        Worker(options.threads, options.avx2) as theirs,
    ):
        for d, k, dtype, spread in CASES:
            centroids = theirs.run(train, d, k, dtype, spread)
            for n in options.rows:
                case = (centroids, n, spread)
                our_time, our_labels = ours.run(time_predict, our_model, *case)
                their_time, their_labels = theirs.run(time_predict, their_model, *case)
                print_row(
                    *(f"{n:,}", d, k, dtype, milliseconds(our_time), milliseconds(their_time)),
                    ratio(their_time / our_time),
                    np.count_nonzero(our_labels != their_labels),
                )


if __name__ == "__main__":
    main()
