"""The keys of a checkpoint, as a chain of files, so that each checkpoint writes what has changed.

Each file holds named `SavedKeys` as Arrow IPC. Of a key, the last row in the chain counts. The
newest changes lie in the checkpoint's own file, until they are worth one. Files never change: they
are merged into a new one beside the work, once the later ones outweigh the first.
"""

from __future__ import annotations

import hashlib
import secrets
from collections.abc import Sequence
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from spectre.engine.arrow import from_ipc, to_ipc
from spectre.errors import DataError
from spectre.files.atomic import replacing
from spectre.service.background import in_background
from spectre.stream.hosted import KeyChanges
from spectre.stream.saved_keys import SavedKeys, latest_of

_PREFIX = "keys-"
_MOST_RECENT_BYTES = 256 << 10
_MOST_FILES = 64
_CHANGES_PER_BASE = 2


class KeyFile(NamedTuple):
    name: str
    size: int
    sha256: str


class Chain(NamedTuple):
    files: Sequence[KeyFile]
    recent: bytes


class _Merge(NamedTuple):
    files: Sequence[KeyFile]
    merged: Future[KeyFile]


class KeyFiles:
    def __init__(self, folder: str) -> None:
        self._folder = Path(folder)
        self._files: list[KeyFile] = []
        self._recent: list[SavedKeys] = []
        self._merge: _Merge | None = None

    def read(self, chain: Chain) -> KeyChanges:
        """A restored stream saves all its keys first, and so begins a new chain."""
        parts = [*map(self._load, chain.files), *([from_ipc(chain.recent)] if chain.recent else [])]
        return KeyChanges(latest_of(parts, keeps_gone=False), is_whole=True)

    def add(self, changes: KeyChanges) -> Chain:
        if changes.is_whole:
            self.close()
            self._files, self._recent = [], []
        self._take_merged()
        self._recent += [changes.keys] if len(changes.keys) or changes.is_whole else []
        if len(self._recent) > 1 and changes.keys.nbytes < _MOST_RECENT_BYTES:
            self._recent = [latest_of(self._recent, keeps_gone=bool(self._files)).combine_chunks()]
        if sum(each.nbytes for each in self._recent) > _MOST_RECENT_BYTES:
            self._files.append(self._store(pa.concat_tables(self._recent)))
            self._recent = []
            self._begin_merge()
        recent = to_ipc(pa.concat_tables(self._recent)) if self._recent else b""
        return Chain(tuple(self._files), recent)

    def remove_all_but(self, needed: Sequence[KeyFile]) -> None:
        if self._merge is None:  # Its file is in no chain yet.
            names = {each.name for each in needed}
            for path in self._folder.glob(f"{_PREFIX}*"):
                if path.name not in names:
                    path.unlink()

    def close(self) -> None:
        if self._merge:
            self._merge.merged.exception()
            self._merge = None

    def _begin_merge(self) -> None:
        base, *changes = self._files
        is_outweighed = sum(each.size for each in changes) > _CHANGES_PER_BASE * base.size
        if self._merge is None and (is_outweighed or len(changes) > _MOST_FILES):
            files = [base, *changes] if is_outweighed else changes
            self._merge = _Merge(files, in_background(partial(self._merged, files, is_outweighed)))

    def _merged(self, files: Sequence[KeyFile], has_base: bool) -> KeyFile:
        return self._store(latest_of([*map(self._load, files)], keeps_gone=not has_base))

    def _take_merged(self) -> None:
        if self._merge and self._merge.merged.done():
            (files, merged), self._merge = self._merge, None
            first = self._files.index(files[0])
            self._files[first : first + len(files)] = [merged.result()]

    def _store(self, keys: SavedKeys) -> KeyFile:
        name, content = _PREFIX + secrets.token_hex(8), pa.BufferOutputStream()
        with pa.ipc.new_stream(content, keys.schema) as writer:
            writer.write_table(keys)
        data = content.getvalue()
        with replacing(self._folder / name) as temporary:
            temporary.write_bytes(data)
        return KeyFile(name, len(data), hashlib.sha256(data).hexdigest())

    def _load(self, file: KeyFile) -> SavedKeys:
        path = self._folder / file.name
        data = path.read_bytes() if path.exists() else b""
        if hashlib.sha256(data).hexdigest() != file.sha256:
            raise DataError("this part of the checkpoint is damaged or missing", str(path))
        return from_ipc(data)
