"""The rows of one partition, in order, as a line of blocks, and the way a task reads along it."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import pyarrow as pa

from spectre.engine.arrow import from_ipc
from spectre.engine.reach import Reach
from spectre.engine.times import Time, time_of
from spectre.errors import SpectreError
from spectre.spark.cluster.passes import Handle

ReadBlock = Callable[[int], Iterable[pa.Table]]


class DisorderError(SpectreError):
    """Files that looked ordered are not."""


class Block(NamedTuple):
    rows: int
    first_time: Time | None = None
    last_time: Time | None = None
    position: int = 0
    """Of its first row in the input, unless each row carries its own."""


@dataclass(frozen=True)
class OrderedPartition:
    """Its blocks come from an earlier pass, or are row groups whose order is yet to be verified."""

    blocks: Sequence[Block]
    handles: Sequence[Handle] = ()
    read_row_group: Callable[[int, bool], Iterable[pa.Table]] | None = None
    """Takes a block's number, and whether to use threads."""

    @cached_property
    def starts(self) -> list[int]:
        return [0, *accumulate(block.rows for block in self.blocks)]

    @property
    def rows(self) -> int:
        return self.starts[-1]

    def block_of(self, row: int) -> int:
        return bisect_right(self.starts, row) - 1

    def input_row(self, row: int) -> int:
        block = self.block_of(row)
        return self.blocks[block].position + row - self.starts[block]

    def blocks_for(self, rows: range, reach: Reach) -> range:
        """Those that a `RowBuffer` may ask for, for the windows that open in `rows`."""
        end = rows.stop + (reach.rows or 0)
        if reach.clock:
            block = self.block_of(rows.stop - 1)
            opening = self.blocks[block].last_time
            while block + 1 < len(self.blocks) and reach.holds(
                opening, self.blocks[block].last_time
            ):
                block += 1
            end = self.starts[block + 1]
        first, last = max(0, rows.start - reach.back), min(self.rows, end + reach.ahead) - 1
        return range(self.block_of(first), self.block_of(last) + 1)

    def reader(self, numbers: Iterable[int], inputs: Iterator[bytes], workers: int) -> ReadBlock:
        """`inputs` holds the blocks with these numbers. They can be read once, in order."""
        if read_row_group := self.read_row_group:
            return lambda block: read_row_group(block, workers > 1)
        delivered = zip(numbers, inputs, strict=False)
        return lambda block: [from_ipc(next(payload for n, payload in delivered if n == block))]


class RowBuffer:
    """Holds only the rows that the current windows reach. It moves forward only."""

    def __init__(self, partition: OrderedPartition, reach: Reach, read: ReadBlock) -> None:
        self._partition, self._reach, self._read = partition, reach, read
        self._held: list[pa.Table] = []
        self._start = self._end = self._next_block = 0
        self._parts: Iterator[pa.Table] = iter(())

    def rows_for(self, rows: range) -> tuple[pa.Table, int]:
        """All that the windows which open in `rows` reach, and the number of its first row."""
        reach = self._reach
        first = max(0, rows.start - reach.back)
        self._skip_to(first)
        end = rows.stop + (reach.rows or 0)
        self._read_until(end)
        if reach.clock:
            opening = self._time_at(rows.stop - 1)
            while self._end < self._partition.rows and reach.holds(
                opening, self._time_at(self._end - 1)
            ):
                self._read_until(self._end + 1)
            times = reach.times(pa.concat_tables(self._held).slice(end - self._start))
            end += bisect_left(times, True, key=lambda t: not reach.holds(opening, time_of(t)))
        end = min(end + reach.ahead, self._partition.rows)
        self._read_until(end)
        return pa.concat_tables(self._held).slice(first - self._start, end - first), first

    def _skip_to(self, row: int) -> None:
        if (block := self._partition.block_of(row)) >= self._next_block:
            self._held, self._parts, self._next_block = [], iter(()), block
            self._start = self._end = self._partition.starts[block]
        while True:
            while self._held and self._start + len(self._held[0]) <= row:
                self._start += len(self._held.pop(0))
            if self._held:
                return
            self._read_until(self._end + 1)

    def _read_until(self, row: int) -> None:
        while self._end < min(row, self._partition.rows):
            if (part := next(self._parts, None)) is None:
                self._parts = iter(self._read(self._next_block))
                self._next_block += 1
            else:
                self._held.append(part)
                self._end += len(part)

    def _time_at(self, row: int) -> Time | None:
        start = self._end
        for part in reversed(self._held):
            start -= len(part)
            if start <= row:
                break
        return time_of(self._reach.times(part.slice(row - start, 1))[0])
