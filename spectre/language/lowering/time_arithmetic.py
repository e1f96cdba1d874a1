"""Arithmetic on dates, times, timestamps and intervals. A result has the finer of two units."""

from __future__ import annotations

from spectre.language import types
from spectre.language.lowering.comparisons import in_zone_of
from spectre.language.lowering.conversions import convert, floored, narrowed, read_like, rescale
from spectre.language.lowering.site import Site, retyped
from spectre.language.lowering.zones import in_zone, wall_clock
from spectre.language.types import BIGINT, DATE, HUGEINT, MOMENTS, NUMERIC, Typed, constant

_SPANS = ("interval", "months")
_DAY = 86400


def calculate_with_time(site: Site, symbol: str, left: Typed, right: Typed) -> Typed | None:
    """`None` where the operator does not apply to these types."""
    if "null" in (left.family, right.family):
        other = right if left.family == "null" else left
        return constant(None, other.type) if other.family in (*types.TEMPORAL, "months") else None
    if symbol == "+" and {left.family, right.family} == {"date", "time"}:
        day, clock = (left, right) if left.family == "date" else (right, left)
        return shifted(
            site,
            "add",
            convert(site, day, types.timestamp("s")),
            retyped(clock, types.interval(clock.type.unit)),
        )
    if (symbol == "+" and right.family in (*MOMENTS, "time")) or (
        symbol == "*" and left.family in NUMERIC
    ):
        left, right = right, left
    if symbol in "*/":
        return _scaled(site, symbol, left, right)
    if symbol == "%":
        return None
    name = "add" if symbol == "+" else "sub"
    if symbol == "-":
        left, right = read_like(site, left, right.type), read_like(site, right, left.type)
    if left.family in (*MOMENTS, "time") and right.family in _SPANS:
        return shifted(site, name, left, right)
    if left.family == "date" and right.family == "integer":
        return _in_range(site, site.call(name, BIGINT, left, site.integer(right), can_fail=True))
    if left.family == right.family == "months":
        return site.call(name, left.type, left, right, can_fail=True)
    moments = left.family in MOMENTS and right.family in MOMENTS
    if left.family == right.family == "interval":
        return _combined(site, name, left, right)
    if symbol == "-" and (moments or left.family == right.family == "time"):
        return difference(site, left, right)
    return None


def difference(site: Site, later: Typed, earlier: Typed) -> Typed:
    later, earlier = in_zone_of(site, later, earlier), in_zone_of(site, earlier, later)
    span = _combined(site, "sub", later, earlier)
    return retyped(span, types.DAYS) if later.family == earlier.family == "date" else span


def _combined(site: Site, name: str, left: Typed, right: Typed) -> Typed:
    type = types.interval(types.finest(left.type.unit, right.type.unit))
    left, right = rescale(site, left, type), rescale(site, right, type)
    if left.integer is not None and right.integer is not None:
        total = left.integer + (right.integer if name == "add" else -right.integer)
        if type.holds(total):
            return constant(total, type)
    return site.call(name, type, left, right, can_fail=True)


def shifted(site: Site, name: str, moment: Typed, span: Typed) -> Typed | None:
    if span.family == "months":
        if moment.family == "time":
            return None
        return add_months(site, moment, span if name == "add" else _negative(site, span))
    if moment.family == "date":
        whole = span.integer is not None and span.integer * span.type.step % _DAY == 0
        if whole or span.type.in_days:
            days = floored(site, span, DATE)
            return _in_range(site, site.call(name, BIGINT, moment, days, can_fail=True))
    total = _combined(site, name, moment, span)
    if moment.family == "time":
        type = types.time_of_day(total.type.unit)
        return site.call("floor_mod", type, total, int(_DAY / type.step))
    return retyped(total, types.timestamp(total.type.unit, moment.type.zone))


def add_months(site: Site, moment: Typed, months: Typed) -> Typed:
    clock = wall_clock(site, moment)
    ticks_a_day = int(_DAY / clock.type.step)
    moved = site.call("add_months", clock.type, clock, ticks_a_day, months, can_fail=True)
    if moment.family == "date":
        return _in_range(site, moved)
    return in_zone(site, moved, moment.type.zone)


def _negative(site: Site, value: Typed) -> Typed:
    return site.call("neg", value.type, value, can_fail=True)


def _in_range(site: Site, days: Typed) -> Typed:
    return site.call("to_int", DATE, days, *DATE.bounds, can_fail=True)


def _scaled(site: Site, symbol: str, span: Typed, factor: Typed) -> Typed | None:
    if span.family not in _SPANS:
        return None
    if symbol == "/" and span.family == factor.family == "interval":
        type = types.interval(types.finest(span.type.unit, factor.type.unit))
        ticks = (
            site.call("to_float", types.DOUBLE, rescale(site, v, type)) for v in (span, factor)
        )
        return site.call("div", types.DOUBLE, *ticks)
    if symbol == "*" and factor.family == "integer":
        return site.call("mul", span.type, span, site.integer(factor), can_fail=True)
    if factor.family not in NUMERIC or span.family == "months":
        return None
    type = types.interval(types.finest(span.type.unit, "ms"))
    if factor.family == "float":
        factor = convert(site, factor, types.decimal(types.MAX_DIGITS, 18))
    unit = 10**factor.type.scale
    times, over = (factor, unit) if symbol == "*" else (unit, factor)
    product = site.call("wide_mul", HUGEINT, rescale(site, span, type), times, can_fail=True)
    quotient = site.call("wide_div", HUGEINT, product, over, can_fail=True)
    return narrowed(site, quotient, type, can_fail=True)
