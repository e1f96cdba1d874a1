"""Remembers what a live input's fields look like, for a rule that comes to read one later."""

from __future__ import annotations

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from spectre.files.live.rows import Rows
from spectre.files.text.json_lines import Item
from spectre.files.text.records import Records
from spectre.files.values.text import as_values

_MOST_FIELDS = 10_000
_RECENT_RECORDS = 200


class Specimens:
    """The first value of every field, however rare, and the latest records."""

    def __init__(self, first: Item | None = None, delimiter: str | None = None) -> None:
        self._first, self.delimiter = first or {}, delimiter
        self._recent = Rows()

    def add(self, records: Records) -> None:
        if not len(records):
            return
        if bool(records.delimiter) != bool(self.delimiter):
            self._first = {}
        self._recent, self.delimiter = Rows([records]), records.delimiter
        for name in records.cells.column_names:
            if self._first.get(name) is None and len(self._first) < _MOST_FIELDS:
                cells = records.cells[name].combine_chunks()
                cells = as_values(cells) if cells.type == pa.string() else cells
                row = pc.index(cells.is_valid(), True).as_py()
                self._first[name] = None if row < 0 else self._item(row).get(name)

    def items(self) -> list[Item]:
        return [self._first, *self._recent[:_RECENT_RECORDS].items()]

    def save(self) -> dict[str, Any]:
        """The arguments that make it again."""
        return {"first": dict(self._first), "delimiter": self.delimiter}

    def _item(self, row: int) -> Item:
        return self._recent[row : row + 1].items()[0]
