"""Functions of dates and timestamps. Spark casts each argument to the type that they take."""

from __future__ import annotations

from spectre.language import types
from spectre.language.dialects.spark.casts import as_date, as_timestamp
from spectre.language.dialects.spark.coercion import as_int
from spectre.language.dialects.spark.registry import by_default, differs, function
from spectre.language.dialects.spark.times.arithmetic import has_summer_time, with_clock
from spectre.language.lowering.conversions import convert, floored, unify
from spectre.language.lowering.date_parts import date_part, whole_units
from spectre.language.lowering.dates import date_trunc
from spectre.language.lowering.site import Site, retyped
from spectre.language.lowering.time_arithmetic import difference
from spectre.language.lowering.zones import wall_clock
from spectre.language.types import BIGINT, DATE, Typed
from spectre.language.units import MONTHS, SECONDS, find_unit, unit_named

_OF_DATES = ("year", "quarter", "month", "day", "dayofmonth", "dayofyear", "weekofyear")
_DATE_LEVELS = ("WEEK", "MON", "MONTH", "MM", "QUARTER", "YEAR", "YYYY", "YY")
_LEVELS = ("MICROSECOND", "MILLISECOND", "SECOND", "MINUTE", "HOUR", "DAY", "DD", *_DATE_LEVELS)


def _unit(site: Site, unit: Typed) -> str:
    return unit_named(site.constant_text(unit, "unit"), site.offset)


def _dated(site: Site, value: Typed) -> Typed:
    """As `as_date`, for a function whose result shows that."""
    if value.family == "timestamp" or ":" in (value.text or ""):
        differs(site, "keeps the time of day", "gives a date")
    return as_date(site, value)


def _clock(site: Site, value: Typed) -> Typed:
    return value if value.family in ("timestamp", "time", "interval") else as_timestamp(site, value)


@function(*_OF_DATES)
def _of_date(site: Site, value: Typed) -> Typed:
    return _date_field(site, site.name.lower(), value)


def _date_field(site: Site, name: str, value: Typed) -> Typed:
    if value.family == "interval":
        return convert(site, date_part(site, name, value), types.INTEGER)
    return as_int(date_part(site, name, as_date(site, value)))


@function("hour", "minute", "second")
def _of_clock(site: Site, value: Typed) -> Typed:
    return as_int(by_default(site, _clock(site, value)))


@function("dayofweek")
def _day_of_week(site: Site, value: Typed) -> Typed:
    differs(site, "counts from Monday, so Sunday is 7", "counts from Sunday, which is 1")
    iso = date_part(site, "day_of_week", as_date(site, value))
    return as_int(site.call("add", BIGINT, site.call("mod", BIGINT, iso, 7), 1))


@function("date_part")
def _extract(site: Site, field: Typed, value: Typed) -> Typed:
    spelling = site.constant_text(field, "field").lower()
    name = find_unit(spelling) or spelling
    if name in ("dayofweek", "dow"):
        return _day_of_week(site, value)
    if name == "second":
        differs(site, "is a whole number", "has the fraction too")
        seconds, micros = (date_part(site, u, _clock(site, value)) for u in (name, "microsecond"))
        total = site.call("add", BIGINT, site.call("mul", BIGINT, seconds, 10**6), micros)
        return site.call("wide_mul", types.decimal(8, 6), total, 1)
    if name in ("hour", "minute"):
        part = by_default(site, field, _clock(site, value))
        return retyped(part, types.TINYINT if value.family == "interval" else types.INTEGER)
    if name in (*_OF_DATES, "week", "doy"):
        return _date_field(site, name, value)
    return by_default(site, field, value)


@function("dayname", "monthname", "last_day")
def _from_date(site: Site, value: Typed) -> Typed:
    return by_default(site, as_date(site, value))


def _level(site: Site, unit: Typed, levels: tuple[str, ...]) -> None:
    if (spelling := site.constant_text(unit, "unit")).upper() not in levels:
        differs(site, "truncates to that unit", "is NULL")
        raise site.error(f"Spark gives NULL for {spelling!r}; write one of {', '.join(levels)}")


@function("date_trunc")
def _date_trunc(site: Site, unit: Typed, value: Typed) -> Typed:
    _level(site, unit, _LEVELS)
    value = as_timestamp(site, value)
    if _unit(site, unit) in ("hour", "day"):
        return with_clock(site, value, date_trunc(site, unit, wall_clock(site, value)))
    return date_trunc(site, unit, value)


@function("trunc")
def _trunc(site: Site, value: Typed, unit: Typed | None = None) -> Typed:
    if unit is None or value.family in types.NUMERIC:
        return by_default(site, value, unit)
    _level(site, unit, _DATE_LEVELS)
    return date_trunc(site, unit, as_date(site, value))


@function("date_add", "dateadd", "timestampadd")
def _date_add(site: Site, unit: Typed, amount: Typed, value: Typed | None = None) -> Typed:
    if value is None:
        return by_default(site, _dated(site, unit), amount)
    value = value if value.family == "timestamp" else as_timestamp(site, value)
    if SECONDS.get(_unit(site, unit), SECONDS["day"]) < SECONDS["day"]:
        return by_default(site, unit, amount, value)
    return with_clock(site, value, by_default(site, unit, amount, wall_clock(site, value)))


@function("add_months")
def _add_months(site: Site, value: Typed, months: Typed) -> Typed:
    return by_default(site, _dated(site, value), months)


@function("datediff", "date_diff", "timestampdiff", "timediff")
def _date_diff(site: Site, unit: Typed, start: Typed, end: Typed | None = None) -> Typed:
    if end is None:
        days = site.call("sub", BIGINT, as_date(site, unit), as_date(site, start))
        return convert(site, days, types.INTEGER)
    name, are_dates = _unit(site, unit), start.family == end.family == "date"
    start, end = unify(site, [as_timestamp(site, start), as_timestamp(site, end)])
    are_on_boundaries = are_dates and name not in ("week", *MONTHS)
    if site.name in ("DATEDIFF", "TIMEDIFF") and not are_on_boundaries:
        differs(site, "counts the boundaries that were crossed", "counts whole units")
    elif name in MONTHS:
        differs(site, "takes 31 January to 28 February as a month", "does not")
    elif SECONDS[name] < SECONDS["day"] and has_summer_time(site, start):
        differs(site, "counts the time that has passed", "subtracts the readings of the clock")
    start, end = wall_clock(site, start), wall_clock(site, end)
    if name in SECONDS:
        return whole_units(site, difference(site, end, start), SECONDS[name], toward_zero=True)
    return site.call("div", BIGINT, _months_between(site, start, end), MONTHS[name])


def _months_between(site: Site, start: Typed, end: Typed) -> Typed:
    """As Java's LocalDateTime.until: a last day that is not complete does not count."""

    def place(days: Typed) -> Typed:
        year, month, day = (site.call(field, BIGINT, days) for field in ("year", "month", "day"))
        months = site.call("add", BIGINT, site.call("mul", BIGINT, year, 12), month)
        return site.call("add", BIGINT, site.call("mul", BIGINT, months, 32), day)

    first = floored(site, start, DATE)
    days = whole_units(site, difference(site, end, start), SECONDS["day"], toward_zero=True)
    last = site.call("add", BIGINT, first, days)
    return site.call("div", BIGINT, site.call("sub", BIGINT, place(last), place(first)), 32)
