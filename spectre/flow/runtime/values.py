"""Values on their way between Arrow and a user's Python."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from decimal import Decimal
from itertools import islice
from numbers import Number
from typing import Any

import pyarrow as pa
from pyspark.sql.types import DataType, StructType

from spectre.errors import DataError
from spectre.spark.tables import mapped
from spectre.spark.versions import arrow_type

_ROWS_A_BATCH = 8192
_IMMUTABLE = (type(None), int, float, str, bytes, Decimal, dt.date, dt.timedelta)


def as_values(array: pa.Array) -> list[Any]:
    """With instants in UTC: within any other zone, Python compares and subtracts by the wall."""

    def in_utc(leaf: pa.DataType) -> pa.DataType:
        return pa.timestamp(leaf.unit, "UTC") if getattr(leaf, "tz", None) else leaf

    return list(array.cast(mapped(array.type, in_utc)).to_pylist())


def in_utc(value: Any) -> Any:
    """As `as_values`, for one that Spark has made already."""
    if isinstance(value, dict):
        return {name: in_utc(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(in_utc, value))
    return (
        value.astimezone(dt.timezone.utc)
        if isinstance(value, dt.datetime) and value.tzinfo
        else value
    )


def settled(value: Any) -> Any:
    """A user's code may go on to change what it gave."""
    if isinstance(value, Iterator):
        return list(map(settled, value))
    return value if isinstance(value, _IMMUTABLE) else deepcopy(value)


def in_order(row: object, names: Sequence[str]) -> list[Any]:
    """The values of a row that a user's function gave."""
    if not isinstance(row, Mapping) or row.keys() != set(names):
        raise DataError(f"your function gave {row!r}, and not a dict of {', '.join(names)}")
    return [settled(row[name]) for name in names]


def as_array(values: Sequence[Any], spark_type: DataType, name: str) -> pa.Array:
    arrow = arrow_type(spark_type, "UTC")
    try:
        array = pa.array(values, arrow)
        if "int" in str(arrow) and any(_loses_fraction(value, arrow) for value in values):
            raise ValueError("it has a fraction")
        return array
    except (pa.ArrowException, ValueError, TypeError, OverflowError) as error:
        message = f"a value is no {spark_type.simpleString()}: {error}"
        raise DataError(message, column=name) from None


def _loses_fraction(value: Any, arrow: pa.DataType) -> bool:
    """Arrow cuts it off without a word. The value has the shape of the type."""
    if value is None or isinstance(value, int):
        return False
    if pa.types.is_map(arrow):
        pairs = value.items() if isinstance(value, Mapping) else value
        return any(_loses_fraction(pair, arrow.field(0).type) for pair in pairs)
    if pa.types.is_struct(arrow):
        items = [value.get(x.name) for x in arrow] if isinstance(value, Mapping) else value
        return any(map(_loses_fraction, items, (field.type for field in arrow)))
    if pa.types.is_list(arrow):
        return any(_loses_fraction(item, arrow.value_type) for item in value)
    number: Any = value
    return bool(pa.types.is_integer(arrow) and isinstance(value, Number) and number != int(number))


def as_batch(rows: Sequence[Sequence[Any]], schema: StructType) -> pa.RecordBatch:
    arrays = [
        as_array([row[index] for row in rows], field.dataType, field.name)
        for index, field in enumerate(schema)
    ]
    return pa.record_batch(arrays, names=schema.names)


def as_batches(rows: Iterator[Sequence[Any]], schema: StructType) -> Iterator[pa.RecordBatch]:
    while some := list(islice(rows, _ROWS_A_BATCH)):
        yield as_batch(some, schema)
