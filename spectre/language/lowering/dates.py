"""Functions that make, move and subtract dates and timestamps.

Days and longer units follow the clock of the timestamp's zone; shorter ones count elapsed time.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from spectre.language import types
from spectre.language.lowering.arithmetic import calculate
from spectre.language.lowering.casts import cast, parsed_timestamp
from spectre.language.lowering.conversions import (
    as_double,
    as_instant,
    convert,
    floored,
    narrowed,
    rescale,
    unify,
)
from spectre.language.lowering.date_formats import parse_moment
from spectre.language.lowering.date_parts import moment, whole_units
from spectre.language.lowering.registry import FUNCTIONS, function
from spectre.language.lowering.site import Site, retyped
from spectre.language.lowering.time_arithmetic import add_months, difference, shifted
from spectre.language.lowering.zones import in_zone, wall_clock
from spectre.language.time_literals import exact_unit, zone_named
from spectre.language.types import BIGINT, DATE, DOUBLE, Typed, constant
from spectre.language.units import MONTHS, SECONDS, unit_named

_DAY = constant("day", types.VARCHAR)


def _unit(site: Site, unit: Typed) -> str:
    return unit_named(site.constant_text(unit, "unit"), site.offset)


def _is_short(unit: str) -> bool:
    return unit in SECONDS and SECONDS[unit] < SECONDS["day"]


def _operand(site: Site, unit: str, value: Typed) -> Typed:
    return moment(site, value, "time") if _is_short(unit) else moment(site, value)


@function("date_trunc")
def date_trunc(site: Site, unit: Typed, value: Typed) -> Typed:
    name = _unit(site, unit)
    value = _operand(site, name, value)
    clock = wall_clock(site, value)
    if _is_short(name):
        excess = site.call("floor_mod", BIGINT, clock, max(1, int(SECONDS[name] / clock.type.step)))
        return site.call("sub", value.type, value, excess, can_fail=True)
    days = floored(site, clock, DATE)
    if name in MONTHS:
        days = site.call("period_start", BIGINT, days, MONTHS[name])
    elif name == "week":
        weekday = site.call("day_of_week", BIGINT, days)
        days = site.call("sub", BIGINT, site.call("add", BIGINT, days, 1), weekday)
    if value.family == "date":
        return narrowed(site, days, DATE, can_fail=True)
    start = site.call("mul", clock.type, days, int(DATE.step / clock.type.step), can_fail=True)
    return in_zone(site, start, value.type.zone)


@function("date_add", "dateadd", "timestampadd", "timeadd")
def _date_add(site: Site, unit: Typed, amount: Typed, value: Typed | None = None) -> Typed:
    if value is None:  # Spark's form, DATE_ADD(date, days).
        unit, value = _DAY, unit
    name, amount = _unit(site, unit), site.integer(amount)
    value = _operand(site, name, value)
    if name in MONTHS:
        return add_months(
            site, value, site.call("mul", BIGINT, amount, MONTHS[name], can_fail=True)
        )
    type = types.interval(exact_unit(SECONDS[name])) if _is_short(name) else types.DAYS
    span = site.call("mul", type, amount, int(SECONDS[name] / type.step), can_fail=True)
    moved = shifted(site, "add", value if _is_short(name) else wall_clock(site, value), span)
    assert moved is not None
    return moved if _is_short(name) else in_zone(site, moved, value.type.zone)


@function("add_months")
def _add_months(site: Site, value: Typed, months: Typed) -> Typed:
    return add_months(site, moment(site, value), site.integer(months))


@function("date_diff", "timestampdiff")
def _date_diff(site: Site, unit: Typed, start: Typed, end: Typed) -> Typed:
    """The whole units that have passed."""
    name = _unit(site, unit)
    start, end = unify(site, [_operand(site, name, start), _operand(site, name, end)])
    if not _is_short(name):
        start, end = wall_clock(site, start), wall_clock(site, end)
    if name in SECONDS:
        return whole_units(site, difference(site, end, start), SECONDS[name], toward_zero=True)
    months = site.call("months_between", BIGINT, start, end, int(DATE.step / start.type.step))
    return site.call("div", BIGINT, months, MONTHS[name])


@function("datediff", "timediff")
def _datediff(site: Site, unit: Typed, start: Typed, end: Typed | None = None) -> Typed:
    """The boundaries that were crossed, as in Snowflake."""
    if end is None:  # Spark's form, DATEDIFF(end, start).
        unit, end = _DAY, unit
    return _date_diff(site, unit, date_trunc(site, unit, start), date_trunc(site, unit, end))


@function("last_day_of_month", "last_day")
def _last_day(site: Site, value: Typed) -> Typed:
    days = floored(site, wall_clock(site, moment(site, value)), DATE)
    return narrowed(site, site.call("last_day", BIGINT, days), DATE, can_fail=True)


@function("date", "to_date", "from_iso8601_date")
def _date(site: Site, value: Typed, format: Typed | None = None) -> Typed:
    if format:
        return parse_moment(replace(site, name="TO_DATE"), value, format)
    return cast(site, site.expect(value, "string", *types.MOMENTS), DATE)


@function("to_timestamp", "to_timestamp_ntz")
def _to_timestamp(site: Site, value: Typed, format: Typed | None = None) -> Typed:
    if format and value.family in types.NUMERIC:
        return wall_clock(site, _from_epoch(site, value, format))
    if format:
        return parse_moment(site, value, format)
    value = site.expect(value, "string", *types.MOMENTS, *types.NUMERIC)
    if value.family in types.NUMERIC:
        return wall_clock(site, _from_unixtime(site, value))
    return value if value.family == "timestamp" else cast(site, value, types.timestamp("us"))


@function("to_timestamp_ltz")
def _from_epoch(site: Site, ticks: Typed, digits: Typed | None = None) -> Typed:
    units: dict[int | None, str] = {0: "s", 3: "ms", 6: "us", 9: "ns"}
    unit = units.get(digits.integer if digits else 0)
    if unit is None or (digits and digits.family != "integer"):
        raise site.error(f"the scale of {site.name} is 0, 3, 6 or 9")
    return retyped(site.integer(ticks), types.timestamp(unit, site.zone or "UTC"))


@function("from_iso8601_timestamp")
def _from_iso8601(site: Site, text: Typed) -> Typed:
    return parsed_timestamp(site, site.string(text), types.timestamp("us", site.zone or "UTC"))


@function("numtodsinterval")
def _interval_of(site: Site, amount: Typed, unit: Typed) -> Typed:
    if (name := _unit(site, unit)) not in SECONDS:
        raise site.error(f"{site.name} takes a unit of days or less")
    type = types.interval(exact_unit(SECONDS[name]))
    one = constant(int(SECONDS[name] / type.step), type)
    return calculate(site, "*", one, site.expect(amount, *types.NUMERIC))


@function("from_unixtime")
def _from_unixtime(site: Site, seconds: Typed, zone: Typed | None = None) -> Typed:
    seconds = site.expect(seconds, *types.NUMERIC, null_as=BIGINT)
    if seconds.family == "float":
        seconds = convert(site, seconds, types.decimal(types.MAX_DIGITS, 6))
    name = _zone(site, zone) if zone else site.zone or "UTC"
    return rescale(site, seconds, types.timestamp(exact_unit(seconds.type.step), name))


def _zone(site: Site, zone: Typed) -> str:
    return zone_named(site.constant_text(zone, "time zone"), site.offset)


def _timestamp(site: Site, value: Typed) -> Typed:
    value = moment(site, value)
    return convert(site, value, types.timestamp(value.type.unit, value.type.zone))


@function("at_timezone")
def _at_timezone(site: Site, value: Typed, zone: Typed) -> Typed:
    """The same instant. A timestamp without a zone is on the session's clock, or else on UTC."""
    value = as_instant(site, _timestamp(site, value))
    return retyped(value, types.timestamp(value.type.unit, _zone(site, zone)))


