"""Drives one shard by hand, so that a test chooses the strategy and where the centroids go."""

from itertools import product
from math import inf

import numpy as np
import oracle
from checks import INSTRUCTION_SETS, instruction_set

from kmeans_fast import _engine
from kmeans_fast._rows import DenseRows
from kmeans_fast._sources import Block, MemorySource

STRATEGIES = ["plain", "hamerly", "direct", "pairs8", "pairs16", "prefixes"]
# Narrower rows have no prefixes, and are not measured as they lie.
PREFIX_COLUMNS = 16


def new_sums(points, weights, count, pool):
    grid = MemorySource(Block(DenseRows(points), weights, 0), False, pool).summary.grid()
    return _engine.Sums(grid, count, points.shape[1])


def chosen_for(points, start):
    """The strategy that the engine chooses by itself."""
    shard = _engine.Shard(True)
    with _engine.ThreadPool(1) as pool:
        for _ in range(2):  # The first round may have one of its own.
            _engine.assign(shard, np.asarray(points), None, np.asarray(start), None, pool)
    return shard.strategy_in_use


def widened(rows):
    """With columns of zeros, which change no distance."""
    return np.pad(rows, [(0, 0), (0, max(PREFIX_COLUMNS - rows.shape[1], 0))])


def assert_labels_follow(points, path, strategies, budgets=(None,), guesses=None):
    """Show a shard each set of centroids in `path`, and compare its labels with the oracle's."""
    path = [np.ascontiguousarray(centroids, np.float64) for centroids in path]
    expected = [oracle.assign(points, centroids)[0].astype(np.int32) for centroids in path]
    for name in INSTRUCTION_SETS:
        with instruction_set(name), _engine.ThreadPool(1) as pool:
            for strategy in strategies:
                shaped = widened if strategy in ("prefixes", "direct") else np.asarray
                # Told to expect two rounds, pairs keep the rows packed but do not sort them.
                hints = (inf, 2) if strategy.startswith("pairs") and len(path) > 1 else (inf,)
                for budget, hint in product(budgets, hints):
                    shard = _engine.Shard(len(path) > 1, budget, strategy=strategy)
                    shard.most_rounds = hint
                    shard.suggest(guesses)
                    for number, centroids in enumerate(path):
                        _engine.assign(shard, shaped(points), None, shaped(centroids), None, pool)
                        assert np.array_equal(shard.labels, expected[number]), (
                            f"{name}, {strategy}, budget {budget}, {hint} rounds, round {number}"
                        )
                    assert shard.strategy_in_use == strategy.replace("prefixes", "pairs8")
                    if strategy == "prefixes" and budget is None:
                        assert (shard.prefix_width > 0) == (len(path) > 1 or guesses is not None)
