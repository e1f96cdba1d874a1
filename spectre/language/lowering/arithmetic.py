"""The operators + - * / % on numbers, with Trino's result types."""

from __future__ import annotations

import operator
from collections.abc import Callable

from spectre.language import types
from spectre.language.expressions import Kind
from spectre.language.lowering.conversions import bounds_of, convert
from spectre.language.lowering.registry import function
from spectre.language.lowering.site import Site, advice_on
from spectre.language.lowering.time_arithmetic import calculate_with_time
from spectre.language.types import BIGINT, DOUBLE, HUGEINT, NUMERIC, REAL, Type, Typed, constant

_NAMES = {"+": "add", "-": "sub", "*": "mul", "/": "div", "%": "mod"}
_FOLDS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
}


def calculate(site: Site, symbol: str, left: Typed, right: Typed) -> Typed:
    if symbol in "+-" and {left.family, right.family} & set(NUMERIC):  # Days, next to a number.
        left, right = (convert(site, x, BIGINT) if x.type.in_days else x for x in (left, right))
    families = {left.family, right.family}
    if not families <= {*NUMERIC, "null"}:
        if result := calculate_with_time(site, symbol, left, right):
            return result
        advice = (
            "; strings are joined with ||" if families == {"string"} else advice_on(left, right)
        )
        if "timestamp" in families and families & set(NUMERIC):
            advice = "; write an INTERVAL, such as INTERVAL '1' HOUR"
        raise site.error(f"cannot compute {left.type} {symbol} {right.type}{advice}")
    if "null" in families:
        type = right.type if left.family == "null" else left.type
        return constant(None, BIGINT if type.family == "null" else type)
    if "float" in families:
        type = DOUBLE if DOUBLE in (left.type, right.type) else REAL
        name = "float_mod" if symbol == "%" else _NAMES[symbol]
        value = site.call(name, DOUBLE, convert(site, left, type), convert(site, right, type))
        return convert(site, value, type)
    if left.type.kind is Kind.INT and right.type.kind is Kind.INT:
        return _exact(site, symbol, left, right, BIGINT)
    if families == {"integer"}:
        return _exact(site, symbol, left, right, HUGEINT)
    return _exact(site, symbol, left, right, _decimal_result(site, symbol, left.type, right.type))


def _decimal_result(site: Site, symbol: str, left: Type, right: Type) -> Type:
    scale = max(left.scale, right.scale)
    wholes = (left.precision - left.scale, right.precision - right.scale)
    if symbol == "*":
        if left.scale + right.scale > types.MAX_DIGITS:
            message = f"the product would have more than {types.MAX_DIGITS} decimal places"
            raise site.error(f"{message}; CAST a factor to fewer, or to DOUBLE")
        return types.decimal(left.precision + right.precision, left.scale + right.scale)
    if symbol == "/":
        return types.decimal(wholes[0] + right.scale + scale, scale)
    return types.decimal((min(wholes) if symbol == "%" else max(wholes) + 1) + scale, scale)


def _exact(site: Site, symbol: str, left: Typed, right: Typed, type: Type) -> Typed:
    scaled = symbol in "+-%"
    factors = [10 ** (type.scale - side.type.scale) if scaled else 1 for side in (left, right)]
    lefts, rights = (
        [b * f for b in bounds_of(v)] for v, f in zip((left, right), factors, strict=True)
    )
    # A decimal quotient is that of the dividend with this many more digits.
    digits = type.scale + right.type.scale - left.type.scale
    if symbol in _FOLDS:
        extremes = [_FOLDS[symbol](a, b) for a in lefts for b in rights]
        can_fail = not all(map(type.holds, extremes))
        if left.integer is not None and right.integer is not None and not can_fail:
            small = type == BIGINT and left.type == right.type and left.type.holds(extremes[0])
            return constant(extremes[0], left.type if small else type)
    elif symbol == "/":
        can_fail = not right.integer or not all(
            type.holds(bound * 10**digits // right.integer) for bound in lefts
        )
    else:
        can_fail = not right.integer or not all(map(HUGEINT.holds, (*lefts, *rights)))
    if type.kind is Kind.INT:
        return site.call(_NAMES[symbol], type, left, right, can_fail=can_fail)
    if symbol == "/" and type.family == "decimal":
        return site.call("decimal_div", type, left, right, digits, can_fail=can_fail)
    operands = (left, right, *factors) if scaled else (left, right)
    return site.call(f"wide_{_NAMES[symbol]}", type, *operands, can_fail=can_fail)


@function("mod")
def _mod(site: Site, left: Typed, right: Typed) -> Typed:
    return calculate(site, "%", left, right)


@function("<plus>")
def _plus(site: Site, value: Typed) -> Typed:
    return site.expect(value, *NUMERIC, "interval", null_as=BIGINT)


@function("<minus>")
def _minus(site: Site, value: Typed) -> Typed:
    return _signed(site, "neg", value)


@function("abs")
def _abs(site: Site, value: Typed) -> Typed:
    return _signed(site, "abs", value)


def _signed(site: Site, name: str, value: Typed) -> Typed:
    value = value if value.family == "months" else _plus(site, value)
    type = value.type
    if type.family == "integer":
        type = BIGINT if type.kind is Kind.INT else HUGEINT
    number = value.real if value.integer is None else value.integer
    if number is not None and value.integer != types.INT64_RANGE[0]:
        return constant(-number if name == "neg" else abs(number), type)
    if type.kind is Kind.WIDE:
        return site.call(f"wide_{name}", type, value)
    can_fail = type.kind is Kind.INT and value.type.bounds == types.INT64_RANGE
    return site.call(name, type, value, can_fail=can_fail)
