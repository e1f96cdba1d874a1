"""CAST, also where Spark applies it unasked."""

from __future__ import annotations

from spectre.language import types
from spectre.language.diagnostics import Mistake
from spectre.language.dialects.spark.registry import differs
from spectre.language.dialects.spark.text.casts import CLOCK, as_text, parsed
from spectre.language.lowering import casts as default
from spectre.language.lowering.conversions import convert, rescale
from spectre.language.lowering.date_parts import whole_units
from spectre.language.lowering.site import Site, retyped
from spectre.language.syntax import Cast
from spectre.language.types import DATE, DOUBLE, REAL, VARCHAR, Type, Typed, constant
from spectre.language.units import SECONDS

_MORE_FORMS = {"boolean": "'yes'", "float": "'1.5d'", "date": "'2024-01'", "timestamp": "'2024-01'"}


def instant(site: Site) -> Type:
    """Spark's TIMESTAMP."""
    return types.timestamp("us", site.zone)


def cast_to(site: Site, value: Typed, node: Cast) -> Typed:
    target = _named_type(site, value, node)
    if node.or_null and value.family == "string" and target.family in _MORE_FORMS:
        differs(site, f"is NULL for a text such as {_MORE_FORMS[target.family]}", "reads that")
    try:
        result = cast(site, value, target)
    except Mistake:  # Such a constant is read now, and not on each row.
        if not (node.or_null and value.text is not None and target.family in _MORE_FORMS):
            raise
        return constant(None, target)
    return default.or_null(site, value, result) if node.or_null else result


def _named_type(site: Site, value: Typed, node: Cast) -> Type:
    name, type = node.type.text.upper(), default.named_type(node)
    if type.family == "time" or (type.family == "timestamp" and node.arguments):
        advice = "cast to TIMESTAMP or TIMESTAMP_NTZ, and round with DATE_TRUNC"
        raise site.error(f"the Spark dialect has no cast to TIME or to a precision; {advice}")
    if type.family == "string" and node.arguments:
        differs(site, "cuts the text to that length", "keeps all of it")
    if name == "FLOAT":
        if value.type != REAL:
            differs(site, "has 64 bits", "has 32")
        return REAL
    if name in ("DECIMAL", "DEC", "NUMERIC") and not node.arguments:
        if node.or_null:
            differs(site, "has room for 38 digits", "is NULL beyond 10")
        return types.decimal(10, 0)
    return instant(site) if type.zone or (name == "TIMESTAMP" and node.zoned is None) else type


def cast(site: Site, value: Typed, target: Type) -> Typed:
    if value.is_null or value.type == target:
        return default.cast(site, value, target)
    if target.family == "string":
        return as_text(site, value)
    if value.family == "string" and target.family != "binary":
        return parsed(site, value, target)
    if value.family in ("float", "decimal") and target.family == "integer":
        return _truncated(site, value, target)
    if value.family == "float" and target.family == "decimal":
        # Spark takes the digits that a float prints as, and gives NULL where it has none.
        digits = site.call("format_float", VARCHAR, value, False, True)
        exact = default.cast(site, digits, target)
        return site.call("if", target, site.test("is_finite", value), exact, None)
    if value.type.zone and target.family == "integer":
        return convert(site, whole_units(site, value, SECONDS["second"]), target)
    if value.family in types.NUMERIC and target.zone:
        return retyped(_microseconds_in(site, value), types.timestamp("us", target.zone))
    if value.type.in_days and target.family == "integer":
        return convert(site, whole_units(site, value, SECONDS["day"]), target)
    return default.cast(site, value, target)


def _truncated(site: Site, value: Typed, target: Type) -> Typed:
    if value.family == "float" or value.type.scale:
        differs(site, "rounds to the nearest integer", "drops the fraction")
    if value.family == "float":
        return _whole_float_to(site, site.call("truncate_float", DOUBLE, value, 0), target)
    whole = types.decimal(value.type.precision - value.type.scale, 0)
    return convert(site, site.call("wide_div", whole, value, 10**value.type.scale), target)


def _whole_float_to(site: Site, value: Typed, target: Type) -> Typed:
    """The greatest BIGINT rounds up on its way to a float, and Spark lets it come back."""
    exact, greatest = convert(site, value, target), types.INT64_RANGE[1]
    if target != types.BIGINT:
        return exact
    return site.call("if", target, site.test("eq", value, float(greatest)), greatest, exact)


def _microseconds_in(site: Site, seconds: Typed) -> Typed:
    if seconds.family == "float":
        ticks = site.call("mul", DOUBLE, seconds, 1e6)
        return convert(site, site.call("truncate_float", DOUBLE, ticks, 0), types.BIGINT)
    if seconds.type.scale > 6:
        seconds = site.call("truncate_exact", seconds.type, seconds, seconds.type.scale, 6)
    return rescale(site, seconds, CLOCK)


def as_date(site: Site, value: Typed) -> Typed:
    return cast(site, site.expect(value, *types.MOMENTS, "string"), DATE)


def as_timestamp(site: Site, value: Typed) -> Typed:
    """An instant. One that has a zone already keeps it."""
    value = site.expect(value, *types.MOMENTS, "string")
    return value if value.type.zone else cast(site, value, instant(site))
