"""A model as a plain .npz file. docs/model.md describes the format."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4
from zipfile import ZipFile

import numpy as np
from numpy.lib.npyio import NpzFile

from .._input import Names
from .._types import Doubles

FORMAT = "kmeans_fast.Model"
VERSION = 1


def write_model(
    path: str | os.PathLike[str], centroids: Doubles, metric: str, columns: Names
) -> None:
    target = Path(os.path.realpath(path))  # A link stays one.
    temporary = target.parent / f".{uuid4().hex}.tmp"
    names = json.dumps(columns, default=lambda name: {"bytes": name.hex()}, separators=(",", ":"))
    try:
        with temporary.open("xb") as file:
            if target.exists():
                shutil.copymode(target, temporary)
            np.savez(
                file,
                format=FORMAT,
                version=np.array(VERSION, "<i8"),
                centroids=centroids.astype("<f8", copy=False),
                metric=metric,
                columns=names.encode("ascii"),
            )
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    except OSError as error:
        if error.filename is None:
            raise
        # The user knows nothing of the temporary file.
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        if temporary.exists():
            temporary.unlink()


def read_model(path: str | os.PathLike[str]) -> tuple[Doubles, Any, Any]:
    """The centroids, metric and columns, whose values are still to be checked."""
    name = repr(os.fspath(path))
    with open(path, "rb") as file:
        if not b"PK\x03\x04".startswith(file.read(4)):
            raise ValueError(f"{name} is not a model that Model.save wrote: it is no .npz file")
        with _blaming(name):
            archive = NpzFile(file, allow_pickle=False)
            is_ours = "format" in archive and archive["format"].tolist() == FORMAT
            version = archive["version"].item() if is_ours else None
        if not is_ours:
            raise ValueError(f"{name} is an archive, but not a model that Model.save wrote")
        if isinstance(version, int) and version > VERSION:
            raise ValueError(
                f"{name} has format version {version}, from a later kmeans_fast; "
                f"this one reads version {VERSION}, so upgrade it"
            )
        with _blaming(name):
            if version != VERSION:
                raise ValueError(f"there is no format version {version!r}")
            # numpy reads only as far as an array's header says, which may be short of the checksum.
            if (member := ZipFile(file).testzip()) is not None:
                raise ValueError(f"{member} has the wrong checksum")
            columns = _from_json(json.loads(archive["columns"].item()))
            return archive["centroids"], archive["metric"].item(), columns


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # zipfile and numpy have a dozen kinds for bytes that are wrong.
        raise ValueError(f"{name} is cut short or damaged: {error}") from error


def _from_json(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_from_json, value))
    return bytes.fromhex(value["bytes"]) if isinstance(value, dict) else value
