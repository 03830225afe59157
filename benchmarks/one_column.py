"""One column: fit beside ckwrap, which also finds the optimum, in memory that grows as n × k."""

from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.harness import (
    Repeats,
    Worker,
    add_selection,
    make_parser,
    milliseconds,
    print_head,
    print_row,
    print_setup,
    ratio,
)
from benchmarks.trainers import EFFORTS, effort_options

Values = Callable[[np.random.Generator], np.ndarray]

# name: (values, k)
CASES: dict[str, tuple[Values, int]] = {
    "small": (lambda rng: rng.lognormal(10, 1.2, 500), 7),
    "medium": (lambda rng: rng.normal(size=131_072), 16),
    "many-clusters": (lambda rng: rng.normal(size=20_000), 1000),
    "normal": (lambda rng: rng.normal(size=1_000_000), 16),
    "uniform": (lambda rng: rng.random(1_000_000), 16),
    "lognormal": (lambda rng: rng.lognormal(10, 1.2, 1_000_000), 16),
}
REPEATS = Repeats(2)


def ours(effort: str, values: np.ndarray, k: int) -> tuple[float, np.ndarray]:
    from kmeans_fast import fit

    options = effort_options(effort)
    return REPEATS.best(lambda: fit(values[:, None], k, **options).labels)


def ckwrap(method: str, values: np.ndarray, k: int) -> tuple[float, np.ndarray]:
    from ckwrap import ckmeans

    return REPEATS.best(lambda: ckmeans(values, k, method=method).labels)


def inertia(values: np.ndarray, labels: np.ndarray) -> float:
    means = np.bincount(labels, values) / np.bincount(labels)
    return float(np.square(values - means[labels]).sum())


def main() -> None:
    parser = make_parser(__doc__)
    add_selection(parser, "--cases", CASES)
    parser.add_argument("--efforts", nargs="+", choices=EFFORTS, default=EFFORTS[1:], help="to run")
    options = parser.parse_args()

    print_setup(options, ["ckwrap"])
    print_head(
        f"Whole calls. ckwrap has one thread, and the faster of its two fast methods. {REPEATS}",
        *("case", "n", "k", "effort", "milliseconds", "ckwrap, milliseconds", "our speed-up"),
        "our inertia against ckwrap's",
    )
    with Worker(options.threads, options.avx2) as worker:
        for case in options.cases:
            make, k = CASES[case]
            values = make(np.random.default_rng(50))
            runs = [worker.run(partial(ckwrap, way), values, k) for way in ("linear", "loglinear")]
            theirs, least = min(run[0] for run in runs), inertia(values, runs[0][1])
            for effort in options.efforts:
                seconds, labels = worker.run(partial(ours, effort), values, k)
                print_row(
                    *(case, len(values), k, effort, milliseconds(seconds), milliseconds(theirs)),
                    *(ratio(theirs / seconds), f"{inertia(values, labels) / least - 1:+.6%}"),
                )


if __name__ == "__main__":
    main()
