"""Tells the kinds of array that do not lie in memory, without importing their libraries."""

import sys
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray


class RowReader(ABC):
    """A base for the package's own arrays that are to be read a block of rows at a time."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @abstractmethod
    def __getitem__(self, rows: slice) -> NDArray[Any]:
        """The rows `start:stop` as a dense array."""


def is_stored(data: object) -> bool:
    return isinstance(
        data, (np.memmap, RowReader, _loaded("zarr", "Array"), _loaded("h5py", "Dataset"))
    )


def is_dask(data: object) -> bool:
    frames = (_loaded("dask.dataframe", "DataFrame"), _loaded("dask.dataframe", "Series"))
    return isinstance(unwrapped(data), (_loaded("dask.array", "Array"), frames))


def unwrapped(data: Any) -> Any:
    """The chunked array inside an xarray object. Anything else stays as it is."""
    wrappers = (_loaded("xarray", "DataArray"), _loaded("xarray", "Variable"))
    # Asking one without chunks for its data would read its file.
    return data.data if isinstance(data, wrappers) and data.chunks is not None else data


def _loaded(module: str, kind: str) -> Any:
    # An object of a library's class can only exist once that library is loaded.
    return getattr(sys.modules.get(module), kind, ())
