"""An archive's folder. No Spark.

    archive.json       the version, a name, the definition, the parts, each writer's last batch
    parts/NAME/rows/   Parquet files of partial aggregates, which never change
    lock               held while archive.json is read and replaced

Only the replacement of archive.json, which is atomic, makes anything visible. So a process that is
killed leaves at most a part that nothing names. The system frees a dead process's locks.
"""

from __future__ import annotations

import fcntl
import json
import os
import shutil
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spectre.errors import DataError
from spectre.files.atomic import flush, leftovers, replace_file

VERSION = 1
Write = Callable[[Path], None]


@dataclass(frozen=True)
class Store:
    folder: Path

    def create(self, definition: dict[str, Any]) -> None:
        with self._explaining():
            self.folder.mkdir(parents=True, exist_ok=True)
            if not self._manifest.exists():
                found = set(os.listdir(self.folder))
                found -= {path.name for path in leftovers(self.folder)}
                # Another process may have created it meanwhile. Release 0.1.0 wrote archive.new.
                if found - {"lock", "archive.new"} and not self._manifest.exists():
                    raise DataError("the folder is neither empty nor an archive", str(self.folder))
                with _locked(self.folder / "lock"):
                    if not self._manifest.exists():
                        empty = {"version": VERSION, "parts": [], "writers": {}}
                        self._save(empty | {"name": uuid.uuid4().hex, "definition": definition})
        stored = self.read()["definition"]
        if others := [name for name in definition if definition[name] != stored[name]]:
            raise DataError(f"the archive here has other {' and '.join(others)}", str(self.folder))

    def read(self) -> dict[str, Any]:
        try:
            state = dict(json.loads(self._manifest.read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            raise DataError(f"this is no archive: {error}", str(self.folder)) from None
        if state.get("version") != VERSION:
            message = (
                f"the archive has version {state.get('version')}; this release reads {VERSION}"
            )
            raise DataError(message, str(self.folder))
        return state

    def rows_of(self, part: str) -> Path:
        return self.folder / "parts" / part / "rows"

    def append(self, writer: str, batch: int, write: Write) -> bool:
        """False if the writer has committed that batch, or a later one."""

        def commit(state: dict[str, Any], part: str) -> bool:
            if state["writers"].get(writer, -1) >= batch:
                return False
            state["writers"][writer] = batch
            state["parts"].append(part)
            return True

        return commit(self.read(), "") and self._add(write, commit)

    def replace(self, old: Sequence[str], write: Write) -> bool:
        """False if another compaction has replaced one of them meanwhile."""

        def commit(state: dict[str, Any], part: str) -> bool:
            if not set(old) <= set(state["parts"]):
                return False
            for name in old:
                os.utime(self.rows_of(name).parent)
            state["parts"] = [part, *(name for name in state["parts"] if name not in old)]
            return True

        return self._add(write, commit)

    def sweep(self, seconds: float) -> None:
        """Removes the parts that have been out of use for so long, and that nobody is writing."""
        with self._explaining(), _locked(self.folder / "lock"):
            for path in leftovers(self.folder):
                path.unlink()
            used = set(self.read()["parts"])
            for part in self.folder.glob("parts/*"):
                if part.name not in used and part.stat().st_mtime <= time.time() - seconds:
                    with suppress(BlockingIOError), _locked(part / "lock", fcntl.LOCK_NB):
                        shutil.rmtree(part)

    @property
    def _manifest(self) -> Path:
        return self.folder / "archive.json"

    def _add(self, write: Write, commit: Callable[[dict[str, Any], str], bool]) -> bool:
        rows = self.rows_of(uuid.uuid4().hex)
        with self._explaining(), ExitStack() as writing:
            with _locked(self.folder / "lock"):
                rows.parent.mkdir(parents=True)
                writing.enter_context(_locked(rows.parent / "lock"))
            write(rows)
            flush(*rows.iterdir(), rows, rows.parent, rows.parent.parent)
            with _locked(self.folder / "lock"):
                state = self.read()
                if is_new := commit(state, rows.parent.name):
                    self._save(state)
                return is_new

    def _save(self, state: dict[str, Any]) -> None:
        replace_file(self._manifest, json.dumps(state).encode())

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise DataError(f"cannot write the archive: {error}", str(self.folder)) from error


def writer_of(checkpoint: Path) -> str:
    """Batch numbers start again with a new checkpoint, so the writer's name lies in it."""
    path = checkpoint / "archive-writer"
    try:
        if not path.exists():
            checkpoint.mkdir(parents=True, exist_ok=True)
            replace_file(path, f"stream {uuid.uuid4().hex}".encode())
        return path.read_text()
    except OSError as error:
        raise DataError(f"cannot use the checkpoint: {error}", str(checkpoint)) from error


@contextmanager
def _locked(path: Path, flags: int = 0) -> Iterator[None]:
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX | flags)
        yield
