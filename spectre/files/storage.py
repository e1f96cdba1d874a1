"""The bytes of an input, in a form that can be read more than once."""

from __future__ import annotations

import lzma
import os
import re
import sys
import tempfile
import threading
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import IO, NoReturn

import pyarrow as pa

from spectre.errors import DataError
from spectre.files.finding.locations import STANDARD_INPUT, LocalPath, Location, locate
from spectre.files.finding.stores import without_credentials
from spectre.files.text.encoding import decode_text

Content = Callable[[], Iterable[bytes]]
_CHUNK_SIZE = 1 << 20
_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh[1-9](1AY&SY|\x17rE8P)",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "lz4": rb"\x04\x22\x4d\x18",
    "xz": rb"\xfd7zXZ\x00",
    "zip": rb"PK\x03\x04",
    "xls": rb"\xd0\xcf\x11\xe0",
}
_OF_WORKBOOKS = {"[Content_Types].xml", "content.xml"}


class Scratch:
    """A temporary folder, made when it is first needed."""

    def __init__(self) -> None:
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        self._lock = threading.Lock()

    def new_path(self) -> str:
        with self._lock:
            self._folder = self._folder or tempfile.TemporaryDirectory(prefix="spectre-")
        descriptor, path = tempfile.mkstemp(dir=self._folder.name)
        os.close(descriptor)
        return path

    def store(self, name: str, content: Content, *, is_repeatable: bool = True) -> Stored:
        path = self.new_path()
        with open(path, "wb") as file:
            file.writelines(content())
        return Stored(name, _Copy(path, "/", content if is_repeatable else partial(_gone, name)))

    def close(self) -> None:
        if self._folder:
            self._folder.cleanup()


@dataclass(frozen=True)
class _Copy(LocalPath):
    """A file in a `Scratch`. On another machine, such as a Spark executor, it is made again."""

    content: Content = field(compare=False)

    @property
    def path(self) -> str:
        return self.key if os.path.exists(self.key) else self._own.name

    @cached_property
    def _own(self) -> IO[bytes]:
        file = tempfile.NamedTemporaryFile(prefix="spectre-")  # noqa: SIM115
        file.writelines(self.content())
        file.flush()
        return file


@dataclass(frozen=True)
class Stored:
    name: str
    """As messages give it."""
    location: Location
    compression: str | None = None
    is_workbook: bool = False

    def open(self) -> pa.NativeFile:
        if not self.compression:
            return self.location.open()
        return pa.CompressedInputStream(_buffered(self.location), self.compression)

    def head(self, size: int) -> bytes:
        with self.open() as stream:
            return bytes(stream.read(size))

    def chunks(self, size: int = _CHUNK_SIZE) -> Iterator[bytes]:
        with self.open() as stream:
            yield from _chunks(stream, size)


def fetch(location: Location, scratch: Scratch) -> Stored:
    """Copies what Arrow cannot stream again and again: pipes, and xz and zip files."""
    stored = Stored(location.name, location)
    if location.name == STANDARD_INPUT:
        stored = scratch.store(
            "standard input", partial(_chunks, sys.stdin.buffer), is_repeatable=False
        )
    elif isinstance(location, LocalPath):
        with open(location.path, "rb") as file:
            if not os.path.isfile(location.path):
                stored = scratch.store(location.name, partial(_chunks, file), is_repeatable=False)
    head = stored.head(16)
    match next((name for name, start in _SIGNATURES.items() if re.match(start, head)), None):
        case "xls":
            return replace(stored, is_workbook=True)
        case "zip" if _OF_WORKBOOKS & set(_names_in_zip(stored)):
            return replace(stored, is_workbook=True)
        case "zip":
            return scratch.store(stored.name, partial(_from_zip, stored))
        case "xz":
            return scratch.store(stored.name, partial(_from_xz, stored))
        case compression:
            return Stored(stored.name, stored.location, compression)


def read_text(path: str) -> str:
    """All of a small file, such as a query."""
    location = locate(path)
    with blaming(location.name), closing(Scratch()) as scratch:
        stored = fetch(location, scratch)
        return decode_text(stored.name, b"".join(stored.chunks()))


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Reports the readers' own errors as a `DataError` in the file `name`."""
    try:
        yield
    except MemoryError:
        raise
    except (
        OSError,
        EOFError,
        UnicodeError,
        pa.ArrowException,
        lzma.LZMAError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        cause = getattr(error, "strerror", None) or without_credentials(str(error)).strip()
        raise DataError(f"cannot be read: {cause}", name) from error


def _buffered(location: Location) -> pa.NativeFile:
    """Decompressors read in small pieces, and in an object store each read is a request."""
    return pa.BufferedInputStream(location.open(), _CHUNK_SIZE)


def _chunks(stream: IO[bytes] | lzma.LZMAFile, size: int = _CHUNK_SIZE) -> Iterator[bytes]:
    while chunk := stream.read(size):
        yield chunk


def _gone(name: str) -> NoReturn:
    raise DataError(
        "a pipe is kept in the driver's temporary folder, which an executor cannot see; save it "
        "where all of them can read it, or set TMPDIR to such a folder",
        name,
    )


def _from_xz(stored: Stored) -> Iterator[bytes]:
    with _buffered(stored.location) as packed, lzma.open(packed) as stream:
        yield from _chunks(stream)


def _names_in_zip(stored: Stored) -> list[str]:
    with stored.open() as file, zipfile.ZipFile(file) as archive:
        return [name for name in archive.namelist() if not re.search(r"^__MACOSX/|/$", name)]


def _from_zip(stored: Stored) -> Iterator[bytes]:
    names = _names_in_zip(stored)
    with stored.open() as file, zipfile.ZipFile(file) as archive:
        if len(names) != 1:
            raise DataError(f"this archive holds {len(names)} files; unpack it", stored.name)
        try:
            member = archive.open(names[0])
        except RuntimeError as error:  # A password, or a rare compression method.
            raise DataError(f"cannot be unpacked: {error}", stored.name) from error
        with member:
            yield from _chunks(member)
