"""Sinks that write CSV, TSV or JSON Lines.

A checkpoint holds the length of a file. A restart cuts the file back to that, and writes the rest
again, so each row is in it exactly once.
"""

from __future__ import annotations

import io
import os
from collections.abc import Sequence
from typing import BinaryIO

import pyarrow as pa

from spectre.errors import DataError
from spectre.files.finding.stores import Uri, shown
from spectre.files.writing.output import Output
from spectre.files.writing.writers import write_batches
from spectre.service.parts import Sink, State


class TextSink(Sink):
    """What it has written cannot be taken back, as on a pipe."""

    def __init__(self, stream: BinaryIO | None, format_: str) -> None:
        self._stream, self._format = stream, format_
        self._has_header = False

    def write(self, rows: pa.Table) -> None:
        assert self._stream
        if rows.num_rows or not self._has_header:
            text = io.BytesIO()
            write_batches(rows.to_reader(), text, self._format, False, header=not self._has_header)
            self._stream.write(text.getvalue())
            self._stream.flush()
            self._has_header = True


class FileSink(TextSink):
    def __init__(self, path: str, format_: str | None) -> None:
        if Uri.parse(path):
            raise DataError("a stream appends to a local file, and not to a URI", shown(path))
        output = Output.to(path, format_)
        if output.compression or output.format not in ("csv", "tsv", "jsonl"):
            raise DataError("a stream is written as plain CSV, TSV or JSON Lines", path)
        super().__init__(None, output.format)
        self.path = path

    def open(self, state: State | None) -> None:
        length = (state or {}).get(os.path.realpath(self.path))
        if state is not None and length is None and self._size():
            raise DataError("this is not the file that the checkpoint wrote to", self.path)
        is_plain = os.path.isfile(self.path)
        if (is_plain or not os.path.exists(self.path)) and self._size() < (length or 0):
            message = "this is shorter than at the checkpoint, so rows are missing from it"
            raise DataError(f"{message}; restore it, or remove the checkpoint", self.path)
        self._stream = open(self.path, "ab")  # noqa: SIM115
        if is_plain:
            self._stream.truncate(length or 0)
        self._has_header = bool(length)

    def prepare(self) -> State:
        if self._stream and os.path.isfile(self.path):
            os.fsync(self._stream.fileno())
        return {os.path.realpath(self.path): self._size()}

    def close(self) -> None:
        if self._stream:
            self._stream.close()

    def _size(self) -> int:
        return os.path.getsize(self.path) if os.path.isfile(self.path) else 0


def protect(outputs: Sequence[str], inputs: Sequence[str], watched: str | None) -> None:
    """Refuses an output that is an input, would become one, or is another output too."""
    real_paths = [os.path.realpath(path) for path in outputs]
    for path, real_path in zip(outputs, real_paths, strict=True):
        Output(path, "csv").protect(inputs)
        if watched is not None and os.path.dirname(real_path) == os.path.realpath(watched):
            raise DataError("this would be read as an input; write to another folder", path)
        if real_paths.count(real_path) > 1:
            raise DataError("this cannot hold both the matches and the rejects", path)
