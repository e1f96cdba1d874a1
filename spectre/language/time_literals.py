"""Dates, times, timestamps and intervals that are known before the query runs."""

from __future__ import annotations

import datetime as dt
import re
from fractions import Fraction
from zoneinfo import ZoneInfo

from spectre.language import types
from spectre.language.diagnostics import Mistake, shortened
from spectre.language.types import Typed, constant
from spectre.language.units import MONTHS, SECONDS, TICKS_PER_SECOND, unit_named

EPOCH = dt.datetime(1970, 1, 1)
_CLOCK = r"(\d\d?):(\d\d)(?::(\d\d)(\.\d{1,9})?)?"
_MOMENT = rf"(?a)(\d{{4}})-(\d\d?)-(\d\d?)(?:[ T]{_CLOCK})?\s*((?<=\s)[A-Za-z]\S*|Z|[+-][\d:]+)?"
_AMOUNT = r"[+-]?(?:\d{1,30}(?:\.\d{0,30})?|\.\d{1,30})"
_FIELDS = ("year", "month", "day", "hour", "minute", "second")


def exact_unit(seconds: Fraction) -> str:
    """The coarsest unit that holds this time, or else the finest."""
    exact = (unit for unit, ticks in TICKS_PER_SECOND.items() if (seconds * ticks).denominator == 1)
    return next(exact, "ns")


def seconds_in(delta: dt.timedelta) -> Fraction:
    return delta.days * 86400 + delta.seconds + Fraction(delta.microseconds, 10**6)


def from_seconds(seconds: Fraction, type: types.Type, offset: int) -> Typed:
    ticks = round(seconds / type.step)
    if not type.holds(ticks):
        raise Mistake(f"this {type} is out of range at its precision", offset)
    return constant(ticks, type)


def duration(seconds: Fraction, offset: int) -> Typed:
    return from_seconds(seconds, types.interval(exact_unit(seconds)), offset)


def zone_named(name: str, offset: int) -> str:
    """Arrow's spelling of a time zone."""
    if name.upper() in ("Z", "UTC", "GMT", "ETC/UTC"):
        return "UTC"
    if found := re.fullmatch(r"(?a)([+-])([01]\d|2[0-3]|\d)(?::?([0-5]\d))?", name):
        return f"{found[1]}{found[2]:0>2}:{found[3] or '00'}"
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError, TypeError, ImportError):
        advice = "write a name such as 'Europe/Berlin' or an offset such as '+02:00'"
        raise Mistake(f"there is no time zone {shortened(name)!r}; {advice}", offset) from None


def fixed_offset(zone: str) -> int | None:
    """Seconds ahead of UTC, if that never changes. `zone` is as `zone_named` gives it."""
    if zone[0] in "+-":
        return int(zone[0] + "1") * (int(zone[1:3]) * 3600 + int(zone[4:]) * 60)
    return 0 if zone == "UTC" else None


def instant_of(wall_clock: Fraction, zone: str, offset: int) -> Fraction:
    """An hour that is repeated counts the first time; one that is skipped, as the hour after."""
    zone = zone_named(zone, offset)
    if (fixed := fixed_offset(zone)) is not None:
        return wall_clock - fixed
    try:
        ahead = ZoneInfo(zone).utcoffset(EPOCH + dt.timedelta(seconds=wall_clock // 1))
    except OverflowError:
        raise Mistake("this TIMESTAMP is out of range", offset) from None
    return wall_clock - seconds_in(ahead or dt.timedelta())


def read_moment(text: str, offset: int) -> Typed:
    """A DATE, or a TIMESTAMP if the text has a time or a zone."""
    found = re.fullmatch(_MOMENT, text.strip())
    try:
        if found is None:
            raise ValueError("write '2024-01-31' or '2024-01-31 09:30:00'")
        year, month, day, hour, minute, second = (int(part or 0) for part in found.groups()[:6])
        seconds = seconds_in(dt.datetime(year, month, day, hour, minute, second) - EPOCH)
    except ValueError as error:
        raise Mistake(f"{shortened(text)!r} is no date or timestamp: {error}", offset) from None
    if not found[4] and not found[8]:
        return from_seconds(seconds, types.DATE, offset)
    seconds += Fraction(found[7] or 0)
    zone = zone_named(found[8], offset) if found[8] else None
    instant = instant_of(seconds, zone, offset) if zone else seconds
    return from_seconds(instant, types.timestamp(exact_unit(instant), zone), offset)


def read_time(text: str, offset: int) -> Typed:
    found = re.fullmatch("(?a)" + _CLOCK, text.strip())
    if not found or int(found[1]) > 23 or max(int(found[2]), int(found[3] or 0)) > 59:
        raise Mistake(f"{shortened(text)!r} is no time of day: write '09:30:00'", offset)
    seconds = int(found[1]) * 3600 + int(found[2]) * 60 + int(found[3] or 0)
    exact = seconds + Fraction(found[4] or 0)
    return from_seconds(exact, types.time_of_day(exact_unit(exact)), offset)


def interval_of(amounts: list[tuple[Fraction, str]], offset: int) -> Typed:
    if all(unit in SECONDS for _, unit in amounts):
        return duration(sum((n * SECONDS[unit] for n, unit in amounts), Fraction()), offset)
    if any(unit in SECONDS for _, unit in amounts):
        raise Mistake("an interval cannot mix months and days; add two intervals in turn", offset)
    months = sum((n * MONTHS[unit] for n, unit in amounts), Fraction())
    if months.denominator != 1 or not types.INTEGER.holds(int(months)):
        raise Mistake("an interval of months or years must be a whole number of months", offset)
    return constant(int(months), types.MONTHS)


def read_interval(text: str, unit: str | None, last_unit: str | None, offset: int) -> Typed:
    """`'5'` with a unit, `'1 02:30'` with two, or `'1 hour, 30 minutes'` with none."""
    text, shown = text.strip(), repr(shortened(text))
    if unit is None:
        part = rf"(?a:({_AMOUNT})\s*([A-Za-z]+)[\s,]*)"
        if not re.fullmatch(part + "+", text):
            raise Mistake(f"{shown} is no interval: write INTERVAL '5' MINUTE", offset)
        pairs = re.findall(part, text)
        return interval_of([(Fraction(n), unit_named(word, offset)) for n, word in pairs], offset)
    if last_unit is None:
        if not re.fullmatch("(?a)" + _AMOUNT, text):
            raise Mistake(f"{shown} is no number of {unit}s", offset)
        return interval_of([(Fraction(text), unit)], offset)
    known = unit in _FIELDS and last_unit in _FIELDS
    fields = _FIELDS[_FIELDS.index(unit) : _FIELDS.index(last_unit) + 1] if known else ()
    numbers = re.split("[ :-]", text[1:] if text[:1] in "+-" else text)
    if len(numbers) > len(fields) or not all(re.fullmatch("(?a)" + _AMOUNT, n) for n in numbers):
        advice = "write, for example, INTERVAL '1 02:30' DAY TO MINUTE"
        raise Mistake(f"{shown} is no interval of {unit} to {last_unit}; {advice}", offset)
    sign = -1 if text[0] == "-" else 1
    amounts = [(sign * Fraction(n), field) for n, field in zip(numbers, fields, strict=False)]
    return interval_of(amounts, offset)
