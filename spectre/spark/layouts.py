"""Arrow's plain layouts, in which a slice of a table is no larger than its rows."""

from __future__ import annotations

from collections.abc import Callable

import pyarrow as pa

from spectre.language.inputs import decoded_column
from spectre.language.types import decoded

_VIEWED = {pa.string_view(): pa.string(), pa.binary_view(): pa.binary()}


def mapped(arrow: pa.DataType, leaf: Callable[[pa.DataType], pa.DataType]) -> pa.DataType:
    """Without encodings, and with `leaf` applied to the types inside lists, maps and structs."""
    arrow = decoded(arrow)
    fields = [arrow.field(i) for i in range(arrow.num_fields)]
    fields = [field.with_type(mapped(field.type, leaf)) for field in fields]
    if pa.types.is_struct(arrow):
        return pa.struct(fields)
    if pa.types.is_map(arrow):
        return pa.map_(*fields[0].type)
    if pa.types.is_list(arrow):
        return pa.list_(fields[0])
    return leaf(arrow)


def plain_schema(schema: pa.Schema) -> pa.Schema:
    return pa.schema(
        (field.name, mapped(field.type, lambda leaf: _VIEWED.get(leaf, leaf))) for field in schema
    )


def conformed(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """The columns, by position, in the types and under the names of `schema`."""
    columns = [
        column if column.type == field.type else decoded_column(column).cast(field.type)
        for column, field in zip(table.columns, schema, strict=True)
    ]
    return pa.Table.from_arrays(columns, schema=schema)
