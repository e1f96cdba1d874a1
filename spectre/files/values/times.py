"""Dates and times in their common spellings.

Each is rewritten as ISO 8601 for Arrow to parse. A column has few different dates and clock
readings, so Python rewrites each of those once.
"""

from __future__ import annotations

import re
from functools import lru_cache, partial

import pyarrow as pa
import pyarrow.compute as pc

from spectre.engine.spelling import map_distinct
from spectre.files.values.family import Family
from spectre.files.values.text import require
from spectre.older import true_count

_MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
_WEEKDAY = r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? "
_MONTH = rf"({'|'.join(month[:3] for month in _MONTHS)})[a-z]*\.?"
_CLOCK = r"\d\d?:\d\d(?::\d\d)?"
_PARTS = (
    rf"^(?P<date>.+?)(?:(?:[T:_]|,? +(?:at )?)(?P<clock>{_CLOCK})"
    r"(?:[.,](?P<fraction>\d+))? *(?P<suffix>.*))?$"
)
_COMPACT = r"^(\d{8})T?(\d\d)(\d\d)(\d\d)(Z?)$"
_CLOCK_AND_ZONE = re.compile(
    r"(\d\d?):(\d\d)(?::(\d\d))? ?(?:([ap])\.?m\.?)? *(z|utc|gmt)?(?:([-+]\d\d):?(\d\d)?)?"
)
_FIRST_TWO_DIGIT_YEAR = 1969  # As in POSIX.


def parse_time(cells: pa.Array, order: str) -> pa.Array:
    """A date, or a timestamp: in UTC if the cells give a zone, else without one."""
    try:
        return _parse_iso(cells)
    except ValueError:
        pass
    cells = pc.replace_substring_regex(cells, r"^(\d{8}T?\d{4})(Z?)$", r"\100\2")  # No seconds.
    cells = pc.replace_substring_regex(cells, _COMPACT, r"\1 \2:\3:\4\5")
    parts = pc.extract_regex(pc.replace_substring_regex(cells, "[\xa0\u202f]", " "), _PARTS)
    if parts.null_count > cells.null_count:
        raise ValueError("not a date")
    date, clock, fraction, suffix = parts.flatten()
    date = map_distinct(date, partial(_iso_date, order=order))
    if not true_count(pc.not_equal(clock, "")):
        return date.cast(pa.date32())
    clock = map_distinct(pc.binary_join_element_wise(clock, suffix, " "), _iso_clock)
    seconds, zone = pc.utf8_slice_codeunits(clock, 0, 8), pc.utf8_slice_codeunits(clock, 8, 14)
    fraction = pc.ascii_rpad(pc.ascii_rtrim(fraction, "0"), 1, "0")
    return _parse_iso(pc.binary_join_element_wise(date, " ", seconds, ".", fraction, zone, ""))


def _parse_iso(cells: pa.Array) -> pa.Array:
    present = cells.drop_null()
    if not len(present):
        return pa.nulls(len(cells))
    types = [pa.timestamp(unit, zone) for unit in ("us", "ns") for zone in (None, "UTC")]
    for type_ in [pa.date32(), *types]:
        try:
            present[:1].cast(type_)  # A cast that fails on every row is slow.
            return cells.cast(type_)
        except pa.ArrowInvalid:
            continue
    raise ValueError("not ISO 8601")


@lru_cache(maxsize=1 << 14)
def _iso_date(text: str, order: str) -> str:
    """`order` decides only what the text leaves open."""
    text = re.sub(rf"^{_WEEKDAY}|(?<=\d)(st|nd|rd|th)\b|[日.]$", "", text.lower())
    if re.fullmatch(r"\d{8}", text):
        return f"{text[:4]}-{text[4:6]}-{text[6:]}"
    fields = re.split(r"[-/.,\s年月]+|(?<=\d)(?=[a-z])|(?<=[a-z])(?=\d)", text)
    if len(fields) != 3:
        raise ValueError("not a date")
    if fields[0].isalpha():
        order = "mdy"
    elif len(fields[0]) == 4:
        order = "ymd"
    elif fields[1].isalpha() and (len(fields[2]) == 4 or order == "mdy"):
        order = "dmy"
    year, month, day = (fields[order.index(letter)] for letter in "ymd")
    if len(year) == 2:
        year = str(_FIRST_TWO_DIGIT_YEAR + (int(year) - _FIRST_TWO_DIGIT_YEAR) % 100)
    if len(month) >= 3:
        month = str([name.startswith(month) for name in _MONTHS].index(True) + 1)
    return f"{year}-{int(month):02}-{int(day):02}"


@lru_cache(maxsize=1 << 17)
def _iso_clock(text: str) -> str:
    """`HH:MM:SS`, then the offset if there is one."""
    found = _CLOCK_AND_ZONE.fullmatch(text.strip().lower() or "0:00")
    if not found:
        raise ValueError("not a time of day")
    hour, minute, second, half, utc, offset_hours, offset_minutes = found.groups()
    if half and not 1 <= int(hour) <= 12:
        raise ValueError("not on a 12-hour clock")
    hours = int(hour) % 12 + 12 * (half == "p") if half else int(hour)
    zone = f"{offset_hours or '+00'}:{offset_minutes or '00'}" if utc or offset_hours else ""
    return f"{hours:02}:{minute}:{second or '00'}{zone}"


def _parse_time_of_day(cells: pa.Array, style: str) -> pa.Array:
    require(cells, f"{_CLOCK}.*")
    return parse_time(pc.binary_join_element_wise("1970-01-01 ", cells, ""), "ymd")


TIMES = Family(
    "timestamp",
    "a date or time in the form of those before it",
    parse_time,
    {order: f"--date-order {order}" for order in ("dmy", "mdy", "ymd")},
    re.compile(
        rf"({_WEEKDAY})?("
        r"\d{4}([-/.年] ?\d\d?[-/.月] ?\d\d?)|(\d\d?[-/.] ?){2}\d{4}"
        r"|\d\d?/\d\d?/\d\d|\d\d-\d\d-\d\d|\d\d\.\d\d\.\d\d"
        rf"|\d{{1,4}}(\.|st|nd|rd|th)?[- /]?{_MONTH}[- /,]*\d{{1,4}}"
        rf"|{_MONTH}[- /]+\d\d?(st|nd|rd|th)?[- /,]+(\d{{2,4}}|{_CLOCK} .*)"
        r"|\d\d?\.? \w{3,10}\.? \d{4}|\d{8}(T\d{6}|(?=[ T]\d\d:))"
        rf")(日|Z|.{{1,4}}?{_CLOCK}.*)?",
        re.IGNORECASE,
    ),
)
TIMES_OF_DAY = Family(
    "time",
    "a time of day",
    _parse_time_of_day,
    looks=re.compile(rf"{_CLOCK}([.,]\d+)?\s?([ap]m)?", re.IGNORECASE),
)
