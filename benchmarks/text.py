"""Sparse text beside scikit-learn and sparsekmeans: rounds, default fits, serving and memory.

The peers take minutes at the larger counts. Each of their longer calls is timed once.
"""

import argparse
from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
from scipy import sparse

from . import real_data
from .harness import (
    Repeats,
    Worker,
    add_selection,
    figure,
    make_parser,
    milliseconds,
    print_head,
    print_row,
    print_setup,
    ratio,
    say,
    timed,
)
from .memory import with_peak

CASES = {
    f"{name}-{k}": (name, k)
    for name, k in [("news", 20), ("news", 256), ("short", 50), ("short", 1024)]
}
OURS = "kmeans_fast"
PEERS = ["scikit-learn", "scikit-learn-elkan", "sparsekmeans", "sparsekmeans-elkan"]
CALLS = ["fit", "thorough", "describe", "choose_k"]
SEEDS = range(5)
# A call that takes longer than this is not repeated.
LONG_SECONDS = 2


def best_time(call: Callable[[], Any]) -> tuple[float, Any]:
    seconds, result = timed(call)
    return (seconds, result) if seconds > LONG_SECONDS else Repeats(2).best(call)


def inertia(points: Any, centroids: Any) -> float:
    """The same measure for all: about the nearest of the centroids."""
    from kmeans_fast import fit

    return fit(points, centroids, max_iterations=0).inertia


def peer_centroids(library: str, points: Any, k: int, threads: int, start: Any, rounds: int) -> Any:
    """From `start`, or with the library's defaults if there is none."""
    is_elkan = library.endswith("elkan")
    limits = {} if start is None else {"max_iter": rounds, "tol": 0}
    if library.startswith("scikit-learn"):
        from sklearn.cluster import KMeans

        init = "k-means++" if start is None else start.toarray()
        algorithm = "elkan" if is_elkan else "lloyd"
        model = KMeans(k, init=init, algorithm=algorithm, random_state=0, **limits)
        return model.fit(points).cluster_centers_

    import graphblas
    import sparsekmeans

    kind = sparsekmeans.ElkanKmeans if is_elkan else sparsekmeans.LloydKmeans
    model = kind(n_clusters=k, n_threads=threads, random_state=0, **limits)
    if start is not None:  # It has no argument for a start.
        model._initialize_centroids = lambda _: graphblas.io.from_scipy_sparse(start)
    model.fit(sparse.csr_matrix(points))
    return model.centroids.to_dense(fill_value=0)


def cluster(library: str, case: str, threads: int, rounds: int | None) -> tuple[float, float]:
    """The seconds and the inertia of so many rounds from random rows, or else of the default."""
    from kmeans_fast import fit, k_means

    name, k = CASES[case]
    points = real_data.load(name)
    rows = np.random.default_rng(0).choice(points.shape[0], k, replace=False)
    start = None if rounds is None else points[rows]

    def run() -> Any:
        if library != OURS:
            return peer_centroids(library, points, k, threads, start, rounds or 0)
        return fit(points, k).centroids if rounds is None else k_means(points, start, rounds)

    if library != OURS:  # Imports and compilation are not timed.
        peer_centroids(library, points[:300], 2, threads, points[:2], 3)
    seconds, centroids = best_time(run)
    return seconds, inertia(points, centroids)


def compare(options: argparse.Namespace, caption: str, rounds: int | None) -> None:
    print_head(caption, "case", "library", "seconds", "against ours", "inertia")
    for case in options.cases:
        times = []
        for library in (OURS, *options.peers):
            with Worker(options.threads, options.avx2) as worker:
                seconds, error = worker.run(cluster, library, case, options.threads, rounds)
            times.append(seconds)
            print_row(case, library, figure(seconds), ratio(seconds / times[0]), f"{error:,.1f}")


def serve(library: str, case: str) -> list[float]:
    from sklearn.cluster import KMeans as Theirs

    from kmeans_fast import fit
    from kmeans_fast.sklearn import KMeans as Ours

    name, k = CASES[case]
    points = real_data.load(name)
    centroids = fit(points, k, effort="quick").centroids
    model = (Ours if library == OURS else Theirs)(k, init=centroids, max_iter=1).fit(points[:5000])
    model.cluster_centers_ = centroids.copy()
    # However long it takes, a call is repeated: a system's first gigabyte of fresh pages is slow.
    return [Repeats(3).best(lambda f=f: f(points))[0] for f in (model.predict, model.transform)]


