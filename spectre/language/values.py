"""Literals and parameters, as typed constants."""

from __future__ import annotations

import datetime as dt
import math
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from typing import Any

import pyarrow as pa

from spectre.language import time_literals, types
from spectre.language.diagnostics import Mistake, listed, suggestion
from spectre.language.syntax import Interval, Node, Parameter, Value
from spectre.language.time_literals import EPOCH, exact_unit, from_seconds, seconds_in
from spectre.language.types import Typed, constant
from spectre.language.units import SECONDS, find_unit, unit_named

_LONG_LIST = 1000


class LongList(Sequence[Typed]):
    """Integers or strings that stay in Arrow, since a constant for each would take too long."""

    def __init__(self, values: pa.Array) -> None:
        self.values = values

    @classmethod
    def of(cls, given: Any) -> LongList | None:
        if len(given) < _LONG_LIST:
            return None
        with suppress(pa.ArrowException, OverflowError, UnicodeError, TypeError):
            is_arrow = isinstance(given, pa.Array | pa.ChunkedArray)
            values = given if is_arrow else pa.array(given)
            type = types.type_of(values.type)
            if type.family in ("integer", "string"):
                values = values.cast(pa.int64() if type.family == "integer" else type.roomy)
                return cls(pa.concat_arrays(getattr(values, "chunks", [values])))  # A copy.
        return None

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: Any) -> Any:
        return scalar(self.values[index], 0)

    def __iter__(self) -> Iterator[Typed]:
        return (scalar(item, 0) for item in self.values.to_pylist())


Argument = Typed | Sequence[Typed]


class Values:
    """Reads each parameter once, so that later changes to it have no effect."""

    def __init__(self, given: Mapping[str, object], used: dict[str, Argument]) -> None:
        self._given = given
        self.used = used

    def of(self, node: Node) -> Typed:
        if isinstance(node, Value):
            return scalar(node.value, node.start)
        if isinstance(node, Interval):
            return self._interval(node)
        assert isinstance(node, Parameter)
        value = self._parameter(node)
        if not isinstance(value, Typed):
            message = f"the parameter :{node.name} is a list, which can only follow IN"
            raise Mistake(message, node.start)
        return value

    def list_of(self, node: Node) -> Sequence[Typed] | None:
        value = self._parameter(node) if isinstance(node, Parameter) else None
        return None if isinstance(value, Typed) else value

    def count(self, node: Node, what: str, least: int) -> int:
        value = self.of(node) if isinstance(node, Value | Parameter) else None
        number = value.integer if value and value.family == "integer" else None
        if number is None or number < least:
            message = f"{what} must be a whole number, {least} or more"
            if isinstance(node, Parameter) and value:
                given = value.type if number is None else number
                message += f", but the parameter :{node.name} is {given}"
            raise Mistake(message, node.start)
        return number

    def _parameter(self, node: Parameter) -> Argument:
        if node.name not in self.used:
            given = self._given[self._key(node)]
            try:
                self.used[node.name] = _argument(given, node.start)
            except Mistake as mistake:
                raise Mistake(
                    f"the parameter :{node.name}: {mistake.message}", node.start
                ) from None
        return self.used[node.name]

    def _key(self, node: Parameter) -> str:
        if node.name in self._given:
            return node.name
        names = [name for name in self._given if isinstance(name, str)]
        alike = [name for name in names if name.casefold() == node.name.casefold()]
        if len(alike) == 1:
            return alike[0]
        advice = f"pass params={{{node.name!r}: ...}} or --param {node.name}=..."
        known = f" (given: {listed(names)}){suggestion(node.name, names)}" if names else ""
        raise Mistake(f"the parameter :{node.name} has no value; {advice}{known}", node.start)

    def _interval(self, node: Interval) -> Typed:
        amount = self.of(node.children[0])
        unit, last = (
            unit_named(u.text, u.start) if u else None for u in (node.unit, node.last_unit)
        )
        number = number_in(amount)
        if amount.text is not None:
            value = time_literals.read_interval(amount.text, unit, last, node.start)
        elif amount.family == "interval" and not unit:
            value = amount
        elif number is not None and unit and not last:
            value = time_literals.interval_of([(number, unit)], node.start)
        else:
            message = "an interval is a number and a unit, as in INTERVAL '5' MINUTE"
            raise Mistake(message, node.start)
        return constant(-(value.integer or 0), value.type) if node.negative else value


