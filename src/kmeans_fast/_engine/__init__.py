"""The compiled engine. It trusts its callers to have checked what users pass."""

import os

from ._kmeans_fast_kernel import (
    BUDGET_PER_VALUE,
    LEAST_ROW_BYTES,
    TOTAL_EXPONENT,
    CallersMode,
    Cutter,
    Grid,
    PackedCentroids,
    PairLengths,
    Searcher,
    Shard,
    Spans,
    SparseCentroids,
    SparseRows,
    SparseShard,
    SparseSums,
    Sums,
    Team,
    Traversal,
    all_distances,
    exact_total,
    gauge_plan,
    halve_runs,
    hash_rows,
    instruction_set,
    instruction_sets,
    label_unchecked,
    measure,
    probe_lengths,
    rank_centroids,
    replay_moves,
    rows_to_array,
    survey,
    tally,
    unit_rows,
    update,
    use_instruction_set,
)

__all__ = [
    "BUDGET_PER_VALUE",
    "LEAST_ROW_BYTES",
    "TOTAL_EXPONENT",
    "CallersMode",
    "Cutter",
    "Grid",
    "PackedCentroids",
    "PairLengths",
    "Searcher",
    "Shard",
    "Spans",
    "SparseCentroids",
    "SparseRows",
    "SparseShard",
    "SparseSums",
    "Sums",
    "Team",
    "Traversal",
    "all_distances",
    "exact_total",
    "gauge_plan",
    "halve_runs",
    "hash_rows",
    "instruction_set",
    "instruction_sets",
    "label_unchecked",
    "measure",
    "probe_lengths",
    "rank_centroids",
    "replay_moves",
    "rows_to_array",
    "survey",
    "tally",
    "unit_rows",
    "update",
    "use_instruction_set",
]

if _forced := os.environ.get("KMEANS_FAST_SIMD"):
    if _forced not in instruction_sets():
        raise ValueError(
            f"KMEANS_FAST_SIMD is {_forced!r}, which cannot run here; "
            f"this machine has: {', '.join(instruction_sets())}"
        )
    use_instruction_set(_forced)
