"""Digests of the features that promise the same bits everywhere but have no pure version.

After a change that is meant to alter results, run this as a script, with tests/support on the
path, to print the new digests.
"""

from functools import partial

import numpy as np
import pytest
from digests import digest_of, heavy_tailed, uniform

from kmeans_fast import choose_k, describe, fit, gaussian_classes, maximin, silhouette

DIGESTS = {
    "sparse search": "3d21a03eebefeedc",
    "sparse search, cosine": "718d57eb0273e39e",
    "sparse search, quick": "b4298d43c99275bb",
    "equal sizes": "3d70cce450585814",
    "bounded sizes": "be6b04df7cfb057b",
    "one column": "39c6a6ea9dec3874",
    "one column, weighted": "f58f7665971865a2",
    "one column, in bins": "624d063a86780abf",
    "choose_k": "d46d17e4908ff45f",
    "choose_k, cosine": "ec936408df060c17",
    "choose_k, sparse": "42e3b935c6ce9631",
    "silhouette": "2e6d52ae606c9975",
    "silhouette, sampled": "4d4ff031e2cf0056",
    "silhouette, cosine": "3abbbdaf26a02838",
    "silhouette, sparse": "2afd6c1068fbcacf",
    "describe": "302fe173adc52dda",
    "describe, sparse": "719d7149e7641d45",
    "stream": "b33b7aabe0fbf6db",
    "stream, wide": "435c207f89178fe1",
    "stream, sparse": "d9e4a2952664f984",
    "maximin": "9da5005e12a102e1",
    "gaussian_classes": "38afae2ae0c1d0e2",
}


def groups(rows, columns, count=5):
    """Overlapping groups of unequal size, and each row's."""
    classes = (count * np.square(uniform(rows, seed=4))).astype(int)
    return 2 * uniform(count, columns, seed=5)[classes] + uniform(rows, columns, seed=6), classes


def text(rows=1500, columns=4000, count=6):
    """A thin sparse matrix, whose rows draw most of their columns from those of one topic."""
    sparse = pytest.importorskip("scipy.sparse")
    classes = (count * uniform(rows, 1, seed=4)).astype(int)
    words = (columns // 8 * np.square(uniform(rows, 12, seed=5))).astype(int)
    words += columns // 8 * (classes + 1) * (uniform(rows, 12, seed=6) < 0.6)
    dense = np.zeros((rows, columns))
    dense[np.arange(rows)[:, None], words] = uniform(rows, 12, seed=7)
    return sparse.csr_array(dense), classes[:, 0]


def fitted(make, clusters, **options):
    result = fit(make(), clusters, **options)
    return result.centroids, result.labels, result.inertia


def chosen(make, **options):
    choice = choose_k(make()[0], range(2, 9), **options)
    return choice.k, choice.clear, choice.scores, choice.inertias, choice.clustering.centroids


def silhouettes(make, **options):
    result = silhouette(*make(), **options)
    return result.mean, result.error, result.by_cluster, result.rows, result.values


def described(make):
    result = describe(*make())
    return result.means, result.radii, result.contrasts, result.explained, result.typical


def streamed(make):
    pytest.importorskip("sklearn")
    from kmeans_fast.sklearn import MiniBatchKMeans

    points, classes = make()
    points, stream = points[np.argsort(classes, kind="stable")], MiniBatchKMeans(7)
    for first in range(0, len(classes), 250):
        stream.partial_fit(points[first : first + 250])
    return stream.cluster_centers_, stream.inertia_


def traversed():
    result = maximin(heavy_tailed(900, 7), ratio=0.2)
    return result.indices, result.farthest, result.thresholds


narrow, wide = partial(groups, 1500, 3), partial(groups, 1500, 40)
RUNS = {
    "sparse search": partial(fitted, lambda: text()[0], 9),
    "sparse search, cosine": partial(fitted, lambda: text()[0], 9, metric="cosine"),
    "sparse search, quick": partial(fitted, lambda: text()[0], 9, effort="quick"),
    "equal sizes": partial(fitted, lambda: narrow()[0], 7, sizes="equal"),
    "bounded sizes": partial(fitted, lambda: wide()[0], 6, sizes=(200, 300)),
    "one column": partial(fitted, partial(heavy_tailed, 3000, 1), 12),
    "one column, weighted": partial(
        fitted, partial(heavy_tailed, 3000, 1), 12, weights=uniform(3000, seed=3)
    ),
    "one column, in bins": partial(fitted, partial(heavy_tailed, 140_000, 1), 5),
    "choose_k": partial(chosen, narrow),
    "choose_k, cosine": partial(chosen, wide, metric="cosine"),
    "choose_k, sparse": partial(chosen, text),
    "silhouette": partial(silhouettes, wide),
    "silhouette, sampled": partial(silhouettes, narrow, sample=100),
    "silhouette, cosine": partial(silhouettes, wide, metric="cosine"),
    "silhouette, sparse": partial(silhouettes, text),
    "describe": partial(described, wide),
    "describe, sparse": partial(described, text),
    "stream": partial(streamed, narrow),
    "stream, wide": partial(streamed, wide),
    "stream, sparse": partial(streamed, text),
    "maximin": traversed,
    "gaussian_classes": partial(gaussian_classes, [[0, 1], [5, 2]], [[[2, 1], [1, 3]]] * 2, 200),
}


@pytest.mark.parametrize("name", RUNS)
def test_a_feature_gives_the_recorded_bits(name):
    assert digest_of(*RUNS[name]()) == DIGESTS[name]


if __name__ == "__main__":
    for name, run in RUNS.items():
        print(f'    "{name}": "{digest_of(*run())}",')
