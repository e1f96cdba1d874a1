"""The rows of one partition, in order, as a line of blocks."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import pyarrow as pa

from spectre.engine.arrow import from_ipc
from spectre.engine.reach import Reach
from spectre.engine.times import Time
from spectre.errors import SpectreError
from spectre.spark.cluster.passes import Handle


class Part(NamedTuple):
    """Of a block."""

    events: pa.Table
    is_kept: pa.BooleanArray | None = None
    """If a filter has left only these events: for each stored row, whether it is among them."""


ReadBlock = Callable[[int], Iterable[Part]]


class DisorderError(SpectreError):
    """Files that looked ordered are not, or cannot be read in place for another reason."""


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
    read_row_group: Callable[[int, bool], Iterable[Part]] | None = None
    """Takes a block's number, and whether to use threads."""
    is_filtered: bool = False
    """If so, rows are numbered and counted as they are stored, with those that a filter drops."""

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
            end = max(end, self.starts[block + 1])
        first, last = max(0, rows.start - reach.back), min(self.rows, end + reach.ahead) - 1
        return range(self.block_of(first), self.block_of(last) + 1)

    def reader(self, numbers: Iterable[int], inputs: Iterator[bytes], workers: int) -> ReadBlock:
        """`inputs` holds the blocks with these numbers. They can be read once, in order."""
        if read_row_group := self.read_row_group:
            return lambda block: read_row_group(block, workers > 1)
        delivered = zip(numbers, inputs, strict=False)
        return lambda block: [Part(from_ipc(next(x for n, x in delivered if n == block)))]
