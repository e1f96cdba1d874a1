"""Arithmetic on dates, timestamps and intervals. Spark counts days on the session's clock."""

from __future__ import annotations

import datetime as dt
from functools import cache
from zoneinfo import ZoneInfo

from spectre.language import types
from spectre.language.dialects.spark.casts import as_timestamp
from spectre.language.dialects.spark.coercion import widened
from spectre.language.dialects.spark.registry import differs
from spectre.language.lowering import time_arithmetic as default
from spectre.language.lowering.arithmetic import calculate
from spectre.language.lowering.conversions import as_double, convert, narrowed, rescale, unify
from spectre.language.lowering.site import Site, retyped
from spectre.language.lowering.zones import in_zone, wall_clock
from spectre.language.time_literals import fixed_offset, zone_named
from spectre.language.types import BIGINT, DOUBLE, HUGEINT, MOMENTS, NUMERIC, Typed

_SPAN = types.interval("us")
_DAY = 86400


def calculate_with_time(site: Site, symbol: str, left: Typed, right: Typed) -> Typed | None:
    """`None` where the default dialect computes the same, or refuses."""
    if (symbol == "+" and right.family in (*MOMENTS, "time")) or (
        symbol == "*" and right.family == "interval"
    ):
        left, right = right, left
    if left.family == "interval" and right.family in NUMERIC and symbol in "*/":
        return _scaled(site, symbol, left, right)
    if symbol not in "+-":
        return None
    if left.family == "time" and right.family == "interval":
        advice = "compute with timestamps, or with the parts that EXTRACT gives"
        raise site.error(f"the Spark dialect does not move a TIME by an interval; {advice}")
    if left.type.in_days and right.type.in_days:
        return retyped(calculate(site, symbol, left, right), types.DAYS)
    if left.family in MOMENTS and right.family in ("interval", "months"):
        return _moved(site, symbol, left, right)
    families = {left.family, right.family} - {"string"}
    if symbol == "-" and families and families <= set(MOMENTS):
        later, earlier = unify(site, widened(site, [left, right]))
        if has_summer_time(site, later):
            differs(site, "gives the time that has passed", "subtracts the readings of the clock")
        return default.difference(site, wall_clock(site, later), wall_clock(site, earlier))
    return None


def _moved(site: Site, symbol: str, moment: Typed, span: Typed) -> Typed | None:
    if moment.family == "date":
        if span.family == "months" or span.type.in_days:
            return None
        moment = as_timestamp(site, moment)
    if span.family == "months":
        return with_clock(site, moment, calculate(site, symbol, wall_clock(site, moment), span))
    is_short = span.integer is not None and abs(span.integer * span.type.step) < _DAY
    if is_short or _is_steady(site, moment):
        return calculate(site, symbol, moment, span)
    if has_summer_time(site, moment):
        differs(site, "takes a day as 24 hours", "moves by days of the clock")
    rest = site.call("mod", span.type, span, int(_DAY / span.type.step))
    days = site.call("sub", span.type, span, rest)
    moved = with_clock(site, moment, calculate(site, symbol, wall_clock(site, moment), days))
    return calculate(site, symbol, moved, rest)


def with_clock(site: Site, moment: Typed, clock: Typed) -> Typed:
    """The instant at which the zone of `moment` shows `clock`.

    Where it shows that twice, Java takes the one with the offset that `moment` has.
    """
    first = in_zone(site, clock, moment.type.zone)
    if _is_steady(site, moment):
        return first
    change = default.difference(site, clock, wall_clock(site, moment))
    kept = calculate(site, "+", moment, change)
    return site.call("if", kept.type, site.test("eq", wall_clock(site, kept), clock), kept, first)


def _is_steady(site: Site, moment: Typed) -> bool:
    zone = moment.type.zone
    return zone is None or fixed_offset(zone_named(zone, site.offset)) is not None


def has_summer_time(site: Site, moment: Typed) -> bool:
    """Only for warnings, which a zone that gave it up long ago does not need."""
    return not _is_steady(site, moment) and _changed_lately(moment.type.zone)


@cache
def _changed_lately(zone: str) -> bool:
    moments = (dt.datetime(year, month, 1) for year in range(2000, 2038) for month in (1, 7))
    return len(set(map(ZoneInfo(zone).utcoffset, moments))) > 1


def _scaled(site: Site, symbol: str, span: Typed, factor: Typed) -> Typed:
    if symbol == "/" or factor.family != "integer":
        differs(site, "truncates the interval", "rounds it to the nearest microsecond")
    ticks = retyped(rescale(site, span, _SPAN), BIGINT)
    if factor.family == "float":
        name = "mul" if symbol == "*" else "div"
        exact = site.call(name, DOUBLE, as_double(site, ticks), as_double(site, factor))
        return retyped(convert(site, exact, BIGINT), _SPAN)
    if symbol == "*":
        product = site.call("wide_mul", HUGEINT, ticks, factor, can_fail=True)
        rounded = site.call("decimal_div", HUGEINT, product, 10**factor.type.scale, 0)
    else:
        rounded = site.call("decimal_div", HUGEINT, ticks, factor, factor.type.scale, can_fail=True)
    return narrowed(site, rounded, _SPAN, can_fail=True)
