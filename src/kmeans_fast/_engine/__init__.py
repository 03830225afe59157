"""The compiled engine. It trusts its callers to have checked what users pass."""

import os

from ._kmeans_fast_kernel import *  # noqa: F403 (its stub lists them)
from ._kmeans_fast_kernel import instruction_sets, use_instruction_set

if _forced := os.environ.get("KMEANS_FAST_SIMD"):
    if _forced not in instruction_sets():
        raise ValueError(
            f"KMEANS_FAST_SIMD is {_forced!r}, which cannot run here; "
            f"this machine has: {', '.join(instruction_sets())}"
        )
    use_instruction_set(_forced)
