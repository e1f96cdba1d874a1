"""Units of time, and how queries spell them."""

from __future__ import annotations

from fractions import Fraction

from spectre.language.diagnostics import Mistake, suggestion

SECONDS = {
    "nanosecond": Fraction(1, 10**9),
    "microsecond": Fraction(1, 10**6),
    "millisecond": Fraction(1, 10**3),
    "second": Fraction(1),
    "minute": Fraction(60),
    "hour": Fraction(3600),
    "day": Fraction(86400),
    "week": Fraction(7 * 86400),
}
MONTHS = {"month": 1, "quarter": 3, "year": 12}
UNIT_SPELLINGS = {unit + plural: unit for unit in (*SECONDS, *MONTHS) for plural in ("", "s")}
TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}

_ABBREVIATIONS = {
    "nanosecond": "ns nsec", "microsecond": "us usec", "millisecond": "ms msec",
    "second": "s sec secs ss", "minute": "m mi min mins", "hour": "h hh hr hrs", "day": "d dd",
    "week": "w wk iw", "month": "mm mon", "quarter": "q qtr", "year": "y yy yyyy yr",
}  # fmt: skip
_UNITS = UNIT_SPELLINGS | {
    short: unit for unit, shorts in _ABBREVIATIONS.items() for short in shorts.split()
}


def find_unit(spelling: str) -> str | None:
    return _UNITS.get(spelling.lower())


def unit_named(spelling: str, offset: int) -> str:
    unit = find_unit(spelling)
    if unit is None:
        known = f"the units are {', '.join((*SECONDS, *MONTHS))}"
        hint = suggestion(spelling, UNIT_SPELLINGS)
        raise Mistake(f"{spelling!r} is no unit of time; {known}{hint}", offset)
    return unit
