"""A file under `name=value` folders, which stand for columns that the file itself lacks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import pyarrow as pa

from spectre.files.formats.base import InputFile
from spectre.files.values.text import BLANKS, MISSING, Origin


class PartitionedFile(InputFile):
    def __init__(self, file: InputFile, partitions: Mapping[str, str | None]) -> None:
        self._file = file
        self._values = {
            name: pa.scalar(value, pa.string())
            for name, value in partitions.items()
            if name not in file.schema.names
        }
        self.name, self.delimiter = file.name, file.delimiter
        self.int96_columns = file.int96_columns
        self.schema = pa.schema([*file.schema, *((name, pa.string()) for name in self._values)])

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        stored = [name for name in columns if name not in self._values]
        for batch in self._file.batches(stored or self._file.schema.names[:1]):
            for name, value in self._values.items():
                batch = batch.append_column(name, pa.repeat(value, len(batch)))
            yield batch.select(columns)

    def origin(self, column: str) -> Origin:
        if column not in self._values:
            return self._file.origin(column)
        # Unlike a cell of CSV, a folder's name is exact: ` a`, `a` and `NA` are three keys.
        value = self._values[column].as_py()
        is_exact = value is not None and (value in MISSING or value != value.strip(BLANKS))
        return Origin.TYPED if is_exact else Origin.BARE

    def line_of(self, row: int) -> int | None:
        return self._file.line_of(row)
