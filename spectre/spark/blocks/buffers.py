"""The way a task reads along an ordered partition."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa

from spectre.engine.reach import Reach
from spectre.engine.times import Time, time_of
from spectre.older import true_count
from spectre.spark.blocks.partition import DisorderError, OrderedPartition, Part, ReadBlock


class RowBuffer:
    """Holds only the rows that the current windows reach. It moves forward only."""

    def __init__(self, partition: OrderedPartition, reach: Reach, read: ReadBlock) -> None:
        self._partition, self._reach, self._read = partition, reach, read
        self._start_at(0)

    def rows_for(self, rows: range) -> tuple[pa.Table, int, range]:
        """All that the windows which open in `rows` reach, the number of its first row, and
        `rows` in those numbers."""
        reach, rows = self._reach, self._seek(rows)
        if not rows:
            return self._held[-1][:0], rows.start, rows
        first = max(0, rows.start - reach.back)
        end = rows.stop + (reach.rows or 0)
        self._read_until(end)
        if reach.clock:
            opening = self._time_at(rows.stop - 1)
            while self._has_more and reach.holds(opening, self._time_at(self._end - 1)):
                self._read_until(self._end + 1)
            times = reach.times(pa.concat_tables(self._held).slice(end - self._start))
            end += bisect_left(times, True, key=lambda t: not reach.holds(opening, time_of(t)))
        self._read_until(end + reach.ahead)
        end = min(end + reach.ahead, self._end)
        return pa.concat_tables(self._held).slice(first - self._start, end - first), first, rows

    @property
    def _has_more(self) -> bool:
        return self._stored < self._partition.rows

    def _start_at(self, block: int) -> None:
        self._held: list[pa.Table] = []
        self._parts: Iterator[Part] = iter(())
        self._next_block = block
        self._start = self._end = self._stored = self._partition.starts[block]

    def _seek(self, rows: range) -> range:
        first = max(0, rows.start - self._reach.back)
        if (block := self._partition.block_of(first)) >= self._next_block:
            self._start_at(block)
        while self._end <= first:
            self._read_part()
            self._drop_before(first)
        self._drop_before(first)
        return rows

    def _drop_before(self, row: int) -> None:
        while len(self._held) > 1 and self._start + len(self._held[0]) <= row:
            self._start += len(self._held.pop(0))

    def _read_until(self, row: int) -> None:
        while self._end < row and self._has_more:
            self._read_part()

    def _read_part(self) -> Part:
        while (part := next(self._parts, None)) is None:
            self._parts = iter(self._read(self._next_block))
            self._next_block += 1
        self._held.append(part.events)
        self._end += len(part.events)
        self._stored += len(part.events if part.is_kept is None else part.is_kept)
        return part

    def _time_at(self, row: int) -> Time | None:
        start = self._end
        for part in reversed(self._held):
            start -= len(part)
            if start <= row:
                break
        return time_of(self._reach.times(part.slice(row - start, 1))[0])


class _Mark(NamedTuple):
    """Of a part that was read."""

    stored_row: int
    row: int
    is_kept: pa.BooleanArray


class FilteredBuffer(RowBuffer):
    """Is asked for rows as they are stored, and holds those that the filter keeps.

    No pass has counted these, so it numbers them from wherever it began to read. Only the
    partition's very first is 0. It gives up if the neighbours of a segment lie `too_far` from it.
    """

    def __init__(
        self, partition: OrderedPartition, reach: Reach, read: ReadBlock, too_far: int
    ) -> None:
        super().__init__(partition, reach, read)
        self._too_far = self._limit = too_far

    def _start_at(self, block: int) -> None:
        super()._start_at(block)
        self._first_block = block
        self._marks: list[_Mark] = []

    def _seek(self, rows: range) -> range:
        partition, back = self._partition, self._reach.back
        self._limit = rows.stop + self._too_far
        if (block := partition.block_of(max(0, rows.start - back))) > self._next_block:
            self._start_at(block)
        while True:
            start = self._number_of(rows.start, keeping=back)
            stop = self._number_of(rows.stop)
            if start == stop or start - back >= self._start or self._first_block == 0:
                return range(start, stop)
            if (distance := rows.start - partition.starts[self._first_block]) > self._too_far:
                raise DisorderError
            self._start_at(partition.block_of(max(0, rows.start - 2 * distance - 1)))

    def _number_of(self, stored_row: int, keeping: int | None = None) -> int:
        """Of the first kept row from there on. With `keeping`, only so many before it stay."""
        while True:
            while len(self._marks) > 1 and self._marks[1].stored_row <= stored_row:
                del self._marks[0]
            if self._marks:
                first, row, is_kept = self._marks[0]
                number = row + true_count(is_kept[: stored_row - first])
                if keeping is not None:
                    self._drop_before(number - keeping)
                if stored_row <= self._stored:
                    return number
            self._read_part()

    def _read_part(self) -> Part:
        if self._stored > self._limit:
            raise DisorderError
        stored_row, row = self._stored, self._end
        part = super()._read_part()
        self._marks.append(_Mark(stored_row, row, part.is_kept))
        return part
