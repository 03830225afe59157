"""Stand-ins for the arrays of storage libraries."""


class StoredArray:
    """In every test, the package takes a subclass for a zarr array, and reads it by slices."""


class Reader(StoredArray):
    """Counts the rows that are read, and gives copies as a library would."""

    def __init__(self, array, chunk_rows=None):
        self.array, self.shape, self.dtype = array, array.shape, array.dtype
        self.chunks = chunk_rows and (chunk_rows, array.shape[1])
        self.rows_read = 0

    def __getitem__(self, rows):
        block = self.array[rows].copy()
        self.rows_read += len(block)
        return block
