"""Drives one shard by hand, so that a test chooses the strategy and where the centroids go."""

import numpy as np
import oracle
from checks import INSTRUCTION_SETS, instruction_set

from kmeans_fast import _engine
from kmeans_fast._sources import Block, MemorySource

STRATEGIES = ["plain", "slack", "pairs8", "pairs16"]


def new_sums(points, weights, count, team):
    grid = MemorySource(Block(points, weights, 0), False, team).summary.grid()
    return _engine.Sums(grid, count, points.shape[1])


def chosen_for(points, start):
    """The strategy that the engine chooses by itself."""
    shard = _engine.Shard(True)
    with _engine.Team(1) as team:
        for _ in range(2):  # The first round may have one of its own.
            shard.assign(np.asarray(points), None, np.asarray(start), None, team)
    return shard.strategy_in_use


def assert_labels_follow(points, path, strategies, budgets=(None,)):
    """Show a shard each set of centroids in `path`, and compare its labels with the oracle's."""
    path = [np.ascontiguousarray(centroids, np.float64) for centroids in path]
    expected = [oracle.assign(points, centroids)[0].astype(np.int32) for centroids in path]
    for name in INSTRUCTION_SETS:
        with instruction_set(name), _engine.Team(1) as team:
            for strategy in strategies:
                for budget in budgets:
                    shard = _engine.Shard(len(path) > 1, budget, strategy=strategy)
                    for number, centroids in enumerate(path):
                        shard.assign(points, None, centroids, None, team)
                        assert np.array_equal(shard.labels, expected[number]), (
                            f"{name}, {strategy}, budget {budget}, round {number}"
                        )
                    assert shard.strategy_in_use == strategy
