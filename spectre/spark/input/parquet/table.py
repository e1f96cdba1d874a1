"""What the footers tell the driver."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from spectre.files.formats.base import PlainParquet
from spectre.spark.input.parquet.reading import RowGroup, RowGroups, View, Where, reading

# A text column that takes fewer bytes a row repeats itself, and is read faster as a dictionary.
_MOST_ENCODED_BYTES = 4
_REQUESTS_AT_ONCE = 16
_File = TypeVar("_File")
_Found = TypeVar("_Found")


class Described(NamedTuple):
    group: RowGroup
    metadata: pq.RowGroupMetaData

    def chunk(self, column: str) -> pq.ColumnChunkMetaData | None:
        name = self.group.view.stored_name(column)
        chunks = map(self.metadata.column, range(self.metadata.num_columns))
        return next((chunk for chunk in chunks if chunk.path_in_schema == name), None)

    def extremes(self, column: str) -> tuple[Any, Any] | None:
        """The least and the greatest value as they are stored, if the footer tells."""
        chunk = self.chunk(column)
        known = chunk and chunk.statistics
        return (known.min_raw, known.max_raw) if known and known.has_min_max else None


def row_groups(file: PlainParquet, footer: pq.FileMetaData, view: View) -> list[Described]:
    """Those that have rows."""
    groups = map(footer.row_group, range(footer.num_row_groups))
    return [
        Described(RowGroup(file, index, group.num_rows, footer.serialized_size, view), group)
        for index, group in enumerate(groups)
        if group.num_rows
    ]


def for_each_file(work: Callable[[_File], _Found], files: Iterable[_File]) -> list[_Found]:
    pool = ThreadPoolExecutor(_REQUESTS_AT_ONCE)
    try:
        return list(pool.map(work, files))
    finally:
        pool.shutdown(cancel_futures=True)


class ParquetTable(NamedTuple):
    groups: Sequence[Described]
    """In the order of the input."""
    where: Where | None = None
    retries: bool = True
    """As in `RowGroups`."""
    is_by_size: bool = False
    """Whether Spark has ordered the files, so that their names tell more of their times."""

    @classmethod
    def of(cls, files: Sequence[PlainParquet]) -> ParquetTable:
        return cls([group for groups in for_each_file(_describe, files) for group in groups])

    def reader(self, schema: pa.Schema) -> RowGroups:
        where = self.where and self.where._replace(schema=self.encoded(self.where.schema))
        return RowGroups([each.group for each in self.groups], schema, where, self.retries)

    def encoded(self, schema: pa.Schema, only: Iterable[str] | None = None) -> pa.Schema:
        """With dictionaries for the texts that repeat themselves."""
        names = {*(schema.names if only is None else only)}
        return pa.schema(
            field.with_type(pa.dictionary(pa.int32(), pa.string()))
            if field.name in names and field.type == pa.string() and self._repeats(field.name)
            else field
            for field in schema
        )

    def extremes(self, column: str) -> list[tuple[Any, Any]] | None:
        """Of each row group, if all are known, and are numbers."""
        found = list(filter(None, (each.extremes(column) for each in self.groups)))
        are_numbers = all(isinstance(least, int | float) for least, _ in found)
        return found if are_numbers and len(found) == len(self.groups) else None

    def size(self, columns: Iterable[str]) -> int:
        """In bytes, compressed. A column with fields or items does not count."""
        return sum(chunk.total_compressed_size for x in columns for chunk in self._chunks(x))

    def _repeats(self, column: str) -> bool:
        chunks = self._chunks(column)
        size = sum(chunk.total_uncompressed_size for chunk in chunks)
        return bool(size < _MOST_ENCODED_BYTES * sum(chunk.num_values for chunk in chunks))

    def _chunks(self, column: str) -> list[pq.ColumnChunkMetaData]:
        return [chunk for each in self.groups if (chunk := each.chunk(column))]


def _describe(file: PlainParquet) -> list[Described]:
    with reading(file.stored), file.stored.open() as opened:
        return row_groups(file, pq.read_metadata(opened), View())
