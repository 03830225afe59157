"""The plane through the mean that shows most of the points' variance."""

from collections.abc import Iterator

import numpy as np

from .._types import Doubles, Matrix

# Values centred at a time: trades the size of the temporaries against the speed of the products.
_BLOCK_VALUES = 1 << 20


class PrincipalPlane:
    """`axes` is d × 2, and `shares` holds each axis's part of the total variance."""

    def __init__(self, points: Matrix) -> None:
        # Taken from the first row, the mean stays accurate far from the origin.
        self.middle = points[0].astype(np.float64)
        self.middle += sum(block.sum(axis=0) for block in self._centred(points)) / len(points)
        # In this unit, no sum of squares overflows or vanishes.
        unit = max(np.abs(block).max() for block in self._centred(points)) or 1.0
        blocks = (block / unit for block in self._centred(points))
        count, width = points.shape
        if count >= width:
            variances, axes = np.linalg.eigh(sum(block.T @ block for block in blocks))
        else:  # The rows' products make the smaller matrix, with the same eigenvalues.
            rows = np.vstack([*blocks, np.zeros(width)])  # Even one point needs two axes.
            variances, mixes = np.linalg.eigh(rows @ rows.T)
            axes = np.linalg.qr(rows.T @ mixes[:, :-3:-1])[0][:, ::-1]
        axes = axes[:, :-3:-1]
        # An eigenvector's sign is arbitrary. Fixing it keeps pictures from flipping.
        self.axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), [0, 1]])
        self.shares = np.abs(variances[:-3:-1]) / (variances.sum() or 1.0)

    def project(self, points: Matrix) -> Doubles:
        return np.vstack([block @ self.axes for block in self._centred(points)])

    def _centred(self, points: Matrix) -> Iterator[Doubles]:
        step = max(_BLOCK_VALUES // points.shape[1], points.shape[1])
        for start in range(0, len(points), step):
            yield points[start : start + step] - self.middle
