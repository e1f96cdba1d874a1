"""Where a result goes. A file appears whole or not at all, and never in place of an input."""

from __future__ import annotations

import lzma
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from typing import BinaryIO

import pyarrow as pa

from spectre.errors import DataError
from spectre.files.atomic import replacing
from spectre.files.discovery import STANDARD_INPUT
from spectre.files.suffixes import split_suffixes
from spectre.files.writing.writers import write_batches


@dataclass(frozen=True)
class Output:
    path: str | None
    """`None` is standard output."""
    format: str
    compression: str | None = None
    spreadsheet_safe: bool = False

    @classmethod
    def to(cls, path: str | None, format_: str | None, spreadsheet_safe: bool = False) -> Output:
        """Checks what can be checked before the work is done."""
        if path is None or path == "-":
            output = cls(None, format_ or "csv", None, spreadsheet_safe)
        else:
            if os.path.isdir(path) or path.endswith(os.sep):
                raise DataError("this is a folder; name a file, such as matches.parquet", path)
            named_format, compression = split_suffixes(path)
            format_ = format_ or named_format or ("csv" if _is_device(path) else None)
            if format_ is None or compression == "zip":
                raise DataError(
                    "the name must end in .csv, .tsv, .parquet, .arrow or .jsonl (or pass "
                    "--format), and may add .gz, .bz2, .xz, .zst or .lz4",
                    path,
                )
            folder = os.path.dirname(os.path.realpath(path))
            if not _is_device(path) and not os.access(folder, os.W_OK):
                cause = "is read-only" if os.path.exists(folder) else "does not exist"
                raise DataError(f"cannot be written: its folder {cause}", path)
            output = cls(path, format_, compression, spreadsheet_safe)
        if spreadsheet_safe and output.format not in ("csv", "tsv"):
            raise DataError("--spreadsheet-safe applies to CSV and TSV only", output.path)
        return output

    def protect(self, inputs: Iterable[str]) -> None:
        """Refuses to replace any of these files, under whatever name or link."""
        if self.path is None or not os.path.isfile(self.path):
            return
        own = os.stat(self.path)
        for path in inputs:
            with suppress(OSError):
                if os.path.samestat(own, os.fstat(0) if path == STANDARD_INPUT else os.stat(path)):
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
            place = nullcontext(self.path) if _is_device(self.path) else replacing(self.path)
            with place as path, _open(path, self.compression) as stream:
                yield stream
        except BrokenPipeError:
            raise
        except OSError as error:
            raise DataError(f"cannot be written: {error.strerror or error}", self.path) from error


def _is_device(path: str) -> bool:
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
