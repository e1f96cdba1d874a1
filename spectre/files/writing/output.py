"""Where a result goes. A file appears whole or not at all, and never in place of an input."""

from __future__ import annotations

import lzma
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from typing import BinaryIO, Literal

import pyarrow as pa

from spectre.errors import DataError
from spectre.files.atomic import replacing
from spectre.files.finding.locations import STANDARD_INPUT, Kind, Location, ObjectPath, locate
from spectre.files.finding.stores import shown, without_credentials
from spectre.files.suffixes import split_suffixes
from spectre.files.writing.writers import write_batches


@dataclass(frozen=True)
class Output:
    path: str | None
    """As messages give it. `None` is standard output."""
    format: str
    compression: str | None = None
    spreadsheet_safe: bool = False
    remote: ObjectPath | None = None

    @classmethod
    def to(cls, path: str | None, format_: str | None, spreadsheet_safe: bool = False) -> Output:
        """Checks what can be checked before the work is done."""
        if path is None or path == "-":
            output = cls(None, format_ or "csv", None, spreadsheet_safe)
        else:
            location, has_slash = locate(path), shown(path).endswith(os.sep)
            path, remote = location.name, location if isinstance(location, ObjectPath) else None
            if has_slash or _kind(location) == "folder":
                raise DataError("this is a folder; name a file, such as matches.parquet", path)
            named_format, compression = split_suffixes(path)
            format_ = format_ or named_format or ("csv" if is_device(path) else None)
            if format_ is None or compression == "zip":
                raise DataError(
                    "the name must end in .csv, .tsv, .parquet, .arrow or .jsonl (or pass "
                    "--format), and may add .gz, .bz2, .xz, .zst or .lz4",
                    path,
                )
            if remote:
                _check_bucket(remote)
            elif not is_device(path):
                _check_folder(path)
            output = cls(path, format_, compression, spreadsheet_safe, remote)
        if spreadsheet_safe and output.format not in ("csv", "tsv"):
            raise DataError("--spreadsheet-safe applies to CSV and TSV only", output.path)
        return output

    def protect(self, inputs: Iterable[str]) -> None:
        """Refuses to replace any of these files, under whatever name or link."""
        if any(map(self._is, inputs)):
            message = "this is an input too, and would be overwritten; name another output"
            raise DataError(message, self.path)

    def write(self, reader: pa.RecordBatchReader) -> None:
        try:
            with self.open() as stream:
                write_batches(reader, stream, self.format, self.spreadsheet_safe)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError) as error:
            raise DataError(f"cannot be written as {self.format}: {error}", self.path) from error

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        if self.path is None:
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
            return
        try:
            with self._place(self.path) as path, _open(path, self.compression) as stream:
                yield stream
        except BrokenPipeError:
            raise
        except OSError as error:
            cause = error.strerror or without_credentials(str(error))
            raise DataError(f"cannot be written: {cause}", self.path) from error

    def _place(self, path: str) -> AbstractContextManager[str | os.PathLike[str]]:
        if self.remote:
            return self.remote.uploading()
        return nullcontext(path) if is_device(path) else replacing(path)

    def _is(self, path: str) -> bool:
        if self.remote:
            return self.path in (path, shown(path))
        if self.path is None or not os.path.isfile(self.path):
            return False
        with suppress(OSError):
            other = os.fstat(0) if path == STANDARD_INPUT else os.stat(path)
            return os.path.samestat(os.stat(self.path), other)
        return False


def _kind(location: Location) -> Kind | Literal["unknown"] | None:
    try:
        return location.kind()
    except OSError:  # One who may write need not be allowed to look.
        return "unknown"


def _check_bucket(target: ObjectPath) -> None:
    if _kind(replace(target, key="")) is None:
        raise DataError("cannot be written: its bucket does not exist", target.name)


def _check_folder(path: str) -> None:
    folder = os.path.dirname(os.path.realpath(path))
    if not os.access(folder, os.W_OK):
        cause = "is read-only" if os.path.exists(folder) else "does not exist"
        raise DataError(f"cannot be written: its folder {cause}", path)


def is_device(path: str) -> bool:
    """Such as /dev/null or a named pipe, which must be written to and not replaced."""
    return path.startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/")) or (
        os.path.exists(path) and not os.path.isfile(path)
    )


def _open(path: str | os.PathLike[str], compression: str | None) -> BinaryIO:
    stream: BinaryIO
    if compression is None:
        stream = open(path, "ab")  # noqa: SIM115
    elif compression == "xz":
        stream = pa.PythonFile(lzma.open(path, "wb", preset=3), "w")  # noqa: SIM115
    else:
        stream = pa.CompressedOutputStream(open(path, "ab"), compression)  # noqa: SIM115
    return stream
