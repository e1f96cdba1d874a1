"""Recognises the files of a watched folder, whatever has been done to them since the last look.

Names are reused, and so are inodes. So a file is the one that was read before only if it has one of
these, and also the bytes that were read last. One that has gone is remembered for a while, under a
name with a slash, since it may come back.
"""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator, Mapping

from spectre.files.suffixes import is_only_read, split_suffixes
from spectre.files.text.reader import Setup, TextReader
from spectre.service.parts import State
from spectre.service.sources.watched_file import WatchedFile

_REMEMBERED_SECONDS = 600
_ROTATION = re.compile(r"[.-]\d[\d._-]*$")


class Listing:
    def __init__(self, folder: str, setup: Setup, positions: Mapping[str, State]) -> None:
        self._folder, self._setup = folder, setup
        self.files = {
            name: WatchedFile.load(os.path.join(folder, name.partition("/")[0]), setup, position)
            for name, position in positions.items()
        }
        self.changed: set[str] = set()
        """The names whose positions the runtime has yet to hear of."""

    def take_positions(self) -> dict[str, State | None]:
        changed, self.changed = self.changed, set()
        return {
            name: self.files[name].position() if name in self.files else None for name in changed
        }

    def in_order(self) -> list[str]:
        """By name. But a rotated log comes before its successor, however it is numbered."""

        def rank(name: str) -> tuple[bool, str, int, bool, str]:
            file, log = self.files[name], _ROTATION.sub("", name)
            log = log if log in self.files else name
            return not file.was_renamed, log, file.status[2], name == log, name

        return sorted((name for name in self.files if "/" not in name), key=rank)

    def refresh(self) -> None:
        """If it raises, because a file moves just now, nothing has changed."""
        with os.scandir(self._folder) as entries:
            present = {entry.name: status_of(entry.stat()) for entry in entries if _is_input(entry)}
        found = {
            name: known
            for name, status in present.items()
            if (known := self.files.get(name)) and self._has_stayed(known, name, status)
        }
        strays = {x: name.partition("/")[0] for name, x in self.files.items() if name not in found}
        truncated = {x for x, name in strays.items() if present.get(name, [])[:1] == x.status[:1]}
        clues: dict[int | str | None, list[WatchedFile]] = {}
        for stray, name in strays.items():
            for clue in (stray.status[0], name):
                clues.setdefault(clue, []).append(stray)
            if stray.offset and (stray.was_truncated or stray in truncated):
                clues.setdefault(None, []).append(stray)  # Its copy may have any name.
        for name in sorted(present.keys() - found.keys()):
            status = present[name]
            for stray in self._candidates(clues, strays, name, status):
                if stray.goes_on_in(os.path.join(self._folder, name), status[1]):
                    found[name] = stray
                    del strays[stray]
                    break
        found |= {name: self._new_file(name) for name in present.keys() - found.keys()}
        self._adopt(found, present, strays, truncated)

    def _has_stayed(self, known: WatchedFile, name: str, status: list[int]) -> bool:
        if status == known.status or (known.is_refused and not known.offset):
            return status[0] == known.status[0]
        path = os.path.join(self._folder, name)
        return status[0] == known.status[0] and known.goes_on_in(path, status[1])

    def _candidates(
        self,
        clues: Mapping[int | str | None, list[WatchedFile]],
        strays: Mapping[WatchedFile, str],
        name: str,
        status: list[int],
    ) -> Iterator[WatchedFile]:
        for clue in (status[0], name, None):
            for stray in clues.get(clue, []):
                # A new file may get the inode of one that was deleted, and have the same lines.
                is_twin = clue == status[0] and stray.gone_since and status[2] != stray.status[2]
                if stray in strays and not stray.is_refused and not is_twin:
                    yield stray

    def _adopt(
        self,
        found: dict[str, WatchedFile],
        present: Mapping[str, list[int]],
        strays: Mapping[WatchedFile, str],
        truncated: set[WatchedFile],
    ) -> None:
        for name, file in found.items():
            if file.status != present[name] or file is not self.files.get(name):
                file.was_renamed |= file.offset > 0 and os.path.basename(file.reader.name) != name
                file.reader.name, file.status = os.path.join(self._folder, name), present[name]
                file.gone_since, file.was_truncated = None, False
                self.changed.add(name)
        for stray, name in strays.items():
            stray.gone_since = stray.gone_since or time.time()
            stray.was_truncated |= stray in truncated
            if stray.offset and time.time() - stray.gone_since < _REMEMBERED_SECONDS:
                found[f"{name}/{stray.gone_since}"] = stray
        self.changed |= self.files.keys() ^ found.keys()
        self.files = found

    def _new_file(self, name: str) -> WatchedFile:
        file = WatchedFile(TextReader(os.path.join(self._folder, name), self._setup))
        format_, compression = split_suffixes(name)
        if compression or format_ in ("parquet", "arrow", "arrows") or is_only_read(name):
            file.refuse(self._setup)
        return file


def status_of(status: os.stat_result) -> list[int]:
    return [status.st_ino, status.st_size, status.st_mtime_ns]


def _is_input(entry: os.DirEntry[str]) -> bool:
    is_hidden = entry.name.startswith((".", "_")) or entry.name.endswith((".tmp", ".part"))
    return not is_hidden and entry.is_file()
