"""A pattern-recognition lab: maximin and k-means on five normal classes in the plane.

Writes report.md and its pictures. Needs kmeans_fast with the extra "plot".
"""

import argparse
import math
import re
import sys
from itertools import combinations
from pathlib import Path

import numpy as np
from lab_classes import Array, separable_sample
from lab_report import write_report
from lab_starts import right_start, worst_start

MEANS = "0,0 7,0 1,6 8,7 14,3"
# Within these limits, the points and their squares stay well inside the range of kmeans_fast.
LARGEST, LEAST_GAP = 1e100, 1e-100
# Closer means, as a share of their size, leave a float64 too few digits for a class around each.
LEAST_RELATIVE_GAP = 1e-11


def read_means(text: str) -> Array:
    """Five pairs of numbers, with any commas, semicolons or brackets between them."""
    numbers = []
    for word in re.findall(r"[^\s,;()\[\]]+", text):
        try:
            numbers.append(float(word))
        except ValueError:
            raise ValueError(f"--means holds {word!r}, which is not a number") from None
        if not abs(numbers[-1]) <= LARGEST:
            raise ValueError(f"--means holds {word}, but needs numbers within ±{LARGEST}")
    if len(numbers) != 10:
        raise ValueError(f"--means needs five x,y pairs, so 10 numbers, not {len(numbers)}")
    means = np.reshape(numbers, (5, 2))
    for one, other in combinations(range(5), 2):
        least = max(LEAST_GAP, LEAST_RELATIVE_GAP * np.abs(means[[one, other]]).max())
        if math.dist(means[one], means[other]) < least:
            raise ValueError(
                f"--means puts classes {one} and {other} too close together to be separated"
            )
    return means


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, metavar="FOLDER", help="where to write")
    parser.add_argument(
        "--means", nargs="+", default=[MEANS], metavar="X,Y", help=f"five means (default: {MEANS})"
    )
    parser.add_argument("--seed", type=int, default=0, help="picks the sample (default: 0)")
    # argparse would take -4,5 for an option, but not with a space before it.
    options = parser.parse_args([re.sub(r"^(?=-[\d.])", " ", word) for word in arguments])
    try:
        sample = separable_sample(read_means(" ".join(options.means)), options.seed)
        right = right_start(sample.points, sample.classes)
        options.out.mkdir(parents=True, exist_ok=True)
    except (ValueError, OSError) as error:
        parser.error(str(error))
    worst = worst_start(sample.points, sample.classes, options.seed)
    print(write_report(options.out, sample, options.seed, right, worst))


if __name__ == "__main__":
    main(sys.argv[1:])
