"""The operators + - * / % on numbers, with Spark's result types."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from functools import cache, partial

import pyarrow as pa

from spectre.language import types
from spectre.language.dialects.spark.coercion import as_spark, decimal_type, widened, wider
from spectre.language.dialects.spark.registry import by_default, differs, function
from spectre.language.dialects.spark.times.arithmetic import calculate_with_time
from spectre.language.lowering import arithmetic as default
from spectre.language.lowering.conversions import convert
from spectre.language.lowering.kernels import Kernel, apply_kernel
from spectre.language.lowering.site import Site
from spectre.language.types import BIGINT, DOUBLE, MAX_DIGITS, NUMERIC, Type, Typed

_LEAST_SCALE = 6
_EXACTLY: dict[str, Callable[[Fraction, Fraction], Fraction]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "%": lambda left, right: left - right * math.trunc(left / right),
}


def calculate(site: Site, symbol: str, left: Typed, right: Typed) -> Typed:
    if not {left.family, right.family} <= {*NUMERIC, "null"}:
        result = calculate_with_time(site, symbol, left, right)
        return result or default.calculate(site, symbol, left, right)
    type = wider(as_spark(left).type, as_spark(right).type)
    assert type is not None
    if type.family == "decimal":
        return _decimals(
            site,
            symbol,
            *(convert(site, v, type) if v.family == "null" else v for v in (left, right)),
        )
    if type.family == "integer" and symbol != "/":
        return convert(site, default.calculate(site, symbol, left, right), type)
    left, right = widened(site, [left, right])
    if symbol == "/":
        if type.family == "integer":
            differs(site, "truncates to an integer", "gives a DOUBLE")
        elif types.REAL in (type, left.type):
            differs(site, "works in 32 bits", "gives a DOUBLE")
        left, right = convert(site, left, DOUBLE), convert(site, right, DOUBLE)
    result = default.calculate(site, symbol, left, right)
    return _unless_by_zero(site, result, left, right) if symbol in "/%" else result


def _unless_by_zero(site: Site, result: Typed, dividend: Typed, divisor: Typed) -> Typed:
    """In Spark, floats too fail to divide by zero, unless the dividend is NULL."""
    if result.is_null or divisor.real:
        return result
    zero = site.call("if", BIGINT, site.test("is_null", dividend), None, 0)
    failure = site.call("to_float", DOUBLE, site.call("div", BIGINT, zero, zero, can_fail=True))
    return site.call("if", result.type, site.test("eq", divisor, 0.0), failure, result)


def _decimals(site: Site, symbol: str, left: Typed, right: Typed) -> Typed:
    first, second = decimal_type(left), decimal_type(right)
    wholes = (first.precision - first.scale, second.precision - second.scale)
    scale = max(first.scale, second.scale)
    whole = min(wholes) if symbol == "%" else max(wholes) + 1
    if symbol == "*":
        whole, scale = sum(wholes) + 1, first.scale + second.scale
    elif symbol == "/":
        whole, scale = (
            wholes[0] + second.scale,
            max(_LEAST_SCALE, first.scale + second.precision + 1),
        )
    # Beyond 38 digits, Spark gives up decimal places.
    type = types.decimal(whole + scale, min(scale, max(MAX_DIGITS - whole, _LEAST_SCALE)))
    if symbol == "/":
        if type.scale != (places := max(first.scale, second.scale)):
            differs(site, f"rounds to {places} decimal places", f"rounds to {type.scale}")
        digits = type.scale + second.scale - first.scale
        return site.call("decimal_div", type, left, right, digits, can_fail=True)
    left, right = convert(site, left, first), convert(site, right, second)
    if type.scale < scale:
        differs(site, "keeps every decimal place", f"rounds to {type.scale}")
    elif symbol != "%" or max(wholes) + scale <= MAX_DIGITS:
        return Typed(default.calculate(site, symbol, left, right).expr, type)
    # The core has 38 digits for the result before it is rounded. Python takes what overflows them.
    slow = apply_kernel(site, _unbounded(symbol, type), [left, right])
    if scale > MAX_DIGITS or slow.is_constant:
        return slow
    quick = convert(site, default.calculate(site, symbol, left, right), type)
    return site.call("coalesce", type, site.call("try", type, quick), slow)


@cache
def _unbounded(symbol: str, type: Type) -> Kernel:
    return Kernel(partial(_calculate_exactly, symbol, type), type, can_fail=True)


def _calculate_exactly(symbol: str, type: Type, lefts: pa.Array, rights: pa.Array) -> pa.Array:
    def result(left: Decimal | None, right: Decimal | None) -> Decimal | None:
        if left is None or right is None:
            return None
        if symbol == "%" and not right:
            raise ValueError("division by zero")
        exact = _EXACTLY[symbol](Fraction(left), Fraction(right)) / type.step
        if not type.holds(size := math.floor(abs(exact) + Fraction(1, 2))):
            raise ValueError("overflow")
        return Decimal(f"{-size if exact < 0 else size}e-{type.scale}")

    return pa.array(map(result, lefts.to_pylist(), rights.to_pylist()), type.arrow)


@function("mod")
def _mod(site: Site, left: Typed, right: Typed) -> Typed:
    return calculate(site, "%", left, right)


@function("div")
def _div(site: Site, left: Typed, right: Typed) -> Typed:
    """What / means by default has this name in Spark."""
    return site.call("div", BIGINT, site.integer(left), site.integer(right), can_fail=True)


@function("<plus>", "<minus>", "abs")
def _signed(site: Site, value: Typed) -> Typed:
    value = as_spark(value)
    result = by_default(site, Typed(value.expr, value.type))
    return convert(site, result, value.type) if value.family == "integer" else result
