"""Sinks that hand on each match at once. After a crash they repeat what followed the checkpoint."""

from __future__ import annotations

import io
from collections.abc import Callable
from typing import NamedTuple

import pyarrow as pa

from spectre.files.atomic import writing_to
from spectre.files.writing.writers import write_batches
from spectre.service.parts import Sink


class TextFormat(NamedTuple):
    name: str
    spreadsheet_safe: bool = False

    def header(self, rows: pa.Table) -> bytes:
        return self._text(rows[:0], with_header=True)

    def lines(self, rows: pa.Table) -> bytes:
        return self._text(rows, with_header=False) if rows.num_rows else b""

    def _text(self, rows: pa.Table, with_header: bool) -> bytes:
        text = io.BytesIO()
        write_batches(rows.to_reader(), text, self.name, self.spreadsheet_safe, header=with_header)
        return text.getvalue()


class TextSink(Sink):
    def __init__(self, emit: Callable[[bytes], None], format_: TextFormat) -> None:
        self._emit, self._format = emit, format_
        self._has_header = False

    def write(self, rows: pa.Table) -> None:
        header = b"" if self._has_header else self._format.header(rows)
        self._has_header = True
        if text := header + self._format.lines(rows):
            self._emit(text)


class DeviceSink(TextSink):
    """Such as a named pipe, or /dev/null."""

    def __init__(self, path: str, format_: TextFormat) -> None:
        super().__init__(self._append, format_)
        self._path = path
        with writing_to(path):
            self._device = open(path, "ab", buffering=0)  # noqa: SIM115

    def close(self) -> None:
        self._device.close()

    def _append(self, text: bytes) -> None:
        with writing_to(self._path):
            while text:
                text = text[self._device.write(text) :]


class CallbackSink(Sink):
    def __init__(self, callback: Callable[[pa.Table], object]) -> None:
        self._callback = callback

    def write(self, rows: pa.Table) -> None:
        if rows.num_rows:
            self._callback(rows)
