"""An archive in an object store. archive.json is replaced only if it is still as it was read.

With no locks to tell who is alive, it has two more fields, each from a part's name to a time:

    writing   since when it is being written; a part that is not there cannot be committed
    retired   since when it is out of use

A part's files are removed only after its name has left archive.json. So a wrong clock can fail a
write or an old view, but loses no row.
"""

from __future__ import annotations

import json
import random
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count
from typing import TypeVar

from spectre.errors import DataError
from spectre.files.finding.locations import ObjectPath
from spectre.files.writing.conditional import ConditionalObject
from spectre.flow.archive.store import MANIFEST, Commit, Manifest, Store, Write

_ABANDONED_SECONDS = 24 * 3600
_Result = TypeVar("_Result")


class ObjectsStore(Store[ObjectPath]):
    def files_of(self, parts: Sequence[str]) -> list[ObjectPath]:
        with self._explaining("cannot read the archive"):
            files = self._files()
        # A part that is still named now was whole when it was listed.
        if not _named(self.read()).issuperset(parts):
            message = "a compaction removed files while they were listed; give it a longer keep="
            raise DataError(message, self.folder.name)
        return [file for part in parts for file in files.get(part, ()) if _has_rows(file)]

    def sweep(self, seconds: float) -> None:
        def forget(state: Manifest) -> set[str]:
            for field, kept in [("retired", seconds), ("writing", _ABANDONED_SECONDS)]:
                state[field] = {x: at for x, at in state[field].items() if at > time.time() - kept}
            return _named(state)

        with self._explaining():
            files = self._files()  # First, since a part is named before it has any file.
            for part in files.keys() - self._change(forget):
                with suppress(FileNotFoundError):  # Another sweep was quicker.
                    self.folder.store.system.delete_dir((self.folder / "parts" / part).path)

    @property
    def _manifest(self) -> ConditionalObject:
        return ConditionalObject(self.folder / MANIFEST)

    def _has_other_files(self) -> bool:
        return self.folder.kind() == "file" or bool(self.folder.children())

    def _begin(self, state: Manifest) -> None:
        self._manifest.create(json.dumps(state).encode())

    def _load(self) -> bytes:
        return self._manifest.read()[0]

    def _add(self, part: str, write: Write, commit: Commit) -> bool:
        def finish(state: Manifest) -> bool:
            if part not in _named(state):
                message = "writing took over a day, and a compaction removed the files; write again"
                raise DataError(message, self.folder.name)
            if state["writing"].pop(part, None) is None:  # Only the store's answer was lost.
                return True
            return commit(state, part)

        self._change(lambda state: state["writing"].update({part: time.time()}))
        write(self.rows_of(part))
        return self._change(finish)

    def _retire(self, state: Manifest, parts: Sequence[str]) -> None:
        state["retired"] |= dict.fromkeys(parts, time.time())

    def _change(self, change: Callable[[Manifest], _Result]) -> _Result:
        manifest = self._manifest
        for attempt in count():
            content, version = manifest.read()
            state: Manifest = {"writing": {}, "retired": {}, **self._parsed(content)}
            result = change(state)
            if manifest.replace(version, json.dumps(state).encode()):
                break
            time.sleep(random.uniform(0, 0.02 * 2 ** min(attempt, 7)))
        return result

    def _files(self) -> dict[str, list[ObjectPath]]:
        """By part, in one listing."""
        from pyarrow.fs import FileSelector

        parts = self.folder / "parts"
        listed = FileSelector(parts.path, allow_not_found=True, recursive=True)
        files: dict[str, list[ObjectPath]] = {}
        for info in self.folder.store.system.get_file_info(listed):
            name = info.path.removeprefix(f"{parts.path}/")
            files.setdefault(name.partition("/")[0], []).extend([parts / name] * info.is_file)
        return files


def _named(state: Manifest) -> set[str]:
    return {*state["parts"], *state.get("writing", ()), *state.get("retired", ())}


def _has_rows(file: ObjectPath) -> bool:
    """An archive that was copied from a folder has Spark's marks and checksums, too."""
    return file.parent.base_name == "rows" and file.base_name.endswith(".parquet")
