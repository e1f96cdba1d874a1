"""The records of one or more inputs, numbered as one batch."""

from __future__ import annotations

import json
from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate

import numpy as np
import pyarrow as pa

from spectre.files.text.json_lines import Item, tidied
from spectre.files.text.records import BadRecord, Records


class Rows:
    def __init__(self, parts: Iterable[Records] = ()) -> None:
        self.parts = [part for part in parts if len(part)]
        self._starts = list(accumulate(map(len, self.parts), initial=0))

    def __len__(self) -> int:
        return self._starts[-1]

    def __add__(self, other: Rows) -> Rows:
        return Rows([*self.parts, *other.parts])

    def __getitem__(self, rows: slice) -> Rows:
        start, stop, _ = rows.indices(len(self))
        if stop - start in (0, len(self)):
            return self if stop > start else Rows()
        pairs = zip(self.parts, self._starts, strict=False)
        return Rows(part[max(0, start - at) : max(0, stop - at)] for part, at in pairs)

    def without(self, rows: Iterable[int]) -> Rows:
        is_kept = np.ones(len(self), bool)
        is_kept[list(rows)] = False
        pairs = zip(self.parts, np.split(is_kept, self._starts[1:-1]), strict=False)
        return Rows(part if kept.all() else part[np.flatnonzero(kept)] for part, kept in pairs)

    def find(self, row: int) -> tuple[Records, int]:
        at = bisect_right(self._starts, row) - 1
        return self.parts[at], row - self._starts[at]

    def place(self, row: int) -> tuple[str, int]:
        part, own_row = self.find(row)
        return part.source, int(part.lines[own_row])

    def text(self, row: int) -> bytes:
        return self.find(row)[0].text_of(self.place(row)[1])

    def rejected(self, row: int, reason: str) -> BadRecord:
        return BadRecord(*self.place(row), reason, self.text(row))

    def items(self) -> list[Item]:
        """Each by column name, with all its fields."""
        items: list[Item] = []
        for part in self.parts:
            texts = map(tidied, map(part.text_of, part.lines.tolist()))
            own = part.cells.to_pylist() if part.delimiter else list(map(json.loads, texts))
            for name in part.added:
                cells = part.cells[name]
                values = cells.cast(pa.string()) if pa.types.is_temporal(cells.type) else cells
                own = [x | {name: value} for x, value in zip(own, values.to_pylist(), strict=True)]
            items += own
        return items
