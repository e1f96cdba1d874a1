"""JSON Lines, and one JSON array of objects.

The file is parsed once, a block at a time, into a temporary Arrow file. Each block has the types
that suit it, and they are reconciled when it is read back, so a field may change type anywhere.
"""

from __future__ import annotations

import io
import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from spectre.errors import DataError
from spectre.files.formats.base import InputFile
from spectre.files.places import LineError, excerpt
from spectre.files.storage import Scratch, Stored
from spectre.files.values.text import Origin
from spectre.files.values.widening import common_type

_BLOCK_SIZE = 4 << 20
_EXACT_FLOATS = 2.0**53
_ARRAY_START = re.compile(rb"(\xef\xbb\xbf)?\s*\[\s*[{\]]")


class JsonFile(InputFile):
    def __init__(self, stored: Stored, scratch: Scratch) -> None:
        self.name = stored.name
        self._stored = stored
        self._is_array = bool(_ARRAY_START.match(stored.head(4096)))
        self._spool = scratch.new_path()
        self._offsets: list[int] = []
        self._origins: dict[str, Origin] = {}
        self._mixed: set[str] = set()
        self.num_rows = 0
        types: dict[str, list[pa.DataType]] = {}
        with pa.OSFile(self._spool, "wb") as spool:
            for block in self._parse_array() if self._is_array else self._parse_lines():
                self._offsets.append(spool.tell())
                self.num_rows += block.num_rows
                with pa.ipc.new_stream(spool, block.schema) as writer:
                    writer.write_table(block)
                for field in block.schema:
                    types.setdefault(field.name, []).append(field.type)
        if not types:
            raise DataError("no object in this file has a field", self.name)
        self.schema = pa.schema([(name, self._settle(name, types[name])) for name in types])

    def origin(self, column: str) -> Origin:
        return self._origins[column]

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        schema = pa.schema(map(self.schema.field, columns))
        with pa.OSFile(self._spool) as spool:
            for offset in self._offsets:
                spool.seek(offset)
                for block in pa.ipc.open_stream(spool):
                    yield pa.record_batch([_fit(block, field) for field in schema], schema=schema)

    def line_of(self, row: int) -> int | None:
        if self._is_array:
            return None
        with self._open_text() as text:
            filled = (number for number, line in enumerate(text, 1) if not line.isspace())
            return next(islice(filled, row - 1, None), None)

    def _settle(self, name: str, types: list[pa.DataType]) -> pa.DataType:
        common = None if name in self._mixed else common_type(types)
        if common is None:
            self._origins[name] = Origin.MIXED
            return pa.string()
        self._origins[name] = Origin.QUOTED if common == pa.string() else Origin.TYPED
        return common

    def _open_text(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(self._stored.open(), "utf-8-sig")

    def _parse_array(self) -> Iterator[pa.Table]:
        with self._open_text() as text:
            items = self._load(text.read(), 1)
        assert isinstance(items, list)
        for row, item in enumerate(items, 1):
            if not isinstance(item, dict):
                raise DataError("each item of the array must be an object", self.name, row)
        yield self._to_table(items)

    def _parse_lines(self) -> Iterator[pa.Table]:
        first_line = 1
        with self._open_text() as text:
            while lines := text.readlines(_BLOCK_SIZE):
                table = _parse_with_arrow(lines)
                if table is None:
                    table = self._to_table(list(self._load_objects(lines, first_line)))
                yield table
                first_line += len(lines)

    def _load_objects(self, lines: list[str], first_line: int) -> Iterator[dict[str, object]]:
        for number, line in enumerate(lines, first_line):
            if not line.isspace():
                item = self._load(line.rstrip().lstrip("\ufeff"), number)
                if not isinstance(item, dict):
                    message = f"each line must hold one object, not {excerpt(line.strip())}"
                    raise LineError(message, self.name, number)
                yield item

    def _load(self, text: str, line: int) -> object:
        try:
            return json.loads(text, object_pairs_hook=_without_duplicates)
        except json.JSONDecodeError as error:
            place = excerpt(text[max(0, error.pos - 20) : error.pos + 30])
            message = (
                f"this is not JSON with one object a line: {error.msg.removesuffix(' at')} "
                f"at character {error.colno}, near {place}"
            )
            raise LineError(message, self.name, line + error.lineno - 1) from None
        except (ValueError, RecursionError) as error:
            raise LineError(str(error), self.name, line) from None

    def _to_table(self, items: list[dict[str, object]]) -> pa.Table:
        columns = {}
        for name in dict.fromkeys(name for item in items for name in item):
            values = [item.get(name) for item in items]
            columns[name] = _to_array(values)
            if columns[name] is None:
                self._mixed.add(name)
                columns[name] = _to_text(values)
        return pa.table(columns)


def _parse_with_arrow(lines: list[str]) -> pa.Table | None:
    """`None` where Arrow fails or may lose something, and Python's parser must decide."""
    filled = [line for line in lines if not line.isspace()]
    if not all(line.startswith("{") for line in filled):
        return None
    data = pa.py_buffer("".join(filled).encode())
    whole = pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1)
    try:
        table = pyarrow.json.read_json(data, whole)
        # Arrow takes some strings for timestamps, and forgets their time zone.
        schema = pa.schema(_with_text_for_times(pa.struct(table.schema)))
        if schema != table.schema:
            table = pyarrow.json.read_json(data, whole, pyarrow.json.ParseOptions(schema))
    except (pa.ArrowException, RecursionError):
        return None
    floats = (column for column in table.columns if column.type == pa.float64())
    if any(pc.any(pc.greater_equal(pc.abs(column), _EXACT_FLOATS)).as_py() for column in floats):
        return None
    return table if table.num_rows == len(filled) else None


def _with_text_for_times(type_: pa.DataType) -> pa.DataType:
    if pa.types.is_struct(type_):
        return pa.struct([(field.name, _with_text_for_times(field.type)) for field in type_])
    if pa.types.is_list(type_):
        return pa.list_(_with_text_for_times(type_.value_type))
    return pa.string() if pa.types.is_timestamp(type_) else type_


def _without_duplicates(pairs: list[tuple[str, object]]) -> dict[str, object]:
    item = dict(pairs)
    if len(item) < len(pairs):
        names = [name for name, _ in pairs]
        raise ValueError(f"an object has the field {max(names, key=names.count)!r} twice")
    return item


def _to_array(values: list[object]) -> pa.Array | None:
    kinds = set(map(type, values)) - {type(None)}
    if len(kinds) > 1 and kinds != {int, float}:
        return None
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError):
        return None


def _to_text(values: list[object]) -> pa.Array:
    texts = [
        value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for value in values
    ]
    return pa.array(texts, pa.string())


def _fit(block: pa.RecordBatch, field: pa.Field) -> pa.Array:
    if field.name not in block.schema.names:
        return pa.nulls(len(block), field.type)
    column = block[field.name]
    if column.type == field.type:
        return column
    if field.type == pa.string():
        return _to_text(column.to_pylist())
    if pa.types.is_nested(field.type):
        return pa.array(column.to_pylist(), field.type)
    return column.cast(field.type, safe=field.type != pa.float64())
