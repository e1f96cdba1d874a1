"""Comparisons. Exact values stay exact, and a constant moves to the column's unit."""

from __future__ import annotations

import math
from fractions import Fraction

from spectre.language import types
from spectre.language.expressions import Constant, Kind
from spectre.language.lowering.categories import ranks_of
from spectre.language.lowering.conversions import common_type, convert, read_like, rescale
from spectre.language.lowering.logic import all_of, any_of, is_null, negation
from spectre.language.lowering.registry import function
from spectre.language.lowering.site import Site, advice_on
from spectre.language.lowering.zones import in_zone
from spectre.language.packing import packed_set
from spectre.language.types import BOOLEAN, EXACT, MOMENTS, NUMERIC, Type, Typed, constant
from spectre.language.values import LongList, number_in

_OPERATORS = {"=": "eq", "<>": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}


@function(*_OPERATORS)
def _comparison(site: Site, left: Typed, right: Typed) -> Typed:
    return compare(site, _OPERATORS[site.name], left, right)


def compare(site: Site, op: str, left: Typed, right: Typed) -> Typed:
    if op not in ("eq", "ne") and (ranks := ranks_of(site, [left, right])):
        left, right = ranks
    if left.is_constant and not right.is_constant:
        left, right, op = right, left, _MIRRORED[op]
    left, right, type = _aligned(site, left, right)
    if (stored := _in_steps_of(left, right)) is not None:
        return _against_constant(site, op, left, stored)
    if type.is_nested:
        return _arrays(site, op, convert(site, left, type), convert(site, right, type))
    if type.kind not in (Kind.INT, Kind.WIDE) or left.is_null or right.is_null:
        return site.test(op, convert(site, left, type), convert(site, right, type))
    if left.type.step < right.type.step:
        left, right, op = right, left, _MIRRORED[op]
    ratio = int(left.type.step / right.type.step)
    if ratio == 1 and left.type.kind is right.type.kind:
        return site.test(op, left, right)
    return site.test(op, site.call("compare_scaled", types.BIGINT, left, ratio, right), 0)


def _aligned(site: Site, left: Typed, right: Typed) -> tuple[Typed, Typed, Type]:
    left, right = read_like(site, left, right.type), read_like(site, right, left.type)
    left, right = _meeting(site, left, right), _meeting(site, right, left)
    type = common_type(left.type, right.type)
    if type is None or not type.is_comparable:
        advice = advice_on(left, right)
        if {left.family, right.family} in ({"interval", family} for family in NUMERIC):
            advice = "; write an INTERVAL, such as INTERVAL '5' SECOND, or use DATE_DIFF"
        raise site.error(f"cannot compare {left.type} with {right.type}{advice}")
    return left, right, type


def _meeting(site: Site, value: Typed, other: Typed) -> Typed:
    if value.type.in_days and other.family in NUMERIC:
        return site.call("div", types.BIGINT, value, 86400)
    return in_zone_of(site, value, other)


def in_zone_of(site: Site, value: Typed, other: Typed) -> Typed:
    """A date or a timestamp without a zone takes that of a column, else the session's or UTC."""
    if value.family not in MOMENTS or value.type.zone or not other.type.zone:
        return value
    zone = (site.zone or "UTC") if other.is_constant else other.type.zone
    return in_zone(site, rescale(site, value, types.timestamp(value.type.unit)), zone)


def _in_steps_of(value: Typed, other: Typed) -> Fraction | None:
    """The constant `other` as `value` would store it, if `value` is exact."""
    if value.type.kind not in (Kind.INT, Kind.WIDE):
        return None
    if other.integer is not None:
        return other.integer * other.type.step / value.type.step
    number = number_in(other)
    if number is None or other.real is None or value.family not in EXACT:
        return None
    if other.type == types.REAL:
        return None
    return Fraction(other.real) if value.family == "integer" else number / value.type.step


def _against_constant(site: Site, op: str, value: Typed, stored: Fraction) -> Typed:
    low, high = value.type.bounds
    if (stored.denominator != 1 and op in ("eq", "ne")) or not low <= stored <= high:
        holds = op == "ne" or (op != "eq" and (op in ("lt", "le")) == (stored > high))
        return site.test("eq" if holds else "ne", value, value)  # NULL stays NULL.
    nearest = math.floor(stored) if op in ("le", "gt") else math.ceil(stored)
    return site.test(op, value, constant(nearest, value.type))


def _arrays(site: Site, op: str, left: Typed, right: Typed) -> Typed:
    if op not in ("eq", "ne"):
        return site.test(op, site.call("list_compare", types.BIGINT, left, right, can_fail=True), 0)
    equal = site.test("list_equal", left, right)
    return equal if op == "eq" else negation(site, equal)


@function("<between>")
def _between(site: Site, value: Typed, low: Typed, high: Typed) -> Typed:
    return all_of(site, compare(site, "ge", value, low), compare(site, "le", value, high))


@function("<distinct>")
def is_distinct(site: Site, left: Typed, right: Typed) -> Typed:
    one_is_null = site.test("ne", is_null(site, left), is_null(site, right))
    if left.is_null or right.is_null:
        return one_is_null
    left, right, type = _aligned(site, left, right)
    if type.kind in (Kind.FLOAT, Kind.LIST):  # NaN is not distinct from NaN.
        differ = site.test("differ", convert(site, left, type), convert(site, right, type))
    else:
        differ = compare(site, "ne", left, right)
    return site.test("coalesce", differ, one_is_null)


@function("equal_null")
def _equal_null(site: Site, left: Typed, right: Typed) -> Typed:
    return negation(site, is_distinct(site, left, right))


@function("<in>", "<in list>")
def _membership(site: Site, value: Typed, *items: Typed) -> Typed:
    members: dict[object, Typed] = {}
    others = []
    for item in items:
        member = _member(site, value, item)
        if member is not None and isinstance(member.expr, Constant):
            members.setdefault(member.expr.value, member)
        else:
            others.append(
                constant(None, BOOLEAN) if item.is_null else compare(site, "eq", value, item)
            )
    if not members:
        return any_of(site, *others)
    lookup = site.test("in" if len(members) > 1 else "eq", value, *members.values())
    return any_of(site, lookup, *others)


def is_in_long_list(site: Site, value: Typed, items: LongList) -> Typed | None:
    """`None` unless the items can be looked up as they are."""
    family = types.type_of(items.values.type).family
    is_whole = value.family in EXACT and value.type.scale == 0
    if not (is_whole if family == "integer" else value.family == "string"):
        return None
    members = constant(site.inputs.shared(items, lambda: packed_set(items.values)), types.VARBINARY)
    if value.type.kind is Kind.WIDE:
        narrow = site.call("try", types.BIGINT, site.integer(value))
        absent = site.test("ne", value, value)
        found = site.test("coalesce", site.test("is_in_set", narrow, members), absent)
    else:
        found = site.test("is_in_set", value, members)
    return any_of(site, found, *[constant(None, BOOLEAN)] * (items.values.null_count > 0))


def _member(site: Site, value: Typed, item: Typed) -> Typed | None:
    """The item as a constant that the operator `in` can look up, if it is one."""
    if value.type.kind not in (Kind.INT, Kind.TEXT) or not item.is_constant or item.is_null:
        return None
    aligned, item, _ = _aligned(site, value, item)
    if value.type.kind is Kind.TEXT:
        return item if aligned is value else None
    stored = _in_steps_of(value, item) if aligned.expr is value.expr else None
    if stored is None or stored.denominator != 1 or not value.type.holds(int(stored)):
        return None
    return constant(int(stored), value.type)
