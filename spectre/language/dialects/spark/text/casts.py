"""Values from text and as text. The core reads the plain forms, and `readers` the rest."""

from __future__ import annotations

from collections.abc import Callable
from itertools import product
from typing import Any

from spectre.language import types
from spectre.language.dialects.spark.registry import differs
from spectre.language.dialects.spark.text import readers
from spectre.language.lowering import casts as default
from spectre.language.lowering.conversions import convert, floored
from spectre.language.lowering.kernels import apply_kernel
from spectre.language.lowering.logic import all_of, any_of
from spectre.language.lowering.site import Site
from spectre.language.lowering.zones import in_zone, wall_clock
from spectre.language.types import DATE, DOUBLE, VARCHAR, Type, Typed, constant

CLOCK = types.timestamp("us")
# Shapes of text, as LIKE has them, that the core reads as Spark does.
_PLAIN_DATES = ("____-__-__",)
_PLAIN_TIMESTAMPS = (*_PLAIN_DATES, "____-__-__ __:__:__", "____-__-__T__:__:__")


def parsed(site: Site, text: Typed, target: Type) -> Typed:
    if target.family in types.MOMENTS:
        return _parsed_moment(site, text, target)
    if target.family == "float":
        exact = _read(site, readers.float_reader, DOUBLE, text)
        if not exact.is_constant:
            quick = site.call("try", DOUBLE, default.cast(site, text, DOUBLE))
            exact = site.call("if", DOUBLE, site.test("is_finite", quick), quick, exact)
        return convert(site, exact, target)
    text = site.call("trim", VARCHAR, text, readers.BLANKS)
    value = default.cast(site, text, target)
    if target.family == "boolean":
        for truth, words in ((True, ("y", "yes")), (False, ("n", "no"))):
            cases = (product(*zip(word, word.upper(), strict=True)) for word in words)
            is_word = site.test("in", text, *("".join(each) for case in cases for each in case))
            value = site.call("if", target, is_word, truth, value)
    return value


def _parsed_moment(site: Site, text: Typed, target: Type) -> Typed:
    if target.family == "date":
        shapes: tuple[str, ...] = _PLAIN_DATES
        value = _read(site, readers.date_reader, DATE, text)
    else:
        shapes, target = _PLAIN_TIMESTAMPS, types.timestamp("us", target.zone)
        value = _read(site, readers.timestamp_reader, target, text, target.zone or "")
    if value.is_constant:
        return value
    if target == CLOCK:
        differs(site, "applies an offset in the text", "ignores it")
    clock = site.call("parse_timestamp", CLOCK, text, 10**6, can_fail=True)
    quick = floored(site, clock, DATE) if target == DATE else in_zone(site, clock, target.zone)
    is_plain = any_of(site, *(site.test("like", text, shape, "") for shape in shapes))
    quick = site.call("try", target, site.call("if", target, is_plain, quick, None))
    return site.call("coalesce", target, quick, value)


def _read(
    site: Site, reader: Callable[..., Any], result: Type, text: Typed, *options: str
) -> Typed:
    kernel = readers.by_row(reader, result, can_fail=True)
    return apply_kernel(site, kernel, [text], [constant(option, VARCHAR) for option in options])


def read_by_format(site: Site, text: Typed, format: Typed, target: Type) -> Typed:
    """`target` is a timestamp in microseconds."""
    spelling = site.constant_text(format, "format")
    if "yyyy" not in spelling or "DD" in spelling:
        differs(site, "may read Oracle's codes, and years from 1900", "reads Java's, and from 1970")
    return _read(site, readers.format_reader, target, text, spelling, target.zone or "")


def as_text(site: Site, value: Typed) -> Typed:
    if value.is_null or value.family not in ("float", "timestamp", "time", "interval"):
        return default.as_text(site, value)
    if value.family == "float":
        differs(site, "writes 250 as 2.5E2 or 250", "writes 250.0")
        return _float_text(site, value)
    if value.family != "timestamp":
        differs(site, f"writes the {value.family} in one fixed form", "writes it by its own type")
        advice = "join the parts that EXTRACT gives"
        raise site.error(f"the Spark dialect cannot write {value.type} as text; {advice}")
    clock = wall_clock(site, value)
    text = default.as_text(site, clock)
    if value.type.zone or value.type.unit != "s":
        differs(site, "writes the whole fraction and any zone", "drops last zeros and the zone")
    if value.type.unit == "s":
        return text
    return site.call("rtrim", VARCHAR, site.call("rtrim", VARCHAR, text, "0"), ".")


def _float_text(site: Site, value: Typed) -> Typed:
    """Java's: with an exponent outside [0.001, 10^7), and always with a fraction."""
    size = site.call("abs", DOUBLE, value)
    is_middling = all_of(site, site.test("ge", size, 1e-3), site.test("lt", size, 1e7))
    plain = default.as_text(site, value, scientific=False)
    whole = site.call("concat", VARCHAR, plain, ".0")
    plain = site.call("if", VARCHAR, site.test("contains", plain, "."), plain, whole)
    is_plain = any_of(site, is_middling, site.test("eq", size, 0.0))
    return site.call("if", VARCHAR, is_plain, plain, default.as_text(site, value))
