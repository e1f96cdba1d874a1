"""A file under `name=value` folders, which stand for columns that the file itself lacks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import pyarrow as pa

from spectre.files.formats.base import InputFile
from spectre.files.values.text import Origin


class PartitionedFile(InputFile):
    def __init__(self, file: InputFile, partitions: Mapping[str, str | None]) -> None:
        self._file = file
        self._values = {
            name: pa.scalar(value, pa.string())
            for name, value in partitions.items()
            if name not in file.schema.names
        }
        self.name = file.name
        self.schema = pa.schema([*file.schema, *((name, pa.string()) for name in self._values)])

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        stored = [name for name in columns if name not in self._values]
        for batch in self._file.batches(stored or self._file.schema.names[:1]):
            for name, value in self._values.items():
                batch = batch.append_column(name, pa.repeat(value, len(batch)))
            yield batch.select(columns)

    def origin(self, column: str) -> Origin:
        return Origin.BARE if column in self._values else self._file.origin(column)

    def line_of(self, row: int) -> int | None:
        return self._file.line_of(row)
