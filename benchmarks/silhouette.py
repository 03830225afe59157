"""Time the exact silhouette beside scikit-learn's, and compare their values."""

import numpy as np

from benchmarks.harness import (
    Worker,
    add_selection,
    make_parser,
    milliseconds,
    print_head,
    print_row,
    print_setup,
    ratio,
    timed,
)
from benchmarks.libraries import OURS, SCIKIT_LEARN
from benchmarks.planted import around

ROWS, CLUSTERS = 30_000, 10
# scikit-learn works in chunks of this size. Its default of 1,024 is slower.
MEGABYTES = 256
CASES = {
    "2": (2, np.float64, "euclidean"),
    "32": (32, np.float64, "euclidean"),
    "384": (384, np.float64, "euclidean"),
    "384-float32": (384, np.float32, "euclidean"),
    "384-cosine": (384, np.float64, "cosine"),
}


def time_ours(points: np.ndarray, labels: np.ndarray, metric: str) -> tuple[float, np.ndarray]:
    from kmeans_fast import silhouette

    return timed(lambda: silhouette(points, labels, metric=metric, progress=False).values)


def time_theirs(points: np.ndarray, labels: np.ndarray, metric: str) -> tuple[float, np.ndarray]:
    from sklearn import config_context
    from sklearn.metrics import silhouette_samples

    with config_context(working_memory=MEGABYTES):
        return timed(lambda: silhouette_samples(points, labels, metric=metric))


def main() -> None:
    parser = make_parser(__doc__)
    add_selection(parser, "--cases", CASES)
    options = parser.parse_args()

    print_setup(options, [SCIKIT_LEARN])
    print_head(
        f"Milliseconds for {ROWS:,} rows in {CLUSTERS} clusters. One run each.",
        *("columns", OURS, SCIKIT_LEARN, "speed-up", "largest difference"),
    )
    with (
        Worker(options.threads, options.avx2) as ours,
        Worker(options.threads, options.avx2) as theirs,
    ):
        for name in options.cases:
            width, dtype, metric = CASES[name]
            rng = np.random.default_rng(0)
            sizes = np.full(CLUSTERS, ROWS // CLUSTERS)
            points, labels = around(rng.normal(size=(CLUSTERS, width)) * 2, sizes, rng)
            order = rng.permutation(ROWS)
            arguments = points[order].astype(dtype), labels[order], metric
            our_time, our_values = ours.run(time_ours, *arguments)
            their_time, their_values = theirs.run(time_theirs, *arguments)
            cells = milliseconds(our_time), milliseconds(their_time), ratio(their_time / our_time)
            print_row(name, *cells, f"{np.abs(our_values - their_values).max():.0e}")


if __name__ == "__main__":
    main()
