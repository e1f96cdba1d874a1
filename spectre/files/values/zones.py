"""The zone of the instants in a column, at any depth."""

from __future__ import annotations

from collections.abc import Collection

import pyarrow as pa

from spectre.language.types import decoded

FieldPath = tuple[str, ...]
"""A column's name, and those of the fields down to a value. A list or a map adds an empty one."""


def in_zone(column: pa.Field, zone: str, instants: Collection[FieldPath]) -> pa.Field:
    """Changes the timestamps that have a zone, and the `instants`, which are stored without one."""
    test = pa.types

    def seen(field: pa.Field, path: FieldPath) -> pa.Field:
        arrow = decoded(field.type)
        if test.is_timestamp(arrow) and (arrow.tz or path in instants):
            return field.with_type(pa.timestamp(arrow.unit, zone))
        if test.is_struct(arrow):
            return field.with_type(pa.struct([seen(x, (*path, x.name)) for x in arrow]))
        if test.is_map(arrow):
            return field.with_type(pa.map_(*seen(arrow.field(0), (*path, "")).type))
        if test.is_large_list(arrow):
            return field.with_type(pa.large_list(seen(arrow.value_field, (*path, ""))))
        if test.is_list(arrow) or test.is_fixed_size_list(arrow):
            size = getattr(arrow, "list_size", -1)
            return field.with_type(pa.list_(seen(arrow.value_field, (*path, "")), size))
        return field

    return seen(column, (column.name,))
