"""Sinks for a file of CSV, TSV or JSON Lines, which may be rotated or deleted at any time.

With a checkpoint, rows are written ahead in numbered batches. A *receipt* beside the checkpoint
says which batch is being appended, and where; then that it has been. So a restart knows what is
missing, even if the file has gone since, and nothing that a reader has seen is taken back.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Sequence
from contextlib import closing, nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from spectre.errors import DataError
from spectre.files.atomic import writing_to
from spectre.files.writing.output import Output
from spectre.service.parts import Sink, State
from spectre.service.sinks.appending import FOREIGN, AppendedFile, renamed_path
from spectre.service.sinks.direct import TextFormat

_RECEIPT_BYTES = 256
"""Within a sector, so that it is written whole."""


class FileSink(Sink):
    """For a stream without a checkpoint. It replaces what the file had."""

    def __init__(self, path: str, format_: TextFormat, warn: Callable[[str], None]) -> None:
        self._file, self._format, self._warn = AppendedFile(path), format_, warn
        self._header: bytes | None = None

    def open(self, state: State | None) -> None:
        self._file.cut(0)

    def write(self, rows: pa.Table) -> None:
        is_first, lines = self._header is None, self._format.lines(rows)
        self._header = self._format.header(rows) if self._header is None else self._header
        if lines or is_first:
            self._file.follow_path(self._warn)
            self._file.append(lines if self._file.size else self._header + lines)

    def close(self) -> None:
        self._file.close()


class _Receipt(NamedTuple):
    batch: int = 0
    inode: int = 0
    start: int = 0
    end: int = 0
    tail: int | None = 0
    """`None` while it is being appended."""


class _Batch(NamedTuple):
    number: int
    header: bytes
    lines: bytes

    def text_at(self, start: int) -> bytes:
        return self.lines if start else self.header + self.lines


class ExactFileSink(Sink):
    kind = "file"

    def __init__(
        self, path: str, format_: TextFormat, receipt: str, warn: Callable[[str], None]
    ) -> None:
        self._file, self._format, self._warn = AppendedFile(path), format_, warn
        self._receipt_path, self._receipt = receipt, _Receipt()
        self._header: bytes | None = None
        self._lines: list[bytes] = []
        self._prepared: _Batch | None = None

    def open(self, state: State | None) -> None:
        super().open(state)
        self._file.follow_path(self._warn)
        if state and "lengths" in state:
            self._open_version_1(state["lengths"])
        elif state and state.get("kind") == self.kind:
            self._resume(state)
        else:
            self._check()
            self._note(self._receipt)

    def write(self, rows: pa.Table) -> None:
        is_first, lines = self._header is None, self._format.lines(rows)
        self._header = self._format.header(rows) if self._header is None else self._header
        if is_first and self._file.size and self._file.read(0, len(self._header)) != self._header:
            message = "it was begun with other columns; move it away, or name another"
            raise DataError(message, self._file.path)
        if lines or (is_first and self._header and not self._file.size):
            self._lines.append(lines)
            self.undelivered += len(lines) + 1

    def prepare(self) -> State:
        number = self._receipt.batch + bool(self._lines)
        batch = _Batch(number, self._header or b"", b"".join(self._lines))
        self._prepared = batch if self._lines else None
        self._lines, self.undelivered = [], 0
        known = {"kind": self.kind, "format": self._format, "receipt": self._receipt}
        return {**known, "batch": number, "header": batch.header, "pending": batch.lines}

    def commit(self) -> None:
        if self._prepared:
            self._deliver(self._prepared)

    def close(self) -> None:
        self._file.close()

    def _resume(self, state: State) -> None:
        if state["format"] != list(self._format) and (self._file.size or state["pending"]):
            name, is_safe = state["format"]
            flags = f"--format {name}{' --spreadsheet-safe' * is_safe}"
            raise DataError(
                f"it was begun with {flags}; keep that, or move it away", self._file.path
            )
        batch = _Batch(state["batch"], state["header"], state["pending"])
        self._receipt = _Receipt(*state["receipt"])
        with suppress(FileNotFoundError, ValueError):
            stored = _Receipt(*json.loads(Path(self._receipt_path).read_bytes()))
            self._receipt = max(stored, self._receipt, key=lambda each: each.batch)
        if self._receipt.batch > batch.number:
            self._go_back_to(batch.number)
        elif self._receipt.tail is None:
            self._complete(batch)
        self._check()
        if self._receipt.batch < batch.number:
            self._deliver(batch)

    def _deliver(self, batch: _Batch) -> None:
        file = self._file
        file.follow_path(self._warn)
        # Should this be lost with the power, and the rows not, they would come twice.
        self._note(_Receipt(batch.number, file.inode, start := file.size, 0, None), lasts=True)
        if file.size != start:  # It was truncated meanwhile.
            self._deliver(batch)
            return
        file.append(batch.text_at(start))
        self._note_written(batch.number, file, start)
        file.sync()

    def _complete(self, batch: _Batch) -> None:
        """The last run ended while it appended this."""
        receipt, text = self._receipt, batch.text_at(self._receipt.start)
        is_ours = self._file.inode == receipt.inode
        path = None if is_ours else renamed_path(self._file.path, receipt.inode)
        file = AppendedFile(path) if path else self._file
        with closing(file) if path else nullcontext():
            there = file.read(receipt.start, len(text) + 1)
            if file.size >= receipt.start and text.startswith(there):
                file.append(text[len(there) :])
                file.sync()
                self._note_written(batch.number, file, receipt.start)
                return
        self._warn(f"{file.path}: it was rotated after a crash, so its last rows may come again")
        self._receipt = _Receipt(batch.number - 1)

    def _go_back_to(self, batch: int) -> None:
        """The checkpoint is an earlier one than that which wrote last."""
        receipt, file = self._receipt, self._file
        if (
            receipt.batch == batch + 1
            and file.inode == receipt.inode
            and file.size >= receipt.start
        ):
            file.cut(receipt.start)
        else:
            self._warn(f"{file.path}: the checkpoint is older than this, so rows may come again")
        self._note_written(batch, file, 0)

    def _open_version_1(self, lengths: dict[str, int]) -> None:
        """That release wrote each row at once, and cut the file back at a restart."""
        file, length = self._file, lengths.get(os.path.realpath(self._file.path))
        if length and file.size and (file.read(0, 1) == b"{") != (self._format.name == "jsonl"):
            raise DataError("it was begun with another --format; keep that, or move it", file.path)
        if length is not None and file.size >= length:
            file.cut(length)
            self._note_written(0, file, 0)
        self._check()

    def _check(self) -> None:
        """The file must be as it was left, or else empty."""
        file, receipt = self._file, self._receipt
        if file.size and (file.size, file.tail(file.size)) != (receipt.end, receipt.tail):
            if file.inode == receipt.inode and file.size < receipt.end:
                message = "this is shorter than it was left, so rows are missing from it"
                raise DataError(f"{message}; restore it, or move it away", file.path)
            raise DataError(FOREIGN, file.path)

    def _note_written(self, batch: int, file: AppendedFile, start: int) -> None:
        self._note(_Receipt(batch, file.inode, start, end := file.size, file.tail(end)))

    def _note(self, receipt: _Receipt, *, lasts: bool = False) -> None:
        with writing_to(self._receipt_path):
            descriptor = os.open(self._receipt_path, os.O_WRONLY | os.O_CREAT, 0o666)
            with open(descriptor, "wb") as file:
                file.write(json.dumps(receipt).encode().ljust(_RECEIPT_BYTES))
                file.flush()
                if lasts:
                    os.fsync(descriptor)
        self._receipt = receipt


def protect(outputs: Sequence[str], inputs: Sequence[str], watched: str | None) -> None:
    """Refuses an output that is an input, would become one, or is another output too."""
    real_paths = [os.path.realpath(path) for path in outputs]
    for path, real_path in zip(outputs, real_paths, strict=True):
        Output(path, "csv").protect(inputs)
        if watched is not None and os.path.dirname(real_path) == os.path.realpath(watched):
            raise DataError("this would be read as an input; write to another folder", path)
        if real_paths.count(real_path) > 1:
            raise DataError("this cannot hold both the matches and the rejects", path)
