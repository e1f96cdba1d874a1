"""Parquet and Arrow IPC files, whose columns carry their own types."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa
import pyarrow.parquet as pq

from spectre.errors import DataError
from spectre.files.formats.base import BATCH_SIZE, InputFile
from spectre.files.storage import Stored


class ParquetFile(InputFile):
    def __init__(self, stored: Stored) -> None:
        self.name = stored.name
        self.path = stored.path
        self._stored = stored
        with stored.open() as stream:
            file = pq.ParquetFile(stream, coerce_int96_timestamp_unit="us")
            self.int96_columns = int96_columns(file.metadata)
            self.int96_unit = "ns" if self._has_int96_nanoseconds(file) else "us"
            if self.int96_unit == "ns":
                file = pq.ParquetFile(stream)
            self.schema = _with_unique_names(file.schema_arrow, self.name)
            self.num_rows = file.metadata.num_rows

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        return self._batches(columns, self.int96_unit)

    def _has_int96_nanoseconds(self, file: pq.ParquetFile) -> bool:
        """INT96 holds any year, and nanoseconds. Arrow keeps only one of these, silently."""
        columns = self.int96_columns
        if not columns or b"org.apache.spark.version" in (file.metadata.metadata or {}):
            return False  # Spark has microseconds.
        pairs = zip(self._batches(columns, "us"), self._batches(columns, "ns"), strict=True)
        try:
            return sum(coarse.cast(fine.schema) != fine for coarse, fine in pairs) > 0
        except pa.ArrowInvalid:
            return False

    def _batches(self, columns: Iterable[str], int96_unit: str) -> Iterator[pa.RecordBatch]:
        with self._stored.open() as stream:
            file = pq.ParquetFile(
                stream,
                pre_buffer=False,
                page_checksum_verification=True,
                coerce_int96_timestamp_unit=int96_unit,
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
        return pa.memory_map(os.fsencode(self._stored.path))


def int96_columns(metadata: pq.FileMetaData) -> set[str]:
    """The paths of the columns of that type, in which Spark and Hive write their timestamps."""
    return {column.path for column in metadata.schema if column.physical_type == "INT96"}


def _with_unique_names(schema: pa.Schema, file: str) -> pa.Schema:
    for name, count in Counter(schema.names).items():
        if count > 1:
            raise DataError(f"{count} columns have this name", file, column=name)
    return schema
