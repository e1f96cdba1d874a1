"""The fields of dates, times and intervals. A timestamp with a zone shows that zone's clock."""

from __future__ import annotations

from fractions import Fraction

from spectre.language import types
from spectre.language.diagnostics import suggestion
from spectre.language.lowering.conversions import as_double, as_instant, floored, read_like
from spectre.language.lowering.registry import function
from spectre.language.lowering.site import Site
from spectre.language.lowering.zones import wall_clock
from spectre.language.types import BIGINT, DOUBLE, MOMENTS, Typed
from spectre.language.units import SECONDS, find_unit

_CALENDAR = {
    "year": "year", "quarter": "quarter", "month": "month",
    **dict.fromkeys(("week", "week_of_year", "weekofyear"), "week"),
    **dict.fromkeys(("day", "day_of_month", "dayofmonth"), "day"),
    **dict.fromkeys(("day_of_week", "dayofweek", "dow", "isodow"), "day_of_week"),
    **dict.fromkeys(("day_of_year", "dayofyear", "doy"), "day_of_year"),
    **dict.fromkeys(("year_of_week", "yow"), "year_of_week"),
}  # fmt: skip
# With how many of each there are before the count starts again.
_CLOCK = {
    "hour": 24, "minute": 60, "second": 60,
    "millisecond": 10**3, "microsecond": 10**6, "nanosecond": 10**9,
}  # fmt: skip


def moment(site: Site, value: Typed, *others: types.Family) -> Typed:
    """A date or a timestamp, unless it is of one of the other families."""
    value = read_like(site, value, types.DATE)
    return site.expect(value, *MOMENTS, *others, null_as=types.timestamp("s"))


def whole_units(site: Site, ticks: Typed, seconds: Fraction, *, toward_zero: bool = False) -> Typed:
    ratio = seconds / ticks.type.step
    if ratio < 1:
        return site.call("mul", BIGINT, ticks, ratio.denominator, can_fail=True)
    return site.call("div" if toward_zero else "floor_div", BIGINT, ticks, int(ratio))


def date_part(site: Site, field: str, value: Typed) -> Typed:
    if value.family == "interval" and field == "day":
        return whole_units(site, value, SECONDS["day"], toward_zero=True)
    if field in _CALENDAR:
        days = floored(site, wall_clock(site, moment(site, value)), types.DATE)
        return site.call(_CALENDAR[field], BIGINT, days)
    clock = wall_clock(site, moment(site, value, "time", "interval"))
    signed = clock.family == "interval"
    period = max(1, int(SECONDS[field] * _CLOCK[field] / clock.type.step))
    rest = site.call("mod" if signed else "floor_mod", clock.type, clock, period)
    ratio = SECONDS[field] / clock.type.step
    name, factor = ("div", int(ratio)) if ratio >= 1 else ("mul", ratio.denominator)
    return site.call(name, BIGINT, rest, factor)


@function(*_CALENDAR, *_CLOCK)
def _named_part(site: Site, value: Typed) -> Typed:
    return date_part(site, site.name.lower(), value)


@function("date_part")
def _extract(site: Site, field: Typed, value: Typed) -> Typed:
    spelling = site.constant_text(field, "field").lower()
    if spelling == "epoch":
        return _to_unixtime(site, value)
    prefix, _, rest = spelling.partition("_")
    if prefix == "epoch" and (unit := find_unit(rest)) in SECONDS:
        return whole_units(site, as_instant(site, moment(site, value, "interval")), SECONDS[unit])
    name = find_unit(spelling) or spelling
    if name not in _CALENDAR and name not in _CLOCK:
        hint = suggestion(name, (*_CALENDAR, *_CLOCK, "epoch"))
        raise site.error(f"{spelling!r} is no field of a date or a time{hint}")
    return date_part(site, name, value)


@function("to_unixtime", "epoch")
def _to_unixtime(site: Site, value: Typed) -> Typed:
    value = as_instant(site, moment(site, value, "interval", "time"))
    ticks, step = as_double(site, Typed(value.expr, BIGINT)), value.type.step
    name, factor = ("mul", step) if step > 1 else ("div", 1 / step)
    return site.call(name, DOUBLE, ticks, float(factor))


@function("unix_timestamp")
def _unix_timestamp(site: Site, value: Typed) -> Typed:
    return whole_units(site, as_instant(site, moment(site, value)), SECONDS["second"])


@function("to_milliseconds")
def _to_milliseconds(site: Site, value: Typed) -> Typed:
    span = site.expect(value, "interval", null_as=types.interval("s"))
    return whole_units(site, span, SECONDS["millisecond"], toward_zero=True)
