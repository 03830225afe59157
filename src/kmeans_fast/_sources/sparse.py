"""scipy's sparse matrices, made dense a few rows at a time. Only their users import scipy."""

from typing import Any

import numpy as np

from .._types import Matrix
from .kinds import RowReader


class SparseRows(RowReader):
    def __init__(self, matrix: Any) -> None:
        """`matrix` is in CSR format, whose rows are cheap to pick."""
        self.matrix, self.shape, self.dtype = matrix, matrix.shape, matrix.dtype

    @staticmethod
    def of(dense: Matrix) -> "SparseRows":
        from scipy.sparse import csr_array

        return SparseRows(csr_array(dense))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> Matrix:
        """The rows of a slice or an array of indices, as a dense array."""
        dense: Matrix = self.matrix[rows].toarray()
        return dense

    def followed_by(self, other: "SparseRows") -> "SparseRows":
        from scipy.sparse import vstack

        return SparseRows(vstack([self.matrix, other.matrix], "csr"))

    def used_columns(self) -> Matrix:
        """A dense array of the first column and of those that are not all zero."""
        dense: Matrix = self.matrix[:, np.union1d(self.matrix.indices, [0])].toarray()
        return dense
