"""What `spectre stream` writes: matches, rejected lines, and checkpoints.

A checkpoint holds the lengths of the output files. A restart cuts them back to these, and writes
the rest again, so each match is in its file exactly once.
"""

from __future__ import annotations

import fcntl
import hashlib
import io
import json
import os
import sys
from collections.abc import Sequence
from typing import Any, BinaryIO

import pyarrow as pa

from spectre.cli.stream_records import Rejection
from spectre.cli.terminal import tell
from spectre.errors import DataError
from spectre.files.output import Output
from spectre.files.places import LineError, excerpt
from spectre.files.writers import write_batches

_VERSION = 1


class _File:
    def __init__(self, path: str) -> None:
        self.path = path
        self._file: BinaryIO | None = None

    def open(self, length: int) -> None:
        is_plain = os.path.isfile(self.path)
        if (is_plain or not os.path.exists(self.path)) and self._size() < length:
            message = "this is shorter than at the checkpoint, so rows are missing from it"
            raise DataError(f"{message}; restore it, or remove the checkpoint", self.path)
        self._file = open(self.path, "ab")  # noqa: SIM115
        if is_plain:
            self._file.truncate(length)

    def write(self, data: bytes) -> None:
        assert self._file
        self._file.write(data)
        self._file.flush()

    def settle(self) -> int:
        """Its length, once that is on the disk."""
        if self._file and os.path.isfile(self.path):
            os.fsync(self._file.fileno())
        return self._size()

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _size(self) -> int:
        return os.path.getsize(self.path) if os.path.isfile(self.path) else 0


class Outputs:
    def __init__(self, path: str | None, format_: str | None, rejects: str | None) -> None:
        self._output = Output.to(path, format_)
        if self._output.compression or self._output.format not in ("csv", "tsv", "jsonl"):
            raise DataError("a stream is written as plain CSV, TSV or JSON Lines", path)
        self._matches = _File(self._output.path) if self._output.path else None
        self._rejects = _File(rejects) if rejects else None
        self._files = [file for file in (self._matches, self._rejects) if file]
        self._has_header = False
        self.rejected = 0

    def protect(self, inputs: Sequence[str], folder: str | None) -> None:
        paths = [os.path.realpath(file.path) for file in self._files]
        for file, path in zip(self._files, paths, strict=True):
            Output(file.path, "csv").protect(inputs)
            if folder is not None and os.path.dirname(path) == os.path.realpath(folder):
                raise DataError(
                    "this would be read as an input; write to another folder", file.path
                )
            if paths.count(path) > 1:
                raise DataError("this cannot hold both the matches and the rejects", file.path)

    def open(self, saved: dict[str, Any] | None) -> None:
        lengths = saved["lengths"] if saved else {}
        for file in self._files:
            length = lengths.get(os.path.realpath(file.path))
            if (
                saved
                and length is None
                and os.path.isfile(file.path)
                and os.path.getsize(file.path)
            ):
                raise DataError("this is not the file that the checkpoint wrote to", file.path)
            file.open(length or 0)
            self._has_header |= file is self._matches and bool(length)

    def save(self) -> dict[str, Any]:
        return {"lengths": {os.path.realpath(file.path): file.settle() for file in self._files}}

    def write(self, matches: pa.Table) -> None:
        if self._has_header and not matches.num_rows:
            return
        text = io.BytesIO()
        write_batches(
            matches.to_reader(), text, self._output.format, False, header=not self._has_header
        )
        self._has_header = True
        if self._matches:
            self._matches.write(text.getvalue())
        else:
            sys.stdout.buffer.write(text.getvalue())
            sys.stdout.buffer.flush()

    def reject(self, rejections: Sequence[Rejection]) -> None:
        entries = []
        for (source, line, raw, _), reason in rejections:
            text = raw.decode(errors="backslashreplace")
            tell(f"warning: {LineError(reason, source, line)}; set aside: {excerpt(text)}")
            entries.append({"source": source, "line": line, "reason": reason, "text": text})
        self.rejected += len(entries)
        if self._rejects and entries:
            self._rejects.write("".join(json.dumps(entry) + "\n" for entry in entries).encode())

    def close(self) -> None:
        for file in self._files:
            file.close()


class Checkpoint:
    """One file, replaced whole: a line with the SHA-256 of the rest, a line of JSON, a snapshot."""

    def __init__(self, folder: str) -> None:
        os.makedirs(folder, exist_ok=True)
        self.path = os.path.join(folder, "checkpoint")
        self.rejects = os.path.join(folder, "rejects.jsonl")
        self._folder = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(self._folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.close()
            raise DataError("another spectre stream is using this checkpoint", folder) from None

    def read(self) -> tuple[dict[str, Any], bytes] | None:
        if not os.path.exists(self.path):
            return None
        with open(self.path, "rb") as file:
            digest, _, body = file.read().partition(b"\n")
        if digest != hashlib.sha256(body).hexdigest().encode():
            raise DataError("the checkpoint is damaged: its checksum does not match", self.path)
        text, _, snapshot = body.partition(b"\n")
        state = json.loads(text)
        if state["version"] != _VERSION:
            raise DataError("the checkpoint was written by a later release", self.path)
        return state, snapshot

    def write(self, state: dict[str, Any], snapshot: bytes) -> None:
        body = json.dumps({"version": _VERSION, **state}).encode() + b"\n" + snapshot
        with open(self.path + ".tmp", "wb") as file:
            file.write(hashlib.sha256(body).hexdigest().encode() + b"\n" + body)
            file.flush()
            os.fsync(file.fileno())
        os.replace(self.path + ".tmp", self.path)
        os.fsync(self._folder)

    def close(self) -> None:
        os.close(self._folder)
