"""Parquet files as one table: the driver reads the footers, and tasks read the row groups."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from spectre.errors import DataError
from spectre.files.finding.stores import without_credentials
from spectre.files.formats.base import PlainParquet
from spectre.files.storage import Stored
from spectre.older import VERIFYING_PAGES

_ROWS_A_READ = 1 << 17
# A text column that takes fewer bytes a row repeats itself, and is read faster as a dictionary.
_MOST_ENCODED_BYTES = 4


class RowGroup(NamedTuple):
    file: PlainParquet
    number: int
    rows: int
    footer_size: int


@dataclass(frozen=True)
class RowGroups:
    groups: Sequence[RowGroup]
    schema: pa.Schema
    """The columns to read."""
    _last_footer: dict[str, pq.FileMetaData] = field(default_factory=dict)

    def read(self, number: int, use_threads: bool = False) -> Iterator[pa.Table]:
        (file, int96_unit), index, rows, footer_size = self.groups[number]
        encoded = [each.name for each in self.schema if pa.types.is_dictionary(each.type)]
        with _reading(file), file.open() as opened:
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
                pre_buffer=file.location.is_remote,
                coerce_int96_timestamp_unit=int96_unit,
                **VERIFYING_PAGES,
            )
            for batch in reader.iter_batches(_ROWS_A_READ, [index], self.schema.names, use_threads):
                columns = [batch[each.name].cast(each.type) for each in self.schema]
                yield pa.Table.from_arrays(columns, schema=self.schema)


class ParquetTable:
    def __init__(self, files: Sequence[PlainParquet]) -> None:
        with ThreadPoolExecutor(16) as pool:
            footers = list(pool.map(_read_footer, (file.stored for file in files)))
        self.groups: list[RowGroup] = []
        self._metadata: list[pq.RowGroupMetaData] = []
        for file, footer in zip(files, footers, strict=True):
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

    def _chunks(self, column: str) -> Iterator[pq.ColumnChunkMetaData | None]:
        for group in self._metadata:
            chunks = map(group.column, range(group.num_columns))
            yield next((chunk for chunk in chunks if chunk.path_in_schema == column), None)


def _read_footer(file: Stored) -> pq.FileMetaData:
    with _reading(file), file.open() as opened:
        return pq.read_metadata(opened)


@contextmanager
def _reading(file: Stored) -> Iterator[None]:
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
        if isinstance(error, OSError) and file.location.is_remote and not _is_driver():
            raise
        cause = without_credentials(str(error)).strip()
        raise DataError(f"cannot be read: {cause}", file.name) from None


def _is_driver() -> bool:
    from pyspark import TaskContext

    return TaskContext.get() is None
