"""Avro's container files. Their records are decoded once, into Arrow's stream format."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

import pyarrow as pa

from spectre.errors import DataError
from spectre.extras import needing
from spectre.files.storage import Stored

_ROWS_AT_ONCE = 1 << 15
_TYPES = {
    "null": pa.null(), "boolean": pa.bool_(), "int": pa.int32(), "long": pa.int64(),
    "float": pa.float32(), "double": pa.float64(), "bytes": pa.binary(), "fixed": pa.binary(),
    "string": pa.string(), "enum": pa.string(),
}  # fmt: skip
_LOGICAL_TYPES = {
    "date": pa.date32(), "time-millis": pa.time32("ms"), "time-micros": pa.time64("us"),
    **{
        f"{prefix}timestamp-{name}": pa.timestamp(unit, zone)
        for prefix, zone in (("", "UTC"), ("local-", None))
        for name, unit in (("millis", "ms"), ("micros", "us"), ("nanos", "ns"))
    },
}  # fmt: skip


def avro_as_arrow(stored: Stored) -> Iterator[bytes]:
    with needing("avro", "an Avro file"):
        import fastavro
    with stored.open() as stream:
        try:
            records = fastavro.reader(stream)
            record = _arrow_type(json.loads(records.metadata["avro.schema"]), {})
            if not pa.types.is_struct(record):
                raise ValueError("its values are no records")
            schema = pa.schema(record)
            yield schema.serialize().to_pybytes()
            while rows := list(islice(records, _ROWS_AT_ONCE)):
                yield _as_batch(rows, schema).serialize().to_pybytes()
        except (ValueError, LookupError, TypeError, EOFError, StopIteration) as error:
            raise DataError(f"this Avro file cannot be read: {error}", stored.name) from None


def _as_batch(rows: list[Any], schema: pa.Schema) -> pa.RecordBatch:
    try:
        return pa.RecordBatch.from_pylist(rows, schema)
    except pa.ArrowTypeError:
        record = pa.struct(schema)
        return pa.RecordBatch.from_pylist([_with_texts(row, record) for row in rows], schema)


def _with_texts(value: Any, type: pa.DataType) -> Any:
    """A UUID, and a value of a union of unlike types."""
    if value is None or isinstance(value, str):
        return value
    if type == pa.string():
        return (
            json.dumps(value, default=str) if isinstance(value, dict | list | bool) else str(value)
        )
    if pa.types.is_struct(type):
        return {field.name: _with_texts(value[field.name], field.type) for field in type}
    if pa.types.is_map(type):
        return {key: _with_texts(each, type.item_type) for key, each in value.items()}
    return [_with_texts(x, type.value_type) for x in value] if pa.types.is_list(type) else value


def _arrow_type(avro: Any, named: dict[str, pa.DataType]) -> pa.DataType:
    if isinstance(avro, list):
        choices = {_arrow_type(each, named) for each in avro} - {pa.null()}
        if len(choices) > 1 and all(
            pa.types.is_integer(x) or pa.types.is_floating(x) for x in choices
        ):
            return pa.int64() if all(map(pa.types.is_integer, choices)) else pa.float64()
        return pa.string() if len(choices) > 1 else next(iter(choices), pa.null())
    if isinstance(avro, str):  # A record that holds itself becomes JSON text there.
        return _TYPES.get(avro, named.get(avro.rpartition(".")[2], pa.string()))
    kind, logical = avro["type"], avro.get("logicalType")
    if logical == "decimal":
        make = pa.decimal128 if avro["precision"] <= 38 else pa.decimal256
        type = make(avro["precision"], avro.get("scale", 0))
    elif logical in _LOGICAL_TYPES:
        type = _LOGICAL_TYPES[logical]
    elif kind == "record":
        type = pa.struct([(x["name"], _arrow_type(x["type"], named)) for x in avro["fields"]])
    elif kind == "array":
        type = pa.list_(_arrow_type(avro["items"], named))
    elif kind == "map":
        type = pa.map_(pa.string(), _arrow_type(avro["values"], named))
    else:
        type = _arrow_type(kind, named)
    if "name" in avro:
        named[avro["name"].rpartition(".")[2]] = type
    return type
