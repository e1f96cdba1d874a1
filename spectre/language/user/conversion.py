"""Between the values that the core stores and those that a user's function takes and returns."""

from __future__ import annotations

import operator
from collections.abc import Callable
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pyarrow as pa

from spectre.language import types
from spectre.language.lowering.kernels import from_stored, to_stored
from spectre.language.types import Type

MISFITS = (TypeError, ValueError, OverflowError, pa.ArrowException)
"""What a conversion raises for a value that is not of the type."""


def to_python(stored: list[Any], type: Type) -> list[Any]:
    if type.family == "row":
        return [
            row
            and {
                name: to_python([x], own)[0]
                for x, (name, own) in zip(row, type.fields, strict=True)
            }
            for row in stored
        ]
    if type.family == "map":
        entries = to_python(stored, types.array(type.parts[0]))
        return [own if own is None else {x["key"]: x["value"] for x in own} for own in entries]
    if type.element:
        return [items and to_python(items, type.element) for items in stored]
    if type.family == "string":
        return [text if text is None else text.decode(errors="replace") for text in stored]
    if type.family == "decimal" or type.family in types.TEMPORAL:
        values: list[Any] = from_stored(stored, type).to_pylist()
        return values
    return stored


def to_arrow(stored: list[Any], type: Type) -> pa.Array:
    if type.is_nested:
        return pa.array(to_python(stored, type), type.arrow)
    return from_stored(stored, type)


def storer(type: Type) -> Callable[[Any], Any]:
    """Converts one result that is not `None`."""

    def store(value: Any) -> Any:
        if isinstance(value, pa.Scalar) and (value := value.as_py()) is None:
            return None
        if isinstance(value, np.ndarray) and value.ndim == 0:
            value = value[()]
        if type.family == "boolean":
            return bool(value) if value in (0, 1) else _refuse()
        if type.family == "string":
            return value.encode() if isinstance(value, str) else _refuse()
        if isinstance(value, bool | np.bool_):
            return _refuse()
        if type == types.DOUBLE:
            return _exact_float(value)
        if type.family == "integer":
            return number if type.holds(number := operator.index(value)) else _refuse()
        if type.family in types.TEMPORAL and isinstance(value, Real):
            return _refuse()
        return to_stored(pa.array([value], type.arrow), type)[0]

    return store


def as_column(result: Any, type: Type, rows: int) -> pa.Array:
    """What a vectorized function has returned."""
    if isinstance(result, pa.ChunkedArray):
        result = result.combine_chunks()
    if isinstance(result, str | bytes) or len(result) != rows:
        raise ValueError("not one value for each row")
    column = result if isinstance(result, pa.Array) else pa.array(result)
    given = types.type_of(column.type).family
    alike = [types.NUMERIC, types.MOMENTS, ("integer", "boolean") if type == types.BOOLEAN else ()]
    if given not in (type.family, "null") and not any({given, type.family} <= {*s} for s in alike):
        _refuse()
    return column.cast(type.arrow)


def _exact_float(value: Any) -> float:
    if isinstance(value, int | np.integer) and float(value) != int(value):
        _refuse()
    return float(value) if isinstance(value, Real | Decimal) else _refuse()


def _refuse() -> Any:
    raise TypeError("of another type")
