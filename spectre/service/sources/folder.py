"""The files of a folder, by name, as they come and grow.

Names are reused, and so are inodes. So a file is the one that was read before only if it has one of
these, and also the bytes that were read last.
"""

from __future__ import annotations

import os
import time
import zlib
from contextlib import suppress
from dataclasses import dataclass, field

from spectre.errors import DataError
from spectre.files.suffixes import split_suffixes
from spectre.files.text.encoding import NotTextError
from spectre.files.text.reader import Setup, TextReader
from spectre.files.text.records import Records
from spectre.service.parts import READ_BYTES, Source, State

_SETTLED_SECONDS = 1.0
_TAIL_BYTES = 1024


@dataclass
class _File:
    reader: TextReader
    offset: int = 0
    """The bytes that the reader was given."""
    status: list[int] = field(default_factory=list)
    """Its inode, size and time when it was last recognised."""
    tail: int = 0
    """The checksum of the bytes before `offset`."""
    was_renamed: bool = False
    is_refused: bool = False

    def tail_of(self, path: str) -> int:
        with open(path, "rb") as file:
            start = file.seek(max(0, self.offset - _TAIL_BYTES))
            return zlib.crc32(file.read(self.offset - start))


class Folder(Source):
    def __init__(self, path: str, setup: Setup) -> None:
        if not os.path.isdir(path):
            raise DataError("there is no such folder", path)
        self._path, self._setup = path, setup
        self._files: dict[str, _File] = {}

    def open(self, position: State | None) -> None:
        for name, fields in (position or {}).items():
            reader = TextReader(os.path.join(self._path, name), self._setup)
            if fields["reader"]:
                reader.load(fields["reader"])
            self._files[name] = _File(**{**fields, "reader": reader})

    def position(self) -> State:
        return {name: {**vars(x), "reader": x.reader.save()} for name, x in self._files.items()}

    def read(self, seconds: float, *, is_last: bool = False) -> list[Records]:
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

    def rest(self) -> list[Records]:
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
            file.was_renamed |= file.offset > 0 and os.path.basename(file.reader.name) != name
            file.reader.name, file.status = os.path.join(self._path, name), present[name]
        return found

    def _is_same(self, known: _File, name: str, status: list[int]) -> bool:
        path = os.path.join(self._path, name)
        if known.is_refused or status == known.status:
            return known is self._files.get(name) or not known.is_refused
        if status[1] < known.offset and known is self._files.get(name):
            raise DataError("this file has shrunk; give new events a new file", path)
        return known.tail_of(path) == known.tail

    def _new_file(self, name: str) -> _File:
        file = _File(TextReader(os.path.join(self._path, name), self._setup))
        format_, compression = split_suffixes(name)
        if compression or format_ in ("parquet", "arrow", "arrows"):
            self._refuse(file)
        return file

    def _refuse(self, file: _File) -> None:
        self._setup.note(f"{file.reader.name}: left out; a stream reads plain JSON Lines and CSV")
        file.is_refused = True

    def _read_file(
        self, file: _File, is_last: bool, has_successor: bool
    ) -> tuple[list[Records], bool]:
        """A record without its end may be half written, so later files wait for it a while."""
        (inode, size, modified), reader = file.status, file.reader
        if file.is_refused or (size == file.offset and not reader.waiting):
            return [], False
        if reader.overlong:
            raise reader.overlong
        is_settled = has_successor and abs(time.time() - modified / 1e9) > _SETTLED_SECONDS
        found: list[Records] = []
        with open(reader.name, "rb") as opened:
            if os.fstat(opened.fileno()).st_ino != inode:
                raise FileNotFoundError
            start = opened.seek(max(0, file.offset - _TAIL_BYTES))
            tail = opened.read(file.offset - start)
            while not found and not reader.overlong:
                data = opened.read(READ_BYTES)
                is_whole = file.offset + len(data) == size and (is_last or is_settled)
                try:
                    found = reader.read(data, is_last=is_whole)
                except NotTextError:
                    self._refuse(file)
                    return [], False
                tail = (tail + data[-_TAIL_BYTES:])[-_TAIL_BYTES:]
                file.offset, file.tail = file.offset + len(data), zlib.crc32(tail)
                if len(data) < READ_BYTES:
                    break
        if reader.overlong and not found:
            raise reader.overlong
        return found, reader.waiting > 0


def _status(status: os.stat_result) -> list[int]:
    return [status.st_ino, status.st_size, status.st_mtime_ns]


def _is_input(entry: os.DirEntry[str]) -> bool:
    is_hidden = entry.name.startswith((".", "_")) or entry.name.endswith((".tmp", ".part"))
    return not is_hidden and entry.is_file()
