"""Arrow data on its way into the core, and rows of any type fetched from it."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from itertools import pairwise
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from spectre.errors import DataError
from spectre.language import types
from spectre.language.expressions import Kind
from spectre.language.inputs import decoded_column
from spectre.language.origins import joint_schema, of_source
from spectre.older import as_arrow, as_float32, unviewed

if TYPE_CHECKING:
    from spectre._core import Bytes

_MOST_JOINED_BYTES = 1 << 30


def as_events(data: object) -> pa.Table:
    """Of a table, or of a mapping from the names of sources to their tables."""
    if not _is_of_sources(data):
        return as_table(data)
    tables = {name: as_table(each) for name, each in data.items()}
    schema = joint_schema({name: table.schema for name, table in tables.items()})
    parts = (of_source(table, name, schema).select(schema.names) for name, table in tables.items())
    return pa.concat_tables(cast_table(part, schema) for part in parts)


def _is_of_sources(data: object) -> TypeGuard[Mapping[str, object]]:
    """A mapping of columns is not."""

    def is_table(each: object) -> bool:
        return isinstance(each, pa.Schema) or hasattr(each, "columns")

    return isinstance(data, Mapping) and bool(data) and all(map(is_table, data.values()))


def as_table(data: object) -> pa.Table:
    """Without a copy, where the data is Arrow's already."""
    if isinstance(data, pa.Table):
        return data
    speaks_arrow = hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__")
    pandas = sys.modules.get("pandas")  # It has the interface only from 2.2 on.
    frame: Any = data if pandas and isinstance(data, pandas.DataFrame) else None
    if (frame is None and not speaks_arrow) or isinstance(data, type):
        raise DataError(
            f"a {type(data).__name__} is no table: pass a pyarrow, pandas, Polars or DuckDB table, "
            "or anything else that has the Arrow PyCapsule interface"
        )
    try:
        if frame is not None:
            # Left to pyarrow, whether the index is a column depends on its values.
            is_named = any(name is not None and name not in frame for name in frame.index.names)
            return pa.Table.from_pandas(frame, preserve_index=is_named)
        return as_arrow(data)
    except (pa.ArrowException, TypeError, ValueError, OverflowError) as error:
        raise DataError(f"the data cannot be read as an Arrow table: {error}") from error


def as_schema(given: object) -> pa.Schema:
    """Of a schema or of data. A reader, which can be read only once, is left unread."""
    if _is_of_sources(given):
        return joint_schema({name: as_schema(each) for name, each in given.items()})
    if isinstance(own := getattr(given, "schema", given), pa.Schema):
        return own
    if not hasattr(given, "__arrow_c_schema__") or hasattr(given, "__arrow_c_array__"):
        return as_table(given).schema
    try:
        return pa.schema(given)
    except (pa.ArrowException, TypeError) as error:
        raise DataError(f"a {type(given).__name__} is no schema of a table: {error}") from error


def table_at_hand(given: object) -> pa.Table | None:
    """`None` for a schema, and for a reader, which can be read only once."""
    if isinstance(given, pa.Table | pa.RecordBatch):
        return as_table(given)
    if _is_of_sources(given):
        return None
    has_schema = isinstance(getattr(given, "schema", None), pa.Schema)
    return None if has_schema or hasattr(given, "__arrow_c_schema__") else as_table(given)


def cast_table(table: pa.Table, schema: pa.Schema, *, safe: bool = True) -> pa.Table:
    """The columns, by position, in the types and under the names of `schema`."""
    pairs = zip(table.columns, schema.types, strict=True)
    columns = [cast_column(column, wanted, safe=safe) for column, wanted in pairs]
    return pa.Table.from_arrays(columns, schema=schema)


def cast_column(
    column: pa.ChunkedArray, wanted: pa.DataType, *, safe: bool = True
) -> pa.ChunkedArray:
    """Unlike Arrow's cast, also out of any encoding, and into a dictionary."""
    if column.type == wanted:
        return column
    values = decoded_column(column)
    values = as_float32(values) if pa.types.is_float16(values.type) else values
    values = values.cast(types.decoded(wanted), safe=safe)
    return (values.dictionary_encode() if pa.types.is_dictionary(wanted) else values).cast(wanted)


def readable(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """The column itself, unless it has one of the rare layouts that the core does not read."""
    is_text = types.type_of(column.type).kind is Kind.TEXT
    if pa.types.is_dictionary(column.type) and is_text and not _is_encoded(column.type.value_type):
        return column
    if _is_encoded(column.type):
        column = decoded_column(column)
    if pa.types.is_float16(column.type):
        return as_float32(column)
    if pa.types.is_decimal(column.type) and not pa.types.is_decimal128(column.type):
        return column.cast(pa.decimal128(types.MAX_DIGITS, column.type.scale))
    return column


def to_ipc(table: pa.Table, compression: str | None = None) -> bytes:
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression=compression, use_threads=False)
    with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue())


def from_ipc(stored: bytes | memoryview) -> pa.Table:
    return pa.ipc.open_stream(stored, options=pa.ipc.IpcReadOptions(use_threads=False)).read_all()


def take(table: pa.Table, rows: npt.ArrayLike) -> pa.Table:
    """`table.take(rows)`, for every type."""
    indices = pa.array(rows, pa.int64())
    return pa.Table.from_arrays([fetch(c, indices) for c in table.columns], schema=table.schema)


