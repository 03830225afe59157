"""Digests of searches from a count, so that a platform or a refactoring that changes a bit fails.

The search has no pure version. After a change that is meant to alter its results,
run this as a script, with tests/support on the path, to print the new digests.
"""

import pytest
from digests import digest_of, heavy_tailed, uniform

from kmeans_fast import choose_k, fit

# (rows, columns, clusters, variant). From 30,000 rows on, the sample is drawn by importance.
DIGESTS = {
    (3000, 2, 25, "plain"): "27734c325fc7d09d",
    (600, 70, 33, "weighted"): "5ca6047a682e017b",
    (600, 70, 33, "cosine"): "032e82f66aad55a7",
    (9000, 67, 300, "quick"): "855eedad6b0c10a9",
    (200, 5, 9, "thorough"): "91ccc397b5cabf08",
    (3000, 3, 6, "choose_k"): "8148cec71397326e",
    (40000, 2, 4, "plain"): "b1c517ada2537446",
    (40000, 3, 4, "weighted"): "fa7ebe31880a43e2",
    (30000, 40, 3, "cosine"): "2cbb81035b1a55f1",
    (30000, 2, 3, "choose_k"): "ad0a3a998ab2494f",
}


def digest(run):
    rows, columns, count, variant = run
    points = heavy_tailed(rows, columns)
    if variant == "choose_k":
        values = choose_k(points, range(1, count + 1)).scores
    else:
        weights = uniform(rows, seed=3) if variant == "weighted" else None
        metric = "cosine" if variant == "cosine" else "euclidean"
        effort = variant if variant in ("quick", "thorough") else "normal"
        options = {"weights": weights, "metric": metric, "effort": effort, "max_iterations": 3}
        values = fit(points, count, **options).centroids
    return digest_of(values)


@pytest.mark.parametrize("run", DIGESTS, ids=str)
def test_the_search_gives_the_recorded_bits(run):
    assert digest(run) == DIGESTS[run]


if __name__ == "__main__":
    for run in DIGESTS:
        print(f"    {run}: {digest(run)!r},".replace("'", '"'))
