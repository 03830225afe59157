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


def check_fixed_order(**parts: Any) -> None:
    """Refuse to match the rows of a part in memory with those of a shuffled Dask collection."""
    lazy = [name for name, part in parts.items() if is_dask(part)]
    eager = [name for name, part in parts.items() if part is not None and name not in lazy]
    if not (lazy and eager):
        return
    from .dask.inputs import is_shuffled

    for name in lazy:
        if is_shuffled(unwrapped(parts[name])):
            raise ValueError(
                f"{name} comes from a Dask shuffle, sort, merge or groupby, so its rows may be in "
                f"another order each time that it is computed, and cannot be matched with "
                f"{eager[0]} in memory; take both from the same Dask frame without computing "
                "either, or call frame = frame.persist() first"
            )
