"""scipy's sparse matrices, made dense a few rows at a time. Only their users import scipy."""

from typing import Any

from .._types import Matrix
from .kinds import RowReader


class SparseRows(RowReader):
    def __init__(self, matrix: Any) -> None:
        """`matrix` is in CSR format, whose rows are cheap to pick."""
        self.matrix, self.shape, self.dtype = matrix, matrix.shape, matrix.dtype

    def __getitem__(self, rows: slice) -> Matrix:
        dense: Matrix = self.matrix[rows].toarray()
        return dense
