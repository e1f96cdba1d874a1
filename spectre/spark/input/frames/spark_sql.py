"""Writes a row test in Spark SQL, where Spark gives it the same value on every row.

The tests are the core's own operators, so the query's dialect and zone have been applied already.
Nothing that is written here can raise, or depends on a setting of the session.
"""

from __future__ import annotations

import datetime as dt
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import pyarrow as pa

from spectre.language.expressions import Call, ColumnValue, Constant, Expr, Kind
from spectre.language.types import INT64_RANGE, type_of

_COMPARISONS = {"eq": "{} = {}", "lt": "{} < {}", "le": "{} <= {}"}
_OF_TEXTS = {
    "starts_with": "startswith({}, {})",
    "ends_with": "endswith({}, {})",
    "contains": "contains({}, {})",
}
_OF_BOOLEANS = {"not": "(NOT {})", "if": "IF({}, {}, {})"}
_OF_DOUBLES = {
    "add": "({} + {})", "sub": "({} - {})", "mul": "({} * {})", "neg": "negative({})",
    "abs": "abs({})",
}  # fmt: skip
_EPOCH = dt.datetime(1970, 1, 1)
# Days and microseconds that lie within the years 1 to 9999.
_MOST_DAYS, _MOST_MICROSECONDS = 700_000, 700_000 * 86_400 * 10**6


class _UnwritableError(Exception):
    pass


def has_spark_sql(test: Expr) -> bool:
    try:
        spark_sql(test, defaultdict(str), ())
    except _UnwritableError:
        return False
    return True


def spark_sql(test: Expr, names: Mapping[str, str], as_bytes: Collection[str]) -> str:
    """`names` are Spark's for the columns. The texts in `as_bytes` are cast to BINARY first."""
    return _Writer(names, as_bytes).value(test, pa.bool_())


@dataclass(frozen=True)
class _Writer:
    names: Mapping[str, str]
    as_bytes: Collection[str]

    def value(self, expr: Expr, arrow: pa.DataType) -> str:
        """The core has only kinds, so `arrow` tells what a stored number stands for."""
        if isinstance(expr, Constant):
            return _literal(expr.value, arrow)
        if isinstance(expr, ColumnValue) and not expr.input.is_derived:
            name = self.names[expr.input.name]
            casts = {pa.binary(): "BINARY", pa.float64(): "DOUBLE"}
            return f"CAST({name} AS {casts[arrow]})" if arrow in casts else name
        if not isinstance(expr, Call):
            raise _UnwritableError
        if expr.kind is Kind.BOOL:
            return self._test(expr.name, expr.args)
        if expr.kind is Kind.FLOAT and expr.name in _OF_DOUBLES:
            return _OF_DOUBLES[expr.name].format(*(self.value(x, arrow) for x in expr.args))
        if expr.name in ("to_float", "mod") and self._type_of(*expr.args) == pa.int64():
            number, *divisor = expr.args
            if not divisor:
                return f"CAST({self.value(number, pa.int64())} AS DOUBLE)"
            if isinstance(divisor[0], Constant) and divisor[0].value:
                return "({} % {})".format(*(self.value(x, pa.int64()) for x in expr.args))
        raise _UnwritableError

    def _test(self, name: str, args: tuple[Expr, ...]) -> str:
        if name in ("gt", "ge"):
            return self._test(f"l{name[1]}", args[::-1])
        if name == "ne":
            return f"(NOT {self._test('eq', args)})"
        arrow = self._type_of(*args[name == "if" :])
        written = [self.value(arg, arrow) for arg in args]
        if name in ("and", "or"):
            return f"({f' {name.upper()} '.join(written)})"
        if name == "coalesce":
            return f"coalesce({', '.join(written)})"
        if name == "in":
            return f"({written[0]} IN ({', '.join(written[1:])}))"
        if name in _COMPARISONS and arrow == pa.float64():
            # To Spark, NaN equals itself and exceeds every number.
            holds = f"{_COMPARISONS[name].format(*written)} AND NOT isnan({written[1]})"
            return "IF({} IS NULL OR {} IS NULL, NULL, {})".format(*written, holds)
        forms = {"is_null": "{} IS NULL", "is_nan": "IF({0} IS NULL, NULL, isnan({0}))"}
        if form := (forms | _COMPARISONS | _OF_TEXTS | _OF_BOOLEANS).get(name):
            return f"({form.format(*written)})"
        raise _UnwritableError

    def _type_of(self, *operands: Expr) -> pa.DataType:
        """One in which Spark compares them as the core compares what they store."""
        found = {self._own_type(each) for each in operands if not isinstance(each, Constant)}
        if found == {pa.string(), pa.binary()}:
            return pa.binary()
        if len(found) != 1:
            raise _UnwritableError
        return found.pop()

    def _own_type(self, expr: Expr) -> pa.DataType:
        if expr.kind is Kind.BOOL:
            return pa.bool_()
        if expr.kind is Kind.FLOAT:
            return pa.float64()
        if not isinstance(expr, ColumnValue):
            return pa.int64()  # Or else `value` refuses it.
        arrow = expr.input.type
        if pa.types.is_signed_integer(arrow):
            return pa.int64()
        if arrow == pa.string() and expr.input.name in self.as_bytes:
            return pa.binary()
        if type_of(arrow).family in ("string", "binary", "decimal", "date", "timestamp"):
            return arrow
        raise _UnwritableError


def _literal(value: bool | int | float | bytes | None, arrow: pa.DataType) -> str:
    """No text of the user's is written but in hexadecimal."""
    if arrow == pa.bool_():
        return "CAST(NULL AS BOOLEAN)" if value is None else str(bool(value)).upper()
    if isinstance(value, bytes):
        return f"CAST(X'{value.hex()}' AS STRING)" if arrow == pa.string() else f"X'{value.hex()}'"
    if value is not None and arrow == pa.float64():
        return f"CAST('{float(value)!r}' AS DOUBLE)"
    if isinstance(value, int):
        if arrow == pa.int64() and INT64_RANGE[0] <= value <= INT64_RANGE[1]:
            return f"CAST('{value}' AS BIGINT)"
        if pa.types.is_decimal(arrow) and type_of(arrow).holds(value):
            return f"CAST('{value}E{-arrow.scale}' AS DECIMAL({arrow.precision}, {arrow.scale}))"
        if arrow == pa.date32() and abs(value) < _MOST_DAYS:
            return f"date_from_unix_date({value})"
        if pa.types.is_timestamp(arrow) and arrow.unit == "us" and abs(value) < _MOST_MICROSECONDS:
            clock = _EPOCH + dt.timedelta(microseconds=value)
            return f"timestamp_micros({value})" if arrow.tz else f"TIMESTAMP_NTZ '{clock}'"
    raise _UnwritableError
