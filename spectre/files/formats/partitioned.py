"""A file under `name=value` folders, which stand for columns that the file itself lacks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import pyarrow as pa

from spectre.errors import DataError
from spectre.files.formats.base import InputFile, PlainParquet
from spectre.files.values.text import BLANKS, MISSING, Origin


class PartitionedFile(InputFile):
    def __init__(
        self, file: InputFile, partitions: Mapping[str, str | None], *, is_text: bool = False
    ) -> None:
        self._file, self._is_text = file, is_text
        self._values = {
            name: pa.scalar(value, pa.string())
            for name, value in partitions.items()
            if name not in file.schema.names
        }
        self.name, self.delimiter = file.name, file.delimiter
        self.int96_fields = file.int96_fields
        self.schema = pa.schema([*file.schema, *((name, pa.string()) for name in self._values)])

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        stored = [name for name in columns if name not in self._values]
        for batch in self._file.batches(stored or self._file.schema.names[:1]):
            repeated = [pa.repeat(value, len(batch)) for value in self._values.values()]
            names = [*batch.schema.names, *self._values]
            yield pa.record_batch([*batch.columns, *repeated], names=names).select(columns)

    def origin(self, column: str) -> Origin:
        if column not in self._values:
            return self._file.origin(column)
        # Unlike a cell of CSV, a folder's name is exact: ` a`, `a` and `NA` are three keys.
        value = self._values[column].as_py()
        is_exact = value is not None and (value in MISSING or value != value.strip(BLANKS))
        return Origin.TYPED if is_exact or self._is_text else Origin.BARE

    def as_parquet(self, columns: Sequence[str]) -> PlainParquet | None:
        return None if self._values.keys() & columns else self._file.as_parquet(columns)

    def error(self, message: str, row: int, column: str | None) -> DataError:
        return self._file.error(message, row, column)

    @cached_property
    def num_rows(self) -> int:
        return self._file.num_rows
