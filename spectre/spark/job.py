"""What every task of a run is told."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import pyarrow as pa

from spectre.engine.execution import Engine, Strategy
from spectre.engine.results import output_schema
from spectre.errors import DataError
from spectre.query import Query, compiled_of
from spectre.spark.layouts import conformed, plain_schema
from spectre.spark.parcels import Parcel, pack


@dataclass(frozen=True)
class Sizes:
    """In rows, unless named otherwise. None changes a result, and tests make them tiny."""

    block: int = 1 << 18
    block_bytes: int = 16 << 20
    samples: int = 64
    """Of each block."""
    lane: int = 1 << 21
    """What one task holds at once: a bucket of keys, or its share of a stream to sort."""
    lane_bytes: int = 64 << 20
    least_range: int = 1 << 16
    most_range: int = 1 << 25
    warm_up: int = 1 << 15
    first_leg: int = 1 << 16
    leg: int = 1 << 20
    driver_bytes: int = 16 << 20
    """Of the results of one pass."""


SIZES = Sizes()


@dataclass(frozen=True)
class Job:
    query: Query
    schema: pa.Schema
    """Of the whole input, though tasks see only `columns`."""
    ranges: int | None = None
    workers: int | None = None
    strategy: Strategy = "auto"
    convert: Callable[[pa.Table], pa.Table] | None = None
    """For the output, where it goes."""
    sizes: Sizes = SIZES

    @property
    def engine(self) -> Engine:
        return compiled_of(self.query).engine(self.schema)

    @property
    def columns(self) -> list[str]:
        """Those that the query needs, or else a narrow one, which counts the rows."""
        narrowest = min(self.schema, key=lambda field: _width(field.type))
        return compiled_of(self.query).columns(self.schema) or [narrowest.name]

    @property
    def output_schema(self) -> pa.Schema:
        return plain_schema(output_schema(self.engine.plan))

    @property
    def position(self) -> str:
        """The column in which rows that were moved keep their number in the input."""
        return "#" * (1 + max(map(len, self.schema.names)))

    def output(self, matches: pa.Table, note: object = None) -> Iterator[Parcel]:
        matches = conformed(matches, self.output_schema)
        for part in self.cut(self.convert(matches) if self.convert else matches):
            yield Parcel(note, pack(part.combine_chunks(), "zstd"), is_result=True)

    def cut(self, table: pa.Table) -> Iterator[pa.Table]:
        """Into blocks of even size."""
        rows = table.num_rows
        share = max(rows / self.sizes.block, table.nbytes / self.sizes.block_bytes)
        step = max(1, math.ceil(rows / max(1, math.ceil(share))))
        return (table.slice(start, step) for start in range(0, rows, step))


@contextmanager
def locating(input_row: Callable[[int], int]) -> Iterator[None]:
    """Turns the row of a table, in an error, into that of the input. Both count from 0."""
    try:
        yield
    except DataError as error:
        if error.row is None or error.file is not None:
            raise
        row = input_row(error.row - 1) + 1
        raise DataError(error.message, None, row, error.column) from error.__cause__


def _width(arrow: pa.DataType) -> float:
    return arrow.bit_width if pa.types.is_primitive(arrow) and arrow != pa.null() else math.inf
