"""Sparse matrices that look like text, and ones that are hard on a sparse kernel."""

import numpy as np
from hard_data import KINDS


def topics(count, width, clusters, length=12, seed=0):
    """Counts of words as a dense array, and each row's topic. Half the words are common to all."""
    rng = np.random.default_rng(seed)
    classes = rng.integers(clusters, size=count)
    share = width // (clusters + 1)
    words = (share * rng.random((count, length)) ** 3).astype(int)
    words += share * (classes[:, None] + 1) * (rng.random(words.shape) < 0.6)
    counts = np.zeros((count, width))
    np.add.at(counts, (np.arange(count)[:, None], words), 1)
    return counts, classes


def unit_words(count, width, length=3, seed=0):
    """Short unit rows, most of which share no column: only rounding tells their distances apart."""
    rng = np.random.default_rng(seed)
    rows = np.zeros((count, width))
    rows[np.arange(count)[:, None], rng.integers(width, size=(count, length))] = rng.random(
        (count, length)
    )
    return rows / np.sqrt((rows * rows).sum(axis=1, keepdims=True))


def thinned(kind, count, width, seed=0):
    """One of the hard kinds, with some columns in most rows and the others in few."""
    rng = np.random.default_rng(seed)
    rows = KINDS[kind](rng, count, width)
    return np.where(rng.random(rows.shape) < 2 / np.arange(2, width + 2), rows, 0).astype(
        rows.dtype
    )
