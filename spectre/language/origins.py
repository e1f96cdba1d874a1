"""Events of several sources as one table: the columns of all, and one that names the source."""

from __future__ import annotations

import json
from collections.abc import Mapping

import pyarrow as pa

from spectre.errors import DataError

ORIGIN = "spectre_source"
ORIGIN_COLUMNS = (ORIGIN, "kafka_topic")
_NAMES = b"sources"


def origins_in(schema: pa.Schema) -> list[str] | None:
    field = schema.field(ORIGIN) if schema.names.count(ORIGIN) == 1 else None
    names = (field.metadata or {}).get(_NAMES) if field else None
    return None if names is None else list(json.loads(names))


def joint_schema(schemas: Mapping[str, pa.Schema]) -> pa.Schema:
    if not schemas or not all(isinstance(name, str) for name in schemas):
        raise DataError("several sources are given as a mapping from their names")
    try:
        joint = pa.unify_schemas(list(schemas.values()), promote_options="permissive")
    except pa.ArrowException as error:
        message = f"the sources give one name to columns of different types ({error})"
        raise DataError(f"{message}; rename or cast one") from None
    fields = [field.with_nullable(True) for field in joint if field.name != ORIGIN]
    return pa.schema(
        [*fields, pa.field(ORIGIN, pa.string(), metadata={_NAMES: json.dumps([*schemas])})]
    )


def of_source(events: pa.Table, name: str, schema: pa.Schema) -> pa.Table:
    """With NULLs for the columns that only other sources have."""
    if ORIGIN in events.column_names:
        events = events.drop_columns(ORIGIN)
    for field in schema:
        if field.name not in events.column_names:
            is_origin = field.name == ORIGIN
            filler = (
                pa.repeat(name, len(events)) if is_origin else pa.nulls(len(events), field.type)
            )
            events = events.append_column(field.name, filler)
    return events
