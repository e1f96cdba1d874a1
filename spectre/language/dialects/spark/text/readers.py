"""Texts as Spark reads them, one at a time, for what the core would read otherwise."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import pyarrow as pa

from spectre.language.diagnostics import Mistake, shortened
from spectre.language.lowering.kernels import Kernel
from spectre.language.time_literals import EPOCH, instant_of, seconds_in
from spectre.language.types import Type

BLANKS = "".join(map(chr, [*range(33), 127]))
"""What a cast drops from both ends."""
_DATE = re.compile(r"(?as)\+?(\d{4,7})(?:-(\d\d?)(?:-(\d\d?)(?:[ T].*)?)?)?")
_TIMESTAMP = re.compile(
    r"(?a)\+?(\d{4,6})(?:-(\d\d?)(?:-(\d\d?)"
    r"(?:[ T](\d\d?)(?::(\d\d?)(?::(\d\d?)(?:\.(\d*))? *([A-Z+-].*)?)?)?)?)?)?"
)
_FLOAT = re.compile(
    r"(?a)([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)[dDfF]?|([+-]?(?i:inf|infinity)|(?i:nan)|[+-]NaN)"
)
_HEXADECIMAL = re.compile(r"(?ai)([+-]?0x(?:[\da-f]+\.?[\da-f]*|\.[\da-f]+)p[+-]?\d+)[df]?")
_FIELDS = {
    "yyyy": r"(?P<year>\d{4})", "yy": r"(?P<short_year>\d\d)",
    "MM": r"(?P<month>\d\d)", "M": r"(?P<month>\d\d?)",
    "dd": r"(?P<day>\d\d)", "d": r"(?P<day>\d\d?)",
    "HH": r"(?P<hour>\d\d)", "H": r"(?P<hour>\d\d?)",
    "mm": r"(?P<minute>\d\d)", "ss": r"(?P<second>\d\d)",
    "SSS": r"(?P<fraction>\d{1,3})", "SSSSSS": r"(?P<fraction>\d{1,6})",
}  # fmt: skip


@cache
def by_row(reader: Callable[..., Callable[[str], Any]], result: Type, *, can_fail: bool) -> Kernel:
    """`reader` takes the kernel's options, and gives the function of one text."""
    return Kernel(partial(_each_row, reader, result.arrow), result, can_fail)


def _each_row(
    reader: Callable[..., Callable[[str], Any]], result: pa.DataType, texts: pa.Array, *options: Any
) -> pa.Array:
    read = reader(*options)
    return pa.array([None if text is None else read(text) for text in texts.to_pylist()], result)


def _unreadable(text: str, what: str) -> ValueError:
    return ValueError(f"cannot read {shortened(text)!r} as {what}")


def float_reader() -> Callable[[str], float]:
    def read(text: str) -> float:
        if found := _FLOAT.fullmatch(text.strip(BLANKS[:-1])):
            return float(found[1] or found[2])
        if found := _HEXADECIMAL.fullmatch(text.strip(BLANKS[:-1])):
            try:
                return float.fromhex(found[1])
            except OverflowError:
                return float("-inf" if found[1][0] == "-" else "inf")
        raise _unreadable(text, "a float")

    return read


def date_reader() -> Callable[[str], dt.date]:
    def read(text: str) -> dt.date:
        if not (found := _DATE.fullmatch(text.strip(BLANKS))):
            raise _unreadable(text, "a date")
        return dt.date(*(int(part or 1) for part in found.groups()))

    return read


def timestamp_reader(zone: str) -> Callable[[str], int]:
    """With an empty `zone` it gives the clock as it is written, whatever zone the text names."""

    def read(text: str) -> int:
        if not (found := _TIMESTAMP.fullmatch(text.strip(BLANKS))):
            raise _unreadable(text, "a timestamp")
        day = [int(part or 1) for part in found.groups()[:3]]
        clock = [int(part or 0) for part in found.groups()[3:6]]
        named = found[8] and re.sub(r"^(?:UTC|GMT|UT)(?=[+-])", "", found[8])
        micros = _microseconds([*day, *clock], found[7], named or zone)
        return micros if zone or not named else _microseconds([*day, *clock], found[7], "")

    return read


def format_reader(format: str, zone: str) -> Callable[[str], int]:
    """Java's formats are strict: MM takes no single digit."""
    pattern = _compiled_format(format)

    def read(text: str) -> int:
        if not (found := pattern.fullmatch(text)):
            raise _unreadable(text, repr(format))
        parts = found.groupdict()
        year = 2000 + int(parts["short_year"]) if "short_year" in parts else parts.get("year", 1970)
        day = [year, parts.get("month", 1), parts.get("day", 1)]
        clock = [parts.get(name, 0) for name in ("hour", "minute", "second")]
        return _microseconds([*map(int, day), *map(int, clock)], parts.get("fraction"), zone)

    return read


def _compiled_format(format: str) -> re.Pattern[str]:
    def piece(found: re.Match[str]) -> str:
        if found[0] in _FIELDS:
            return _FIELDS[found[0]]
        if found[1] is None and (found[0].isalpha() or found[0] in "'[]{}#"):
            raise ValueError(f"the Spark dialect reads only {' '.join(_FIELDS)}, not {found[0]!r}")
        return re.escape(found[1] or found[0])

    try:
        return re.compile("(?ai)" + re.sub(r"(?s)'([^']+)'(?!')|([A-Za-z])\2*|.", piece, format))
    except re.error:
        raise ValueError("the format has a field twice") from None


def _microseconds(fields: list[Any], fraction: str | None, zone: str) -> int:
    seconds = seconds_in(dt.datetime(*fields) - EPOCH)
    try:
        instant = instant_of(seconds, zone, 0) if zone else seconds
    except Mistake as mistake:
        raise ValueError(mistake.message) from None
    return int(instant * 10**6) + int((fraction or "")[:6].ljust(6, "0"))
