"""A Parquet file of a lake table, with the table's columns, and without its deleted rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from spectre.errors import DataError
from spectre.files.formats.base import InputFile, PlainParquet
from spectre.files.formats.columnar import ParquetFile
from spectre.files.lake.projection import Projection, id_of


class EmptyTable(InputFile):
    def __init__(self, name: str, projection: Projection) -> None:
        self.name, self.schema = name, _schema(projection)

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        return iter(())


class ProjectedFile(InputFile):
    def __init__(self, file: ParquetFile, projection: Projection) -> None:
        self.name, self.schema = file.name, _schema(projection)
        self._file, self._constants = file, projection.constants
        self._fields = {field.name: field for field in projection.fields}
        self._deleted = np.empty(0, np.int64) if projection.deleted is None else projection.deleted
        self.num_rows = file.num_rows - len(self._deleted)
        if len(self._deleted) and not 0 <= self._deleted[0] <= self._deleted[-1] < file.num_rows:
            raise DataError("its table deletes rows that it does not have", self.name)
        has_names = any(field.lookup.names for field in projection.fields)
        if not has_names and all(id_of(field) is None for field in file.schema):
            raise DataError("its table finds columns by their ids, and it has none", self.name)

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        stored = {name: field.name for name in columns if (field := self._stored(name)) is not None}
        schema, start = pa.schema(map(self.schema.field, columns)), 0
        for batch in self._file.batches([*stored.values()] or self._file.schema.names[:1]):
            first, last = np.searchsorted(self._deleted, [start, start + len(batch)])
            kept = np.ones(len(batch), bool)
            kept[self._deleted[first:last] - start] = False
            start += len(batch)
            arrays = [
                field.read(batch[stored[field.name]])
                if field.name in stored
                else field.repeat(self._constants.get(field.name, field.lookup.default), len(batch))
                for field in map(self._fields.__getitem__, columns)
            ]
            rows = pa.record_batch(arrays, schema=schema)
            yield rows.filter(kept) if first < last else rows

    def as_parquet(self, columns: Sequence[str]) -> PlainParquet | None:
        for name in columns:
            stored = self._stored(name)
            if stored is None or not self._fields[name].is_stored_as(stored):
                return None
        return None if len(self._deleted) else self._file.as_parquet(columns)

    def error(self, message: str, row: int, column: str | None) -> DataError:
        """Counts the deleted rows too, as any other reader of the file does."""
        kept_before = self._deleted - np.arange(len(self._deleted))
        return super().error(message, row + int(np.searchsorted(kept_before, row)), column)

    def _stored(self, name: str) -> pa.Field | None:
        at = None if name in self._constants else self._fields[name].find(list(self._file.schema))
        return None if at is None else self._file.schema.field(at)


def _schema(projection: Projection) -> pa.Schema:
    return pa.schema([(field.name, field.type) for field in projection.fields])
