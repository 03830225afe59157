"""Inputs that have the same bits on every platform, and a digest of results."""

import hashlib

import numpy as np


def uniform(*shape, seed):
    """numpy promises the same stream in every version only for the raw integers."""
    whole = np.random.PCG64(seed).random_raw(np.prod(shape)) >> np.uint64(11)
    return whole.reshape(shape) / 2.0**53


def heavy_tailed(rows, columns):
    """Heavy tails give the rows very different importance."""
    return (uniform(rows, columns, seed=1) - 0.5) / (uniform(rows, 1, seed=2) + 0.05)


def digest_of(*results):
    numbers = np.concatenate([np.ravel(result) for result in results]).astype("<f8")
    return hashlib.sha256(numbers.tobytes()).hexdigest()[:16]
