"""One pass of partial_fit beside scikit-learn's, with the inertia against `fit` on all rows."""

from importlib import import_module

import numpy as np

from benchmarks import real_data, workloads
from benchmarks.harness import (
    Repeats,
    Worker,
    add_selection,
    figure,
    make_parser,
    print_head,
    print_row,
    print_setup,
)
from benchmarks.libraries import OURS, SCIKIT_LEARN
from kmeans_fast import Model, fit

SETS = {
    "table": workloads.table,
    "pixels": workloads.pixels,
    "glosses": lambda: real_data.load("glosses"),
}
ORDERS = ["given", "shuffled", "sorted"]
MODULES = ["kmeans_fast.sklearn", "sklearn.cluster"]


def one_pass(
    module: str, points: np.ndarray, clusters: int, batch: int, runs: int
) -> tuple[float, np.ndarray]:
    kind = import_module(module).MiniBatchKMeans

    def run() -> np.ndarray:
        estimator = kind(clusters, random_state=0)
        for start in range(0, len(points), batch):
            estimator.partial_fit(points[start : start + batch])
        return estimator.cluster_centers_

    return Repeats(runs, 0).best(run)


def main() -> None:
    parser = make_parser(__doc__)
    add_selection(parser, "--sets", SETS)
    add_selection(parser, "--orders", ORDERS)
    parser.add_argument("--clusters", type=int, default=256, help="k")
    parser.add_argument("--batch", type=int, default=1024, help="rows in each call")
    parser.add_argument("--runs", type=int, default=3, help="to take the best time of")
    options = parser.parse_args()

    print_setup(options, [SCIKIT_LEARN])
    print_head(
        f"Seconds for one pass, the best of {options.runs}, and the inertia above that of fit.",
        *("data", "order", OURS, "its inertia", SCIKIT_LEARN, "its inertia"),
    )
    with (
        Worker(options.threads, options.avx2) as ours,
        Worker(options.threads, options.avx2) as theirs,
    ):
        for name in options.sets:
            points = SETS[name]()
            whole = fit(points, options.clusters)
            orders = {
                "given": slice(None),
                "shuffled": np.random.default_rng(0).permutation(len(points)),
                "sorted": np.argsort(whole.labels, kind="stable"),
            }
            for order in options.orders:
                case = (points[orders[order]], options.clusters, options.batch, options.runs)
                cells = []
                for worker, module in zip((ours, theirs), MODULES, strict=True):
                    seconds, centroids = worker.run(one_pass, module, *case)
                    inertia = np.square(Model(centroids).nearest(points)[1]).sum()
                    cells += [figure(seconds), f"{inertia / whole.inertia - 1:+.1%}"]
                print_row(name, order, *cells)


if __name__ == "__main__":
    main()
