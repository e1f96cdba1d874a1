"""Comparisons, in which NaN equals itself and exceeds every number, and the choices by them."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from spectre.language import types
from spectre.language.dialects.spark.coercion import widened
from spectre.language.dialects.spark.registry import by_default, differs, function
from spectre.language.expressions import Call, Constant, Expr
from spectre.language.lowering import comparisons as default
from spectre.language.lowering.conditionals import choose
from spectre.language.lowering.conversions import unify
from spectre.language.lowering.logic import all_of, any_of, negation
from spectre.language.lowering.site import Site
from spectre.language.types import Typed, constant

_OPERATORS = {"=": "eq", "<>": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_NULL = constant(None, types.NULL)
_ZERO = constant(0, types.INTEGER)
_GIVE_NAN = {"sqrt", "asin", "acos", "parse_float"}


@function(*_OPERATORS)
def _comparison(site: Site, left: Typed, right: Typed) -> Typed:
    return compare(site, _OPERATORS[site.name], left, right)


def compare(site: Site, op: str, left: Typed, right: Typed) -> Typed:
    can_be_nan = [_can_be_nan(value) for value in (left, right)]
    left, right = widened(site, [left, right], to_compare=True)
    plain = default.compare(site, op, left, right)
    is_equality = op in ("eq", "ne")
    if left.type.is_nested and right.type.is_nested and is_equality:
        differs(site, "is NULL where an item is", "takes NULL items as equal")
        differ = site.test("differ", *unify(site, [left, right]))
        return differ if op == "ne" else negation(site, differ)
    if is_equality and all(can_be_nan):
        differs(site, "takes NaN as equal to nothing", "takes NaN as equal to NaN")
        differ = site.test("differ", left, right)
        return differ if op == "ne" else negation(site, differ)
    if op in ("gt", "ge"):
        left, right, can_be_nan = right, left, can_be_nan[::-1]
    if is_equality or not can_be_nan[1]:
        return plain
    if makes_nan(right.expr):
        differs(site, "is false for NaN", "takes NaN as greater than every number")
    if op in ("lt", "gt"):
        return _is_below(site, left, right, can_be_nan[0])
    if not can_be_nan[0]:
        return negation(site, site.test("lt", right, left))
    return negation(site, _is_below(site, right, left, True))


def _is_below(site: Site, low: Typed, high: Typed, low_can_be_nan: bool) -> Typed:
    below = negation(site, site.test("le", high, low))
    if not low_can_be_nan:
        return below
    # Of booleans, x < y is "y and not x", and NULL if either is.
    return site.test("lt", site.test("ne", low, low), below)


def _can_be_nan(value: Typed) -> bool:
    return value.family == "float" and (not value.is_constant or math.isnan(value.real or 0))


def makes_nan(root: Expr) -> bool:
    """From ordinary input. A warning of NaN in a column would come with nearly every pattern."""
    pending, seen = [root], {root}
    while pending:
        expr = pending.pop()
        if isinstance(expr, Constant) and expr.value != expr.value:
            return True
        if isinstance(expr, Call):
            if expr.name in _GIVE_NAN:
                return True
            pending += set(expr.args) - seen
            seen.update(expr.args)
    return False


@function("<between>")
def _between(site: Site, value: Typed, low: Typed, high: Typed) -> Typed:
    return all_of(site, compare(site, "ge", value, low), compare(site, "le", value, high))


@function("<distinct>", "equal_null")
def _distinct(site: Site, left: Typed, right: Typed) -> Typed:
    return by_default(site, *widened(site, [left, right], to_compare=True))


@function("<in>", "<in list>")
def _membership(site: Site, value: Typed, *items: Typed) -> Typed:
    value, *others = widened(site, [value, *items], to_compare=True)
    if value.family not in ("float", "array"):
        return by_default(site, value, *others)
    return any_of(site, *(compare(site, "eq", value, other) for other in others))


def _pairs(site: Site, parts: Sequence[Typed], test: Callable[[Typed], Typed]) -> Typed:
    paired = len(parts) // 2 * 2
    results = widened(site, [*parts[1::2], *parts[paired:]])
    return choose(site, [test(part) for part in parts[:paired:2]], results)


@function("<case>")
def _case(site: Site, *parts: Typed) -> Typed:
    return _pairs(site, parts, lambda test: test)


@function("<case of>")
def _case_of(site: Site, value: Typed, *parts: Typed) -> Typed:
    return _pairs(site, parts, lambda match: compare(site, "eq", value, match))


@function("decode")
def _decode(site: Site, value: Typed, match: Typed, result: Typed, *rest: Typed) -> Typed:
    def is_same(other: Typed) -> Typed:
        pair = widened(site, [value, other], to_compare=True)
        return negation(site, default.is_distinct(site, *pair))

    return _pairs(site, (match, result, *rest), is_same)


@function("if")
def _if(site: Site, test: Typed, then: Typed, otherwise: Typed = _NULL) -> Typed:
    return choose(site, [test], widened(site, [then, otherwise]))


@function("nvl2")
def _nvl2(site: Site, value: Typed, present: Typed, missing: Typed) -> Typed:
    return by_default(site, value, *widened(site, [present, missing]))


@function("coalesce", "nvl", "ifnull")
def _coalesce(site: Site, first: Typed, *rest: Typed) -> Typed:
    return by_default(site, *widened(site, [first, *rest]))


@function("zeroifnull")
def _zeroifnull(site: Site, value: Typed) -> Typed:
    return by_default(site, widened(site, [value, _ZERO])[0])


@function("nullif")
def _nullif(site: Site, value: Typed, other: Typed) -> Typed:
    return choose(site, [compare(site, "eq", value, other)], [_NULL, value])


@function("greatest", "least")
def _extreme(site: Site, first: Typed, *rest: Typed) -> Typed:
    values = unify(site, widened(site, [first, *rest]))
    if any(value.is_null or not value.is_constant for value in values):
        differs(site, "is NULL if any argument is", "skips NULLs")
    # Another of the values stands in for each NULL.
    any_value = site.call("coalesce", values[0].type, *values)
    return by_default(site, *(site.call("coalesce", v.type, v, any_value) for v in values))
