"""The values of parameters as JSON, for snapshots. This form is a promise for good.

A value is [type, what it stores], and a list is an object whose `items` are values. A type is
Arrow's name for it, or ["decimal", precision, scale], or ["timestamp", unit, zone]. Bytes are the
text that has them as its code points.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from spectre.language import types
from spectre.language.types import Type, Typed
from spectre.language.values import Argument, LongList

_OWN_NAMES = {"hugeint": types.HUGEINT, "months": types.MONTHS}


def spelled(value: Typed) -> str:
    """Equal for equal values, whatever their precision."""
    if value.integer is not None and value.family in (*types.EXACT, *types.TEMPORAL):
        return f"{value.family} {value.integer * value.type.step}"
    return f"{value.family} {getattr(value.expr, 'value', None)!r}"


def spellings(values: Sequence[Typed]) -> set[str]:
    if not isinstance(values, LongList):
        return set(map(spelled, values))
    family = types.type_of(values.values.type).family
    plain = values.values.cast(pa.large_binary()) if family == "string" else values.values
    return {"null None" if x is None else f"{family} {x!r}" for x in plain.to_pylist()}


def store(arguments: Mapping[str, Argument]) -> dict[str, Any]:
    return {
        name: _stored(value) if isinstance(value, Typed) else {"items": _stored_items(value)}
        for name, value in arguments.items()
    }


def load(stored: Mapping[str, Any]) -> dict[str, Argument]:
    return {
        name: tuple(map(_loaded, value["items"])) if isinstance(value, dict) else _loaded(value)
        for name, value in stored.items()
    }


def _stored_items(values: Sequence[Typed]) -> list[list[Any]]:
    if not isinstance(values, LongList):
        return list(map(_stored, values))

    def stored(item: int | str | None) -> list[Any]:
        if isinstance(item, str):
            return ["string", item.encode().decode("latin-1")]
        return ["null" if item is None else "int32" if types.INTEGER.holds(item) else "int64", item]

    return list(map(stored, values.values.to_pylist()))


def _stored(value: Typed) -> list[Any]:
    content = getattr(value.expr, "value", None)
    return [_name_of(value.type), content.decode("latin-1") if type(content) is bytes else content]


def _loaded(stored: list[Any]) -> Typed:
    name, content = stored
    return types.constant(
        content.encode("latin-1") if isinstance(content, str) else content, _type_named(name)
    )


def _name_of(type: Type) -> object:
    if type.family == "decimal":
        return ["decimal", type.precision, type.scale]
    if type.family == "timestamp":
        return ["timestamp", type.unit, type.zone]
    return next((name for name, own in _OWN_NAMES.items() if own == type), str(type.arrow))


def _type_named(name: Any) -> Type:
    if isinstance(name, str):
        return _OWN_NAMES.get(name) or types.type_of(pa.type_for_alias(name))
    return types.decimal(*name[1:]) if name[0] == "decimal" else types.timestamp(*name[1:])
