"""How often choose_k finds the true count on generated sets, over many seeds.

The criterion's thresholds were set on none of these.
"""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from benchmarks import planted
from benchmarks.harness import (
    Worker,
    add_selection,
    make_parser,
    print_head,
    print_row,
    print_setup,
)


class Family(NamedTuple):
    true: int
    draw: Callable[[int], np.ndarray]  # from a seed
    metric: str = "euclidean"


def seeded(draw: Callable[[np.random.Generator], np.ndarray]) -> Callable[[int], np.ndarray]:
    return lambda seed: draw(np.random.default_rng(seed))


def wide(shape: tuple, seed: int) -> np.ndarray:
    return planted.wide(*shape, seed)[0]


def shapeless(name: str, seed: int) -> np.ndarray:
    return planted.shapeless(seed)[name]


def groups(rng: np.random.Generator, means: object, size: int) -> np.ndarray:
    """Unit normal classes of half to one and a half times `size`."""
    means = np.asarray(means, float)
    return planted.around(means, rng.integers(size // 2, size * 3 // 2 + 1, len(means)), rng)[0]


def with_background(rng: np.random.Generator) -> np.ndarray:
    points = groups(rng, GRID[:6], 100)
    return np.vstack([points, rng.uniform(-5, 20, (len(points) // 20, 2))])


def unequal_spreads(rng: np.random.Generator) -> np.ndarray:
    spreads = rng.uniform(0.4, 1.6, 5)
    return np.vstack([8 * np.eye(5)[c] + spreads[c] * rng.normal(size=(80, 5)) for c in range(5)])


def binary_profiles(rng: np.random.Generator) -> np.ndarray:
    chances = rng.choice([0.15, 0.85], (7, 40))
    return rng.random((700, 40)) < np.repeat(chances, 100, axis=0)


GRID = [[7 * x, 7 * y] for x in range(4) for y in range(3)]
FAMILIES = {
    "topics": Family(12, lambda seed: planted.topics(seed)[0]),
    "topics, cosine": Family(12, lambda seed: planted.topics(seed)[0], "cosine"),
    **{f"wide {s[0]}": Family(s[1], partial(wide, s)) for s in planted.WIDE_SHAPES},
    "three on a line": Family(3, seeded(lambda r: groups(r, [[0], [6], [15]], 100))),
    "grid": Family(12, seeded(lambda r: groups(r, GRID, 60))),
    "sheared grid": Family(12, seeded(lambda r: groups(r, GRID, 60) @ [[1, 0.4], [0, 0.8]])),
    "rounded grid": Family(12, seeded(lambda r: np.rint(groups(r, GRID, 60)))),
    "six rows each": Family(4, seeded(lambda r: groups(r, 10 * np.eye(4), 6))),
    "unequal spreads": Family(5, seeded(unequal_spreads)),
    "5% background": Family(6, seeded(with_background)),
    "binary profiles": Family(7, seeded(binary_profiles)),
    **{name: Family(1, partial(shapeless, name)) for name in planted.shapeless(0)},
    "Laplace": Family(1, seeded(lambda r: r.laplace(size=(500, 3)))),
    "gamma": Family(1, seeded(lambda r: r.gamma(2, size=(800, 4)))),
    "correlated": Family(1, seeded(lambda r: r.normal(size=(600, 8)) @ r.normal(size=(8, 8)))),
    "sheared box": Family(1, seeded(lambda r: r.random((600, 3)) @ r.normal(size=(3, 6)))),
    "rounded bell": Family(1, seeded(lambda r: np.rint(r.normal(size=(2000, 2)) * 10))),
    "80 × 2,000": Family(1, seeded(lambda r: r.normal(size=(80, 2000)))),
    "sphere": Family(1, seeded(lambda r: r.normal(size=(1000, 3))), "cosine"),
    "embedded noise": Family(1, seeded(lambda r: r.normal(size=(600, 384))), "cosine"),
}


def answers(name: str, seeds: int) -> Counter:
    from kmeans_fast import choose_k

    true, draw, metric = FAMILIES[name]
    candidates = range(1, 21 if true <= 15 else 61)
    return Counter(
        choose_k(draw(seed), candidates, metric=metric, progress=False).k for seed in range(seeds)
    )


def main() -> None:
    parser = make_parser(__doc__)
    add_selection(parser, "--sets", FAMILIES)
    parser.add_argument("--seeds", type=int, default=20, help="sets drawn from each family")
    options = parser.parse_args()

    print_setup(options, [])
    print_head(
        f"Answers on {options.seeds} sets each. Candidates go to 20, or to 60 above 15 classes.",
        *("family", "true k", "right", "other answers"),
    )
    with Worker(options.threads, options.avx2) as worker:
        for name in options.sets:
            found, true = worker.run(answers, name, options.seeds), FAMILIES[name].true
            print_row(name, true, found.pop(true, 0), ", ".join(map(str, sorted(found.elements()))))


if __name__ == "__main__":
    main()
