"""scipy's sparse matrices, made dense a block of rows at a time."""

from typing import Any

from numpy.typing import NDArray

from .stored import RowReader


class SparseRows(RowReader):
    def __init__(self, matrix: Any) -> None:
        """`matrix` is in CSR format, whose rows are cheap to slice."""
        self.matrix, self.shape, self.dtype = matrix, matrix.shape, matrix.dtype

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        dense: NDArray[Any] = self.matrix[rows].toarray()
        return dense
