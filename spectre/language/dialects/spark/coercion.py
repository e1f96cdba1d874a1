"""The type that Spark gives to values that meet."""

from __future__ import annotations

from collections.abc import Sequence

from spectre.language import types
from spectre.language.dialects.spark.casts import cast
from spectre.language.dialects.spark.literals import Literal
from spectre.language.dialects.spark.registry import differs
from spectre.language.lowering.conversions import common_type, convert
from spectre.language.lowering.site import Site, retyped
from spectre.language.types import BIGINT, DOUBLE, INTEGER, MAX_DIGITS, REAL, Type, Typed

_DIGITS = {types.TINYINT: 3, types.SMALLINT: 5, INTEGER: 10, BIGINT: 20}


def spark_type(type: Type) -> Type:
    """Spark has no unsigned integers, and none of more than 64 bits."""
    if type.family != "integer":
        return type
    signed = (each for each in _DIGITS if all(map(each.holds, type.bounds)))
    return next(signed, types.decimal(type.precision, 0))


def as_spark(value: Typed) -> Typed:
    if value.family != "integer" or value.type in _DIGITS:
        return value
    return retyped(value, spark_type(value.type))


def decimal_type(value: Typed) -> Type:
    """Of an exact operand of arithmetic."""
    if isinstance(value, Literal):
        return types.decimal(len(str(abs(value.integer or 0))), 0)
    return _as_decimal(value.type)


def _as_decimal(type: Type) -> Type:
    type = spark_type(type)
    return types.decimal(_DIGITS[type], 0) if type in _DIGITS else type


def as_int(value: Typed) -> Typed:
    """A count or a field, which Spark keeps in 32 bits."""
    return retyped(value, INTEGER)


def wider(left: Type, right: Type) -> Type | None:
    left, right = spark_type(left), spark_type(right)
    families = {left.family, right.family}
    if left.element and right.element and families == {"array"}:
        element = wider(left.element, right.element)
        return element and types.array(element)
    if left == right or not families <= set(types.NUMERIC) or families == {"integer"}:
        return common_type(left, right)
    if "float" in families:
        return DOUBLE
    left, right = _as_decimal(left), _as_decimal(right)
    whole = max(left.precision - left.scale, right.precision - right.scale)
    scale = min(max(left.scale, right.scale), MAX_DIGITS - whole)
    return types.decimal(whole + scale, scale)


def widened(site: Site, values: Sequence[Typed], *, to_compare: bool = False) -> list[Typed]:
    """Values that have no type in common are left for the default dialect to refuse.

    `to_compare` converts only where that can change a value, since the core compares the others
    exactly as they are, and faster.
    """
    values = _with_texts_read(site, values)
    type: Type | None = types.NULL
    for value in values:
        type = type and wider(type, as_spark(value).type)
    if type is None or (type.element or type).family not in types.NUMERIC:
        return values
    given = {value.type for value in values}
    is_widened = type == DOUBLE and REAL in given and DOUBLE not in given
    if is_widened and not (to_compare and all(_fits_real(site, value) for value in values)):
        differs(site, "works in 32 bits", "widens the FLOAT to a DOUBLE")
    if is_rounded := type.family == "decimal" and any(each.scale > type.scale for each in given):
        differs(site, "keeps every decimal place", f"rounds to {type.scale}")
    if to_compare and type.family in types.EXACT and not is_rounded:
        return values
    return [convert(site, as_spark(value), type) for value in values]


def _fits_real(site: Site, value: Typed) -> bool:
    if not value.is_constant:
        return value.type in (REAL, types.TINYINT, types.SMALLINT)
    return convert(site, value, REAL).real == convert(site, value, DOUBLE).real


def _with_texts_read(site: Site, values: Sequence[Typed]) -> list[Typed]:
    moments = [value.type for value in values if value.family in types.MOMENTS]
    if not moments:
        return list(values)
    target = max(moments, key=lambda type: (bool(type.zone), type.family == "timestamp"))
    for text in (value.text for value in values if value.text and ":" in value.text):
        if target.family == "date":
            differs(site, f"keeps the time of day in {text!r}", "takes only its date")
    return [cast(site, value, target) if value.family == "string" else value for value in values]
