"""Product quantisation of glosses: 48 codebooks of 256, beside faiss.ProductQuantizer.

faiss trains on 65,536 of the rows and returns no codes. fit sees all rows and codes them, and its
time includes cutting the columns out.
"""

from functools import partial

import numpy as np

from benchmarks import real_data
from benchmarks.harness import (
    Worker,
    figure,
    make_parser,
    print_head,
    print_row,
    print_setup,
    ratio,
    timed,
)
from benchmarks.scores import labels_and_inertia
from benchmarks.trainers import EFFORTS, FAISS, distributions, effort_options

COLUMNS, BITS, CODEBOOKS = 8, 8, 48


def faiss(points: np.ndarray) -> tuple[float, np.ndarray]:
    from faiss import ProductQuantizer, vector_to_array

    quantiser = ProductQuantizer(points.shape[1], points.shape[1] // COLUMNS, BITS)
    seconds, _ = timed(partial(quantiser.train, points))
    return seconds, vector_to_array(quantiser.centroids).reshape(-1, 1 << BITS, COLUMNS)


def ours(effort: str, points: np.ndarray) -> tuple[float, list[np.ndarray]]:
    from kmeans_fast import fit

    options = effort_options(effort)
    return timed(lambda: [fit(part, 1 << BITS, **options).centroids for part in slices(points)])


def slices(points: np.ndarray) -> list[np.ndarray]:
    return np.hsplit(points, points.shape[1] // COLUMNS)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument(
        "--methods", nargs="+", choices=[FAISS, *EFFORTS], default=[FAISS, "quick"], help="to run"
    )
    parser.add_argument(
        "--codebooks",
        type=int,
        choices=range(1, CODEBOOKS + 1),
        default=CODEBOOKS,
        metavar="N",
        help="train only the first N",
    )
    options = parser.parse_args()

    points = real_data.load("glosses")[:, : COLUMNS * options.codebooks]
    print_setup(options, distributions(options.methods))
    print_head(
        f"{options.codebooks} codebooks, one run. The error is summed over all rows.",
        *("method", "seconds", "squared error", "speed-up over faiss", "error against faiss's"),
    )
    yardstick = None
    for method in sorted(options.methods, key=lambda name: name != FAISS):
        with Worker(options.threads, options.avx2) as worker:
            seconds, books = worker.run(faiss if method == FAISS else partial(ours, method), points)
        error = sum(
            labels_and_inertia(part, book)[1]
            for part, book in zip(slices(points), books, strict=True)
        )
        against = ("", "")
        if method == FAISS:
            yardstick = seconds, error
        elif yardstick:
            against = ratio(yardstick[0] / seconds), f"{error / yardstick[1] - 1:+.2%}"
        print_row(method, figure(seconds), f"{error:.7g}", *against)


if __name__ == "__main__":
    main()
