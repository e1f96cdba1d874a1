"""`spectre stream --watch`: the files of a folder, by name, as they come and grow.

Names are reused, and so are inodes. So a file is the one that was read before only if it has one of
these, and also the bytes that were read last.
"""

from __future__ import annotations

import os
import time
import zlib
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any

from spectre.cli.stream_inputs import READ_BYTES, Channel, Input, Lines
from spectre.cli.terminal import tell
from spectre.errors import DataError
from spectre.files.suffixes import split_suffixes

_SETTLED_SECONDS = 1.0
_TAIL_BYTES = 1024


@dataclass
class _File(Channel):
    status: list[int] = field(default_factory=list)
    """Its inode, size and time when it was last recognised."""
    tail: int = 0
    """The checksum of the bytes before `offset`."""
    was_renamed: bool = False

    def tail_of(self, path: str) -> int:
        with open(path, "rb") as file:
            start = file.seek(max(0, self.offset - _TAIL_BYTES))
            return zlib.crc32(file.read(self.offset - start))


class Folder(Input):
    def __init__(self, path: str, longest_line: int) -> None:
        super().__init__(longest_line)
        if not os.path.isdir(path):
            raise DataError("there is no such folder", path)
        self._path = path
        self._files: dict[str, _File] = {}

    def save(self) -> dict[str, Any]:
        return {name: asdict(file) for name, file in self._files.items()}

    def load(self, saved: dict[str, Any]) -> None:
        self._files = {name: _File(**fields) for name, fields in saved.items()}

    def read(self, seconds: float, *, is_last: bool = False) -> list[Lines]:
        # A file that moves just now is found under its new name the next time.
        with suppress(FileNotFoundError):
            self._files = self._recognised()
            # What is left of a rotated log comes before its successor.
            names = sorted(self._files, key=lambda name: (not self._files[name].was_renamed, name))
            for name in names:
                found, must_wait = self._read_file(self._files[name], is_last, name != names[-1])
                if found:
                    return found
                if must_wait:
                    break
        time.sleep(min(seconds, 0.05))
        return []

    def rest(self) -> list[Lines]:
        return self.read(0, is_last=True)

    def _recognised(self) -> dict[str, _File]:
        with os.scandir(self._path) as entries:
            present = {entry.name: _status(entry.stat()) for entry in entries if _is_input(entry)}
        stayed = {
            name for name, x in self._files.items() if present.get(name, [])[:1] == x.status[:1]
        }
        moved = {x.status[0]: x for name, x in self._files.items() if name not in stayed}
        found = {}
        for name, status in present.items():
            known = self._files[name] if name in stayed else moved.get(status[0])
            if known and self._is_same(known, name, status):
                found[name] = known
                moved.pop(status[0], None)
        for name in present.keys() - found.keys():  # A copy may have taken its place.
            known = self._files.get(name)
            is_free = known and known.status[0] in moved and known.offset <= present[name][1]
            is_copy = known and is_free and self._is_same(known, name, present[name])
            found[name] = known if known and is_copy else self._new_file(name)
        for name, file in found.items():
            file.was_renamed |= file.offset > 0 and os.path.basename(file.name) != name
            file.name, file.status = os.path.join(self._path, name), present[name]
        return found

    def _is_same(self, known: _File, name: str, status: list[int]) -> bool:
        path = os.path.join(self._path, name)
        if known.is_refused or status == known.status:
            return known is self._files.get(name) or not known.is_refused
        if status[1] < known.offset and known is self._files.get(name):
            raise DataError("this file has shrunk; give new events a new file", path)
        return known.tail_of(path) == known.tail

    def _new_file(self, name: str) -> _File:
        file = _File(os.path.join(self._path, name))
        format_, compression = split_suffixes(name)
        if compression or format_ in ("parquet", "arrow", "arrows"):
            tell(f"note: {file.name}: left out; a stream reads plain JSON Lines and CSV")
            file.is_refused = True
        return file

    def _read_file(
        self, file: _File, is_last: bool, has_successor: bool
    ) -> tuple[list[Lines], bool]:
        """A line without its break may be half written, so later files wait for it a while."""
        inode, size, modified = file.status
        if file.is_refused or size == file.offset:
            return [], False
        with open(file.name, "rb") as opened:
            if os.fstat(opened.fileno()).st_ino != inode:
                raise FileNotFoundError
            start = opened.seek(max(0, file.offset - _TAIL_BYTES))
            before = opened.read(file.offset - start)
            data = opened.read(READ_BYTES + self._longest)
        is_settled = has_successor and abs(time.time() - modified / 1e9) > _SETTLED_SECONDS
        is_whole = file.offset + len(data) == size and (is_last or is_settled)
        lines, _ = self._cut(file, data, is_last=is_whole)
        file.tail = zlib.crc32((before + data)[: file.offset - start][-_TAIL_BYTES:])
        return lines, True


def _status(status: os.stat_result) -> list[int]:
    return [status.st_ino, status.st_size, status.st_mtime_ns]


def _is_input(entry: os.DirEntry[str]) -> bool:
    is_hidden = entry.name.startswith((".", "_")) or entry.name.endswith((".tmp", ".part"))
    return not is_hidden and entry.is_file()