@function("with_timezone")
def _with_timezone(site: Site, value: Typed, zone: Typed) -> Typed:
    """The same reading of the clock."""
    return in_zone(site, wall_clock(site, _timestamp(site, value)), _zone(site, zone))


@function("convert_timezone", "convert_tz")
def _convert_timezone(site: Site, first: Typed, second: Typed, third: Typed | None = None) -> Typed:
    """Snowflake's has the timestamp last, and Flink's CONVERT_TZ has it first."""
    if third is None:
        return _at_timezone(site, second, first)
    value, source, target = (
        (first, second, third) if site.name == "CONVERT_TZ" else (third, first, second)
    )
    return wall_clock(site, _at_timezone(site, _with_timezone(site, value, source), target))


@function("months_between")
def _months_between(site: Site, later: Typed, earlier: Typed, rounds: Typed | None = None) -> Typed:
    """Spark's. It is whole between equal days and between last days; otherwise a month has 31."""

    def of(name: str, *arguments: Typed) -> Typed:
        return FUNCTIONS[name].lower(replace(site, name=name.upper()), *arguments)

    def apart(measure: Callable[[Typed], Typed]) -> Typed:
        return site.call("sub", BIGINT, *(measure(clock) for clock in clocks))

    def joined(whole: Typed, size: int, rest: Typed) -> Typed:
        return site.call("add", BIGINT, site.call("mul", BIGINT, whole, size), rest)

    def second_of_day(clock: Typed) -> Typed:
        return site.call("floor_mod", BIGINT, floored(site, clock, types.timestamp("s")), 86400)

    clocks = [wall_clock(site, moment(site, each)) for each in (later, earlier)]
    clocks = [convert(site, each, types.timestamp(each.type.unit)) for each in clocks]
    months = as_double(site, apart(lambda x: joined(of("year", x), 12, of("month", x))))
    days = apart(lambda clock: of("day", clock))
    seconds = as_double(site, joined(days, 86400, apart(second_of_day)))
    exact = site.call("add", DOUBLE, months, site.call("div", DOUBLE, seconds, 31 * 86400.0))
    scaled = of("floor", site.call("add", DOUBLE, site.call("mul", DOUBLE, exact, 1e8), 0.5))
    wanted = site.expect(rounds, "boolean") if rounds else True
    result = site.call("if", DOUBLE, wanted, site.call("div", DOUBLE, scaled, 1e8), exact)
    are_last = [site.test("eq", of("day", x), of("day", of("last_day", x))) for x in clocks]
    is_whole = site.test("or", site.test("eq", days, 0), site.test("and", *are_last))
    return site.call("if", DOUBLE, is_whole, months, result)
