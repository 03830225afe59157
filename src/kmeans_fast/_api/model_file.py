"""A model as a plain .npz file. docs/model.md describes the format."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from math import prod
from typing import Any
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from .._input import Names
from .._runtime.files import write_file
from .._runtime.memory import could_hold
from .._types import Doubles

FORMAT = "kmeans_fast.Model"
# Version 1 stores every value of the centroids, and version 2 only the nonzero ones.
DENSE_VERSION, SPARSE_VERSION = 1, 2
# Version 2 is written if under a quarter of the values are nonzero, and there are over 4,096.
_SPARSE_SHARE, _LEAST_SPARSE_VALUES = 4, 1 << 12
# Of tuples within a column's name. Far deeper ones would overflow the stack.
_MOST_NESTING = 100


def write_model(
    path: str | os.PathLike[str], centroids: Doubles, metric: str, columns: Names
) -> None:
    names = json.dumps(columns, default=lambda name: {"bytes": name.hex()}, separators=(",", ":"))
    values, bits = centroids.astype("<f8", copy=False), centroids.view(np.int64)  # -0.0 is kept.
    entries: dict[str, Any] = {"version": np.array(DENSE_VERSION, "<i8"), "centroids": values}
    if bits.size > max(_SPARSE_SHARE * int(np.count_nonzero(bits)), _LEAST_SPARSE_VALUES):
        places = np.flatnonzero(bits)
        entries = {
            "version": np.array(SPARSE_VERSION, "<i8"),
            "shape": np.array(values.shape, "<i8"),
            "places": places.astype("<i8"),
            "values": values.take(places),
        }
    content = BytesIO()
    np.savez(content, format=FORMAT, **entries, metric=metric, columns=names.encode("ascii"))
    write_file(path, content.getbuffer())


def read_model(path: str | os.PathLike[str]) -> tuple[Doubles, Any, Any]:
    """The centroids, metric and columns, whose values are still to be checked."""
    name = repr(os.fspath(path))
    with open(path, "rb") as file:
        if not b"PK\x03\x04".startswith(file.read(4)):
            raise ValueError(f"{name} is not a model that Model.save wrote: it is no .npz file")
        with _blaming(name):
            archive = ZipFile(file)
            mark = _entry(archive, "format") if "format.npy" in archive.namelist() else None
            is_ours = mark is not None and mark.shape == () and mark.item() == FORMAT
            version = _entry(archive, "version").item() if is_ours else None
        if not is_ours:
            raise ValueError(f"{name} is an archive, but not a model that Model.save wrote")
        if isinstance(version, int) and version > SPARSE_VERSION:
            raise ValueError(
                f"{name} has format version {version}, from a later kmeans_fast; "
                f"this one reads up to version {SPARSE_VERSION}, so upgrade it"
            )
        with _blaming(name):
            if version not in (DENSE_VERSION, SPARSE_VERSION):
                raise ValueError(f"there is no format version {version!r}")
            columns = _from_json(json.loads(_entry(archive, "columns").item()), 0)
            is_dense = version == DENSE_VERSION
            centroids = _entry(archive, "centroids") if is_dense else _from_nonzeros(archive)
            return centroids, _entry(archive, "metric").item(), columns


def _entry(archive: ZipFile, name: str) -> NDArray[Any]:
    """numpy.load would allocate whatever the header declares, and stop short of the checksum."""
    content = archive.read(f"{name}.npy")
    head = BytesIO(content)
    is_short = npy.read_magic(head) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_short else npy.read_array_header_2_0
    shape, is_by_column, dtype = read_header(head)
    values = np.frombuffer(content, dtype, offset=head.tell())
    return values.reshape(shape, order="F" if is_by_column else "C")


def _from_nonzeros(archive: ZipFile) -> Doubles:
    shape, places, values = (_entry(archive, name) for name in ("shape", "places", "values"))
    if shape.shape != (2,) or not could_hold(8 * prod(shape.tolist())):
        raise ValueError("it declares centroids of a shape that this machine's memory cannot hold")
    if places.shape != values.shape or (np.diff(places, prepend=-1) <= 0).any():
        raise ValueError("places must rise from 0, with one for each value")
    centroids = np.zeros(shape.tolist())
    centroids.put(places, values.astype(np.float64, casting="equiv"))
    return centroids


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # zipfile and numpy have a dozen kinds for bytes that are wrong.
        raise ValueError(f"{name} is cut short or damaged: {error}") from error


def _from_json(value: Any, depth: int) -> Any:
    if depth > _MOST_NESTING:
        raise ValueError(f"the names of the columns are nested more than {_MOST_NESTING} deep")
    if isinstance(value, list):
        return tuple(_from_json(part, depth + 1) for part in value)
    return bytes.fromhex(value["bytes"]) if isinstance(value, dict) else value
