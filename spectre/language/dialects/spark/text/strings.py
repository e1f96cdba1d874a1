"""Functions of strings, and LIKE."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from spectre.language.dialects.spark.coercion import as_int, widened
from spectre.language.dialects.spark.registry import by_default, differs, function
from spectre.language.dialects.spark.text.casts import as_text
from spectre.language.lowering import FUNCTIONS
from spectre.language.lowering.kernels import Kernel, apply_kernel
from spectre.language.lowering.logic import is_null
from spectre.language.lowering.site import Site
from spectre.language.types import BIGINT, VARCHAR, Typed, constant

_EMPTY = constant("", VARCHAR)
_SPACE = constant(" ", VARCHAR)
_BACKSLASH = constant("\\", VARCHAR)


def _is_empty(site: Site, text: Typed) -> Typed:
    return site.test("eq", site.string(text), "")


def _can_be_empty(text: Typed) -> bool:
    return not text.text and not text.is_null


def _can_be_below(number: Typed, least: int) -> bool:
    return not number.is_null and (number.integer is None or number.integer < least)


def _texts(site: Site, parts: Sequence[Typed]) -> list[Typed]:
    return [part if part.family == "array" else as_text(site, part) for part in parts]


@function("concat")
def _concat(site: Site, first: Typed, *rest: Typed) -> Typed:
    parts = [first, *rest]
    if any(part.family == "array" for part in parts):
        return by_default(site, *widened(site, parts))
    is_binary = all(part.family == "binary" for part in parts)
    return by_default(site, *(parts if is_binary else _texts(site, parts)))


@function("concat_ws")
def _concat_ws(site: Site, separator: Typed, first: Typed, *rest: Typed) -> Typed:
    return by_default(site, separator, *_texts(site, [first, *rest]))


@function("length", "len", "char_length", "character_length", "octet_length")
def _length(site: Site, value: Typed) -> Typed:
    return as_int(by_default(site, value))


def _changed_case(texts: pa.Array, name: str) -> pa.Array:
    """Python has Unicode's full mappings, as Spark has: ß becomes SS."""
    import pyarrow.compute as pc

    if name != "initcap" and pc.all(pc.string_is_ascii(texts)).as_py():
        return pc.call_function(f"ascii_{name}", [texts])
    change = {"upper": str.upper, "lower": str.lower, "initcap": _capitalized}[name]
    return pa.array([text and change(text) for text in texts.to_pylist()], texts.type)


def _capitalized(text: str) -> str:
    return " ".join(map(str.capitalize, text.split(" ")))


def _in_case(site: Site, value: Typed, name: str) -> Typed:
    kernel = Kernel(_changed_case, VARCHAR)
    return apply_kernel(site, kernel, [site.string(value)], [constant(name, VARCHAR)])


@function("upper", "lower", "initcap")
def _case(site: Site, value: Typed) -> Typed:
    if site.name == "INITCAP":
        differs(site, "begins a word after anything but a letter", "begins one after a space")
    return _in_case(site, value, site.name.lower())


@function("substring", "substr")
def _substring(site: Site, value: Typed, start: Typed, length: Typed | None = None) -> Typed:
    if not _can_be_below(start, 1) or value.is_null:
        return by_default(site, value, start, length)
    differs(site, "is empty from 0, or from before the text", "gives what lies in the text")
    start, size = site.integer(start), FUNCTIONS["length"].lower(site, value)
    from_end = site.call("add", BIGINT, site.call("add", BIGINT, size, 1), start, can_fail=True)
    first = site.call("greatest", BIGINT, start, 1)
    first = site.call("if", BIGINT, site.test("lt", start, 0), from_end, first)
    inside = site.call("greatest", BIGINT, first, 1)
    if length:
        end = site.call("add", BIGINT, first, site.integer(length), can_fail=True)
        length = site.call("sub", BIGINT, end, inside, can_fail=True)
    return by_default(site, value, inside, length)


