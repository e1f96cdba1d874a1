"""SQL's types, and the expressions that have one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Literal, NamedTuple

import pyarrow as pa

from spectre.language.expressions import Constant, Expr, Input, Kind, Shape
from spectre.language.units import TICKS_PER_SECOND
from spectre.older import unviewed

Family = Literal[
    "null", "boolean", "integer", "decimal", "float", "string", "binary", "date", "time",
    "timestamp", "interval", "months", "array", "map", "row", "opaque",
]  # fmt: skip
EXACT: tuple[Family, ...] = ("integer", "decimal")
NUMERIC: tuple[Family, ...] = ("integer", "decimal", "float")
MOMENTS: tuple[Family, ...] = ("date", "timestamp")
TEMPORAL: tuple[Family, ...] = ("date", "timestamp", "time", "interval")

MAX_DIGITS = 38
DEEPEST = 64
INT64_RANGE = (-(2**63), 2**63 - 1)
_KINDS = {
    "null": Kind.BOOL, "boolean": Kind.BOOL, "decimal": Kind.WIDE, "float": Kind.FLOAT,
    "string": Kind.TEXT, "binary": Kind.TEXT, "array": Kind.LIST, "map": Kind.LIST,
    "row": Kind.LIST,
}  # fmt: skip


@dataclass(frozen=True)
class Type:
    family: Family
    arrow: pa.DataType
    """What a computed output of this type is."""
    element: Type | None = None
    """Of an array; of a map, the row of a key and a value."""
    in_days: bool = False
    """Marks the difference of two dates, which compares with numbers as well as intervals."""
    fields: tuple[tuple[str, Type], ...] = ()

    @cached_property
    def shape(self) -> Shape:
        return Shape(self.kind, tuple(part.shape for part in self.parts), self.family == "row")

    @property
    def parts(self) -> tuple[Type, ...]:
        return (self.element,) if self.element else tuple(type for _, type in self.fields)

    @property
    def is_nested(self) -> bool:
        return self.kind is Kind.LIST

    @property
    def is_comparable(self) -> bool:
        """The order of a map's pairs means nothing."""
        return self.family not in ("map", "opaque") and all(x.is_comparable for x in self.parts)

    @property
    def roomy(self) -> pa.DataType:
        """For a column that may hold over 2 GiB."""
        return {"string": pa.large_string(), "binary": pa.large_binary()}.get(
            self.family, self.arrow
        )

    @cached_property
    def kind(self) -> Kind:
        if self.family == "integer" and self.bounds[1] > INT64_RANGE[1]:
            return Kind.WIDE
        return _KINDS.get(self.family, Kind.INT)

    @cached_property
    def bounds(self) -> tuple[int, int]:
        """The least and the greatest stored value of an INT or a WIDE."""
        if pa.types.is_decimal(self.arrow):
            return 1 - 10**self.arrow.precision, 10**self.arrow.precision - 1
        bits = self.arrow.bit_width
        if pa.types.is_unsigned_integer(self.arrow):
            return 0, 2**bits - 1
        return -(2 ** (bits - 1)), 2 ** (bits - 1) - 1

    @property
    def precision(self) -> int:
        return len(str(self.bounds[1]))

    @property
    def scale(self) -> int:
        return self.arrow.scale if self.family == "decimal" else 0

    @cached_property
    def step(self) -> Fraction:
        """What a stored 1 stands for: a number, or for the temporal types that many seconds."""
        if self.family == "date":
            return Fraction(86400)
        if self.family in TEMPORAL:
            return Fraction(1, TICKS_PER_SECOND[self.arrow.unit])
        return Fraction(1, 10**self.scale)

    @property
    def unit(self) -> str:
        return "s" if self.family == "date" else str(self.arrow.unit)

    @property
    def zone(self) -> str | None:
        return self.arrow.tz if self.family == "timestamp" else None

    @property
    def is_opaque(self) -> bool:
        """Whether the core knows such a value, or the items of one, only by row number."""
        return (self.element or self).family == "opaque"

    def holds(self, stored: int) -> bool:
        return self.bounds[0] <= stored <= self.bounds[1]

    def __str__(self) -> str:
        match self.family:
            case "decimal":
                return f"DECIMAL({self.precision}, {self.scale})"
            case "array":
                return f"ARRAY({self.element})"
            case "map":
                return "MAP({}, {})".format(*self.parts[0].parts)
            case "row":
                return f"ROW({', '.join(f'{name} {type}' for name, type in self.fields)})"
            case "opaque":
                return str(self.arrow)
        return _NAMES.get(self, self.family.upper())


NULL = Type("null", pa.null())
BOOLEAN = Type("boolean", pa.bool_())
TINYINT = Type("integer", pa.int8())
SMALLINT = Type("integer", pa.int16())
INTEGER = Type("integer", pa.int32())
BIGINT = Type("integer", pa.int64())
UBIGINT = Type("integer", pa.uint64())
HUGEINT = Type("integer", pa.decimal128(MAX_DIGITS, 0))
"""What arithmetic on uint64 gives: an integer, which Arrow can only hold as a decimal."""
REAL = Type("float", pa.float32())
DOUBLE = Type("float", pa.float64())
VARCHAR = Type("string", pa.string())
VARBINARY = Type("binary", pa.binary())
IPADDRESS = Type("binary", pa.binary(16))
DATE = Type("date", pa.date32())
DAYS = Type("interval", pa.duration("s"), in_days=True)
MONTHS = Type("months", pa.int64())

