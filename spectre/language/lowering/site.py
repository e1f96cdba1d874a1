"""The place in the query that is being lowered: it makes calls, and is blamed for errors."""

from __future__ import annotations

from dataclasses import dataclass, field

from spectre.language import types
from spectre.language.diagnostics import Mistake, either
from spectre.language.expressions import Call, Constant, Expr, Kind
from spectre.language.inputs import Inputs
from spectre.language.types import BOOLEAN, Family, Type, Typed, constant

_DESCRIPTIONS = {
    "integer": "an integer", "decimal": "a decimal", "float": "a float", "string": "a string",
    "binary": "binary", "boolean": "a condition", "date": "a date", "time": "a time",
    "timestamp": "a timestamp", "interval": "an interval", "array": "an array", "map": "a map",
}  # fmt: skip

Operand = Typed | bool | int | float | str | None


@dataclass(frozen=True, eq=False)
class Site:
    name: str
    """Of the function or operator, in upper case."""
    source: str
    offset: int
    inputs: Inputs
    zone: str | None = None
    """That of the Spark session which runs the query. It shows instants, and reads clocks."""
    is_tried: bool = field(default=False, kw_only=True)
    """It stands inside TRY."""
    has_row: bool = field(default=False, kw_only=True)
    """There is always a current row."""

    def error(self, message: str) -> Mistake:
        return Mistake(message, self.offset)

    def call(self, name: str, type: Type, *operands: Operand, can_fail: bool = False) -> Typed:
        """A bare `None` is a NULL of the result's kind; a bare `int` is an INT where it fits."""
        args = tuple(_expression(operand, type.kind) for operand in operands)
        return Typed(Call(name, type.kind, args, can_fail, self.source), type)

    def test(self, name: str, *operands: Operand) -> Typed:
        return self.call(name, BOOLEAN, *operands)

    def failure(self, type: Type, reason: str) -> Typed:
        """For a branch of `if`."""
        return self.call("fail", type, reason, can_fail=True)

    def expect(self, value: Typed, *families: Family, null_as: Type | None = None) -> Typed:
        """An untyped NULL passes, as a NULL of `null_as`."""
        if value.family == "null":
            return constant(None, null_as) if null_as else value
        if value.family in families:
            return value
        wanted = [_DESCRIPTIONS[family] for family in families if family in _DESCRIPTIONS]
        if set(types.NUMERIC) <= set(families):
            wanted = ["a number", *(_DESCRIPTIONS[f] for f in families if f not in types.NUMERIC)]
        raise self.error(f"{self.name} takes {either(wanted)}, not {value.type}{advice_on(value)}")

    def string(self, value: Typed) -> Typed:
        return self.expect(value, "string", null_as=types.VARCHAR)

    def integer(self, value: Typed) -> Typed:
        """Of kind INT."""
        if value.family != "decimal" or value.type.scale:
            value = self.expect(value, "integer", null_as=types.BIGINT)
        if value.type.kind is Kind.INT:
            return value
        return self.call("to_int", types.BIGINT, value, *types.INT64_RANGE, can_fail=True)

    def constant_text(self, value: Typed, what: str) -> str:
        if value.text is None:
            raise self.error(f"the {what} of {self.name} must be a string literal or parameter")
        return value.text


def advice_on(*values: Typed) -> str:
    if any(value.type.is_opaque for value in values):
        limit = f" (nested values are read to {types.DEEPEST} levels)"
        return f"; a column of this type can only be output, counted or tested with IS NULL{limit}"
    if not all(value.type.is_comparable for value in values):
        return "; read a map by m[key], MAP_KEYS or MAP_VALUES"
    if any(value.type.is_nested for value in values):
        return "; read what it holds by x[1], x.field or a lambda"
    return "; convert it with CAST"


def retyped(value: Typed, type: Type) -> Typed:
    """The same stored value, seen as another type of the same kind."""
    return Typed(value.expr, type)


def _expression(operand: Operand, kind: Kind) -> Expr:
    match operand:
        case Typed():
            return operand.expr
        case bool():
            return Constant(Kind.BOOL, operand)
        case int():
            return Constant(Kind.INT if types.BIGINT.holds(operand) else Kind.WIDE, operand)
        case float():
            return Constant(Kind.FLOAT, operand)
        case str():
            return Constant(Kind.TEXT, operand.encode())
    return Constant(kind, None)
