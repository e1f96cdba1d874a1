"""Text files as tables that can be read again and again."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from itertools import chain

import pyarrow as pa

from spectre.errors import DataError
from spectre.files.formats.base import InputFile
from spectre.files.storage import Scratch, Stored
from spectre.files.text.delimited import DelimitedParser
from spectre.files.text.json_lines import to_text
from spectre.files.text.layout import Layout
from spectre.files.text.reader import Setup, TextReader
from spectre.files.text.records import Records
from spectre.files.values.text import Origin
from spectre.files.values.widening import common_type

_BLOCK_SIZE = 4 << 20
_HEAD_SIZE = 1 << 18


def open_text(stored: Stored, setup: Setup, scratch: Scratch) -> TextFile | None:
    """`None` for a file with nothing in it."""
    reader = TextReader(stored.name, setup)
    for chunk in chain(stored.chunks(_HEAD_SIZE), [b""]):
        reader.add(chunk, is_last=not chunk)
        if isinstance(reader.parser, DelimitedParser):
            return DelimitedFile(stored, setup, reader.parser.layout)
        if reader.parser:
            return JsonFile(stored, setup, scratch, reader.is_array)
    return None


class TextFile(InputFile):
    def __init__(self, stored: Stored, setup: Setup, layout: Layout | None) -> None:
        self.name = stored.name
        self._stored, self._setup, self._layout = stored, setup, layout

    def line_of(self, row: int) -> int | None:
        for records in self._records():
            if row <= len(records):
                return int(records.lines[row - 1])
            row -= len(records)
        return None

    def _records(self, wanted: Sequence[str] = ()) -> Iterator[Records]:
        reader = TextReader(self.name, self._setup, self._layout)
        if isinstance(reader.parser, DelimitedParser):
            reader.parser.wanted = wanted or reader.parser.layout.names[:1]
        with self._stored.open() as stream:
            data = stream.read(_BLOCK_SIZE)
            while data:
                # What waits behind an open quote is cut again with each block, so these must grow.
                following = stream.read(max(_BLOCK_SIZE, reader.waiting))
                for records in reader.read(data, is_last=not following):
                    if records.bad:
                        raise records.bad[0].error()
                    yield records
                data = following
        if isinstance(reader.parser, DelimitedParser):
            self._layout = reader.parser.layout  # The next pass knows of escapes from the start.


class DelimitedFile(TextFile):
    def __init__(self, stored: Stored, setup: Setup, layout: Layout) -> None:
        super().__init__(stored, setup, layout)
        self.schema = pa.schema([(name, pa.string()) for name in layout.names])
        self.delimiter = layout.delimiter

    def origin(self, column: str) -> Origin:
        return Origin.BARE

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        for records in self._records(columns):
            yield from records.cells.select(columns).to_batches()


class JsonFile(TextFile):
    """It is parsed once, into a temporary Arrow file. Each block has the types that suit it, and
    they are reconciled when it is read back, so a field may change type anywhere."""

    def __init__(self, stored: Stored, setup: Setup, scratch: Scratch, is_array: bool) -> None:
        super().__init__(stored, setup, None)
        self._is_array = is_array
        self._spool = scratch.new_path()
        self._blocks: list[tuple[int, int]] = []
        """The offset and the rows of each."""
        types: dict[str, list[pa.DataType]] = {}
        mixed: set[str] = set()
        with pa.OSFile(self._spool, "wb") as spool:
            for records in self._records():
                self._blocks.append((spool.tell(), len(records)))
                with pa.ipc.new_stream(spool, records.cells.schema) as writer:
                    writer.write_table(records.cells)
                types |= {name: [] for name in records.fields if name not in types}
                for field in records.cells.schema:
                    types[field.name].append(field.type)
                mixed.update(records.mixed)
        if not types:
            raise DataError("no object in this file has a field", self.name)
        self.num_rows = sum(rows for _, rows in self._blocks)
        common = {name: None if name in mixed else common_type(types[name]) for name in types}
        self._origins = {name: json_origin(type_) for name, type_ in common.items()}
        self.schema = pa.schema([(name, type_ or pa.string()) for name, type_ in common.items()])

    def origin(self, column: str) -> Origin:
        return self._origins[column]

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        schema = pa.schema(map(self.schema.field, columns))
        for cells, rows in self._parsed():
            arrays = [_fit(cells, rows, field) for field in schema]
            yield from pa.table(arrays, schema=schema).to_batches()

    def line_of(self, row: int) -> int | None:
        return None if self._is_array else super().line_of(row)

    def _parsed(self) -> Iterator[tuple[pa.Table, int]]:
        if not os.path.exists(self._spool):  # As on a Spark executor.
            yield from ((records.cells, len(records)) for records in self._records())
            return
        with pa.OSFile(self._spool) as spool:
            for offset, rows in self._blocks:
                spool.seek(offset)
                yield pa.ipc.open_stream(spool).read_all(), rows


def json_origin(type_: pa.DataType | None) -> Origin:
    """`None` stands for values of several types."""
    if type_ is None:
        return Origin.MIXED
    return Origin.QUOTED if type_ == pa.string() else Origin.TYPED


def _fit(cells: pa.Table, rows: int, field: pa.Field) -> pa.Array | pa.ChunkedArray:
    if field.name not in cells.column_names:
        return pa.nulls(rows, field.type)
    column = cells[field.name]
    if column.type == field.type:
        return column
    if field.type == pa.string():
        return to_text(column.to_pylist())
    if pa.types.is_nested(field.type):
        return pa.array(column.to_pylist(), field.type)
    return column.cast(field.type, safe=field.type != pa.float64())
