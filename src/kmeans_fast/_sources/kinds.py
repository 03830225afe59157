"""Tells the kinds of array that do not lie in memory, without importing their libraries."""

import sys
from typing import Any

import numpy as np


def is_stored(data: object) -> bool:
    return isinstance(data, (np.memmap, _loaded("zarr", "Array"), _loaded("h5py", "Dataset")))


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
