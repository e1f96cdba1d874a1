"""Whether Arrow reads from a file's columns the values that Spark would."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from spectre.language.types import decoded
from spectre.older import unviewed
from spectre.spark.input.frames.catalyst import NoScanError
from spectre.spark.input.frames.plans import Scan, struct_of
from spectre.spark.input.parquet.reading import View
from spectre.spark.input.parquet.table import Described

_READ_AS = {
    pa.uint8(): pa.int16(), pa.uint16(): pa.int32(), pa.uint32(): pa.int64(),
    pa.large_string(): pa.string(), pa.large_binary(): pa.binary(),
}  # fmt: skip
# For dates and INT64 times, and for INT96: the setting, the first Spark with the Gregorian calendar
# throughout, and the mark of a file that was written without it all the same.
_CALENDARS = {
    False: ("datetimeRebaseModeInRead", b"3.0.0", b"org.apache.spark.legacyDateTime"),
    True: ("int96RebaseModeInRead", b"3.1.0", b"org.apache.spark.legacyINT96"),
}


@dataclass(frozen=True)
class Expected:
    """What a scan asks of each file. Columns have the names of its `schema`."""

    schema: pa.Schema
    stored: Mapping[str, str]
    """The names that Spark looks for."""
    folders: Mapping[str, int]
    """The places among the partition values."""
    may_be_missing: Collection[str]
    is_case_sensitive: bool
    trusts_calendar: Mapping[bool, bool]
    """In a file that Spark did not write, by whether the time is an INT96."""

    @classmethod
    def of(cls, scan: Scan) -> Expected:
        required = {field.name: field for field in struct_of(scan.node.requiredSchema())}
        folders = struct_of(scan.node.relation().partitionSchema()).names
        if others := {*scan.sources.values()} - {*required, *folders}:
            raise NoScanError(f"its column {min(others)} is not in its files")
        stored = {column: name for column, name in scan.sources.items() if name not in folders}
        conf = scan.spark.conf
        return cls(
            scan.schema,
            stored,
            {column: folders.index(x) for column, x in scan.sources.items() if x in folders},
            # Metadata may hold a default, and Spark fills columns of its own, such as row indexes.
            [x for x, name in stored.items() if not required[name].metadata and name[:1] != "_"],
            str(conf.get("spark.sql.caseSensitive")).lower() == "true",
            {
                is_int96: str(conf.get(f"spark.sql.parquet.{setting}")).upper() == "CORRECTED"
                for is_int96, (setting, _, _) in _CALENDARS.items()
            },
        )


class FileColumns:
    def __init__(self, name: str, file: pq.ParquetFile, expected: Expected) -> None:
        """Raises `NoScanError`."""
        self._name, self._footer, self._expected = name, file.metadata, expected
        self._fields: dict[str, pa.Field] = {}
        self._undated: list[str] = []
        stored = file.schema_arrow
        for column, wanted in expected.stored.items():
            alike = [field for field in stored if field.name.lower() == wanted.lower()]
            if not alike and column in expected.may_be_missing:
                continue
            if len(alike) != 1 or (expected.is_case_sensitive and alike[0].name != wanted):
                raise NoScanError(f"{name} has not exactly one column {wanted}")
            self._fields[column] = alike[0]
            self._check(column, alike[0])

    def view(self, folders: Mapping[str, pa.Array]) -> View:
        missing = self._expected.stored.keys() - self._fields.keys()
        nulls = {
            column: pa.nulls(1, self._expected.schema.field(column).type) for column in missing
        }
        names = {column: field.name for column, field in self._fields.items()}
        return View(names, {**folders, **nulls}, self._undated)

    def extremes(self, group: Described, column: str) -> tuple[Any, Any] | None:
        """As the core would see them."""
        if column not in self._fields or not (found := group.extremes(column)):
            return None
        stored = decoded(self._fields[column].type)
        if pa.types.is_timestamp(stored) and isinstance(found[0], int):
            found = (found[0] * 1000, found[1] * 1000) if stored.unit == "ms" else found
        elif not (pa.types.is_signed_integer(stored) or stored in (pa.date32(), pa.string())):
            return None
        return None if column in self._undated and found[0] < 0 else found

    def _check(self, column: str, field: pa.Field) -> None:
        wanted = self._expected.schema.field(column).type
        pairs = list(_leaves(field.type, wanted))
        own = (x for x in self._footer.schema if f"{x.path}.".startswith(f"{field.name}."))
        has_int96 = any(leaf.physical_type == "INT96" for leaf in own)
        if not all(_reads_as(*pair, has_int96) for pair in pairs):
            raise NoScanError(f"{self._name} stores {field.name} as {field.type}, not as {wanted}")
        # Impala's may be in local time, and Arrow's may have a negative time of day.
        if has_int96 and not str(self._footer.created_by).startswith("parquet-mr"):
            raise NoScanError(f"{self._name} has INT96 times of {self._footer.created_by}")
        is_dated = any(pa.types.is_date(x) or getattr(x, "tz", None) for _, x in pairs)
        if is_dated and not all(
            map(self._is_gregorian, {has_int96, has_int96 and len(pairs) == 1})
        ):
            if wanted.num_fields:
                raise NoScanError(f"Spark may move the times in {field.name} to another calendar")
            self._undated.append(column)

    def _is_gregorian(self, is_int96: bool) -> bool:
        _, first, mark = _CALENDARS[is_int96]
        notes = self._footer.metadata or {}
        if version := notes.get(b"org.apache.spark.version"):
            return version >= first and mark not in notes  # Spark compares them as texts too.
        return self._expected.trusts_calendar[is_int96]


def _leaves(stored: pa.DataType, wanted: pa.DataType) -> Iterator[tuple[pa.DataType, pa.DataType]]:
    """Side by side, as far as both have the same shape."""
    names = [[x.field(i).name for i in range(x.num_fields)] for x in (stored, wanted)]
    is_alike = stored.id == wanted.id and (not pa.types.is_struct(wanted) or names[0] == names[1])
    if not (is_alike and wanted.num_fields):
        yield unviewed(decoded(stored)), wanted
    elif pa.types.is_map(wanted):
        yield from _leaves(stored.key_type, wanted.key_type)
        yield from _leaves(stored.item_type, wanted.item_type)
    else:
        for index in range(wanted.num_fields):
            yield from _leaves(stored.field(index).type, wanted.field(index).type)


def _reads_as(stored: pa.DataType, wanted: pa.DataType, may_be_int96: bool) -> bool:
    if pa.types.is_timestamp(stored) and pa.types.is_timestamp(wanted):
        return stored.unit in ("ms", "us") and bool(wanted.tz or not (stored.tz or may_be_int96))
    return bool(_READ_AS.get(stored, stored) == wanted)