_NAMES = {
    TINYINT: "TINYINT", SMALLINT: "SMALLINT", BIGINT: "BIGINT", REAL: "REAL", DOUBLE: "DOUBLE",
    VARCHAR: "VARCHAR", VARBINARY: "VARBINARY", MONTHS: "INTERVAL YEAR TO MONTH",
    IPADDRESS: "IPADDRESS",
}  # fmt: skip


def decimal(precision: int, scale: int) -> Type:
    return Type("decimal", pa.decimal128(max(1, min(precision, MAX_DIGITS)), scale))


def timestamp(unit: str, zone: str | None = None) -> Type:
    return Type("timestamp", pa.timestamp(unit, zone))


def time_of_day(unit: str) -> Type:
    return Type("time", pa.time32(unit) if unit in ("s", "ms") else pa.time64(unit))


def interval(unit: str) -> Type:
    return Type("interval", pa.duration(unit))


def array(element: Type) -> Type:
    return Type("array", pa.list_(element.arrow), element)


def row(types: Sequence[Type], names: Sequence[str] = ()) -> Type:
    fields = tuple(zip(names or [f"field{at}" for at in range(len(types))], types, strict=True))
    return Type("row", pa.struct([(name, type.arrow) for name, type in fields]), fields=fields)


def map_of(key: Type, value: Type) -> Type:
    return Type("map", pa.map_(key.arrow, value.arrow), row([key, value], ["key", "value"]))


def finest(*units: str) -> str:
    return max(units, key=TICKS_PER_SECOND.__getitem__)


def decoded(arrow: pa.DataType) -> pa.DataType:
    while pa.types.is_dictionary(arrow) or pa.types.is_run_end_encoded(arrow):
        arrow = arrow.value_type
    return arrow


def type_of(arrow: pa.DataType, depth: int = 0) -> Type:
    """The type that a column has in expressions, whatever its layout."""
    arrow, test = decoded(arrow), pa.types
    if test.is_integer(arrow):
        return Type("integer", arrow)
    if test.is_floating(arrow):
        return DOUBLE if test.is_float64(arrow) else REAL
    if test.is_decimal(arrow) and 0 <= arrow.scale <= MAX_DIGITS and arrow.precision <= MAX_DIGITS:
        return decimal(max(arrow.precision, arrow.scale), arrow.scale)
    if unviewed(arrow) in (pa.string(), pa.large_string()):
        return VARCHAR
    if unviewed(arrow) in (pa.binary(), pa.large_binary()):
        return VARBINARY
    if test.is_fixed_size_binary(arrow):
        return VARBINARY
    if test.is_timestamp(arrow):
        return Type("timestamp", arrow)
    if test.is_time(arrow):
        return Type("time", arrow)
    if test.is_duration(arrow):
        return Type("interval", arrow)
    if test.is_date(arrow):
        return DATE
    if test.is_boolean(arrow):
        return BOOLEAN
    return NULL if test.is_null(arrow) else _nested(arrow, depth) or Type("opaque", arrow)


def _nested(arrow: pa.DataType, depth: int) -> Type | None:
    """`None` unless all that is inside can be read."""
    if not pa.types.is_nested(arrow) or pa.types.is_union(arrow) or depth == DEEPEST:
        return None
    fields = [arrow.field(at) for at in range(arrow.num_fields)]
    parts = [type_of(field.type, depth + 1) for field in fields]
    if not parts or any(part.family == "opaque" for part in parts):
        return None
    if pa.types.is_struct(arrow):
        return row(parts, [field.name for field in fields])
    return map_of(*parts[0].parts) if pa.types.is_map(arrow) else array(parts[0])


class Rank(NamedTuple):
    """The place of a text in the ordered dictionary of a column."""

    source: Input
    expr: Expr


@dataclass(frozen=True, eq=False)
class Typed:
    expr: Expr
    """Of kind `type.kind`. For an opaque type, it is `rows`."""
    type: Type
    source: Input | None = None
    rows: Expr | None = None
    """If set, the value can also be fetched from these rows of `source`, in its exact type."""
    rank: Rank | None = None

    @property
    def own_row(self) -> Typed | None:
        """For a value that is more than a scalar, and is output just as its column has it."""
        is_whole = self.rows is not None and self.rows.kind is Kind.INT
        is_large = self.type.is_nested or self.family == "opaque"
        return Typed(self.rows, BIGINT) if self.rows and is_whole and is_large else None

    @property
    def family(self) -> Family:
        return self.type.family

    @property
    def is_constant(self) -> bool:
        return isinstance(self.expr, Constant)

    @property
    def is_null(self) -> bool:
        return isinstance(self.expr, Constant) and self.expr.value is None

    @property
    def integer(self) -> int | None:
        """The stored value of an INT or WIDE constant."""
        value = self.expr.value if isinstance(self.expr, Constant) else None
        return value if type(value) is int else None

    @property
    def real(self) -> float | None:
        value = self.expr.value if isinstance(self.expr, Constant) else None
        return value if isinstance(value, float) else None

    @property
    def text(self) -> str | None:
        """The value of a VARCHAR constant."""
        value = self.expr.value if isinstance(self.expr, Constant) else None
        return value.decode() if isinstance(value, bytes) and self.family == "string" else None


def constant(value: bool | int | float | str | bytes | None, type: Type) -> Typed:
    return Typed(Constant(type.kind, value.encode() if isinstance(value, str) else value), type)