@function("<trim>", "<ltrim>", "<rtrim>")
def _trim_from(site: Site, value: Typed, characters: Typed | None = None) -> Typed:
    if characters is None:
        differs(site, "removes all white space", "removes only spaces")
    return by_default(site, value, characters or _SPACE)


@function("trim", "ltrim", "rtrim")
def _trim(site: Site, first: Typed, second: Typed | None = None) -> Typed:
    if second is None:
        return _trim_from(site, first)
    differs(site, "trims its first argument", "trims its second")
    return _trim_from(site, second, first)


@function("lpad", "rpad")
def _pad(site: Site, value: Typed, length: Typed, padding: Typed = _SPACE) -> Typed:
    value, length = site.string(value), site.call("greatest", BIGINT, site.integer(length), 0)
    padded = by_default(site, value, length, padding)
    if not _can_be_empty(padding):
        return padded
    cut = site.call("substring", VARCHAR, value, 1, length)
    return site.call("if", VARCHAR, _is_empty(site, padding), cut, padded)


@function("replace")
def _replace(site: Site, value: Typed, old: Typed, new: Typed = _EMPTY) -> Typed:
    if _can_be_empty(old) and new.text != "":
        differs(site, "finds an empty text around every character", "finds it nowhere")
        nothing = site.call("substring", VARCHAR, site.string(new), 1, 0)
        new = site.call("if", VARCHAR, _is_empty(site, old), nothing, site.string(new))
    return by_default(site, value, old, new)


@function("instr")
def _instr(site: Site, value: Typed, part: Typed) -> Typed:
    return as_int(by_default(site, value, part))


@function("position", "locate")
def _position(site: Site, part: Typed, value: Typed, start: Typed | None = None) -> Typed:
    if start is None:
        return as_int(by_default(site, part, value))
    if start.is_null or _can_be_below(start, 1) or _can_be_empty(part):
        differs(site, "searches from any start", "is 0 from a start below 1, and finds '' at 1")
    start = site.integer(start)
    used = site.call("if", BIGINT, _is_empty(site, part), 1, start)
    found = by_default(site, part, value, used)
    nowhere = site.call("mul", BIGINT, found, 0)
    found = site.call("if", BIGINT, site.test("lt", start, 1), nowhere, found)
    return as_int(site.call("if", BIGINT, is_null(site, start), 0, found))


@function("split_part")
def _split_part(site: Site, value: Typed, delimiter: Typed, index: Typed) -> Typed:
    differs(site, "is NULL past the last part", "is empty there")
    if _can_be_empty(delimiter):  # It splits nothing, and neither does one that is too long.
        too_long = site.call("concat", VARCHAR, site.string(value), " ")
        delimiter = site.call(
            "if", VARCHAR, _is_empty(site, delimiter), too_long, site.string(delimiter)
        )
    part = by_default(site, value, delimiter, index)
    # Empty, but NULL with any of the arguments.
    both = site.call("concat", VARCHAR, site.string(value), site.string(delimiter))
    return site.call(
        "coalesce", VARCHAR, part, site.call("substring", VARCHAR, both, site.integer(index), 0)
    )


@function("chr")
def _chr(site: Site, code: Typed) -> Typed:
    code = site.integer(code)
    if code.integer not in range(256):
        differs(site, "takes any code point", "takes the number modulo 256")
    character = site.call("chr", VARCHAR, site.call("floor_mod", BIGINT, code, 256))
    return site.call("if", VARCHAR, site.test("lt", code, 0), "", character)


@function("<like>", "<ilike>")
def _like(site: Site, value: Typed, pattern: Typed, escape: Typed | None = None) -> Typed:
    if escape is None and (pattern.text is None or "\\" in pattern.text):
        differs(site, "has no escape character", "takes a backslash as one")
        escape = _BACKSLASH
    if site.name == "ILIKE":
        value, pattern = _in_case(site, value, "lower"), _in_case(site, pattern, "lower")
    return FUNCTIONS["<like>"].lower(replace(site, name="LIKE"), value, pattern, escape or _EMPTY)
