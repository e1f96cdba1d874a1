"""Joins the columns of several files into those of one table."""

from __future__ import annotations

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa

from spectre.errors import DataError
from spectre.files.formats.base import InputFile
from spectre.files.needs import name_key
from spectre.files.places import excerpt
from spectre.files.readings import Reading
from spectre.files.values.text import first_failure
from spectre.files.values.widening import common_type
from spectre.files.values.zones import in_zone


def align(files: Sequence[InputFile]) -> dict[str, dict[InputFile, str]]:
    """Each column, named as its first file names it, with its name in each file that has it."""
    columns: dict[str, dict[InputFile, str]] = {}
    by_key: dict[str, str] = {}
    for file in files:
        own_names = set(file.schema.names)
        for stored in file.schema.names:
            name = stored if stored in columns else by_key.setdefault(name_key(stored), stored)
            if name in own_names or file in columns.get(name, ()):
                name = stored
            columns.setdefault(name, {})[file] = stored
    return columns


@dataclass(frozen=True)
class Column:
    stored_names: Mapping[InputFile, str]
    readings: Mapping[InputFile, Reading]
    type: pa.DataType
    resembles: str | None
    """For text, the name of a type that a query may take it for ..."""
    sorts_alike: bool
    """... and whether it has the order of that type."""
    conflict: DataError | None

    @classmethod
    def of(
        cls, stored_names: Mapping[InputFile, str], readings: Mapping[InputFile, Reading]
    ) -> Column:
        each = list(readings.values())
        resembling = [reading for reading in each if reading.resembles]
        resembles = resembling[0].resembles if resembling else None
        sorts_alike = len(each) == 1 and each[0].sorts_alike
        type_, conflict = common_type(reading.type for reading in each), None
        if type_ == pa.null() and any(reading.has_markers for reading in each):
            type_ = pa.string()
        if type_ is None:  # Spark writes the same instants as INT96, or with a zone.
            type_ = common_type(
                in_zone(pa.field(stored_names[file], reading.type), "UTC", file.int96_fields).type
                for file, reading in readings.items()
            )
        if type_ is None:
            typed = [one for one in each if one.type != pa.null()]
            values = [one for one in typed if common_type([one.type, pa.string()]) is None]
            if len(values) < len(typed) and all(reading.as_text for reading in values):
                type_, resembles = pa.string(), _type_name(values[0].type)
            else:
                type_, conflict = values[0].type, _conflict(stored_names, readings, values[0].type)
        return cls(stored_names, readings, type_, resembles, sorts_alike, conflict)

    @property
    def is_read(self) -> bool:
        """One that the query cannot read has no type, and costs nothing."""
        return bool(self.readings)

    def problem(self) -> DataError | None:
        for reading in self.readings.values():
            if reading.problem and not (self.type == pa.string() and reading.as_text):
                return reading.problem()
        return self.conflict

    def convert(self, file: InputFile, batch: pa.RecordBatch, rows_before: int) -> pa.Array:
        if file not in self.readings:
            return pa.nulls(len(batch), self.type)
        reading = self.readings[file]
        is_text = self.type in (pa.string(), pa.large_string())
        step = reading.as_text if is_text and reading.as_text else reading.parse

        def convert(cells: pa.Array) -> pa.Array:
            values = step(cells) if step else cells
            if values.type == self.type:
                return values
            # Text such as 1e20 is rounded to a double anyway, so its neighbours may be too.
            return values.cast(self.type, safe=not (step and self.type == pa.float64()))

        cells = batch[self.stored_names[file]]
        try:
            return convert(cells)
        except pa.ArrowNotImplementedError:
            if cells.null_count == len(cells):
                return pa.nulls(len(cells), self.type)
            raise
        except ValueError:
            at = first_failure(convert, cells)
            message = f"{excerpt(str(cells[at]))} does not fit the column's type, {self.type}"
            raise file.error(message, rows_before + at + 1, self.stored_names[file]) from None


def _type_name(type_: pa.DataType) -> str:
    if pa.types.is_temporal(type_):
        return "timestamp"
    return "boolean" if type_ == pa.bool_() else "number"


def _conflict(
    stored_names: Mapping[InputFile, str], readings: Mapping[InputFile, Reading], type_: pa.DataType
) -> DataError:
    first = next(file for file, reading in readings.items() if reading.type == type_)
    others = [file for file, reading in readings.items() if reading.type not in (type_, pa.null())]
    other = max(others, key=lambda file: common_type([type_, readings[file].type]) is None)
    name = stored_names[other]
    return DataError(
        f"it is {readings[other].type} here, but {type_} in {first.name}; "
        f"--type {shlex.quote(f'{name}=TYPE')} reads both as one type",
        other.name,
        column=name,
    )