def agreement(library: str, metric: str) -> list[float]:
    from sklearn.cluster import KMeans
    from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

    from kmeans_fast import fit

    points, classes = real_data.load("news"), real_data.newsgroups()[1]
    runs = [
        fit(points, 20, metric=metric, seed=seed).labels
        if library == OURS
        else KMeans(20, random_state=seed).fit(points).labels_
        for seed in SEEDS
    ]
    scores = [
        [score(classes, labels) for labels in runs]
        for score in (normalized_mutual_info_score, adjusted_rand_score)
    ]
    return [float(pick(values)) for values in scores for pick in (np.mean, min, max)]


def hashed_rows(count: int = 1_000_000, width: int = 1 << 20) -> Any:
    """Rows of `short`, drawn at random. Each gets two rare words, and all words a random column."""
    rng, short = np.random.default_rng(0), real_data.load("short")
    rows = short[rng.integers(short.shape[0], size=count)]
    columns = rng.integers(width, size=short.shape[1], dtype=np.int32)[rows.indices]
    points = sparse.csr_array((rows.data, columns, rows.indptr), (count, width))
    rare = rng.integers(width, size=2 * count, dtype=np.int32)
    starts = 2 * np.arange(count + 1, dtype=np.int32)
    points.sum_duplicates()
    return points + sparse.csr_array((np.full(2 * count, 0.3), rare, starts), (count, width))


def footprint(case: str, call: str, threads: int) -> tuple[float, int, int]:
    """The seconds of a call, its peak extra bytes, and 4 × input + 2 × the centroids it returns."""
    from kmeans_fast import choose_k, describe, fit

    points, k = (
        (real_data.load(CASES[case][0]), CASES[case][1]) if case in CASES else (hashed_rows(), 50)
    )
    counts = range(1, 21) if call == "choose_k" else [k]
    labels = np.arange(points.shape[0]) % k
    calls = {
        "fit": lambda: fit(points, k, threads=threads),
        "thorough": lambda: fit(points, k, effort="thorough", threads=threads),
        "describe": lambda: describe(points, labels, threads=threads),
        "choose_k": lambda: choose_k(points, counts, threads=threads),
    }
    extra, seconds, _ = with_peak(calls[call])
    held = points.data.nbytes + points.indices.nbytes + points.indptr.nbytes
    return seconds, extra, 4 * held + 2 * 8 * sum(counts) * points.shape[1]


def main() -> None:
    parser = make_parser(__doc__)
    add_selection(parser, "--tables", ["rounds", "default", "serving", "agreement", "memory"])
    add_selection(parser, "--cases", CASES)
    add_selection(parser, "--peers", PEERS)
    parser.add_argument("--rounds", type=int, default=20, help="from the same rows")
    options = parser.parse_args()
    print_setup(options, ["scipy", "scikit-learn", *{"sparsekmeans"} & {*options.peers}])
    say(f"- Calls of over {LONG_SECONDS} s are timed once; others are the best of 2 or more runs.")

    def run(function: Callable[..., Any], *arguments: Any) -> Any:
        with Worker(options.threads, options.avx2) as worker:
            return worker.run(function, *arguments)

    if "rounds" in options.tables:
        compare(options, f"{options.rounds} rounds from the same rows", options.rounds)
    if "default" in options.tables:
        compare(options, "Each library's default, given only k", None)
    if "serving" in options.tables:
        print_head("Milliseconds for all rows", "case", "library", "predict", "transform")
        for case in options.cases:
            for library in (OURS, "scikit-learn"):
                print_row(case, library, *map(milliseconds, run(serve, library, case)))
    if "agreement" in options.tables:
        print_head(
            "Agreement with the newsgroups: mean (range) of five seeds",
            "library",
            "metric",
            "NMI",
            "ARI",
        )
        for fit in ((OURS, "euclidean"), (OURS, "cosine"), ("scikit-learn", "euclidean")):
            scores = run(agreement, *fit)
            print_row(
                *fit, *("{:.3f} ({:.3f} to {:.3f})".format(*scores[at : at + 3]) for at in (0, 3))
            )
    if "memory" in options.tables:
        print_head(
            "Peak extra memory, in MB (Linux)",
            "case",
            "call",
            "threads",
            "seconds",
            "extra",
            "4 × input + 2 × centroids",
        )
        runs = [*product(options.cases, CALLS), ("hashed-50", "fit")]
        for (case, call), threads in product(runs, (options.threads, 8)):
            seconds, extra, limit = run(footprint, case, call, threads)
            print_row(case, call, threads, *map(figure, (seconds, extra / 1e6, limit / 1e6)))


if __name__ == "__main__":
    main()
