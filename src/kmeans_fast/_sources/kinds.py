"""Tells the kinds of array that do not lie in memory, without importing their libraries."""

from typing import Any

import numpy as np

from .._input.arrays import is_from


def is_stored(data: object) -> bool:
    is_file = is_from("zarr", "Array", data) or is_from("h5py", "Dataset", data)
    return is_file or isinstance(data, np.memmap)


def is_dask(data: object) -> bool:
    is_frame = any(is_from("dask.dataframe", kind, data) for kind in ("DataFrame", "Series"))
    return is_frame or is_from("dask.array", "Array", unwrapped(data))


def unwrapped(data: Any) -> Any:
    """The chunked array inside an xarray object. Anything else stays as it is."""
    is_wrapper = is_from("xarray", "DataArray", data) or is_from("xarray", "Variable", data)
    # Asking one without chunks for its data would read its file.
    return data.data if is_wrapper and data.chunks is not None else data
