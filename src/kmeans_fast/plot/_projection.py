"""Planes on which to draw points of many columns. They may use BLAS: no result depends on them."""

from collections.abc import Iterator

import numpy as np

from .._engine import ThreadPool
from .._rows import DenseRows
from .._sources import Block, MemorySource
from .._sources.members import Members
from .._types import Doubles, Labels, Matrix

# Values centred at a time: trades the size of the temporaries against the speed of the products.
_BLOCK_VALUES = 1 << 20
# Correlations take the cube of the columns in time. Above this, each column is scaled alone.
_MOST_CORRELATED = 1024
# A column that hardly varies within the clusters is stretched no further than this.
_MOST_STRETCH = 100
# The plane is turned for this many of the largest clusters, among this many directions, in so many
# steps. More of each part the clusters a little better, in more time.
_TURNED_CLUSTERS = 100
_TURNED_DIRECTIONS = 32
_TURNS = 150


class Plane:
    """A plane through the mean. `axes` is d × 2, and `titles` says what they are."""

    axes: Doubles
    titles: list[str]

    def __init__(self, points: Matrix) -> None:
        # Taken from the first row, the mean stays accurate far from the origin.
        self.middle = points[0].astype(np.float64)
        self.middle += sum(block.sum(axis=0) for _, block in self._centred(points)) / len(points)
        # In this unit, no sum of squares overflows or vanishes.
        self.unit = max(np.abs(block).max() for _, block in self._centred(points)) or 1.0

    def project(self, points: Matrix) -> Doubles:
        return np.vstack([block @ self.axes for _, block in self._centred(points)])

    def _centred(self, points: Matrix) -> Iterator[tuple[slice, Doubles]]:
        step = max(_BLOCK_VALUES // points.shape[1], points.shape[1])
        for start in range(0, len(points), step):
            yield slice(start, start + step), points[start : start + step] - self.middle


class PrincipalPlane(Plane):
    """It shows most of the points' variance."""

    def __init__(self, points: Matrix) -> None:
        super().__init__(points)
        blocks = (block / self.unit for _, block in self._centred(points))
        count, width = points.shape
        if count >= width:
            variances, axes = np.linalg.eigh(sum(block.T @ block for block in blocks))
        else:  # The rows' products make the smaller matrix, with the same eigenvalues.
            rows = np.vstack([*blocks, np.zeros(width)])  # Even one point needs two axes.
            variances, mixes = np.linalg.eigh(rows @ rows.T)
            axes = np.linalg.qr(rows.T @ mixes[:, :-3:-1])[0][:, ::-1]
        self.axes = _with_fixed_signs(axes[:, :-3:-1])
        shares = np.abs(variances[:-3:-1]) / (variances.sum() or 1.0)
        self.titles = [
            f"principal axis {number} ({share:.0%} of the variance)"
            for number, share in enumerate(shares, 1)
        ]


class SeparatingPlane(Plane):
    """Fisher's discriminant plane, turned until the clusters overlap least.

    His parts the largest and farthest clusters, and leaves the others in a heap. The unit of both
    axes is about a standard deviation within the clusters.
    """

    def __init__(self, points: Matrix, groups: Labels, sizes: Doubles, means: Doubles) -> None:
        super().__init__(points)
        means = np.where(sizes[:, None] > 0, means - self.middle, 0) / self.unit
        scales, mixing = self._whitening(points, groups, means, sizes / len(points))

        def whitened(rows: Doubles) -> Doubles:
            return rows / scales if mixing is None else rows / scales @ mixing

        places, weights = whitened(means), np.sqrt(sizes)
        _, spreads, directions = np.linalg.svd(places * weights[:, None], full_matrices=False)
        rank = min(int(np.sum(spreads > 1e-6 * spreads[0])), _TURNED_DIRECTIONS)
        if rank >= 2:
            largest, basis = np.argsort(-sizes)[:_TURNED_CLUSTERS], directions[:rank].T
            axes = basis @ _turned(places[largest] @ basis, weights[largest])
            self.titles = [f"axis {at} that best separates the clusters" for at in "12"]
        else:  # The means lie on a line, so the other axis is free to show the points' shape.
            wide = whitened(PrincipalPlane(points).axes.T)
            across = wide[np.argmin(np.abs(wide @ directions[0]) / np.linalg.norm(wide, axis=1))]
            axes = np.linalg.qr(np.column_stack([directions[0], across]))[0]
            self.titles = ["the axis that best separates the clusters", "a wide axis across it"]
        axes = axes if mixing is None else mixing @ axes
        self.axes = _with_fixed_signs(axes / scales[:, None] / self.unit)

    def _whitening(
        self, points: Matrix, groups: Labels, means: Doubles, shares: Doubles
    ) -> tuple[Doubles, Doubles | None]:
        """Scales for the columns and then a symmetric matrix, which make clusters round."""
        count, width = points.shape
        gaps = (block / self.unit - means[groups[rows]] for rows, block in self._centred(points))
        if width > min(count, _MOST_CORRELATED):
            covariance, variances = None, sum(np.sum(gap * gap, axis=0) for gap in gaps) / count
        else:
            covariance = sum(gap.T @ gap for gap in gaps) / count
            variances = np.diag(covariance)
        scales = np.sqrt(np.maximum(variances, shares @ means**2 / _MOST_STRETCH**2))
        scales[scales < 1e-100] = 1
        if covariance is None:
            return scales, None
        # Few rows have chance correlations, along which any labels would seem to part them.
        doubt = width / (width + count)
        values, vectors = np.linalg.eigh(covariance / scales / scales[:, None])
        return scales, vectors / np.sqrt((1 - doubt) * values.clip(0) + doubt) @ vectors.T


def cluster_means(points: Matrix, groups: Labels, cluster_count: int) -> tuple[Doubles, Doubles]:
    """The sizes and the means. That of an empty cluster is zero."""
    with ThreadPool(1) as pool:
        source = MemorySource(Block(DenseRows(points), None, 0), False, pool)
        return Members(source, groups, cluster_count).sizes_and_means()


def plane_for(points: Matrix, groups: Labels, cluster_count: int) -> Plane:
    sizes, means = cluster_means(points, groups, cluster_count)
    if np.ptp(means[sizes > 0], axis=0).any():
        return SeparatingPlane(points, groups, sizes, means)
    return PrincipalPlane(points)


def _turned(places: Doubles, weights: Doubles) -> Doubles:
    """From the first two axes, descend on the sum over pairs of weights / (4 + gap²)."""
    axes = np.eye(places.shape[1], 2)
    for turn in range(_TURNS if places.shape[1] > 2 else 0):
        flat = places @ axes
        gaps = flat[:, None] - flat
        pushes = np.outer(weights, weights) / (4 + np.sum(gaps * gaps, axis=2)) ** 2
        push = places.T @ np.sum(pushes[:, :, None] * gaps, axis=1)
        push -= axes @ (axes.T @ push)
        step = 0.3 * (1 - turn / _TURNS) / (np.linalg.norm(push) or 1.0)
        axes = np.linalg.qr(axes + step * push)[0]
    return axes


def _with_fixed_signs(axes: Doubles) -> Doubles:
    """An axis's sign is arbitrary. Fixing it keeps pictures from flipping."""
    fixed: Doubles = axes * np.sign(axes[np.abs(axes).argmax(axis=0), [0, 1]])
    return fixed
