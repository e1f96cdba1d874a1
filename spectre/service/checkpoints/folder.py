"""Checkpoints in a folder. Every later release reads every version.

The file `checkpoint` is replaced whole, and the one before stays as `checkpoint.previous`. It has a
line with the SHA-256 of the rest, a line of JSON, and binary parts. In version 1, the only such
part was the stream's snapshot. In version 2, the JSON has:

    sources   by kind, the position of each input: see sources/folder.py and kafka/partitions.py
    operator  the columns' types and spellings, and the stream without its keys: see operators/
    sinks     for "matches" and "rejects", the rows to deliver: see sinks/file.py and kafka/sink.py
    closed    whether the input has ended
    keys      the chain of the stream's keys: see key_files.py
    parts     for each binary part, the names that lead to its place in the JSON, and its length

Beside it lie `identity`, which names the stream to Kafka, and a receipt for each output file.
"""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import reduce
from pathlib import Path

from spectre.errors import DataError
from spectre.files.atomic import leftovers, replace_file, writing_to
from spectre.service.checkpoints.key_files import Chain, KeyFile, KeyFiles
from spectre.service.parts import Checkpoint, State

_VERSION = 2


class CheckpointFolder:
    def __init__(self, folder: str, migrate: Callable[[State, bytes], Checkpoint] | None) -> None:
        """`migrate` takes version 1, which is always of one query."""
        self._folder, self._migrate = folder, migrate
        self.name = os.path.join(folder, "checkpoint")
        self.rejects = os.path.join(folder, "rejects.jsonl")
        self._previous = f"{self.name}.previous"
        self._keys = KeyFiles(folder)
        self._last_files: Sequence[KeyFile] = ()
        with writing_to(folder):
            os.makedirs(folder, exist_ok=True)
            self._lock = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.close()
            raise DataError("another spectre stream is using this checkpoint", folder) from None

    def identity(self) -> str:
        path = Path(self._folder, "identity")
        if not path.exists():
            with writing_to(str(path)):
                replace_file(path, secrets.token_hex(8).encode())
        return path.read_text("ascii").strip()

    def receipt_of(self, role: str) -> str:
        return os.path.join(self._folder, f"{role}.receipt")

    def read(self) -> Checkpoint | None:
        for leftover in leftovers(self._folder):
            leftover.unlink()
        if not os.path.exists(self.name):
            return None
        digest, _, body = Path(self.name).read_bytes().partition(b"\n")
        if digest != hashlib.sha256(body).hexdigest().encode():
            message = "the checkpoint is damaged: its checksum does not match"
            if os.path.exists(self._previous):
                message += f"; to go on from the one before, move {self._previous} in its place"
            raise DataError(message, self.name)
        text, _, binary = body.partition(b"\n")
        state = json.loads(text)
        if state["version"] > _VERSION:
            raise DataError("the checkpoint was written by a later release", self.name)
        if state["version"] == _VERSION:
            return self._decoded(state, binary)
        if self._migrate is None:
            raise DataError("it was taken with one query, and not with rules", self.name)
        try:
            return self._migrate(state, binary)
        except DataError as error:
            raise DataError(error.message, self.name, column=error.column) from None

    def write(self, checkpoint: Checkpoint) -> None:
        with writing_to(self.name):
            chain = self._keys.add(checkpoint.keys) if checkpoint.keys else None
            body = _encoded(checkpoint, chain)
            with suppress(OSError):  # There is none yet, or the file system has no links.
                Path(self._previous).unlink(missing_ok=True)
                os.link(self.name, self._previous)
            replace_file(self.name, hashlib.sha256(body).hexdigest().encode() + b"\n" + body)
            files = chain.files if chain else ()
            self._keys.remove_all_but([*files, *self._last_files])
            self._last_files = files

    def close(self) -> None:
        self._keys.close()
        os.close(self._lock)

    def _decoded(self, state: State, binary: bytes) -> Checkpoint:
        start = 0
        for (*owners, name), size in state["parts"]:
            reduce(dict.__getitem__, owners, state)[name] = binary[start : start + size]
            start += size
        keys = None
        if state["keys"]:
            self._last_files = [KeyFile(*each) for each in state["keys"]["files"]]
            keys = self._keys.read(Chain(self._last_files, state["keys"]["recent"]))
        return Checkpoint(
            state["sources"], state["operator"], state["sinks"], state["closed"], keys
        )


def _encoded(checkpoint: Checkpoint, chain: Chain | None) -> bytes:
    parts: list[tuple[list[str], bytes]] = []

    def without_bytes(state: State, *owners: str) -> State:
        parts.extend(([*owners, name], x) for name, x in state.items() if isinstance(x, bytes))
        return {name: x for name, x in state.items() if not isinstance(x, bytes)}

    header = {
        "version": _VERSION,
        "sources": checkpoint.sources,
        "operator": without_bytes(checkpoint.operator, "operator"),
        "sinks": {role: without_bytes(x, "sinks", role) for role, x in checkpoint.sinks.items()},
        "closed": checkpoint.is_closed,
        "keys": chain and without_bytes(chain._asdict(), "keys"),
        "parts": [(names, len(part)) for names, part in parts],
    }
    return b"".join([json.dumps(header).encode(), b"\n", *(part for _, part in parts)])
