"""Build a faiss IVF index from kmeans_fast's centroids, and measure its recall.

python examples/ivf_index.py vectors.npy --lists 4096 --output vectors.index
"""

import argparse
import time
from pathlib import Path

import faiss
import numpy as np
from faiss.contrib.ivf_tools import add_preassigned

from kmeans_fast import fit

NEIGHBOURS = 10
MOST_QUERIES = 500


def generated(rows=20_000, width=64):
    """Noisy vectors around some topics, for a run without a file."""
    rng = np.random.default_rng(0)
    topics = rng.normal(size=(100, width))
    return topics[rng.integers(len(topics), size=rows)] + rng.normal(size=(rows, width))


def build_index(vectors, clustering):
    lists, width = clustering.centroids.shape
    quantiser = faiss.IndexFlatL2(width)
    quantiser.add(clustering.centroids.astype(np.float32))
    # A quantiser that has a centroid for each list needs no training.
    index = faiss.IndexIVFFlat(quantiser, width, lists)
    # fit has labelled every vector, which index.add would do again.
    add_preassigned(index, vectors, clustering.labels.astype(np.int64))
    return index


def show_recall(index, vectors):
    """The queries are some of the vectors, so each one's first neighbour is itself."""
    queries = vectors[:: max(1, len(vectors) // MOST_QUERIES)].copy()
    count = min(NEIGHBOURS + 1, len(vectors))
    _, truth = faiss.knn(queries, vectors, count)
    for index.nprobe in (probes for probes in (1, 4, 16) if probes <= index.nlist):
        _, found = index.search(queries, count)
        recall = (truth[:, 1:, None] == found[:, None]).any(axis=2).mean()
        print(f"nprobe {index.nprobe:2}: recall@{count - 1} {recall:.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("vectors", nargs="?", type=Path, help="a .npy matrix (default: generated)")
    parser.add_argument("--lists", type=int, default=256, help="default: 256")
    parser.add_argument("--output", type=Path, help="a file to write the index to")
    options = parser.parse_args()
    try:
        vectors = np.load(options.vectors) if options.vectors else generated()
        vectors = np.ascontiguousarray(vectors, np.float32)
        began = time.perf_counter()
        clustering = fit(vectors, options.lists, effort="quick")
    except (OSError, TypeError, ValueError) as error:
        parser.error(str(error))

    index = build_index(vectors, clustering)
    print(f"{index.ntotal} vectors in {index.nlist} lists, in {time.perf_counter() - began:.2f} s")
    show_recall(index, vectors)
    if options.output:
        faiss.write_index(index, str(options.output))


if __name__ == "__main__":
    main()
