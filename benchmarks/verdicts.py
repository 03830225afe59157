"""choose_k on real sets with known classes, beside the silhouette loop, and on shapeless sets.

Each seed draws other subsets of the classes, and other shapeless sets. The thresholds of the
criterion were set on seeds from 100 up.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import cache
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from benchmarks import real_data
from benchmarks.harness import (
    Worker,
    add_selection,
    make_parser,
    milliseconds,
    print_head,
    print_row,
    print_setup,
    timed,
)
from benchmarks.libraries import SCIKIT_LEARN

CANDIDATES = range(2, 21)
# `fit` has recovered the classes if, given their count, it reaches this adjusted Rand index.
RECOVERED = 0.55
# WordNet's lexicographer files of nouns for things, from animals to time.
CONCRETE_GLOSSES = [5, 6, 8, 10, 13, 14, 15, 18, 20, 21, 23, 26, 27, 28]
TABLES = ["iris", "wine", "glass", "ecoli", "yeast", "statlog"]


class Labelled(NamedTuple):
    points: Any
    classes: np.ndarray
    metric: str = "euclidean"


def standardised(points: np.ndarray) -> np.ndarray:
    deviations = points.std(axis=0)
    return (points - points.mean(axis=0)) / np.where(deviations > 0, deviations, 1)


def subsets(
    classes: np.ndarray, among: Any, most_rows: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """The rows of two to six classes, of each of which a third or more of `most_rows` is taken."""
    for count in range(2, 7):
        members = (np.flatnonzero(classes == one) for one in rng.choice(among, count, False))
        sizes = rng.integers(most_rows // 3, most_rows, count)
        yield np.concatenate(
            [rng.permutation(rows)[:size] for rows, size in zip(members, sizes, strict=True)]
        )


def newsgroups(_: Path, rng: np.random.Generator) -> Iterator[Labelled]:
    texts, classes = cached(real_data.newsgroups)
    for metric in ("euclidean", "cosine"):
        for rows in subsets(classes, 20, 1000, rng):
            yield Labelled(real_data.tf_idf([texts[row] for row in rows]), classes[rows], metric)


def glosses(_: Path, rng: np.random.Generator) -> Iterator[Labelled]:
    points, classes = cached(real_data.load, "glosses"), cached(real_data.gloss_classes)
    for rows in subsets(classes, CONCRETE_GLOSSES, 600, rng):
        yield Labelled(points[rows], classes[rows])


def digits(_: Path, rng: np.random.Generator) -> Iterator[Labelled]:
    from sklearn.datasets import load_digits

    points, classes = load_digits(return_X_y=True)
    for rows in subsets(classes, 10, 300, rng):
        yield Labelled(points[rows], classes[rows])


def tables(folder: Path, _: np.random.Generator) -> Iterator[Labelled]:
    """All are standardised, except the pixels of the digits."""
    import pandas as pd
    from sklearn.datasets import load_breast_cancer, load_digits

    yield Labelled(*load_digits(return_X_y=True))
    pairs = [load_breast_cancer(return_X_y=True)]
    for name in TABLES:
        with np.load(folder / f"{name}.npz") as stored:
            pairs.append((stored["points"], stored["labels"]))
    penguins = pd.read_csv(folder / "raw/penguins.csv").dropna()
    pairs.append((penguins.select_dtypes("number").to_numpy(), penguins.species.factorize()[0]))
    shops = pd.read_csv(folder / "raw/wholesale.csv")
    pairs.append((np.log(shops.drop(columns=["Channel", "Region"]).to_numpy()), shops.Channel))
    for points, classes in pairs:
        yield Labelled(standardised(points.astype(float)), np.asarray(classes))


@cache
def cached(load: Callable[..., Any], *arguments: str) -> Any:
    return load(*arguments)


REAL = {draw.__name__: draw for draw in (newsgroups, glosses, digits, tables)}


def correlated(rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
    """Normal columns with a factor in common, as measures of size or spending have."""
    return 0.6 * rng.normal(size=(shape[0], 1)) + 0.8 * rng.normal(size=shape)


def one_topic(rng: np.random.Generator, shape: tuple[int, int]) -> Any:
    """Unit rows of words that all follow one skewed distribution."""
    words = (100 * shape[1] * rng.random((shape[0], 30)) ** 3).astype(int)
    places = (np.repeat(np.arange(shape[0]), 30), words.ravel())
    counts = sparse.csr_array((np.ones(words.size), places))
    return sparse.csr_array(counts / np.sqrt(counts.power(2).sum(axis=1))[:, None])


SHAPELESS: dict[str, Callable[[np.random.Generator, tuple[int, int]], Any]] = {
    "uniform": lambda rng, shape: rng.random(shape),
    "normal": lambda rng, shape: rng.normal(size=shape),
    "correlated": correlated,
    "Student's t": lambda rng, shape: rng.standard_t(3, shape),
    "exponential": lambda rng, shape: rng.exponential(size=shape),
    "gamma": lambda rng, shape: rng.gamma(2, size=shape),
    "log-normal": lambda rng, shape: rng.lognormal(size=shape),
    "correlated log-normal": lambda rng, shape: np.exp(0.7 * correlated(rng, shape)),
    "counts": lambda rng, shape: rng.poisson(3, shape),
    "ratings": lambda rng, shape: rng.integers(1, 6, shape),
    "one topic": one_topic,
}
SHAPES = list(product((200, 1000, 5000), (1, 2, 5, 20, 100)))


def silhouette_loop(case: Labelled) -> np.ndarray:
    from sklearn.cluster import KMeans
    from sklearn.metrics import silhouette_score

    runs = (KMeans(k, n_init=3, random_state=0).fit(case.points).labels_ for k in CANDIDATES)
    return max(runs, key=lambda labels: silhouette_score(case.points, labels, metric=case.metric))


def judge(name: str, folder: Path, seeds: range) -> list[tuple[float, ...]]:
    """For each set: both agreements, both times, whether `fit` recovers it, and our verdict."""
    from sklearn.metrics import adjusted_rand_score

    from kmeans_fast import choose_k, fit

    def judge_one(case: Labelled) -> tuple[float, ...]:
        points, classes, metric = case
        our_time, choice = timed(lambda: choose_k(points, CANDIDATES, metric=metric))
        their_time, theirs = timed(lambda: silhouette_loop(case))
        told = fit(points, len(np.unique(classes)), metric=metric)
        ours, theirs, told = (
            adjusted_rand_score(classes, labels)
            for labels in (choice.clustering.labels, theirs, told.labels)
        )
        return ours, theirs, our_time, their_time, told >= RECOVERED, choice.clear

    draws = map(np.random.default_rng, seeds[:1] if name == "tables" else seeds)
    return [judge_one(case) for rng in draws for case in REAL[name](folder, rng)]


def count_clear(name: str, seeds: range) -> int:
    from kmeans_fast import choose_k

    draws = product(map(np.random.default_rng, seeds), SHAPES)
    return sum(choose_k(SHAPELESS[name](*draw), CANDIDATES, progress=False).clear for draw in draws)


def print_real(name: str, runs: list[tuple[float, ...]]) -> None:
    ours, theirs, our_time, their_time = (fmean(run[at] for run in runs) for at in range(4))
    verdicts = [clear for *_, recovered, clear in runs if recovered]
    print_row(
        *(name, len(runs), f"{ours:.2f}", f"{theirs:.2f}", f"{sum(verdicts)} of {len(verdicts)}"),
        *map(milliseconds, (our_time, their_time)),
    )


def compare(options: argparse.Namespace, worker: Worker) -> None:
    seeds, every = range(options.first_seed, options.first_seed + options.seeds), []
    print_head(
        "The mean adjusted Rand index of the chosen clustering, and how many of the sets whose "
        "classes fit recovers are called clear. The loop takes the best silhouette of "
        "scikit-learn's KMeans(n_init=3).",
        *("sets", "count", "choose_k", "the loop", "clear", "choose_k, ms", "the loop, ms"),
    )
    for name in options.real:
        runs = worker.run(judge, name, options.folder, seeds)
        print_real(name, runs)
        every += runs
    if every:
        print_real("all", every)
    print_head(
        "Shapeless sets of 200 to 5,000 rows and 1 to 100 columns.", "family", "sets", "clear"
    )
    for name in options.shapeless:
        print_row(name, len(seeds) * len(SHAPES), worker.run(count_clear, name, seeds))


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument(
        "folder",
        type=Path,
        help=f"holds NAME.npz with points and labels for {', '.join(TABLES)}, "
        "and raw/penguins.csv and raw/wholesale.csv",
    )
    add_selection(parser, "--real", REAL)
    add_selection(parser, "--shapeless", SHAPELESS)
    parser.add_argument("--seeds", type=int, default=3, help="draws of the sets")
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    print_setup(options, [SCIKIT_LEARN])
    with Worker(options.threads, options.avx2) as worker:
        compare(options, worker)


if __name__ == "__main__":
    main()
