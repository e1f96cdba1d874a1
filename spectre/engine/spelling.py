"""Spells values as text and as JSON, so that reading them back gives the same values."""

from __future__ import annotations

import json
import math
from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from spectre.older import true_count, unviewed

_FRACTION_DIGITS = {"ms": 3, "us": 6, "ns": 9}


def decoded(values: pa.Array) -> pa.Array:
    return values.cast(values.type.value_type) if pa.types.is_dictionary(values.type) else values


def is_text(type_: pa.DataType) -> bool:
    return unviewed(type_) in (pa.string(), pa.large_string())


def to_text(values: pa.Array) -> pa.Array:
    """NULL stays NULL. Nested values become JSON, and bytes hexadecimal."""
    values = decoded(values)
    type_ = values.type
    if pa.types.is_nested(type_):
        return pc.if_else(values.is_null(), None, to_json(values))
    if pa.types.is_timestamp(type_) and type_.tz:
        return join(to_text(values.cast(pa.timestamp(type_.unit))), "Z")
    if pa.types.is_floating(type_):
        # Without its point, a whole number would be read back as an integer.
        text = values.cast(pa.string())
        is_whole = pc.ascii_is_decimal(pc.ascii_ltrim(text, "-"))
        return pc.if_else(is_whole, join(text, ".0"), text)
    if pa.types.is_duration(type_):
        return join(values.cast(pa.int64()).cast(pa.string()), f" {type_.unit}")
    if pa.types.is_temporal(type_) and getattr(type_, "unit", None) in _FRACTION_DIGITS:
        no_fraction = "." + "0" * _FRACTION_DIGITS[type_.unit]
        return pc.replace_substring(values.cast(pa.string()), no_fraction, "")
    if is_text(type_) or _has_plain_text(type_):
        return values.cast(pa.string())
    return pa.array(map(_spell, values.to_pylist()), pa.string())


def to_json(values: pa.Array) -> pa.Array:
    """Each value as JSON. NaN and the infinities have no number there, and become strings."""
    values = decoded(values)
    type_ = values.type
    if pa.types.is_struct(type_):
        members = json_objects([field.name for field in type_], values.flatten(), len(values))
        text = pc.if_else(values.is_null(), None, members)
    elif pa.types.is_map(type_):
        return to_json(values.cast(pa.list_(pa.struct([type_.key_field, type_.item_field]))))
    elif pa.types.is_union(type_) or pa.types.is_run_end_encoded(type_):
        text = pa.array([json.dumps(one, default=_spell) for one in values.to_pylist()])
    elif pa.types.is_nested(type_):
        ends = pc.cumulative_sum(pc.list_value_length(values).fill_null(0).cast(pa.int32()))
        offsets = pa.concat_arrays([pa.array([0], pa.int32()), ends])
        items = pa.ListArray.from_arrays(offsets, to_json(values.flatten()), mask=values.is_null())
        text = join("[", pc.binary_join(items, ","), "]")
    elif pa.types.is_floating(type_):
        text = to_text(values)
        text = pc.if_else(pc.less(pc.abs(values.cast(pa.float64())), math.inf), text, _quoted(text))
    elif is_number(type_) or type_ == pa.bool_():
        text = to_text(values)
    else:
        text = _quoted(to_text(values))
    return text.fill_null("null")


def json_objects(names: list[str], columns: list[pa.Array], count: int) -> pa.Array:
    parts: list[str | pa.Array] = [pa.repeat("{", count)]
    for position, (name, column) in enumerate(zip(names, columns, strict=True)):
        parts += [
            "," * bool(position) + json.dumps(name, ensure_ascii=False) + ":",
            to_json(column),
        ]
    return join(*parts, "}")


def map_distinct(cells: pa.Array, function: Callable[[str], str]) -> pa.Array:
    """Calls `function` once for each different value."""
    encoded = cells.dictionary_encode()
    results = pa.array(map(function, encoded.dictionary.to_pylist()), pa.string())
    return results.take(encoded.indices)


def join(*parts: str | pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


def _quoted(text: pa.Array) -> pa.Array:
    if true_count(pc.match_substring_regex(text, r'["\\\x00-\x1f]')):
        return map_distinct(text, lambda one: json.dumps(one, ensure_ascii=False))
    return join('"', text, '"')


def is_number(type_: pa.DataType) -> bool:
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    return any(test(type_) for test in tests)


def _has_plain_text(type_: pa.DataType) -> bool:
    is_time = pa.types.is_temporal(type_) and not pa.types.is_interval(type_)
    return is_time or is_number(type_) or type_ in (pa.bool_(), pa.null())


def _spell(value: object) -> str | None:
    if value is None:
        return None
    return value.hex() if isinstance(value, bytes) else str(value)
