"""Parquet files as one table: the driver reads the footers, and tasks read the row groups."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet as pq

from spectre.errors import DataError
from spectre.files.formats.columnar import int96_columns

_ROWS_A_READ = 1 << 17
# A text column that takes fewer bytes a row repeats itself, and is read faster as a dictionary.
_MOST_ENCODED_BYTES = 4


class File(NamedTuple):
    system: pyarrow.fs.FileSystem
    path: str
    name: str
    """As messages give it."""
    int96_unit: str = "us"
    """Nanoseconds would wrap around outside the years 1677 to 2262."""


class Footer(NamedTuple):
    schema: pa.Schema
    metadata: pq.FileMetaData


class RowGroup(NamedTuple):
    file: File
    number: int
    rows: int
    footer_size: int


@dataclass(frozen=True)
class RowGroups:
    groups: Sequence[RowGroup]
    schema: pa.Schema
    """The columns to read. A file that lacks one has NULLs there."""
    _last_footer: dict[str, pq.FileMetaData] = field(default_factory=dict)

    def read(self, number: int, use_threads: bool = False) -> Iterator[pa.Table]:
        file, index, rows, footer_size = self.groups[number]
        encoded = [each.name for each in self.schema if pa.types.is_dictionary(each.type)]
        with _reading(file), file.system.open_input_file(file.path) as opened:
            if file.name not in self._last_footer:
                self._last_footer.clear()
                self._last_footer[file.name] = pq.read_metadata(opened)
            footer = self._last_footer[file.name]
            if footer.serialized_size != footer_size or footer.row_group(index).num_rows != rows:
                raise DataError("this file changed while the query ran", file.name)
            paths = {footer.schema.column(i).path for i in range(footer.num_columns)}
            reader = pq.ParquetFile(
                opened,
                metadata=footer,
                read_dictionary=[name for name in encoded if name in paths],
                pre_buffer=not isinstance(file.system, pyarrow.fs.LocalFileSystem),
                page_checksum_verification=True,
                coerce_int96_timestamp_unit=file.int96_unit,
            )
            for batch in reader.iter_batches(_ROWS_A_READ, [index], self.schema.names, use_threads):
                names = batch.schema.names
                columns = [
                    (batch[f.name] if f.name in names else pa.nulls(len(batch))).cast(f.type)
                    for f in self.schema
                ]
                yield pa.Table.from_arrays(columns, schema=self.schema)


class ParquetTable:
    def __init__(self, files: Sequence[File]) -> None:
        with ThreadPoolExecutor(16) as pool:
            footers = list(pool.map(_read_footer, files))
        try:
            schemas = [footer.schema for footer in footers]
            self.schema = pa.unify_schemas(schemas, promote_options="permissive")
        except pa.ArrowException as error:
            raise DataError(f"the files are not one table: {error}") from None
        self.int96_columns = int96_columns(footers[0].metadata)
        self.groups: list[RowGroup] = []
        self._metadata: list[pq.RowGroupMetaData] = []
        for file, (_, footer) in zip(files, footers, strict=True):
            for index in range(footer.num_row_groups):
                if (group := footer.row_group(index)).num_rows:
                    self.groups.append(
                        RowGroup(file, index, group.num_rows, footer.serialized_size)
                    )
                    self._metadata.append(group)

    def is_repetitive(self, column: str) -> bool:
        chunks = [chunk for chunk in self._chunks(column) if chunk]
        size = sum(chunk.total_uncompressed_size for chunk in chunks)
        return bool(size < _MOST_ENCODED_BYTES * sum(chunk.num_values for chunk in chunks))

    def extremes(self, column: str) -> list[tuple[Any, Any]] | None:
        """The least and the greatest stored number of each row group, if the footers tell."""
        found = []
        for chunk in self._chunks(column):
            known = chunk and chunk.statistics
            if not known or not known.has_min_max or not isinstance(known.min_raw, int | float):
                return None
            found.append((known.min_raw, known.max_raw))
        return found

    def locate(self, error: DataError) -> DataError:
        """Turns a row of the whole table into a file and a row of it."""
        if error.file is not None or error.row is None:
            return error
        before = before_file = 0
        for previous, group in zip([None, *self.groups], self.groups, strict=False):
            if previous is None or previous.file is not group.file:
                before_file = before
            before += group.rows
            if error.row <= before:
                break
        return DataError(error.message, group.file.name, error.row - before_file, error.column)

    def _chunks(self, column: str) -> Iterator[pq.ColumnChunkMetaData | None]:
        for group in self._metadata:
            chunks = map(group.column, range(group.num_columns))
            yield next((chunk for chunk in chunks if chunk.path_in_schema == column), None)


def _read_footer(file: File) -> Footer:
    with _reading(file), file.system.open_input_file(file.path) as opened:
        reader = pq.ParquetFile(opened, coerce_int96_timestamp_unit=file.int96_unit)
        return Footer(reader.schema_arrow, reader.metadata)


@contextmanager
def _reading(file: File) -> Iterator[None]:
    """An OSError is left to Spark, which tries the task again, unless it is sure to recur."""
    try:
        yield
    except (FileNotFoundError, PermissionError) as error:
        advice = "the driver and every executor must be able to read it under this name"
        cause = "there is no such file" if isinstance(error, FileNotFoundError) else "no permission"
        raise DataError(f"cannot be read: {cause}; {advice}", file.name) from None
    except pa.ArrowMemoryError:
        raise
    except (OSError, pa.ArrowException) as error:
        is_local = isinstance(file.system, pyarrow.fs.LocalFileSystem)
        if isinstance(error, OSError) and not is_local and not _is_driver():
            raise
        raise DataError(f"cannot be read: {str(error).strip()}", file.name) from None


def _is_driver() -> bool:
    from pyspark import TaskContext

    return TaskContext.get() is None
