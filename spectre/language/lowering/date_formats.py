"""Dates and times as text, by a format. Each dialect's formats are translated to MySQL's codes."""

from __future__ import annotations

import datetime as dt
import re
from functools import partial

import pyarrow as pa

from spectre.language import types
from spectre.language.lowering.conversions import floored
from spectre.language.lowering.date_parts import date_part, moment
from spectre.language.lowering.kernels import Kernel, apply_kernel
from spectre.language.lowering.registry import function
from spectre.language.lowering.site import Site
from spectre.language.lowering.zones import wall_clock
from spectre.language.types import BIGINT, VARCHAR, Typed

_ORACLE = {
    "YYYY": "Y", "YY": "y", "MMMM": "M", "MM": "m", "MONTH": "M", "MON": "b", "DDD": "j", "DD": "d",
    "DAY": "W", "DY": "a", "HH24": "H", "HH12": "h", "MI": "i", "SS": "s", "FF6": "f", "FF3": "L",
    "AM": "p", "PM": "p", "IW": "v", "IYYY": "x",
}  # fmt: skip
_JAVA = {
    "yyyy": "Y", "yy": "y", "MMMM": "M", "MMM": "b", "MM": "m", "M": "c", "dd": "d", "d": "e",
    "DDD": "j", "EEEE": "W", "EEE": "a", "HH": "H", "H": "k", "hh": "h", "mm": "i", "ss": "s",
    "SSSSSS": "f", "SSS": "L", "a": "p",
}  # fmt: skip
_NUMBERS = {
    "Y": ("year", 4), "m": ("month", 2), "c": ("month", 1), "d": ("day", 2), "e": ("day", 1),
    "j": ("day_of_year", 3), "v": ("week", 2), "x": ("year_of_week", 4), "H": ("hour", 2),
    "k": ("hour", 1), "i": ("minute", 2), "s": ("second", 2), "S": ("second", 2),
    "f": ("microsecond", 6), "L": ("millisecond", 3), "h": ("hour", 2),
}  # fmt: skip
_STRPTIME = dict(zip("YymcMbdejWaHkhisSfLp", "YymmBbddjAaHHIMSSffp", strict=True))
_MONTHS = "January February March April May June July August September October November December"
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"


def pieces_of(site: Site, format: Typed) -> list[str]:
    """Codes such as `%Y`, and the text between them."""
    text = site.constant_text(format, "format")
    if "%" in text:
        return re.findall(r"(?s)%.?|[^%]+", re.sub("%.", _without_shorthand, text))
    # Flink's TO_TIMESTAMP has Java's formats, and Snowflake's has Oracle's, in any letter case.
    is_mixed = "MM" in text and re.search("yy|dd", text) and "MI" not in text.upper()
    is_java = not site.name.startswith("TO_") or is_mixed or "HH:mm" in text
    codes, quote = (_JAVA, "'") if is_java else (_ORACLE, '"')
    words = r"(?P<letter>[A-Za-z])(?P=letter)*" if is_java else f"(?i:{'|'.join(_ORACLE)})"
    pieces = []
    for found in re.finditer(f"{quote}(?P<quoted>.*?){quote}|{words}|(?s:.)", text):
        if code := codes.get(found[0] if is_java else found[0].upper()):
            pieces.append(f"%{code}")
        elif found[0].isalpha():
            rest = text[found.start() :]
            raise site.error(f"{site.name} cannot read {rest!r}; it knows {' '.join(codes)}")
        else:
            pieces.append(found[0] if found["quoted"] is None else found["quoted"])
    return pieces


def _without_shorthand(code: re.Match[str]) -> str:
    return "%H:%i:%s" if code[0] == "%T" else code[0]


@function("date_format", "format_datetime")
def format_moment(site: Site, value: Typed, format: Typed) -> Typed:
    pieces, clock = pieces_of(site, format), wall_clock(site, moment(site, value))
    # The empty piece makes the result NULL with the value, whatever the format.
    empty = site.call("if", VARCHAR, site.test("is_null", clock), None, "")
    return site.call("concat", VARCHAR, empty, *(_formatted(site, p, clock) for p in pieces))


@function("dayname", "monthname")
def _short_name(site: Site, value: Typed) -> Typed:
    return format_moment(site, value, types.constant("%a" if "DAY" in site.name else "%b", VARCHAR))


def _formatted(site: Site, piece: str, clock: Typed) -> Typed | str:
    code = piece[1:]
    if not piece.startswith("%") or code == "%":
        return piece.replace("%%", "%")
    if code == "y":
        return site.call("right", VARCHAR, _formatted(site, "%Y", clock), 2)
    if code == "p":
        is_early = site.test("lt", date_part(site, "hour", clock), 12)
        return site.call("if", VARCHAR, is_early, "AM", "PM")
    if code in ("M", "b", "W", "a"):
        names, field = (_MONTHS, "month") if code in "Mb" else (_DAYS, "day_of_week")
        choices = site.call("split", types.array(VARCHAR), names, " ")
        name = site.call("element_at", VARCHAR, choices, date_part(site, field, clock))
        return name if code.isupper() else site.call("substring", VARCHAR, name, 1, 3)
    if code not in _NUMBERS:
        known = " ".join(f"%{code}" for code in (*_NUMBERS, *"TpyMbWa%"))
        raise site.error(f"{site.name} does not know {piece!r}; it knows {known}")
    field, width = _NUMBERS[code]
    number = date_part(site, field, clock)
    if code == "h":
        hours = site.call("floor_mod", BIGINT, site.call("sub", BIGINT, number, 1), 12)
        number = site.call("add", BIGINT, hours, 1)
    digits = site.call("format_exact", VARCHAR, number, 0)
    length = site.call("greatest", BIGINT, site.call("length", BIGINT, digits), width)
    return site.call("lpad", VARCHAR, digits, length, "0")


@function("date_parse", "parse_datetime")
def parse_moment(site: Site, text: Typed, format: Typed) -> Typed:
    """TO_DATE gives a date, unless the format has a time of day."""
    pieces = pieces_of(site, format)
    codes = [piece[1:] for piece in pieces if piece.startswith("%") and piece != "%%"]
    if unknown := [code for code in codes if code not in _STRPTIME]:
        raise site.error(f"{site.name} cannot read a time by %{unknown[0]}")
    if len({_STRPTIME[code] for code in codes}) < len(codes):
        raise site.error(f"the format of {site.name} has a field twice")
    spelled = "".join(
        f"%{_STRPTIME[p[1:]]}" if p[1:] in codes and p[0] == "%" else p for p in pieces
    )
    is_date = site.name == "TO_DATE" and not {*codes} & {*"HkhisS"}
    result = types.DATE if is_date else types.timestamp("us")
    kernel = Kernel(partial(_strptime, spelled, result.arrow), result, can_fail=True)
    text = site.string(text)
    usual = site.call("parse_by_format", types.timestamp("us"), text, spelled)
    return apply_kernel(site, kernel, [text], (), floored(site, usual, result))


def _strptime(format: str, result: pa.DataType, texts: pa.Array) -> pa.Array:
    """Arrow's own takes the 31st of February, and no fractions of a second."""
    read = [None if t is None else dt.datetime.strptime(t, format) for t in texts.to_pylist()]
    return pa.array(read, pa.timestamp("us")).cast(result)
