"""What every format offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import pyarrow as pa

from spectre.errors import DataError
from spectre.files.places import LineError
from spectre.files.storage import Stored
from spectre.files.values.text import Origin
from spectre.files.values.zones import FieldPath

BATCH_SIZE = 1 << 18


class PlainParquet(NamedTuple):
    """All that it takes to read a Parquet file, in any process."""

    stored: Stored
    int96_unit: str
    """Nanoseconds would wrap around outside the years 1677 to 2262."""


class InputFile(ABC):
    name: str
    schema: pa.Schema
    """As stored: a column that is not `Origin.TYPED` holds strings."""
    delimiter: str | None = None
    int96_fields: Collection[FieldPath] = ()
    """Spark and Hive write their instants in that type, and Arrow reads it without a zone."""

    @abstractmethod
    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        """Every row, in order. Each call starts again."""

    def origin(self, column: str) -> Origin:
        return Origin.TYPED

    def as_parquet(self, columns: Sequence[str]) -> PlainParquet | None:
        """A file whose row groups hold just these rows, with these columns under these names."""
        return None

    def line_of(self, row: int) -> int | None:
        """The line on which a row begins. Both count from 1."""
        return None

    @cached_property
    def num_rows(self) -> int:
        return sum(map(len, self.batches(self.schema.names[:1])))

    def error(self, message: str, row: int, column: str | None) -> DataError:
        line = self.line_of(row)
        if line is None:
            return DataError(message, self.name, row, column)
        return LineError(message, self.name, line, column, row)
