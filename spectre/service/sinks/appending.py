"""Appends to whichever file has a given path, so that it can be rotated at any time."""

from __future__ import annotations

import fcntl
import os
import stat
import zlib
from collections.abc import Callable
from contextlib import suppress

from spectre.errors import DataError
from spectre.files.atomic import writing_to

_TAIL_BYTES = 1024
FOREIGN = "this file has rows that this stream did not write; move it away, or name another"


class AppendedFile:
    """It holds a lock, so that no other stream writes the same file."""

    def __init__(self, path: str) -> None:
        self.path = path
        with writing_to(path):
            self._descriptor = _locked(path)

    @property
    def inode(self) -> int:
        return os.fstat(self._descriptor).st_ino

    @property
    def size(self) -> int:
        return os.fstat(self._descriptor).st_size

    def read(self, start: int, size: int) -> bytes:
        return os.pread(self._descriptor, size, start)

    def tail(self, end: int) -> int:
        """The checksum of the last bytes before this place."""
        return zlib.crc32(self.read(max(0, end - _TAIL_BYTES), min(end, _TAIL_BYTES)))

    def follow_path(self, warn: Callable[[str], None]) -> None:
        with suppress(FileNotFoundError):
            if os.path.samestat(os.stat(self.path), os.fstat(self._descriptor)):
                return
        if not os.fstat(self._descriptor).st_nlink:
            warn(f"{self.path}: it was deleted, so a new one is begun")
        with writing_to(self.path):
            old, self._descriptor = self._descriptor, _locked(self.path)
        os.close(old)
        if self.size:
            raise DataError(FOREIGN, self.path)

    def append(self, data: bytes) -> None:
        """Whole or not at all, unless the process is killed."""
        start, left = self.size, memoryview(data)
        with writing_to(self.path):
            try:
                while left:
                    left = left[os.write(self._descriptor, left) :]
            except OSError:
                with suppress(OSError):
                    os.ftruncate(self._descriptor, min(start, self.size))
                raise

    def cut(self, size: int) -> None:
        with writing_to(self.path):
            os.ftruncate(self._descriptor, size)

    def sync(self) -> None:
        with writing_to(self.path):
            os.fsync(self._descriptor)

    def close(self) -> None:
        os.close(self._descriptor)


def renamed_path(path: str, inode: int) -> str | None:
    """Of the file in the same folder that has this inode."""
    with os.scandir(os.path.dirname(os.path.realpath(path))) as entries:
        own = (x for x in entries if x.inode() == inode and stat.S_ISREG(x.stat().st_mode))
        return next((entry.path for entry in own), None)


def _locked(path: str) -> int:
    descriptor = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o666)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise DataError("another spectre stream is writing this file", path) from None
    return descriptor
