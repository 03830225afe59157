"""Cluster a .npy file without loading it, and save the labels beside it.

python examples/large_file.py points.npy --clusters 20
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from kmeans_fast import fit


def write_blobs(path, clusters, blocks=10, rows=50_000, width=16):
    """A file for a run without one. It is written as it is read: a block at a time."""
    random = np.random.default_rng(0)
    means = random.normal(scale=5, size=(clusters, width))
    points = np.lib.format.open_memmap(path, "w+", np.float32, (blocks * rows, width))
    for block in np.split(points, blocks):
        block[:] = random.normal(means[random.integers(clusters, size=rows)])
    points.flush()


def cluster_file(path, clusters):
    result = fit(np.load(path, mmap_mode="r"), clusters)
    print(result)
    print("sizes:", result.sizes.tolist())
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", nargs="?", type=Path, help="a matrix; by default, made-up blobs")
    parser.add_argument("--clusters", type=int, default=8)
    options = parser.parse_args()

    if options.file is None:
        with TemporaryDirectory() as folder:
            path = Path(folder, "points.npy")
            write_blobs(path, options.clusters)
            cluster_file(path, options.clusters)
    else:
        labels = options.file.with_suffix(".labels.npy")
        np.save(labels, cluster_file(options.file, options.clusters).labels)
        print("wrote", labels)


if __name__ == "__main__":
    main()
