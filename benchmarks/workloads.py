"""The workloads that speed is judged on. Every library gets the same points and the same start.

    points, start, iterations = load("pixels")

Needs numpy, scikit-learn and pillow; the two embedding tables also need huggingface_hub and
safetensors, and glosses and fashion what real_data.py says.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks import real_data


def blobs(n: int, d: int, centres: int, spread: float, seed: int = 1) -> np.ndarray:
    rng = np.random.default_rng(seed)
    means = rng.normal(scale=spread, size=(centres, d))
    return means[rng.integers(centres, size=n)] + rng.normal(size=(n, d))


def uniform(n: int, d: int, low: float = 0.0, high: float = 1.0, seed: int = 1) -> np.ndarray:
    return np.random.default_rng(seed).uniform(low, high, size=(n, d))


def table() -> np.ndarray:
    return blobs(500_000, 16, 50, 1.5)


def photos() -> list[np.ndarray]:
    from sklearn.datasets import load_sample_images

    return load_sample_images().images


def pixels() -> np.ndarray:
    return np.concatenate([photo.reshape(-1, 3) for photo in photos()]) / 255.0


def patches(n: int = 100_000, side: int = 6) -> np.ndarray:
    from sklearn.feature_extraction.image import extract_patches_2d

    cut = [
        extract_patches_2d(p, (side, side), max_patches=n // 2, random_state=1) for p in photos()
    ]
    return np.concatenate(cut).reshape(n, -1).astype(np.float32) / np.float32(255)


def embedding_table(model: str, tensor: str) -> np.ndarray:
    from huggingface_hub import hf_hub_download
    from safetensors import safe_open

    with safe_open(hf_hub_download(model, "model.safetensors"), "np") as weights:
        return weights.get_tensor(tensor)


def minilm() -> np.ndarray:
    return embedding_table(
        "sentence-transformers/all-MiniLM-L6-v2", "embeddings.word_embeddings.weight"
    )


def gpt2() -> np.ndarray:
    return embedding_table("distilbert/distilgpt2", "transformer.wte.weight")


# name: (points, k, iterations)
WORKLOADS: dict[str, tuple[Callable[[], np.ndarray], int, int]] = {
    "lab": (lambda: blobs(250, 2, 5, 6.0), 5, 100),
    "small": (lambda: uniform(1000, 10, -1000, 1000), 20, 100),
    "pixels": (pixels, 64, 30),
    "plane": (lambda: blobs(100_000, 2, 100, 20.0), 100, 50),
    "fewk": (lambda: blobs(2_000_000, 8, 12, 1.5), 8, 20),
    "table": (table, 32, 30),
    "noise": (lambda: uniform(200_000, 32), 64, 20),
    "patches": (patches, 256, 20),
    "minilm": (minilm, 256, 20),
    "gpt2": (gpt2, 1024, 10),
    "fashion": (lambda: real_data.load("fashion").astype(np.float32), 1024, 10),
    "glosses-1024": (lambda: real_data.load("glosses"), 1024, 10),
    "glosses-4096": (lambda: real_data.load("glosses"), 4096, 10),
}


LARGE = ["pixels", "plane", "fewk", "table", "noise", "patches", "minilm", "gpt2"]
EMBEDDINGS = ["minilm", "gpt2", "fashion", "glosses-1024", "glosses-4096"]


def with_outlier(points: np.ndarray) -> np.ndarray:
    points[len(points) // 2] = 1e12
    return points


def with_huge_column(points: np.ndarray) -> np.ndarray:
    points[:, 0] *= 1e6
    return points


def as_remote_groups(points: np.ndarray) -> np.ndarray:
    return points + np.random.default_rng(2).choice([-1e6, 1e6], size=(len(points), 1))


def with_cauchy_tails(points: np.ndarray) -> np.ndarray:
    return points + np.random.default_rng(2).standard_cauchy(points.shape)


# Variants of table that defeat arithmetic of low precision, by its range or by exact ties.
AWKWARD: dict[str, Callable[[], np.ndarray]] = {
    "shifted": lambda: table() + 1e9,
    "outlier": lambda: with_outlier(table()),
    "huge-column": lambda: with_huge_column(table()),
    "remote-groups": lambda: as_remote_groups(table()),
    "heavy-tails": lambda: with_cauchy_tails(table()),
    "lattice": lambda: np.round(table() / 4) * 4,
}

# The clustering benchmark suite of Fränti and Sieranoja (2018), with d31 and r15 of Veenman,
# Reinders and Backer (2002). The data is not part of this project.
SMALL_SETS = ["s1", "s2", "s3", "s4", "a1", "a2", "a3", "unbalance", "d31", "r15"]
SETS = [*SMALL_SETS, "birch1", "birch2"]
FOLDER_HELP = "holds NAME.npz for each set, with the arrays `points` and `labels`"


def draw_start(points: np.ndarray, k: int, seed: int = 0) -> np.ndarray:
    """Return k distinct rows, drawn at random."""
    drawn = points[np.random.default_rng(seed).permutation(len(points))[: 4 * k]]
    _, first = np.unique(drawn, axis=0, return_index=True)
    if len(first) < k:
        raise ValueError(f"only {len(first)} of the {len(drawn)} rows drawn differ, but k is {k}")
    return drawn[np.sort(first)[:k]]


def load(name: str, seed: int = 0) -> tuple[np.ndarray, np.ndarray, int]:
    """Return the points, k distinct rows of them to start from, and the iteration count."""
    if name in AWKWARD:
        make, (_, k, iterations) = AWKWARD[name], WORKLOADS["table"]
    else:
        make, k, iterations = WORKLOADS[name]
    points = np.ascontiguousarray(make())
    return points, draw_start(points, k, seed), iterations


def load_set(folder: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the points of a labelled set, and the mean of each true cluster."""
    with np.load(folder / f"{name}.npz") as stored:
        points, labels = stored["points"].astype(np.float64), stored["labels"]
    return points, np.array([points[labels == label].mean(axis=0) for label in np.unique(labels)])
