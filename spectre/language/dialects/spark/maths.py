"""Mathematical functions."""

from __future__ import annotations

import math

from spectre.language import types
from spectre.language.dialects.spark.coercion import as_spark
from spectre.language.dialects.spark.comparisons import makes_nan
from spectre.language.dialects.spark.registry import by_default, differs, function
from spectre.language.lowering.conversions import as_double, convert
from spectre.language.lowering.logic import all_of, negation
from spectre.language.lowering.site import Site, retyped
from spectre.language.types import BIGINT, DOUBLE, HUGEINT, NUMERIC, Typed, constant

_MOST_PLACES = 20
_ZERO = constant(0, types.INTEGER)


def _positive(site: Site, value: Typed) -> Typed:
    value = as_double(site, value)
    if value.real is not None and value.real > 0:
        return value
    differs(site, "is NaN or infinite at zero and below", "is NULL there")
    return site.call("if", DOUBLE, site.test("le", value, 0.0), None, value)


@function("ln", "log10")
def _logarithm(site: Site, value: Typed) -> Typed:
    return by_default(site, _positive(site, value))


@function("log2")
def _log2(site: Site, value: Typed) -> Typed:
    return site.call("div", DOUBLE, site.call("ln", DOUBLE, _positive(site, value)), math.log(2))


@function("log")
def _log(site: Site, first: Typed, value: Typed | None = None) -> Typed:
    return by_default(site, _positive(site, first), value and _positive(site, value))


@function("power", "pow")
def _power(site: Site, base: Typed, exponent: Typed) -> Typed:
    """Java leaves 1 to the power of infinity or NaN undefined."""
    base, exponent = as_double(site, base), as_double(site, exponent)
    power = by_default(site, base, exponent)
    if exponent.real is not None and math.isfinite(exponent.real):
        return power
    is_one = site.test("eq", site.call("abs", DOUBLE, base), 1.0)
    is_undefined = all_of(site, is_one, negation(site, site.test("is_finite", exponent)))
    return site.call("if", DOUBLE, is_undefined, math.nan, power)


@function("atan2")
def _atan2(site: Site, y: Typed, x: Typed) -> Typed:
    """Adding zero takes the sign from a zero."""
    return by_default(site, *(site.call("add", DOUBLE, as_double(site, v), 0.0) for v in (y, x)))


@function("isnan")
def _isnan(site: Site, value: Typed) -> Typed:
    differs(site, "is NULL for NULL", "is false for NULL")
    return site.test("coalesce", by_default(site, value), False)


@function("sign")
def _sign(site: Site, value: Typed) -> Typed:
    return by_default(site, as_double(site, value))


@function("floor", "ceil", "ceiling")
def _to_whole(site: Site, value: Typed) -> Typed:
    whole = by_default(site, as_spark(value))
    if whole.family != "float":
        return whole if whole.family == "decimal" else convert(site, whole, BIGINT)
    if makes_nan(value.expr):
        differs(site, "keeps NaN", "is 0 for NaN")
    return site.call("if", BIGINT, site.test("is_nan", whole), 0, convert(site, whole, BIGINT))


@function("round")
def _round(site: Site, value: Typed, places: Typed = _ZERO) -> Typed:
    value = as_spark(site.expect(value, *NUMERIC, null_as=DOUBLE))
    if places.is_null:
        return constant(None, value.type)
    count = site.expect(places, "integer").integer
    if count is None or abs(count) > _MOST_PLACES:
        advice = f"a constant from -{_MOST_PLACES} to {_MOST_PLACES}"
        raise site.error(f"in the Spark dialect, the places of ROUND are {advice}")
    if value.family == "float":
        return _round_float(site, value, count)
    type = value.type
    if value.family == "decimal":
        scale = max(0, min(type.scale, count))
        type = types.decimal(max(type.precision - type.scale, -count) + 1 + scale, scale)
    return convert(site, by_default(site, value, places), type)


def _round_float(site: Site, value: Typed, places: int) -> Typed:
    """A float that is too large for a decimal has no digits to round."""
    if places > 0:
        differs(site, "rounds the binary value, so 1.005 to 1.0", "rounds its digits, so to 1.01")
    exact = site.call("float_to_wide", HUGEINT, value, places, *HUGEINT.bounds, can_fail=True)
    if places < 0:
        exact = site.call("wide_mul", HUGEINT, exact, 10**-places, can_fail=True)
    rounded = convert(
        site, retyped(exact, types.decimal(types.MAX_DIGITS, max(places, 0))), value.type
    )
    return site.call("coalesce", value.type, site.call("try", value.type, rounded), value)
