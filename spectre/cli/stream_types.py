"""The columns of a stream of lines, and their types.

They are what `spectre run` would find in a file of the first records, the *sample*. A checkpoint
keeps the sample, so that a restart finds the same.
"""

from __future__ import annotations

import csv
import json
import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pyarrow as pa

import spectre
from spectre.cli.fitting import fit
from spectre.cli.job import needed_columns
from spectre.cli.stream_records import Parser, Record, Rejection
from spectre.errors import DataError, QueryError
from spectre.files.columns import name_key
from spectre.files.options import ReadOptions
from spectre.files.places import excerpt
from spectre.files.source import open_inputs
from spectre.files.values.text import as_values
from spectre.files.values.type_names import families_of
from spectre.language import bind, types
from spectre.query import compiled_of

Sample = list[dict[str, Any]]
_MISFITS = (ValueError, TypeError, OverflowError, NotImplementedError)


@dataclass(frozen=True)
class _Column:
    field: pa.Field
    stored: str
    is_text: bool
    """In the lines."""
    step: Callable[[pa.Array], pa.Array] | None

    def read(self, values: list[Any]) -> pa.Array:
        wanted = self.field.type
        if pa.types.is_nested(wanted):
            return pa.array(values, wanted)
        if self.is_text:
            values = [v if v is None or isinstance(v, str) else json.dumps(v) for v in values]
        cells = pa.array(values)
        if cells.null_count == len(cells):
            return pa.nulls(len(cells), wanted)
        if wanted == pa.null():
            cells = as_values(cells)
        elif self.step:
            cells = self.step(cells)
        if cells.null_count == len(cells):
            return pa.nulls(len(cells), wanted)
        found, own = types.type_of(cells.type), types.type_of(wanted)
        is_number = found.family in types.NUMERIC and own.family in types.NUMERIC
        if not (is_number or found.family == own.family or _is_wider(wanted, cells.type)):
            raise ValueError
        return cells.cast(wanted, safe=wanted != pa.float64())


class Columns:
    def __init__(
        self,
        query: spectre.Query,
        words: list[str],
        options: ReadOptions,
        parser: Parser,
        sample: Sample,
        note: Callable[[str], None],
    ) -> None:
        """An error's row is one of the sample's."""
        self.sample = sample
        names = list(dict.fromkeys(name for values in sample for name in values))
        keys = {*map(name_key, names)}
        if parser.is_json:  # A field may first come later.
            names += [name for name in options.types if name_key(name) not in keys]
        with tempfile.TemporaryDirectory(prefix="spectre-") as folder:
            path = _write_sample(folder, parser, names, sample)
            plain = replace(options, encoding="utf-8", skip_lines=0, columns=None)
            with open_inputs([path], replace(plain, delimiter=parser.delimiter)) as opened:
                try:
                    source = fit(opened, partial(bind, compiled_of(query).checked), words, note)
                except QueryError as error:
                    if parser.is_json:
                        error.add_note(
                            "--type NAME=TYPE declares a field that the first lines lack."
                        )
                    raise
                needed = needed_columns(query, source.schema, words) or source.schema.names[:1]
                source.check(needed)
        (file,) = source.files
        self._columns = []
        for name in needed:
            column = source.columns[name]
            reading, stored = column.readings[file], column.stored_names[file]
            is_text = not parser.is_json or file.schema.field(stored).type == pa.string()
            step = reading.as_text if column.type == pa.string() else reading.parse
            spelled = names[file.schema.names.index(stored)]
            is_empty = all(values.get(spelled) in (None, "") for values in sample)
            if is_empty and column.type not in (pa.null(), pa.string()):
                is_text, step = True, _declared_parser(stored, options)
            self._columns.append(_Column(pa.field(name, column.type), spelled, is_text, step))
        self.schema = pa.schema(column.field for column in self._columns)
        self._needs_all = not parser.is_json

    def read(self, records: Sequence[Record]) -> tuple[pa.Table, list[Record], list[Rejection]]:
        """The events, the records that they come from, and the others."""
        try:
            arrays = [self._read_column(column, records) for column in self._columns]
            return pa.Table.from_arrays(arrays, schema=self.schema), list(records), []
        except DataError as error:
            if len(records) == 1:
                return self.schema.empty_table(), [], [Rejection(records[0], str(error))]
        half = len(records) // 2
        first, second = self.read(records[:half]), self.read(records[half:])
        return pa.concat_tables([first[0], second[0]]), first[1] + second[1], first[2] + second[2]

    def might_widen_for(self, record: Record) -> bool:
        """Whether it fails in a column that has been empty so far, or whole, or without a time."""
        for column in self._columns:
            try:
                self._read_column(column, [record])
            except DataError:
                value = str(record.values.get(column.stored))
                is_narrow = column.field.type in (pa.int64(), pa.date32())
                return column.field.type == pa.null() or (is_narrow and value[-1:].isdigit())
        return False

    def widens(self, other: Columns) -> bool:
        pairs = zip(self.schema.types, other.schema.types, strict=False)
        fits = all(own == old or _is_wider(own, old) for own, old in pairs)
        return bool(
            fits and self.schema.names == other.schema.names and self.schema != other.schema
        )

    def _read_column(self, column: _Column, records: Sequence[Record]) -> pa.Array:
        name, values = column.stored, [record.values.get(column.stored) for record in records]
        if self._needs_all and None in values:
            raise DataError("its header lacks this column", column=name)
        try:
            return column.read(values)
        except _MISFITS:
            message = f"{excerpt(str(values[0]))} does not fit {column.field.type} (see --type)"
            raise DataError(message, column=name) from None


def _is_wider(wide: pa.DataType, narrow: pa.DataType) -> bool:
    adds_time = narrow == pa.date32() and pa.types.is_timestamp(wide)
    return bool(narrow == pa.null() or adds_time or (narrow, wide) == (pa.int64(), pa.float64()))


def _declared_parser(name: str, options: ReadOptions) -> Callable[[pa.Array], pa.Array]:
    """For a column with a type, but without a value that would show how they are written."""
    declared = {name_key(each): type_name for each, type_name in options.types.items()}
    family = families_of(declared.get(name_key(name), "timestamp"))[0]
    given = [
        style for style in (options.decimal, options.date_order) if style and style in family.styles
    ]
    style = given[0] if given else "ymd" if "ymd" in family.styles else next(iter(family.styles))
    return lambda cells: family.parse(as_values(cells), style)


def _write_sample(folder: str, parser: Parser, names: list[str], sample: Sample) -> str:
    path = os.path.join(folder, "first lines." + ("jsonl" if parser.is_json else "csv"))
    with open(path, "w", encoding="utf-8", newline="") as file:
        if parser.is_json:
            file.writelines(json.dumps(dict.fromkeys(names) | each) + "\n" for each in sample)
        else:
            writer = csv.DictWriter(file, names, delimiter=parser.delimiter or ",")
            writer.writeheader()
            writer.writerows(sample)
    return path
