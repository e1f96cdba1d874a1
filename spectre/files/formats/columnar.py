"""Parquet, ORC and Arrow IPC files, whose columns carry their own types."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import compress
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from spectre.errors import DataError
from spectre.files.finding.locations import LocalPath
from spectre.files.formats.base import BATCH_SIZE, InputFile, PlainParquet
from spectre.files.storage import Stored
from spectre.files.values.zones import FieldPath
from spectre.older import VERIFYING_PAGES


class ParquetFile(InputFile):
    def __init__(self, stored: Stored) -> None:
        self.name = stored.name
        self._stored = stored
        with stored.open() as stream:
            file = pq.ParquetFile(stream, coerce_int96_timestamp_unit="us")
            is_int96 = [column.physical_type == "INT96" for column in file.metadata.schema]
            leaves = (x for field in file.schema_arrow for x in _leaves(field.type, (field.name,)))
            self.int96_fields = set(compress(leaves, is_int96))
            columns = [column.path for column in compress(file.metadata.schema, is_int96)]
            self._int96_unit = "ns" if self._has_int96_nanoseconds(file, columns) else "us"
            if self._int96_unit == "ns":
                file = pq.ParquetFile(stream)
            self.schema = _with_unique_names(file.schema_arrow, self.name)
            self.num_rows = file.metadata.num_rows

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        return self._batches(columns, self._int96_unit)

    def as_parquet(self, columns: Sequence[str]) -> PlainParquet | None:
        return PlainParquet(self._stored, self._int96_unit)

    def _has_int96_nanoseconds(self, file: pq.ParquetFile, columns: Sequence[str]) -> bool:
        """INT96 holds any year, and nanoseconds. Arrow keeps only one of these, silently."""
        if not columns or b"org.apache.spark.version" in (file.metadata.metadata or {}):
            return False  # Spark has microseconds.
        pairs = zip(*(map(pa.table, self._batches(columns, x)) for x in ("us", "ns")), strict=True)
        try:
            return sum(coarse.cast(fine.schema) != fine for coarse, fine in pairs) > 0
        except pa.ArrowInvalid:
            return False

    def _batches(self, columns: Iterable[str], int96_unit: str) -> Iterator[pa.RecordBatch]:
        with self._stored.open() as stream:
            file = pq.ParquetFile(
                stream,
                pre_buffer=self._stored.location.is_remote,
                coerce_int96_timestamp_unit=int96_unit,
                **VERIFYING_PAGES,
            )
            # One row group a call: over a whole file, the reader holds on to what it has read.
            for group in range(file.num_row_groups):
                yield from file.iter_batches(BATCH_SIZE, [group], list(columns))


class ArrowFile(InputFile):
    """Either of Arrow's two layouts: the file, and the stream."""

    def __init__(self, stored: Stored) -> None:
        self.name = stored.name
        self._stored = stored
        self._is_stream = stored.head(6) != b"ARROW1"
        with self._map() as stream:
            reader = pa.ipc.open_stream(stream) if self._is_stream else pa.ipc.open_file(stream)
            self.schema = _with_unique_names(reader.schema, self.name)

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        with self._map() as stream:
            if self._is_stream:
                batches = pa.ipc.open_stream(stream)
            else:
                file = pa.ipc.open_file(stream)
                batches = map(file.get_batch, range(file.num_record_batches))
            for batch in batches:
                selected = batch.select(columns)
                # These buffers go to native code as they lie in the file, damaged or not.
                selected.validate(full=True)
                yield selected

    def _map(self) -> pa.NativeFile:
        location = self._stored.location
        if isinstance(location, LocalPath):
            return pa.memory_map(os.fsencode(location.path))
        return location.open()


class OrcFile(InputFile):
    def __init__(self, stored: Stored) -> None:
        self.name, self._stored = stored.name, stored
        with self._opened() as file:
            self.schema, self.num_rows = _with_unique_names(file.schema, self.name), file.nrows

    @staticmethod
    def ends(stored: Stored) -> bool:
        """A header of CSV can begin as ORC does."""
        with stored.open() as stream:
            stream.seek(max(0, stream.size() - 4))
            return bool(stream.read(3) == b"ORC") or stored.name.lower().endswith(".orc")

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        with self._opened() as file:
            for stripe in range(file.nstripes):
                rows = pa.Table.from_batches([file.read_stripe(stripe, list(columns))])
                yield from rows.select(columns).to_batches(BATCH_SIZE)

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        from pyarrow.orc import ORCFile

        with self._stored.open() as stream:
            yield ORCFile(stream)


def _leaves(type_: pa.DataType, path: FieldPath) -> Iterator[FieldPath]:
    """In the order of Parquet's columns."""
    type_ = getattr(type_, "storage_type", type_)
    if not type_.num_fields:
        yield path
    for field in map(type_.field, range(type_.num_fields)):
        yield from _leaves(field.type, (*path, field.name if pa.types.is_struct(type_) else ""))


def _with_unique_names(schema: pa.Schema, file: str) -> pa.Schema:
    for name, count in Counter(schema.names).items():
        if count > 1:
            raise DataError(f"{count} columns have this name", file, column=name)
    return schema