def number_in(value: Typed) -> Fraction | None:
    """A finite numeric constant. A float counts as the decimal that it prints as."""
    if value.real is not None:
        return Fraction(repr(value.real)) if math.isfinite(value.real) else None
    if value.integer is not None and value.family in types.EXACT:
        return value.integer * value.type.step
    return None


def integer_constant(number: int, offset: int) -> Typed:
    for type in (types.INTEGER, types.BIGINT, types.HUGEINT):
        if type.holds(number):
            return constant(number, type)
    raise Mistake(f"an integer has at most {types.MAX_DIGITS} digits", offset)


def _argument(value: Any, offset: int) -> Argument:
    is_array = isinstance(value, pa.Array | pa.ChunkedArray) or getattr(value, "ndim", 0) == 1
    is_text = isinstance(value, str | bytes | bytearray | memoryview)
    if not is_text and (is_array or isinstance(value, Sequence | Set)):
        return LongList.of(value) or tuple(scalar(item, offset) for item in value)
    return scalar(value, offset)


def scalar(value: Any, offset: int) -> Typed:
    if isinstance(value, pa.Scalar):
        value = value.as_py()
    if getattr(value, "shape", None) == () and hasattr(value, "dtype"):
        if value.dtype.kind in "mM":
            return _numpy_time(value, offset)
        value = float(value) if value.dtype.kind == "f" else value.item()
    match value:
        case None:
            return constant(None, types.NULL)
        case bool():
            return constant(value, types.BOOLEAN)
        case int():
            return integer_constant(int(value), offset)
        case float():
            return constant(float(value), types.DOUBLE)
        case Decimal():
            return _decimal(value, offset)
        case str():
            try:
                return constant(value, types.VARCHAR)
            except UnicodeEncodeError:
                raise Mistake("the string is not valid Unicode", offset) from None
        case bytes() | bytearray() | memoryview():
            return constant(bytes(value), types.VARBINARY)
        case dt.date() | dt.time() | dt.timedelta():
            return _time(value, offset)
    kinds = "a number, string, bytes, bool, None, date, time, datetime or timedelta"
    raise Mistake(f"a {type(value).__name__} is no SQL value; pass {kinds}", offset)


def _decimal(value: Decimal, offset: int) -> Typed:
    _, digits, exponent = value.as_tuple()
    if not isinstance(exponent, int):
        return constant(math.nan if value.is_nan() else float(value), types.DOUBLE)
    scale = max(0, -exponent)
    precision = max(len(digits) + max(0, exponent), scale)
    if precision > types.MAX_DIGITS:
        raise Mistake(f"a DECIMAL has at most {types.MAX_DIGITS} digits", offset)
    return constant(int(Fraction(value) * 10**scale), types.decimal(precision, scale))


def _time(value: dt.date | dt.time | dt.timedelta, offset: int) -> Typed:
    if value != value:  # pandas' NaT
        return constant(None, types.NULL)
    # pandas' subclasses keep their nanoseconds in attributes of their own.
    nanos = Fraction(getattr(value, "nanosecond", 0) or getattr(value, "nanoseconds", 0), 10**9)
    if isinstance(value, dt.timedelta):
        return time_literals.duration(seconds_in(value) + nanos, offset)
    if isinstance(value, dt.time):
        return time_literals.read_time(value.isoformat(), offset)
    days = value.toordinal() - EPOCH.toordinal()
    if not isinstance(value, dt.datetime):
        return constant(days, types.DATE)
    clock = dt.timedelta(days, value.second, value.microsecond, 0, value.minute, value.hour)
    ahead = value.utcoffset()
    seconds = seconds_in(clock - (ahead or dt.timedelta())) + nanos
    zone = None if ahead is None else getattr(value.tzinfo, "key", None) or "UTC"
    return from_seconds(seconds, types.timestamp(exact_unit(seconds), zone), offset)


def _numpy_time(value: Any, offset: int) -> Typed:
    if value != value:  # NaT
        return constant(None, types.NULL)
    code = value.dtype.name.partition("[")[2].rstrip("]")
    if value.dtype.kind == "M" and code in ("Y", "M", "W", "D"):
        days = int(value.astype("datetime64[D]").astype("int64"))
        return from_seconds(days * SECONDS["day"], types.DATE, offset)
    unit = "month" if code == "M" else find_unit(code)
    if unit is None:
        raise Mistake(f"the unit of {value.dtype.name} is not supported", offset)
    count = Fraction(int(value.astype("int64")))
    if value.dtype.kind == "m":
        return time_literals.interval_of([(count, unit)], offset)
    seconds = count * SECONDS[unit]
    return from_seconds(seconds, types.timestamp(exact_unit(seconds)), offset)
