"""One file of a watched folder, and how far it has been read."""

from __future__ import annotations

import os
import time
import zlib
from dataclasses import dataclass, field

from spectre.errors import DataError
from spectre.files.text.encoding import NotTextError
from spectre.files.text.reader import Setup, TextReader
from spectre.files.text.records import BadRecord, Records, only_bad
from spectre.service.parts import READ_BYTES, State

_SETTLED_SECONDS = 1.0
_SETTLED_SECONDS_IN_A_LINE = 15.0
_TAIL_BYTES = 1024


@dataclass(eq=False)
class WatchedFile:
    reader: TextReader
    offset: int = 0
    """The bytes that the reader was given."""
    status: list[int] = field(default_factory=list)
    """Its inode, size and time when it was last recognised."""
    tail: int = 0
    """The checksum of the bytes before `offset`."""
    was_renamed: bool = False
    is_refused: bool = False
    gone_since: float | None = None
    was_truncated: bool = False

    @classmethod
    def load(cls, path: str, setup: Setup, position: State) -> WatchedFile:
        reader = TextReader(path, setup)
        if position["reader"]:
            reader.load(position["reader"])
        return cls(**{**position, "reader": reader})

    def position(self) -> State:
        return {**vars(self), "reader": self.reader.save()}

    @property
    def has_more(self) -> bool:
        return not self.is_refused and (self.status[1] > self.offset or self.reader.waiting > 0)

    def goes_on_in(self, path: str, size: int) -> bool:
        """Whether that file has the bytes that were read last, in the same place."""
        if size < self.offset:
            return False
        with open(path, "rb") as file:
            start = file.seek(max(0, self.offset - _TAIL_BYTES))
            return zlib.crc32(file.read(self.offset - start)) == self.tail

    def refuse(self, setup: Setup) -> None:
        setup.note(f"{self.reader.name}: left out; a stream reads plain JSON Lines and CSV")
        self.is_refused = True

    def read(self, setup: Setup, *, is_last: bool, has_successor: bool) -> list[Records]:
        """Raises `FileNotFoundError` if it is no longer the file that was recognised."""
        found: list[Records] = []
        with open(self.reader.name, "rb") as opened:
            start = opened.seek(max(0, self.offset - _TAIL_BYTES))
            tail, status = opened.read(self.offset - start), os.fstat(opened.fileno())
            if status.st_ino != self.status[0] or zlib.crc32(tail) != self.tail:
                raise FileNotFoundError
            while not found and not self.is_refused:
                data = opened.read(min(READ_BYTES, max(0, status.st_size - self.offset)))
                tail = (tail + data[-_TAIL_BYTES:])[-_TAIL_BYTES:]
                self.offset, self.tail = self.offset + len(data), zlib.crc32(tail)
                is_at_end = self.offset >= status.st_size or not data
                is_done = is_last or (has_successor and _is_settled(status, tail))
                found = self._records(setup, data, is_whole=is_at_end and is_done)
                if is_at_end:
                    break
        return found

    def _records(self, setup: Setup, data: bytes, *, is_whole: bool) -> list[Records]:
        """No file may stop the stream, since it would be there again at every restart."""
        reader, found = self.reader, list[Records]()
        try:
            found += reader.read(data, is_last=is_whole)
            while reader.overlong:
                found.append(only_bad(reader.pass_overlong()))
                found += reader.read(b"", is_last=is_whole)
        except NotTextError:
            self.refuse(setup)
        except DataError as error:
            line, self.is_refused = getattr(error, "line", reader.lines + 1), True
            reason = f"{error.message}; the rest of this file is left out"
            found.append(only_bad(BadRecord(reader.name, line, reason, b"")))
        return found


def _is_settled(status: os.stat_result, tail: bytes) -> bool:
    """A last line without its break may be half written, unless it is JSON that has its end."""
    is_in_line = not tail.rstrip(b"\0 ").endswith((b"\n", b"\r", b"}", b"]"))
    age = abs(time.time() - status.st_mtime)
    return age > (_SETTLED_SECONDS_IN_A_LINE if is_in_line else _SETTLED_SECONDS)
