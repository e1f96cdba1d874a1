"""Builds the output table from the buffers that the core fills."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pyarrow as pa

from spectre.engine.arrow import fetch, row_numbers
from spectre.errors import DataError
from spectre.language.expressions import Kind
from spectre.language.plan import Output, Plan
from spectre.language.types import type_of

if TYPE_CHECKING:
    from spectre._core import Batches, BuiltColumn

ROWS_WORTH_THREADS = 50_000


def output_schema(plan: Plan) -> pa.Schema:
    return schema_of((plan.result or plan).outputs)


def schema_of(outputs: Sequence[Output]) -> pa.Schema:
    return pa.schema([(output.name, output.type) for output in outputs])


def build_table(
    plan: Plan,
    events: pa.Table,
    batches: Batches,
    workers: int = 1,
) -> pa.Table:
    own_rows = [row_numbers(rows) for rows, _ in batches]
    parts = parts_of_outputs(plan, batches)

    def build(output: Output, parts: tuple[BuiltColumn, ...]) -> pa.ChunkedArray:
        if output.value is not None:
            return measure_column(output, events, parts)
        assert output.source is not None
        return _fetch_parts(output.source.read(events), own_rows)

    if workers == 1 or sum(map(len, own_rows)) < ROWS_WORTH_THREADS:
        columns = list(map(build, plan.outputs, parts))
    else:
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(workers) as threads:
            columns = list(threads.map(build, plan.outputs, parts))
    return pa.Table.from_arrays(columns, schema=schema_of(plan.outputs))


def parts_of_outputs(plan: Plan, batches: Batches) -> list[tuple[BuiltColumn, ...]]:
    """For each output, what each batch has of it."""
    measures = iter(zip(*(columns for _, columns in batches), strict=True))
    return [() if output.value is None else next(measures, ()) for output in plan.outputs]


def _fetch_parts(column: pa.ChunkedArray, rows: list[pa.Array]) -> pa.ChunkedArray:
    if column.num_chunks == 1 and len(rows) > 1 and pa.types.is_primitive(column.type):
        return pa.chunked_array([fetch(column, part).chunk(0) for part in rows])
    joined = rows[0] if len(rows) == 1 else pa.chunked_array(rows, pa.int64()).combine_chunks()
    return fetch(column, joined)


def measure_column(
    output: Output, events: pa.Table, parts: tuple[BuiltColumn, ...]
) -> pa.ChunkedArray:
    assert output.value is not None
    if output.source is None:
        try:
            return pa.chunked_array([built_array(part, output.type) for part in parts], output.type)
        except pa.ArrowInvalid as error:
            raise DataError(f"the measure {output.name} does not fit its type: {error}") from None
    source = output.source.read(events)
    if output.value.kind is not Kind.LIST:
        return _fetch_parts(source, [built_array(part, pa.int64()) for part in parts])
    lists = []
    for part in parts:
        rows = built_array(part, pa.list_(pa.int64()))
        items = fetch(source, rows.values).combine_chunks()
        lists.append(
            pa.ListArray.from_arrays(rows.offsets, items, output.type, mask=rows.is_null())
        )
    return pa.chunked_array(lists, output.type)


def built_array(built: BuiltColumn, arrow: pa.DataType) -> pa.Array:
    length, nulls, *buffers, parts = built
    validity, values, offsets = map(pa.py_buffer, buffers)

    def typed(stored: pa.DataType, *data: pa.Buffer, children: pa.Array = None) -> pa.Array:
        bitmap = validity if nulls else None
        return pa.Array.from_buffers(stored, length, [bitmap, *data], nulls, children=children)

    if nulls == length:
        return pa.nulls(length, arrow)
    if pa.types.is_struct(arrow):
        return typed(
            arrow, children=[built_array(x, y.type) for x, y in zip(parts, arrow, strict=True)]
        )
    if pa.types.is_map(arrow):
        ends = pa.Array.from_buffers(pa.int64(), length + 1, [None, offsets]).cast(pa.int32())
        return typed(
            arrow, ends.buffers()[1], children=[built_array(parts[0], arrow.field(0).type)]
        )
    if parts:
        child = built_array(parts[0], arrow.value_type)
        return typed(pa.large_list(arrow.value_type), offsets, children=[child]).cast(arrow)
    kind = type_of(arrow).kind
    if pa.types.is_fixed_size_binary(arrow) and kind is Kind.TEXT:  # pyarrow 14 has no such cast.
        padded = typed(pa.large_binary(), offsets, values).fill_null(bytes(arrow.byte_width))
        return typed(arrow, padded.buffers()[2])
    if kind is Kind.TEXT:
        return typed(pa.large_binary(), offsets, values).cast(arrow)
    if kind is Kind.WIDE and not pa.types.is_decimal(arrow):
        return typed(pa.decimal128(38), values).cast(arrow)
    if kind in (Kind.BOOL, Kind.WIDE) or arrow.bit_width == 64:
        return typed(arrow, values)
    if kind is Kind.FLOAT:
        return typed(pa.float64(), values).cast(arrow)
    narrow = arrow if pa.types.is_integer(arrow) else pa.int32()
    return typed(pa.int64(), values).cast(narrow).view(arrow)
