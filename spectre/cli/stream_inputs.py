"""Where `spectre stream` gets its lines.

Nothing is read before the last lines have been matched, so a fast sender has to wait.
"""

from __future__ import annotations

import os
import select
import sys
from dataclasses import dataclass
from typing import Any, NamedTuple

from spectre.files.places import LineError

READ_BYTES = 1 << 20


@dataclass
class Channel:
    """A file, a connection or standard input."""

    name: str
    lines: int = 0
    offset: int = 0
    """The bytes of those lines."""
    header: list[str] | None = None
    is_refused: bool = False


class Lines(NamedTuple):
    channel: Channel
    first: int
    """The number of the first, from 1."""
    lines: list[bytes]


class Input:
    has_ended = False

    def __init__(self, longest_line: int) -> None:
        self._longest = longest_line

    def read(self, seconds: float) -> list[Lines]:
        """Whole lines. It waits no longer than this for the first."""
        raise NotImplementedError

    def rest(self) -> list[Lines]:
        """At the end of the input: the lines that lack only their line break."""
        return []

    def save(self) -> dict[str, Any]:
        return {}

    def load(self, saved: dict[str, Any]) -> None:
        """Only files can be read again."""

    def close(self) -> None:
        """Most hold nothing open."""

    def _cut(self, channel: Channel, data: bytes, *, is_last: bool) -> tuple[list[Lines], bytes]:
        """Also returns what is left. Raises at a line that is too long, once it is the first."""
        *lines, rest = data.split(b"\n")
        if is_last and rest:
            lines, rest = [*lines, rest], b""
        if max(map(len, [*lines, rest])) > self._longest:
            fitting = next(n for n, line in enumerate([*lines, rest]) if len(line) > self._longest)
            if fitting == 0:
                message = f"this line is longer than {self._longest} bytes; see --longest-line"
                raise LineError(message, channel.name, channel.lines + 1)
            lines = lines[:fitting]
            rest = data[sum(map(len, lines)) + fitting :]
        found = [Lines(channel, channel.lines + 1, lines)] if lines else []
        channel.lines += len(lines)
        channel.offset += len(data) - len(rest)
        return found, rest


class StandardInput(Input):
    def __init__(self, longest_line: int) -> None:
        super().__init__(longest_line)
        self._channel, self._pending = Channel("standard input"), b""

    def read(self, seconds: float) -> list[Lines]:
        data, is_last = self._pending, False
        while len(data) < len(self._pending) + READ_BYTES and not is_last:
            if not select.select([sys.stdin], [], [], 0 if data != self._pending else seconds)[0]:
                break
            more = os.read(sys.stdin.fileno(), READ_BYTES)
            data, is_last = data + more, not more
        found, self._pending = self._cut(self._channel, data, is_last=is_last)
        self.has_ended = is_last and not self._pending
        return found
