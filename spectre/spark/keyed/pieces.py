"""What crosses the shuffle: the rows of one block for one target. They arrive in any order."""

from __future__ import annotations

import struct
from collections.abc import Iterator

import pyarrow as pa

from spectre.engine.arrow import from_ipc
from spectre.spark.tables import Rows, pack_by_target

Origin = tuple[int, int]
"""Of a block: its share of the input, and its place in that."""
_HEADER = struct.Struct("qq")
_COUNT = -1


def pieces_of(origin: Origin, events: pa.Table, targets: Rows) -> Iterator[tuple[int, bytes]]:
    for target, packed in pack_by_target(events, targets):
        yield target, _HEADER.pack(*origin) + packed


def count_piece(events: int) -> bytes:
    """It has no rows, and tells of events that a task has read."""
    return _HEADER.pack(_COUNT, events)


class Gathered:
    def __init__(self) -> None:
        self.rows = self.size = self.counted = 0
        self._tables: dict[Origin, pa.Table] = {}

    def add(self, piece: bytes) -> None:
        share, number = _HEADER.unpack_from(piece)
        if share == _COUNT:
            self.counted += number
            return
        table = self._tables[share, number] = from_ipc(memoryview(piece)[_HEADER.size :])
        self.rows, self.size = self.rows + len(table), self.size + len(piece)

    def take(self, schema: pa.Schema) -> pa.Table:
        """The rows in the order of the input. `schema` serves if there are none."""
        tables = [self._tables.pop(origin) for origin in sorted(self._tables)]
        return pa.concat_tables(tables or [schema.empty_table()]).combine_chunks()
