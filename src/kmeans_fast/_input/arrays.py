"""Arrays of any library, copied in pieces: Ctrl-C cannot interrupt a single call to numpy."""

import sys
from collections.abc import Callable, Iterator
from math import prod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

# Values in a piece. More take fewer calls; fewer, less memory and a shorter wait for Ctrl-C.
PIECE_VALUES = 1 << 20
_USER_DEFINED = 2  # as dtype.isbuiltin says it


def is_from(module: str, kind: str, data: object) -> bool:
    # An object of a library's class can only exist once that library is loaded.
    return isinstance(data, getattr(sys.modules.get(module), kind, ()))


def is_plain(dtype: np.dtype[Any]) -> bool:
    """Whether every value of this type is a real number that float64 has the range for."""
    if dtype.kind in "biuf":
        return dtype.itemsize <= 8
    return dtype.isbuiltin == _USER_DEFINED and np.can_cast(dtype, np.float32)  # bfloat16 and kin


def narrowest_exact(dtype: np.dtype[Any]) -> type[np.generic]:
    """The type in which the engine reads the values of a plain one."""
    if dtype.kind in "bui" and dtype.itemsize == 1:
        return np.int8 if dtype.kind == "i" else np.uint8
    if dtype.type is np.float16:
        return np.float16
    if dtype.itemsize <= (4 if dtype.kind == "f" else 2):
        return np.float32
    return np.float64


def row_pieces(shape: tuple[int, ...]) -> Iterator[slice]:
    step = max(1, PIECE_VALUES // max(1, prod(shape[1:])))
    return (slice(start, start + step) for start in range(0, shape[0], step))


def gathered(
    shape: tuple[int, ...], dtype: DTypeLike, read: Callable[[slice], Any]
) -> NDArray[Any]:
    """A new C-contiguous array, whose rows `read` gives."""
    whole = np.empty(shape, dtype)
    with np.errstate(all="ignore"):  # What is out of range is refused later, with its place.
        for rows in row_pieces(shape):
            whole[rows] = read(rows)
    return whole


def copied(array: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    return gathered(array.shape, dtype, array.__getitem__)


def contiguous(array: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    """`array` itself if it is aligned, C-contiguous and of this type, or else such a copy."""
    flags = array.flags
    if array.dtype == dtype and flags.c_contiguous and flags.aligned:
        return array
    return copied(array, dtype)


def as_array(data: Any) -> NDArray[Any]:
    """As numpy.asanyarray, which torch refuses for gradients, devices and bfloat16."""
    if not is_from("torch", "Tensor", data):
        array: NDArray[Any] = np.asanyarray(data)
        return array
    if not data.is_floating_point() or data.element_size() > 2:
        return np.asarray(data.numpy(force=True))
    if data.ndim == 0:
        return np.asarray(data.float().numpy(force=True))
    return gathered(
        tuple(data.shape), np.float32, lambda rows: data[rows].float().numpy(force=True)
    )
