"""Digests of seeded runs, so that a platform that rounds differently fails.

They come from the reference. Run as a script, with tests/support on the path, this prints them.
"""

import hashlib
import random
import struct
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import Barrier

import numpy as np
import pytest
from checks import INSTRUCTION_SETS, instruction_set
from rounds import chosen_for

import kmeans_fast
from kmeans_fast import reference

# Only random() is promised to give the same stream in every Python, and it needs no libm.
VALUES = {
    "uniform": lambda draw: draw() * 2 - 1,
    # Distances that tie in exact arithmetic: rounding alone decides the labels.
    "tenths": lambda draw: int(draw() * 4) * 0.1,
    "offset": lambda draw: 1e9 + draw(),
    "heavy tails": lambda draw: (draw() - 0.5) / (draw() + 1e-9),
    # Squares of the gaps are subnormal, which some processor modes flush to zero.
    "tiny": lambda draw: 2e-150 + draw() * 1e-158,
}

# (values, rows, columns, centroids, variant of fit).
DIGESTS = {
    ("tenths", 30, 6, 5, "plain"): "dd896e5b183ab65a",
    ("tenths", 900, 7, 13, "plain"): "a6aabaf9d4f54fc6",
    ("tenths", 70, 250, 33, "plain"): "9295f8b68291d1aa",
    ("uniform", 500, 2, 35, "weighted"): "4fd6cf51012c6c72",
    ("uniform", 100, 70, 32, "cosine"): "7eadfbc5d474a958",
    ("offset", 400, 3, 9, "plain"): "bbe098336dede366",
    ("heavy tails", 300, 17, 6, "weighted"): "9e210d6c80f31382",
    ("tiny", 200, 4, 5, "plain"): "140c08ded45cdf63",
}


@cache
def problem(run):
    values, rows, columns, count, variant = run
    draw = random.Random(rows).random
    points = [[VALUES[values](draw) for _ in range(columns)] for _ in range(rows)]
    options = {
        "plain": {},
        "weighted": {"weights": [draw() for _ in range(rows)]},
        "cosine": {"metric": "cosine"},
    }
    return points, points[:count], options[variant]


def digest(library, run):
    points, start, options = problem(run)
    result = library.fit(points, start, max_iterations=3, **options)
    fields = [result.centroids, result.labels, result.sizes, result.moved, result.inertia]
    fields.append(library.k_means(points, start, 2))
    numbers = np.concatenate([np.ravel(field) for field in fields]).tolist()
    return hashlib.sha256(struct.pack(f"<{len(numbers)}d", *numbers)).hexdigest()[:16]


def digests(library):
    return {run: digest(library, run) for run in DIGESTS}


def test_the_runs_reach_each_strategy_that_a_shape_alone_decides():
    assert {chosen_for(*problem(run)[:2]) for run in DIGESTS} == {"plain", "hamerly", "pairs16"}


def test_the_reference_gives_the_recorded_bits():
    assert digests(reference) == DIGESTS


@pytest.mark.parametrize("name", INSTRUCTION_SETS)
def test_the_engine_gives_the_recorded_bits(name):
    with instruction_set(name):
        assert digests(kmeans_fast) == DIGESTS


def test_eight_threads_calling_at_once_get_the_recorded_bits():
    together = Barrier(8)

    def call(_):
        together.wait()
        return digests(kmeans_fast)

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(call, range(8))) == [DIGESTS] * 8


if __name__ == "__main__":
    for run, value in digests(reference).items():
        print(f"    {run}: {value!r},".replace("'", '"'))
