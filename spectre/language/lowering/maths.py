"""Mathematical functions."""

from __future__ import annotations

import math

from spectre.language import types
from spectre.language.expressions import Kind
from spectre.language.lowering.conversions import as_double, convert, narrowed
from spectre.language.lowering.dates import date_trunc
from spectre.language.lowering.registry import function
from spectre.language.lowering.site import Site
from spectre.language.types import BIGINT, DOUBLE, HUGEINT, NUMERIC, Typed, constant

_ZERO = constant(0, types.INTEGER)
_CONSTANTS = {"PI": math.pi, "E": math.e, "NAN": math.nan, "INFINITY": math.inf}
_SYNONYMS = {
    "CEILING": "ceil", "TRUNC": "truncate", "POW": "power", "BITAND": "bitwise_and",
    "BITOR": "bitwise_or", "BITXOR": "bitwise_xor", "ISNAN": "is_nan",
}  # fmt: skip


def _native_name(site: Site) -> str:
    return _SYNONYMS.get(site.name, site.name.lower())


@function("pi", "e", "nan", "infinity")
def _constant(site: Site) -> Typed:
    return constant(_CONSTANTS[site.name], DOUBLE)


@function("sqrt", "cbrt", "exp", "ln", "log2", "log10")
@function("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh")
def _unary(site: Site, value: Typed) -> Typed:
    return site.call(_native_name(site), DOUBLE, as_double(site, value))


@function("power", "pow", "atan2")
def _binary(site: Site, left: Typed, right: Typed) -> Typed:
    return site.call(_native_name(site), DOUBLE, as_double(site, left), as_double(site, right))


@function("log")
def _log(site: Site, first: Typed, value: Typed | None = None) -> Typed:
    logarithm = site.call("ln", DOUBLE, as_double(site, first))
    if value is None:
        return logarithm
    return site.call("div", DOUBLE, site.call("ln", DOUBLE, as_double(site, value)), logarithm)


@function("degrees", "radians")
def _angle(site: Site, value: Typed) -> Typed:
    factor = math.degrees(1) if site.name == "DEGREES" else math.radians(1)
    return site.call("mul", DOUBLE, as_double(site, value), factor)


@function("square")
def _square(site: Site, value: Typed) -> Typed:
    value = as_double(site, value)
    return site.call("mul", DOUBLE, value, value)


@function("is_nan", "isnan", "is_finite", "is_infinite")
def _classify(site: Site, value: Typed) -> Typed:
    return site.test(_native_name(site), as_double(site, value))


@function("sign")
def _sign(site: Site, value: Typed) -> Typed:
    value = site.expect(value, *NUMERIC, null_as=BIGINT)
    if value.family == "float":
        return site.call("sign_float", value.type, value)
    sign = site.call("compare_scaled", BIGINT, value, 1, 0)
    if value.family == "integer":
        return sign
    return site.call("rescale", types.decimal(1, 0), sign, 1, 1, -1, 1)


@function("floor", "ceil", "ceiling")
def _to_whole(site: Site, value: Typed) -> Typed:
    value = site.expect(value, *NUMERIC, null_as=BIGINT)
    if value.family == "float":
        return site.call(f"{_native_name(site)}_float", value.type, value)
    return _whole(site, value, carries=True)


@function("round", "truncate", "trunc")
def _to_places(site: Site, value: Typed, places: Typed | None = None) -> Typed:
    if site.name == "TRUNC" and value.family in types.MOMENTS:
        return date_trunc(site, places or constant("day", types.VARCHAR), value)
    value = site.expect(value, *NUMERIC, null_as=BIGINT)
    name, type = _native_name(site), value.type
    if value.family == "float":
        rounded = site.call(f"{name}_float", DOUBLE, value, site.integer(places or _ZERO))
        return convert(site, rounded, type)
    carries = name == "round"
    if places is None:
        return _whole(site, value, carries=carries)
    if value.family == "decimal":
        type = types.decimal(type.precision + carries, type.scale)
    else:
        type = BIGINT if type.kind is Kind.INT else HUGEINT
    can_fail = carries and type.precision == value.type.precision
    operands = (value, type.scale, site.integer(places))
    wide = site.call(f"{name}_exact", HUGEINT, *operands, can_fail=can_fail)
    return narrowed(site, wide, type, can_fail=can_fail and type.kind is Kind.INT)


def _whole(site: Site, value: Typed, *, carries: bool) -> Typed:
    precision, scale = value.type.precision, value.type.scale
    if scale == 0:
        return Typed(value.expr, value.type)
    name, can_fail = f"{_native_name(site)}_exact", carries and precision == types.MAX_DIGITS
    rounded = site.call(name, HUGEINT, value, scale, 0, can_fail=can_fail)
    return site.call("wide_div", types.decimal(precision - scale + carries, 0), rounded, 10**scale)


@function("bitwise_and", "bitwise_or", "bitwise_xor", "bitand", "bitor", "bitxor")
def _bitwise(site: Site, left: Typed, right: Typed) -> Typed:
    return site.call(_native_name(site), BIGINT, site.integer(left), site.integer(right))


@function("bitwise_not")
def _bitwise_not(site: Site, value: Typed) -> Typed:
    return site.call("bitwise_xor", BIGINT, site.integer(value), -1)
