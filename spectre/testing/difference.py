"""Compares matches with an expected file, which a person or a spreadsheet may have written.

Each column of the file is read as the type of the rule's, so the spelling of a value does not
count: 120 is 120.0. Nor does the order of rows or of columns.
"""

from __future__ import annotations

import json
import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from spectre.engine.spelling import decoded, is_number, to_text
from spectre.errors import DataError
from spectre.files.needs import Needs, name_key
from spectre.files.options import ReadOptions
from spectre.files.source import open_inputs
from spectre.files.values.epochs import NANOSECONDS
from spectre.files.values.text import BLANKS, Origin, as_text
from spectre.language.diagnostics import listed

_TOLERANCE = 1e-9
"""Relative, and for floats only: a spreadsheet keeps fewer digits."""
_LONGEST_BLANK_FILE = 64

Row = tuple[Any, ...]


class Difference(NamedTuple):
    missing: pa.Table
    """Expected, and not found."""
    unexpected: pa.Table

    def __bool__(self) -> bool:
        return bool(self.missing.num_rows or self.unexpected.num_rows)


def compare(path: Path, matches: pa.Table, options: ReadOptions) -> Difference:
    """Raises `DataError` if the file cannot be read, or has other columns."""
    try:
        expected = _read(path, matches.schema, ReadOptions())
    except DataError:  # The options are for the events, which may be written in another way.
        expected = _read(path, matches.schema, replace(options, types={}, columns=None))
    found = list(_rows(matches, matches.schema))
    unpaired = defaultdict(list)
    for number, row in enumerate(found):
        unpaired[repr(row)].append(number)
    doubtful = []
    for number, row in enumerate(_rows(expected, matches.schema)):
        if equal := unpaired[repr(row)]:
            equal.pop()
        else:
            doubtful.append((number, row))
    left, missing = sorted(number for numbers in unpaired.values() for number in numbers), []
    for number, row in doubtful:
        alike = next((other for other in left if all(map(_agree, row, found[other]))), None)
        if alike is None:
            missing.append(number)
        else:
            left.remove(alike)
    return Difference(
        _spelled_as(matches.schema, _picked(expected, missing)), _picked(matches, left)
    )


def _read(path: Path, schema: pa.Schema, options: ReadOptions) -> pa.Table:
    if _is_blank(path):
        return schema.empty_table()
    needs = Needs(frozenset(map(name_key, schema.names)))
    with open_inputs([str(path)], options, needs=needs) as source:
        spellings = {name_key(name): name for name in source.columns}
        names = [x if x in source.columns else spellings.get(name_key(x), "") for x in schema.names]
        if sorted(names) != sorted(source.columns):
            has, gives = listed(list(source.columns)), listed(schema.names)
            raise DataError(f"it has the columns {has}, but the rule gives {gives}", str(path))
        types = {
            name: _type_name(type_)
            for name, type_ in zip(names, schema.types, strict=True)
            if not pa.types.is_nested(source.columns[name].type)
            and any(file.origin(name) is not Origin.TYPED for file in source.files)
        }
        return source.with_types(types).batches(names).read_all().rename_columns(schema.names)


def _is_blank(path: Path) -> bool:
    if path.stat().st_size > _LONGEST_BLANK_FILE:
        return False
    return not path.read_bytes().decode(errors="ignore").strip(f"{BLANKS}[]")


def _type_name(type_: pa.DataType) -> str:
    type_ = decoded(pa.nulls(0, type_)).type
    if pa.types.is_timestamp(type_) or pa.types.is_date(type_):
        return "timestamp"
    if pa.types.is_time(type_):
        return "time"
    return "number" if is_number(type_) else "boolean" if type_ == pa.bool_() else "raw"


def _rows(table: pa.Table, schema: pa.Schema) -> Iterator[Row]:
    columns = (decoded(column.combine_chunks()) for column in table.columns)
    return zip(*map(_values, columns, schema.types), strict=True)


def _values(column: pa.Array, wanted: pa.DataType) -> list[Any]:
    name = _type_name(column.type)
    if name in ("timestamp", "time"):
        column = column.cast(pa.timestamp("s")) if pa.types.is_date(column.type) else column
        scale = NANOSECONDS[column.type.unit]
        return [one.value * scale if one.is_valid else None for one in column]
    if pa.types.is_floating(column.type):  # By its text, so that a float32's 0.1 stays 0.1.
        column = column.cast(pa.string()).cast(pa.float64())
    if name != "raw":
        return list(column.to_pylist())
    texts = as_text(to_text(column), Origin.BARE).to_pylist()
    return list(map(_parsed, texts)) if pa.types.is_nested(wanted) else texts


def _parsed(text: str | None) -> Any:
    with suppress(ValueError):
        return text and json.loads(text)
    return text


def _agree(expected: Any, found: Any) -> bool:
    if isinstance(found, float) and isinstance(expected, int | float | Decimal):
        both_nan = math.isnan(expected) and math.isnan(found)
        return both_nan or math.isclose(expected, found, rel_tol=_TOLERANCE)
    if isinstance(found, Decimal) and isinstance(expected, float):
        return expected == float(found)
    return bool(expected == found or (expected, found) == ("NULL", None))


def _spelled_as(schema: pa.Schema, table: pa.Table) -> pa.Table:
    """So that, side by side, only the values that differ look different."""
    for at, field in enumerate(schema):
        with suppress(pa.ArrowException):
            column = table.column(at).cast(field.type)
            if column.cast(table.column(at).type) == table.column(at) or pa.types.is_time(
                field.type
            ):
                table = table.set_column(at, field.name, column)
    return table


def _picked(table: pa.Table, rows: list[int]) -> pa.Table:
    return pa.concat_tables([table[:0], *(table.slice(row, 1) for row in rows)])
