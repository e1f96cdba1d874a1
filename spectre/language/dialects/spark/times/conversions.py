"""Dates and timestamps from and to text, numbers and other zones. Formats are always Java's."""

from __future__ import annotations

import re
from dataclasses import replace

from spectre.language import types
from spectre.language.diagnostics import Mistake
from spectre.language.dialects.spark.casts import as_date, as_timestamp, cast, instant
from spectre.language.dialects.spark.registry import by_default, differs, function
from spectre.language.dialects.spark.text.casts import CLOCK, as_text, read_by_format
from spectre.language.lowering.date_formats import format_moment, pieces_of
from spectre.language.lowering.date_parts import whole_units
from spectre.language.lowering.site import Site, retyped
from spectre.language.types import BIGINT, VARCHAR, Typed, constant
from spectre.language.units import SECONDS

_PLAIN_FORMAT = constant("yyyy-MM-dd HH:mm:ss", VARCHAR)


@function("date", "to_date")
def _to_date(site: Site, value: Typed, format: Typed | None = None) -> Typed:
    if format and value.family == "string":
        if re.search("[HhMm]:|HH", format.text or ""):
            differs(site, "keeps the time of day", "gives a date")
        value = read_by_format(site, value, format, CLOCK)
    return as_date(site, value)


@function("to_timestamp", "to_timestamp_ltz", "to_timestamp_ntz")
def _to_timestamp(site: Site, value: Typed, format: Typed | None = None) -> Typed:
    target = CLOCK if site.name.endswith("NTZ") else instant(site)
    if format and format.family == "integer":  # Spark has no such scale.
        return by_default(site, value, format)
    if value.family in types.NUMERIC and (format or target == CLOCK):
        differs(site, "counts seconds from 1970", "reads the digits as a text")
        value = as_text(site, value)
    if format and value.family == "string":
        return read_by_format(site, value, format, target)
    return cast(site, value, target)


@function("unix_timestamp")
def _unix_timestamp(site: Site, value: Typed, format: Typed = _PLAIN_FORMAT) -> Typed:
    if value.family == "string":
        value = read_by_format(site, value, format, instant(site))
    if value.family != "timestamp":
        return by_default(site, value)
    # The default dialect's TIMESTAMP '...' has no zone either, but Spark's has one.
    if not value.type.zone and not value.is_constant and site.zone != "UTC":
        differs(site, "reads a timestamp without a zone in the session's", "reads it in UTC")
    return whole_units(site, value, SECONDS["second"], toward_zero=True)


@function("from_unixtime")
def _from_unixtime(site: Site, seconds: Typed, format: Typed = _PLAIN_FORMAT) -> Typed:
    differs(site, "gives a timestamp, and takes a zone", "gives a string, and takes a format")
    seconds = cast(site, site.expect(seconds, *types.NUMERIC), BIGINT)
    return _date_format(site, retyped(seconds, types.timestamp("s", site.zone)), format)


@function("to_char", "to_varchar")
def _to_char(site: Site, value: Typed, format: Typed | None = None) -> Typed:
    if format is None:
        return as_text(site, value)
    try:
        is_same = pieces_of(site, format) == pieces_of(replace(site, name="DATE_FORMAT"), format)
    except Mistake:
        is_same = False
    if not is_same:
        differs(site, "reads Oracle's codes", "reads Java's")
    return _date_format(site, value, format)


@function("date_format")
def _date_format(site: Site, value: Typed, format: Typed) -> Typed:
    spelling = site.constant_text(format, "format")
    if re.search(r"%|''|[\[\]{}#]", spelling) or spelling.count("'") % 2:
        differs(site, "reads MySQL's codes, or such signs as text", "reads Java's codes")
        advice = "write Java's codes, such as 'yyyy-MM-dd HH:mm:ss'"
        raise site.error(f"the Spark dialect's formats have no %, [ ] or lone quotes; {advice}")
    return format_moment(replace(site, name="DATE_FORMAT"), as_timestamp(site, value), format)


@function("convert_timezone")
def _convert_timezone(site: Site, first: Typed, second: Typed, third: Typed | None = None) -> Typed:
    if third is None:
        differs(site, "gives the same instant", "gives that zone's clock, without a zone")
        first, second, third = constant(site.zone, VARCHAR), first, second
    return by_default(site, first, second, cast(site, third, CLOCK))
