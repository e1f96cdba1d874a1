"""What an archive stores, wherever it lies. No Spark.

    archive.json       the version, a name, the definition, the parts, each writer's last batch
    parts/NAME/rows/   Parquet files of partial aggregates, which never change

Only the replacement of archive.json, which is atomic, makes anything visible. So a process that is
killed leaves at most a part that is not in use. `mounted` and `objects` say how writers take turns.
"""

from __future__ import annotations

import json
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from spectre.errors import DataError
from spectre.files.finding.locations import Location
from spectre.files.finding.stores import without_credentials

VERSION = 1
MANIFEST = "archive.json"
Manifest = dict[str, Any]
Write = Callable[[Location], None]
Commit = Callable[[Manifest, str], bool]
"""Puts a part to use. False, and no change, if it comes too late."""
_Folder = TypeVar("_Folder", bound=Location, covariant=True)


@dataclass(frozen=True)
class Store(ABC, Generic[_Folder]):
    folder: _Folder

    def create(self, definition: dict[str, Any]) -> None:
        with self._explaining():
            if not (manifest := self.folder / MANIFEST).kind():
                # Another process may have created it meanwhile.
                if self.folder.kind() and self._has_other_files() and not manifest.kind():
                    raise DataError("the folder is neither empty nor an archive", self.folder.name)
                empty = {"version": VERSION, "parts": [], "writers": {}}
                self._begin(empty | {"name": uuid.uuid4().hex, "definition": definition})
        stored = self.read()["definition"]
        if others := [name for name in definition if definition[name] != stored[name]]:
            raise DataError(f"the archive here has other {' and '.join(others)}", self.folder.name)

    def read(self) -> Manifest:
        with self._explaining("this is no archive"):
            return self._parsed(self._load())

    def rows_of(self, part: str) -> Location:
        return self.folder / "parts" / part / "rows"

    def append(self, writer: str, batch: int, write: Write) -> bool:
        """False if the writer has committed that batch, or a later one."""

        def commit(state: Manifest, part: str) -> bool:
            if state["writers"].get(writer, -1) >= batch:
                return False
            state["writers"][writer] = batch
            state["parts"].append(part)
            return True

        with self._explaining():
            return commit(self.read(), "") and self._add(uuid.uuid4().hex, write, commit)

    def replace(self, old: Sequence[str], write: Write) -> bool:
        """False if another compaction has replaced one of them meanwhile."""

        def commit(state: Manifest, part: str) -> bool:
            if not set(old) <= set(state["parts"]):
                return False
            self._retire(state, old)
            state["parts"] = [part, *(name for name in state["parts"] if name not in old)]
            return True

        with self._explaining():
            return self._add(uuid.uuid4().hex, write, commit)

    @abstractmethod
    def sweep(self, seconds: float) -> None:
        """Removes the parts that have been out of use for so long, and that nobody is writing."""

    @abstractmethod
    def _has_other_files(self) -> bool: ...

    @abstractmethod
    def _begin(self, state: Manifest) -> None:
        """Saves the manifest, unless there is one."""

    @abstractmethod
    def _load(self) -> bytes: ...

    @abstractmethod
    def _add(self, part: str, write: Write, commit: Commit) -> bool: ...

    @abstractmethod
    def _retire(self, state: Manifest, parts: Sequence[str]) -> None:
        """Notes that they go out of use now."""

    def _parsed(self, manifest: bytes) -> Manifest:
        try:
            state = dict(json.loads(manifest))
        except (ValueError, TypeError) as error:
            raise DataError(f"this is no archive: {error}", self.folder.name) from None
        if (version := state.get("version")) != VERSION:
            message = f"the archive has version {version}; this release reads {VERSION}"
            raise DataError(message, self.folder.name)
        return state

    @contextmanager
    def _explaining(self, fault: str = "cannot write the archive") -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = without_credentials(str(error))
            raise DataError(f"{fault}: {cause}", self.folder.name) from None
