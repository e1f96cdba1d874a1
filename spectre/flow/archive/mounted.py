"""An archive in a mounted folder. Writers hold locks, which the system frees if they die.

lock              held while archive.json is read and replaced
parts/NAME/lock   held while that part is written
parts/NAME/       its time of change is when the part went out of use
"""

from __future__ import annotations

import fcntl
import json
import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from spectre.files.atomic import flush, leftovers, replace_file
from spectre.files.finding.locations import LocalPath
from spectre.flow.archive.store import MANIFEST, Commit, Manifest, Store, Write


class MountedStore(Store[LocalPath]):
    def sweep(self, seconds: float) -> None:
        with self._explaining(), _locked(self._path):
            for path in leftovers(self._path):
                path.unlink()
            used = set(self.read()["parts"])
            for part in self._path.glob("parts/*"):
                if part.name not in used and part.stat().st_mtime <= time.time() - seconds:
                    with suppress(BlockingIOError), _locked(part, fcntl.LOCK_NB):
                        shutil.rmtree(part)

    @property
    def _path(self) -> Path:
        return Path(self.folder.path)

    def _has_other_files(self) -> bool:
        found = set(os.listdir(self._path)) - {path.name for path in leftovers(self._path)}
        return bool(found - {"lock", "archive.new"})  # Release 0.1.0 wrote archive.new.

    def _begin(self, state: Manifest) -> None:
        self._path.mkdir(parents=True, exist_ok=True)
        with _locked(self._path):
            if not (self._path / MANIFEST).exists():
                self._save(state)

    def _load(self) -> bytes:
        return (self._path / MANIFEST).read_bytes()

    def _save(self, state: Manifest) -> None:
        replace_file(self._path / MANIFEST, json.dumps(state).encode())

    def _add(self, part: str, write: Write, commit: Commit) -> bool:
        rows = Path(self.rows_of(part).name)
        with ExitStack() as writing:
            with _locked(self._path):
                rows.parent.mkdir(parents=True)
                writing.enter_context(_locked(rows.parent))
            write(self.rows_of(part))
            flush(*rows.iterdir(), rows, rows.parent, rows.parent.parent)
            with _locked(self._path):
                state = self.read()
                if is_new := commit(state, part):
                    self._save(state)
                return is_new

    def _retire(self, state: Manifest, parts: Sequence[str]) -> None:
        for part in parts:
            os.utime(self.rows_of(part).parent.name)


@contextmanager
def _locked(folder: Path, flags: int = 0) -> Iterator[None]:
    with (folder / "lock").open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX | flags)
        yield
