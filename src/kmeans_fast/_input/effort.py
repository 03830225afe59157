"""What each value of `effort` means, for every step of a fit."""

from fractions import Fraction
from typing import NamedTuple

from .arguments import check_option


class Relocation(NamedTuple):
    """Trials that move centroids under limits on sizes. More finds less inertia, in more time."""

    least_rows: int  # of the sample
    rows_per_cluster: int
    cycles: float  # for all trials, roughly
    trials_per_cluster: int  # at most
    least_cost: Fraction  # Limits that add a smaller share to the inertia leave too little to win.


class Effort(NamedTuple):
    makes_swaps: bool  # beyond those that part groups which plainly share a cluster
    extra_swaps: float  # further work on swaps, as a multiple of their budget
    neighbours_per_column: int  # More of a cluster's neighbours miss fewer moves in a sweep.
    converges: bool  # whether rounds on all points run to a fixed point
    relocation: Relocation | None
    rival: "Effort | None" = None  # Its result is worked out too, and the lower inertia wins.


QUICK = Effort(
    makes_swaps=False, extra_swaps=0, neighbours_per_column=2, converges=False, relocation=None
)
NORMAL = Effort(
    makes_swaps=True,
    extra_swaps=0,
    neighbours_per_column=4,
    converges=True,
    relocation=Relocation(1024, 32, 1.5e8, 2, Fraction(1, 20)),
)
# A better optimum of the sample need not be a better one of all points, so it has a rival.
THOROUGH = NORMAL._replace(
    extra_swaps=9, relocation=Relocation(8192, 64, 2e10, 40, Fraction(0)), rival=NORMAL
)
_EFFORTS = {"quick": QUICK, "normal": NORMAL, "thorough": THOROUGH}


def as_effort(name: str) -> Effort:
    check_option(name, "effort", tuple(_EFFORTS))
    return _EFFORTS[name]
