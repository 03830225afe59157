"""Limits on the sizes of clusters."""

import reprlib
from typing import Any, NamedTuple, NoReturn

from .arguments import as_count
from .values import is_sequence

# The engine numbers the rows in 32 bits.
_MOST_ROWS = 2**31 - 1


class Limits(NamedTuple):
    """Each cluster has from `fewest` to `most` rows. These can be met."""

    fewest: int
    most: int


class Sizes(NamedTuple):
    """What the user asked for."""

    is_equal: bool
    fewest: int = 0
    most: int | None = None

    def limits(self, rows: int, absent: int, clusters: int) -> Limits:
        """`absent` of the rows belong to no cluster."""
        if rows > _MOST_ROWS:
            raise ValueError(f"sizes takes at most {_MOST_ROWS} points, but there are {rows}")
        rows -= absent
        if self.is_equal:
            return Limits(rows // clusters, -(-rows // clusters))
        most = rows if self.most is None else self.most
        supply = f"{rows}, apart from the rows of no cluster" if absent else f"{rows}"
        if self.fewest * clusters > rows:
            _refuse(clusters, f"at least {self.fewest}", self.fewest * clusters, "or more", supply)
        if most * clusters < rows:
            _refuse(clusters, f"at most {most}", most * clusters, "or fewer", supply)
        return Limits(self.fewest, min(most, rows))


def _refuse(clusters: int, size: str, total: int, side: str, supply: str) -> NoReturn:
    subject = "1 cluster" if clusters == 1 else f"{clusters} clusters"
    raise ValueError(
        f"sizes cannot be met: for {subject} of {size}, the points must number {total} {side}, "
        f"but there are {supply}"
    )


def as_sizes(sizes: Any, weights: object) -> Sizes:
    problem = f"sizes must be 'equal' or a pair (fewest, most), not {reprlib.repr(sizes)}"
    if isinstance(sizes, str):
        if sizes != "equal":
            raise ValueError(problem)
        wanted = Sizes(is_equal=True)
    elif isinstance(sizes, tuple):
        if len(sizes) != 2:
            raise ValueError(problem)
        fewest = 0 if sizes[0] is None else as_count(sizes[0], "sizes[0]", 0)
        most = None if sizes[1] is None else as_count(sizes[1], "sizes[1]", 0)
        if most is not None and fewest > most:
            raise ValueError(f"sizes is (fewest, most), but {fewest} is more than {most}")
        wanted = Sizes(False, fewest, most)
    elif is_sequence(sizes):
        raise TypeError(
            f"sizes is {reprlib.repr(sizes)}, which could mean limits or a size for each cluster. "
            "For limits that hold for every cluster, write a tuple: sizes=(fewest, most). Clusters "
            "cannot be given sizes of their own, but sizes='equal' gives all the same"
        )
    else:
        raise TypeError(problem)
    if weights is not None:
        raise ValueError(
            "sizes cannot be used with weights: whole points of unequal weight may not fit any "
            "limits, and the best fit is a packing problem with no quick answer"
        )
    return wanted


def refuse_sizes_outside_memory() -> NoReturn:
    raise ValueError(
        "sizes needs the points as a dense array in memory, since a row's label then depends on "
        "all other rows, which are read in any order; "
        "use numpy.array(points), or points.toarray() if sparse"
    )
