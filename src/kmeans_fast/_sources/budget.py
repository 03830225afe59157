"""The working memory for points in storage, and how it is shared out."""

import os
from math import inf, nan

from .._engine import LEAST_ROW_BYTES, Shard
from .stored import Storage

VARIABLE = "KMEANS_FAST_MEMORY_MB"
DEFAULT_MEGABYTES = 512

# The share for the block in hand. More of it means fewer reads; less, finer bounds.
_BLOCK_SHARE = 0.25
# While a block is read or visited, it exists up to this many times, and this much goes with each
# row: a weight, a hash, a label, a distance and the like.
_BLOCK_COPIES = 3
_BYTES_BESIDE_ROW = 128
# What a shard that lasts one round may take of a block's share, for each row.
PASSING_ROW_STATE = 40


def working_memory() -> float:
    """In bytes."""
    text = os.environ.get(VARIABLE) or str(DEFAULT_MEGABYTES)
    try:
        megabytes = float(text)
    except ValueError:
        megabytes = nan
    if not 0 < megabytes < inf:
        raise ValueError(f"{VARIABLE} is {text!r}, but must be a positive number of megabytes")
    return megabytes * 1e6


class Budget:
    """How many rows go into a block and a shard, and what is kept from one pass to the next."""

    def __init__(self, storage: Storage) -> None:
        memory = working_memory()
        self.count, self.width = storage.count, storage.width
        in_hand = _BLOCK_SHARE * memory
        self.spare = memory - in_hand

        item_size = max(storage.dtype.itemsize, storage.item_size)
        rows = int(in_hand / (_BLOCK_COPIES * item_size * self.width + _BYTES_BESIDE_ROW))
        # A chunk that two blocks share would be read twice.
        self.block_rows = rows - rows % storage.chunk_rows or max(rows, 1)
        # Mapped rows take no memory, so shards can be few and need few copies of the centroids.
        self.shard_rows = self.block_rows
        if storage.is_mapped:
            self.shard_rows = max(int(in_hand / _BYTES_BESIDE_ROW), 1)

        loaded = self.count * (storage.dtype.itemsize * self.width + 8)
        self.keeps_rows = not storage.is_mapped and loaded <= self.spare / 2
        if self.keeps_rows:
            self.spare -= loaded

    def shards(self, centroid_count: int) -> tuple[int, float]:
        """How many shards can be kept between rounds, and the bytes for each of their rows."""
        fixed = Shard.fixed_bytes(centroid_count, self.width)
        needed = -(-self.count // self.shard_rows)
        row_bytes = (self.spare - needed * fixed) / self.count
        if row_bytes >= LEAST_ROW_BYTES:
            return needed, row_bytes
        return int(self.spare / (fixed + LEAST_ROW_BYTES * self.shard_rows)), LEAST_ROW_BYTES
