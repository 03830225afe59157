"""fit on inputs that trouble a search: extreme weights, k near n, and data with no shape.

Also the longest time without a report of progress, and the share of time in each phase.
"""

import time
from collections import Counter
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from benchmarks import real_data
from benchmarks.harness import (
    Worker,
    add_selection,
    make_parser,
    milliseconds,
    print_head,
    print_row,
    print_setup,
)
from benchmarks.trainers import EFFORTS, effort_options

Case = tuple[np.ndarray, int, np.ndarray | None]  # points, k and weights


def normal(rows: int, columns: int, k: int) -> Case:
    return np.random.default_rng(0).normal(size=(rows, columns)), k, None


def faint_outlier(columns: int) -> Case:
    """The optimum ignores the outlier, and has an inertia of about 1,000 for each column."""
    points, k, _ = normal(1001, columns, 2)
    points[500:] += 100
    points[-1] = 1e9
    return points, k, np.append(np.ones(1000), 1e-30)


CASES: dict[str, Callable[[], Case]] = {
    "faint-outlier-1": lambda: faint_outlier(1),
    "faint-outlier-2": lambda: faint_outlier(2),
    "skewed-column": lambda: (np.random.default_rng(50).lognormal(10, 1.2, (500, 1)), 7, None),
    # These two should take about as long as each other.
    "rows-16000": lambda: (real_data.load("glosses")[:16_000].copy(), 1024, None),
    "rows-17000": lambda: (real_data.load("glosses")[:17_000].copy(), 1024, None),
    "every-point": lambda: normal(20_000, 2, 20_000),
    "every-other-point": lambda: normal(20_000, 2, 10_000),
    "every-other-value": lambda: normal(131_072, 1, 65_536),
    "shapeless-8": lambda: normal(1_000_000, 8, 8),
    "shapeless-64": lambda: normal(1_000_000, 8, 64),
}


def run(case: str, effort: str) -> list[object]:
    from kmeans_fast import fit

    points, k, weights = CASES[case]()
    marks = [("", time.perf_counter())]

    def note(phase: str, done: int, total: int | None) -> None:
        marks.append((phase, time.perf_counter()))

    result = fit(points, k, weights=weights, **effort_options(effort) | {"progress": note})
    note("", 0, None)
    phases: Counter[str] = Counter()
    for (phase, began), (following, ended) in pairwise(marks):
        # Lloyd reports a round when it is over, and the other phases a step as it begins.
        phases[following if following == "refining" or not phase else phase] += ended - began
    seconds = marks[-1][1] - marks[0][1]
    return [
        *(case, *points.shape, k, effort, milliseconds(seconds), f"{result.inertia:.7g}"),
        *(result.iterations, "yes" if result.converged else "no"),
        milliseconds(max(ended - began for (_, began), (_, ended) in pairwise(marks))),
        ", ".join(f"{phase} {spent / seconds:.0%}" for phase, spent in phases.items()),
    ]


def main() -> None:
    parser = make_parser(__doc__)
    add_selection(parser, "--cases", CASES)
    parser.add_argument("--efforts", nargs="+", choices=EFFORTS, default=["normal"], help="to run")
    options = parser.parse_args()

    print_setup(options, [])
    print_head(
        "One run each.",
        *("case", "n", "d", "k", "effort", "milliseconds", "inertia", "rounds", "converged"),
        *("longest silence, milliseconds", "phases"),
    )
    with Worker(options.threads, options.avx2) as worker:
        for case in options.cases:
            for effort in options.efforts:
                print_row(*worker.run(run, case, effort))


if __name__ == "__main__":
    main()
