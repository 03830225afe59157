"""Writing a file so that a failure leaves the older one whole."""

import os
import shutil
import stat
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4


def write_file(path: str | os.PathLike[str], content: memoryview) -> None:
    """It does or refuses what `open(path, "wb")` would."""
    target = Path(os.path.realpath(path))  # A link stays one.
    try:
        if not os.path.exists(path):
            return _replace(target, content, None)
        with open(path, "wb", opener=_without_truncating) as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode):  # a pipe or a device
                file.write(content)
                return
            if status.st_nlink > 1 or not _may_replace(target, status):
                return _overwrite(file, status.st_size, content)
        _replace(target, content, status)
    except OSError as error:
        if error.filename is None:
            raise
        # The user knows nothing of the temporary file.
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def _without_truncating(path: str, flags: int) -> int:
    return os.open(path, flags & ~os.O_TRUNC)


def _may_replace(target: Path, status: os.stat_result) -> bool:
    """Whether a new file could take this one's place, with its owner and group."""
    if not hasattr(os, "geteuid"):
        return True
    if not os.access(target.parent, os.W_OK, effective_ids=True) or os.path.ismount(target):
        return False
    if os.geteuid() == 0:
        return True
    return status.st_uid == os.geteuid() and status.st_gid in (os.getegid(), *os.getgroups())


def _replace(target: Path, content: memoryview, older: os.stat_result | None) -> None:
    """Readers see either file whole, and so does whoever comes after a crash."""
    temporary = target.parent / f".{uuid4().hex}.tmp"
    try:
        with temporary.open("xb") as file:
            if older is not None:
                if hasattr(os, "fchown"):
                    os.fchown(file.fileno(), older.st_uid, older.st_gid)
                shutil.copystat(target, temporary)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    finally:
        if temporary.exists():
            temporary.unlink()


def _overwrite(file: BinaryIO, size: int, content: memoryview) -> None:
    """The part beyond the old size goes first, so a full disk shows before anything is lost."""
    try:
        with open(file.fileno(), "wb", closefd=False) as end:
            end.seek(size)
            end.write(content[size:])
        os.fsync(file.fileno())
    except BaseException:
        os.ftruncate(file.fileno(), size)
        raise
    os.lseek(file.fileno(), 0, os.SEEK_SET)
    file.write(content[:size])
    file.flush()
    os.ftruncate(file.fileno(), len(content))
