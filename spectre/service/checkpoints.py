"""Checkpoints in a folder. Every later release reads every version.

There is one file, replaced whole: a line with the SHA-256 of the rest, a line of JSON, and the
stream's snapshot. In version 2, the JSON has:

    source    for a folder, each file by name: how far it was read, and its reader's state
    operator  the Arrow schema, and how each column is spelled; empty before the first event.
              With rules, also "specimens": the first value of every field
    sinks     for "matches" and "rejects": the file's full path, with its length
    closed    whether the input has ended
"""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
from collections.abc import Callable

from spectre.errors import DataError
from spectre.files.atomic import leftovers, replace_file
from spectre.service.parts import Checkpoint, State

_VERSION = 2


class CheckpointFolder:
    def __init__(self, folder: str, migrate: Callable[[State, bytes], Checkpoint] | None) -> None:
        """`migrate` takes version 1, which is always of one query."""
        os.makedirs(folder, exist_ok=True)
        self.name = os.path.join(folder, "checkpoint")
        self.rejects = os.path.join(folder, "rejects.jsonl")
        self._migrate = migrate
        self._lock = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.close()
            raise DataError("another spectre stream is using this checkpoint", folder) from None

    def read(self) -> Checkpoint | None:
        if not os.path.exists(self.name):
            return None
        with open(self.name, "rb") as file:
            digest, _, body = file.read().partition(b"\n")
        if digest != hashlib.sha256(body).hexdigest().encode():
            raise DataError("the checkpoint is damaged: its checksum does not match", self.name)
        for leftover in leftovers(os.path.dirname(self.name)):
            leftover.unlink()
        text, _, snapshot = body.partition(b"\n")
        state = json.loads(text)
        if state["version"] > _VERSION:
            raise DataError("the checkpoint was written by a later release", self.name)
        if state["version"] == _VERSION:
            parts = (state[name] for name in ("source", "operator", "sinks", "closed"))
            return Checkpoint._make((*parts, snapshot))
        if self._migrate is None:
            raise DataError("it was taken with one query, and not with rules", self.name)
        try:
            return self._migrate(state, snapshot)
        except DataError as error:
            raise DataError(error.message, self.name, column=error.column) from None

    def write(self, checkpoint: Checkpoint) -> None:
        source, operator, sinks, is_closed, snapshot = checkpoint
        state = {"source": source, "operator": operator, "sinks": sinks, "closed": is_closed}
        body = json.dumps({"version": _VERSION, **state}).encode() + b"\n" + snapshot
        replace_file(self.name, hashlib.sha256(body).hexdigest().encode() + b"\n" + body)

    def close(self) -> None:
        os.close(self._lock)
