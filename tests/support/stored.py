"""Stand-ins for the arrays of storage libraries."""


class StoredArray:
    """In every test, the package takes a subclass for a zarr array, and reads it by slices."""
