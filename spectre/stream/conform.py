"""Fits a batch to a stream's schema, where that loses nothing."""

from __future__ import annotations

import pyarrow as pa

from spectre.engine.arrow import as_table, cast_column
from spectre.errors import DataError
from spectre.language import types
from spectre.language.inputs import decoded_column


def conform(data: object, schema: pa.Schema) -> pa.Table | pa.RecordBatch:
    """Data frames infer their types anew for each batch, so these differ for no deeper reason."""
    events = data if isinstance(data, pa.RecordBatch) else as_table(data)
    if events.schema.equals(schema):
        return events
    table = as_table(events)
    return pa.Table.from_arrays([_column(table, field) for field in schema], schema=schema)


def _column(table: pa.Table, field: pa.Field) -> pa.ChunkedArray:
    if table.num_rows == 0:
        return pa.chunked_array([], field.type)
    if (count := table.schema.names.count(field.name)) != 1:
        fault = "the batch lacks this column" if count == 0 else "the batch has this column twice"
        raise DataError(f"{fault} of the stream's schema", column=field.name)
    column = table.column(field.name)
    if column.type == field.type:
        return column
    if column.null_count == len(column):
        return pa.chunked_array([pa.nulls(len(column), field.type)])
    mismatch = f"the stream's schema has {field.type}, and the batch {column.type}"
    given, wanted = types.type_of(column.type), types.type_of(field.type)
    are_numbers = given.family in types.NUMERIC and wanted.family in types.NUMERIC
    if not (are_numbers or given.family == wanted.family) or bool(given.zone) != bool(wanted.zone):
        raise DataError(mismatch, column=field.name)
    try:
        values = cast_column(column, field.type)
        if are_numbers and not _is_kept(decoded_column(column), values):
            raise DataError(f"{mismatch}, with values that would be rounded", column=field.name)
        return values
    except pa.ArrowException as error:
        raise DataError(f"{mismatch}, which does not fit: {error}", column=field.name) from None


def _is_kept(given: pa.ChunkedArray, cast: pa.ChunkedArray) -> bool:
    import pyarrow.compute as pc

    is_nan = pc.not_equal(given, given)
    return bool(pc.all(pc.or_(pc.equal(cast_column(cast, given.type), given), is_nan)).as_py())
