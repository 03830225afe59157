"""Time the nearest few centroids of sentence embeddings, for many rows and few, beside faiss."""

from collections.abc import Callable

import numpy as np

from benchmarks import real_data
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
from benchmarks.libraries import OURS

Search = Callable[[np.ndarray], np.ndarray]


def draw(clusters: int, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Centroids after two rounds, in float32 so that both libraries have the same, and queries."""
    from kmeans_fast import k_means

    points = real_data.load("glosses")
    points = points[np.random.default_rng(0).permutation(len(points))]
    training = points[rows:]
    return k_means(training, training[:clusters], 2).astype(np.float32), points[:rows]


def ours(centroids: np.ndarray, count: int) -> Search:
    from kmeans_fast import Model

    model = Model(centroids)
    return lambda rows: model.nearest(rows, count)[0]


def faiss_knn(centroids: np.ndarray, count: int) -> Search:
    import faiss

    return lambda rows: faiss.knn(rows, centroids, count)[1]


def faiss_index(centroids: np.ndarray, count: int, through_blas: bool = False) -> Search:
    import faiss

    index = faiss.IndexFlatL2(centroids.shape[1])
    index.add(centroids)
    if through_blas:
        faiss.cvar.distance_compute_blas_threshold = 1
    return lambda rows: index.search(rows, count)[1]


def faiss_index_through_blas(centroids: np.ndarray, count: int) -> Search:
    """Small batches skip the matrix product by default. This lasts as long as the process."""
    return faiss_index(centroids, count, True)


def time_search(
    make: Callable[[np.ndarray, int], Search], centroids: np.ndarray, rows: np.ndarray, count: int
) -> tuple[float, np.ndarray]:
    search = make(centroids, count)
    return Repeats().best(lambda: search(rows))


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[20_000, 32, 1], help="in one call")
    parser.add_argument("--clusters", type=int, default=4096, help="centroids to choose among")
    parser.add_argument("--count", type=int, default=16, help="centroids wanted for each row")
    options = parser.parse_args()

    print_setup(options, ["faiss-cpu"])
    with Worker(options.threads, options.avx2) as worker:
        centroids, queries = worker.run(draw, options.clusters, max(options.rows))
    results = []
    for make in (ours, faiss_knn, faiss_index, faiss_index_through_blas):
        with Worker(options.threads, options.avx2) as worker:
            cases = [(make, centroids, queries[:rows], options.count) for rows in options.rows]
            results.append([worker.run(time_search, *case) for case in cases])
    print_head(
        f"Milliseconds for the {options.count} nearest of {options.clusters:,}. {Repeats()}",
        *("rows", OURS, "faiss.knn", "IndexFlatL2", "the same through BLAS"),
        *("speed-up on the best", "rows that faiss ranks otherwise"),
    )
    for rows, (our_time, labels), *peers in zip(options.rows, *results, strict=True):
        best_time, best_labels = min(peers, key=lambda peer: peer[0])
        print_row(
            *(f"{rows:,}", milliseconds(our_time), *(milliseconds(time) for time, _ in peers)),
            ratio(best_time / our_time),
            np.count_nonzero((labels != best_labels).any(axis=1)),
        )


if __name__ == "__main__":
    main()