def fetch(column: pa.ChunkedArray, rows: pa.Array) -> pa.ChunkedArray:
    """`column.take(rows)`, for every type, and without joining the chunks for a few rows."""
    if pa.types.is_run_end_encoded(column.type):
        import pyarrow.compute as pc

        values = fetch(decoded_column(column), rows)
        return pc.run_end_encode(values, run_end_type=column.type.run_end_type)
    if (plain := _without_views(column.type)) != column.type:
        return fetch(column.cast(plain), rows).cast(column.type)
    if pa.types.is_interval(column.type):  # pyarrow 14 would take only NULLs.
        stored = pa.binary(column.type.bit_width // 8)
        return _viewed(fetch(_viewed(column, stored), rows), column.type)
    if column.num_chunks == 0:
        return pa.chunked_array([pa.nulls(len(rows), column.type)])
    if column.num_chunks == 1:
        return pa.chunked_array([column.chunk(0).take(rows)])
    if (
        not pa.types.is_primitive(column.type)
        and column.get_total_buffer_size() > _MOST_JOINED_BYTES
    ):
        return _fetch_unjoined(column, rows)
    return column.take(rows) if len(column) < 1 << 16 else _fetch_by_chunk(column, rows)


def _fetch_unjoined(column: pa.ChunkedArray, rows: pa.Array) -> pa.ChunkedArray:
    """Arrow's `take` joins the chunks, whose offsets would overflow. So might one of the result."""
    starts, step = np.cumsum([0, *map(len, column.chunks)]), len(rows) or 1
    size = max(1, column.get_total_buffer_size())
    step = min(step, max(1, len(column) * _MOST_JOINED_BYTES // (4 * size)))
    parts = []
    for own in (rows.slice(start, step) for start in range(0, len(rows), step)):
        numbers = _numbers_in(own)
        order = np.argsort(numbers, kind="stable")
        cuts = np.searchsorted(numbers[order], starts)
        pieces = zip(column.chunks, starts, cuts, cuts[1:], strict=False)
        taken = [
            chunk.take(row_numbers(numbers[order[a:b]] - first))
            for chunk, first, a, b in pieces
            if b > a
        ]
        parts.append(pa.concat_arrays(taken).take(_missing_like(own, np.argsort(order))))
    return pa.chunked_array(parts, column.type)


def _fetch_by_chunk(column: pa.ChunkedArray, rows: pa.Array) -> pa.ChunkedArray:
    numbers = _numbers_in(rows)
    starts = np.cumsum([0, *map(len, column.chunks)])
    chunk_of = np.searchsorted(starts, numbers, side="right") - 1
    cuts = [0, *(np.flatnonzero(np.diff(chunk_of)) + 1).tolist(), len(rows)]
    if len(rows) == 0 or len(column) == 0 or len(cuts) > len(column) // 4096:
        is_sparse = 0 < len(rows) < len(column) // 64
        return _fetch_unjoined(column, rows) if is_sparse else column.take(rows)
    local = _missing_like(rows, numbers - starts[chunk_of])
    taken = [column.chunk(chunk_of[a]).take(local[a:b]) for a, b in pairwise(cuts)]
    return pa.chunked_array(taken, column.type)


def row_numbers(rows: Bytes | npt.NDArray[np.int64]) -> pa.Array:
    """Not through `pa.array`, which imports pandas: that takes longer than a small query."""
    buffer = pa.py_buffer(rows)
    return pa.Array.from_buffers(pa.int64(), buffer.size // 8, [None, buffer])


def _numbers_in(rows: pa.Array) -> npt.NDArray[np.int64]:
    """0 for NULL. `to_numpy` would import pandas too."""
    whole = (rows.fill_null(0) if rows.null_count else rows).cast(pa.int64())
    return np.frombuffer(whole.buffers()[1] or b"", np.int64, len(whole), 8 * whole.offset)


def _missing_like(rows: pa.Array, numbers: npt.NDArray[np.int64]) -> pa.Array:
    if not rows.null_count:
        return row_numbers(numbers)
    return pa.array(numbers, mask=rows.is_null().to_numpy(zero_copy_only=False))


def _viewed(column: pa.ChunkedArray, arrow: pa.DataType) -> pa.ChunkedArray:
    return pa.chunked_array([chunk.view(arrow) for chunk in column.chunks], arrow)


def _is_encoded(arrow: pa.DataType) -> bool:
    return bool(pa.types.is_dictionary(arrow) or pa.types.is_run_end_encoded(arrow))


def _without_views(arrow: pa.DataType) -> pa.DataType:
    """pyarrow cannot take from string and binary views, however deep they lie."""
    if unviewed(arrow) != arrow:
        return pa.large_string() if unviewed(arrow) == pa.string() else pa.large_binary()
    fields = [arrow.field(i) for i in range(arrow.num_fields)]
    plain = [field.with_type(_without_views(field.type)) for field in fields]
    if plain == fields:
        return arrow
    if pa.types.is_struct(arrow):
        return pa.struct(plain)
    if pa.types.is_map(arrow):
        return pa.map_(*plain[0].type)
    if pa.types.is_fixed_size_list(arrow):
        return pa.list_(plain[0], arrow.list_size)
    is_list = pa.types.is_list(arrow) or pa.types.is_large_list(arrow)
    return pa.large_list(plain[0]) if is_list else arrow
