"""The one type that holds the values of several."""

from __future__ import annotations

from collections.abc import Iterable

import pyarrow as pa

from spectre.older import unviewed


def common_type(types: Iterable[pa.DataType]) -> pa.DataType | None:
    """`None` if there is none: numbers and text, or times with and without a zone."""
    distinct = [type_ for type_ in dict.fromkeys(types) if type_ != pa.null()]
    if len(distinct) < 2:
        return distinct[0] if distinct else pa.null()
    try:
        schemas = [pa.schema([("value", _plain(type_))]) for type_ in distinct]
        return pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    except pa.ArrowException:
        return None


def _plain(type_: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(type_):
        return _plain(type_.value_type)
    if unviewed(type_) == pa.string():
        return pa.string()
    if pa.types.is_date(type_):
        return pa.timestamp("ms")
    if pa.types.is_timestamp(type_) and type_.tz:
        return pa.timestamp(type_.unit, "UTC")
    return type_
