"""The values of parameters as JSON, for snapshots. This form is a promise for good.

A value is [type, what it stores], and a list is an object whose `items` are values. A type is
Arrow's name for it, or ["decimal", precision, scale], or ["timestamp", unit, zone]. Bytes are the
text that has them as its code points.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from spectre.language import types
from spectre.language.types import Type, Typed
from spectre.language.values import Argument

_OWN_NAMES = {"hugeint": types.HUGEINT, "months": types.MONTHS}


def spelled(value: Typed) -> str:
    """Equal for equal values, whatever their precision."""
    if value.integer is not None and value.family in (*types.EXACT, *types.TEMPORAL):
        return f"{value.family} {value.integer * value.type.step}"
    return f"{value.family} {getattr(value.expr, 'value', None)!r}"


def store(arguments: Mapping[str, Argument]) -> dict[str, Any]:
    return {
        name: {"items": [*map(_stored, value)]} if isinstance(value, tuple) else _stored(value)
        for name, value in arguments.items()
    }


def load(stored: Mapping[str, Any]) -> dict[str, Argument]:
    return {
        name: tuple(map(_loaded, value["items"])) if isinstance(value, dict) else _loaded(value)
        for name, value in stored.items()
    }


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
