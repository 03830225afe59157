"""Group embeddings by direction, and show each group's most typical members.

python examples/embeddings.py vectors.npy --texts sentences.txt --clusters 50
"""

import argparse
from pathlib import Path

import numpy as np

from kmeans_fast import fit

SHOWN = 3


def generated(topics=12, rows=6000, width=128):
    """Noisy vectors of any length around a few directions, for a run without a file."""
    rng = np.random.default_rng(0)
    topic = rng.integers(topics, size=rows)
    vectors = rng.normal(size=(topics, width))[topic] + rng.normal(size=(rows, width))
    vectors *= rng.uniform(0.1, 10, (rows, 1))
    return vectors.astype(np.float32), [f"row {row}, topic {t}" for row, t in enumerate(topic)]


def read_texts(path, count):
    # Not splitlines(), which also breaks at characters that may stand inside a text.
    texts = path.read_text(encoding="utf-8").removesuffix("\n").split("\n")
    if len(texts) != count:
        raise ValueError(f"{path} has {len(texts)} lines, but there are {count} vectors")
    return texts


def show(clustering, cosines, texts):
    for cluster in np.argsort(-clustering.sizes, kind="stable"):
        members = np.flatnonzero(clustering.labels == cluster)
        print(f"cluster {cluster}: {len(members)} rows, mean cosine {cosines[members].mean():.2f}")
        for row in members[np.argsort(-cosines[members], kind="stable")[:SHOWN]]:
            print(f"    {cosines[row]:.2f}  {texts[row] if texts else f'row {row}'}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("vectors", nargs="?", type=Path, help="a .npy matrix (default: generated)")
    parser.add_argument("--texts", type=Path, help="a UTF-8 file with a line for each vector")
    parser.add_argument("--clusters", type=int, default=12, help="default: 12")
    parser.add_argument("--output", type=Path, help="a .npy file to write the labels to")
    parser.add_argument("--model", type=Path, help="a .npz file to write the model to")
    options = parser.parse_args()
    try:
        if options.vectors:
            vectors, texts = np.lib.format.open_memmap(options.vectors, "r"), None
        else:
            vectors, texts = generated()
        if options.texts:
            texts = read_texts(options.texts, len(vectors))
        clustering = fit(vectors, options.clusters, metric="cosine")
    except (OSError, TypeError, ValueError) as error:
        parser.error(str(error))

    _, distances = clustering.nearest(vectors)
    show(clustering, 1 - distances[:, 0], texts)
    if options.model:
        clustering.model.save(options.model)
    if options.output:
        np.save(options.output, clustering.labels)


if __name__ == "__main__":
    main()
