"""Cluster a Dask array on worker processes, and compare with a run in memory. Needs the dask extra.

python examples/dask_cluster.py --rows 1000000
"""

import argparse

import dask.array as da
import numpy as np
from distributed import Client

from kmeans_fast import fit

CLUSTERS, WIDTH, PARTITIONS = 8, 16, 8


def blobs(rows):
    """Each worker makes its own partitions."""
    means = np.random.default_rng(0).normal(scale=5, size=(CLUSTERS, WIDTH))
    random, chunk = da.random.default_rng(0), -(-rows // PARTITIONS)
    classes = random.integers(CLUSTERS, size=rows, chunks=chunk)
    centres = classes.map_blocks(
        means.take, axis=0, new_axis=1, chunks=(*classes.chunks, WIDTH), dtype=float
    )
    return centres + random.standard_normal((rows, WIDTH), chunks=(chunk, WIDTH))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    points = blobs(parser.parse_args().rows)

    # This starts a LocalCluster. For a real one, write Client("tcp://scheduler:8786").
    with Client(n_workers=2, host="127.0.0.1", dashboard_address=None):
        result = fit(points, CLUSTERS)
        print(result)
        print("first labels:", result.labels[:10].compute().tolist())

    in_memory = fit(points.compute(), CLUSTERS)
    same = result.centroids.tobytes() == in_memory.centroids.tobytes()
    print("the same bits as in memory:", same)


if __name__ == "__main__":
    main()
