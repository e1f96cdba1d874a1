"""Records: the rows of a text, cut into cells that have no types yet."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from spectre.files.places import LineError

Numbers = npt.NDArray[np.int64]

MARK = "\ufeff".encode()
FENCE = b"```"
"""It comes along with data that is copied from a chat or a README."""


class BadRecord(NamedTuple):
    """A batch run stops at one, and a stream sets it aside."""

    source: str
    line: int
    reason: str
    text: bytes
    kind: str = "unreadable"
    """In a stream it may also be late, ahead or skipped."""

    def error(self) -> LineError:
        return LineError(self.reason, self.source, self.line)


@dataclass(frozen=True)
class Block:
    """Whole lines of one input, in UTF-8."""

    source: str
    data: bytes
    first_line: int
    is_last: bool
    fault: Callable[[bytes], str | None]
    """Tells why a part of it is not text."""

    @cached_property
    def lines(self) -> list[bytes]:
        return self.data.splitlines(keepends=True)

    @cached_property
    def count(self) -> int:
        """Of its lines, without cutting it into them."""
        codes = np.frombuffer(self.data, np.uint8)
        ends = codes == ord("\n")
        if b"\r" in self.data:
            ends[:-1] |= (codes[:-1] == ord("\r")) & ~ends[1:]
        return int(np.count_nonzero(ends[:-1])) + bool(self.data)

    @property
    def last_line(self) -> bytes:
        end = len(self.data) - 1 - self.data.endswith(b"\r\n")
        return self.data[end_of_lines(self.data, end) :]

    def text(self, line: int, count: int = 1) -> bytes:
        start = line - self.first_line
        return b"".join(self.lines[start : start + count]).rstrip(b"\r\n")

    def bad(self, line: int, reason: str, count: int = 1) -> BadRecord:
        return BadRecord(self.source, line, reason, self.text(line, count))


@dataclass(frozen=True)
class Records:
    source: str
    cells: pa.Table
    """Strings for CSV. For JSON, the fields that may be read, each in the type that suits it."""
    lines: Numbers
    """The line on which each begins. In a JSON array, its position."""
    text_of: Callable[[int], bytes]
    """Takes one of `lines`."""
    bad: Sequence[BadRecord] = ()
    delimiter: str | None = None
    """`None` for JSON."""
    fields: Collection[str] = ()
    """Of JSON, the names of all."""
    mixed: Collection[str] = ()
    """The fields whose values have several types, and are given as text."""
    added: Collection[str] = ()
    """The columns that are not from the text, such as a Kafka record's offset."""

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice | Numbers) -> Records:
        cells = self.cells
        if cells.num_columns:
            cells = cells[rows] if isinstance(rows, slice) else cells.take(rows)
        return replace(self, cells=cells, lines=self.lines[rows], bad=())


def only_bad(record: BadRecord) -> Records:
    return Records(record.source, pa.table({}), np.zeros(0, np.int64), lambda _: b"", [record])


def end_of_lines(data: bytes, before: int | None = None) -> int:
    after_feed = data.rfind(b"\n", 0, before) + 1
    return data.rfind(b"\r", after_feed, before) + 1 or after_feed
