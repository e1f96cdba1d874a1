"""Puts an input in order that memory cannot hold. DuckDB sorts it, in temporary files."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyarrow as pa

from spectre.engine.arrow import cast_table, readable
from spectre.errors import DataError, at_row
from spectre.extras import needing
from spectre.files.memory import usable_memory
from spectre.language.inputs import decoded_column
from spectre.language.plan import Plan, SortKey
from spectre.stream.clock import has_clock

_ROWS_A_BATCH = 1 << 17
_LEAST_MEMORY = 256 << 20


class Sorted:
    """By time if the query has a clock, and otherwise by key. Ties keep the input's order."""

    def __init__(self, plan: Plan, batches: pa.RecordBatchReader, cleanup: ExitStack) -> None:
        with needing(
            "duckdb", "an unordered input that is too large for memory, without --master,"
        ):
            import duckdb
        self._batches, self._error = batches, duckdb.Error
        self._failure: BaseException | None = None
        self._keys = [*([] if has_clock(plan) else map(SortKey, plan.partition_by)), *plan.order_by]
        folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="spectre-"))
        self._rows = Path(folder, "rows")
        share = max(usable_memory() // 3, _LEAST_MEMORY)
        settings = {"temp_directory": folder, "memory_limit": f"{share}B"}
        self._connection = cleanup.enter_context(duckdb.connect(config=dict(settings)))

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        schema, width = self._batches.schema, len(self._batches.schema)
        keyed = self._keyed(schema.empty_table(), 0).schema
        self._connection.register(
            "events", pa.RecordBatchReader.from_batches(keyed, self._all_keyed())
        )
        keys = (
            f"c{at} {'DESC' if key.descending else 'ASC'} "
            f"NULLS {'FIRST' if key.nulls_first else 'LAST'}"
            for at, key in enumerate(self._keys, width + 1)
        )
        columns, order = ", ".join(keyed.names[: width + 1]), ", ".join([*keys, f"c{width}"])
        try:
            rows = self._connection.sql(f"SELECT {columns} FROM events ORDER BY {order}")
            with self._rows.open("wb", buffering=0) as numbers:
                for batch in pa.RecordBatchReader.from_stream(rows):
                    numbers.write(batch[width].to_numpy().tobytes())
                    yield from cast_table(pa.table(batch).remove_column(width), schema).to_batches(
                        _ROWS_A_BATCH
                    )
        except (self._error, OSError) as error:
            raise self._failure or DataError(f"the input cannot be sorted: {error}") from None

    @property
    def has_begun(self) -> bool:
        return self._failure is None and self._rows.exists()

    def input_row(self, row: int) -> int:
        """Of a row that has come out. Both count from 1."""
        return int(np.fromfile(self._rows, np.int64, 1, offset=8 * (row - 1))[0]) + 1

    def _all_keyed(self) -> Iterator[pa.RecordBatch]:
        first = 0
        try:
            for batch in self._batches:
                yield from self._keyed(pa.Table.from_batches([batch]), first).to_batches()
                first += len(batch)
        except Exception as error:  # DuckDB would keep only its text.
            self._failure = error
            raise

    def _keyed(self, events: pa.Table, first: int) -> pa.Table:
        try:
            keys = [readable(decoded_column(key.input.read(events))) for key in self._keys]
        except DataError as error:
            raise at_row(error, error.row and first + error.row) from error.__cause__
        columns = [
            *map(_as_stored, events.columns),
            pa.array(np.arange(first, first + len(events))),
            *map(_as_stored, keys),
        ]
        return pa.table(columns, names=[f"c{at}" for at in range(len(columns))])


def _as_stored(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """DuckDB would round some times."""
    column = decoded_column(column)
    is_wide_time = pa.types.is_temporal(column.type) and column.type.bit_width == 64
    return column.cast(pa.int64()) if is_wide_time else column
