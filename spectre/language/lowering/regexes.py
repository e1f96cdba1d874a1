"""Regular expressions, by way of Arrow's RE2, which takes linear time whatever the pattern."""

from __future__ import annotations

import re
from itertools import count

import pyarrow as pa

from spectre.language.lowering.kernels import Kernel, apply_kernel
from spectre.language.lowering.registry import function
from spectre.language.lowering.site import Site
from spectre.language.types import BIGINT, BOOLEAN, VARCHAR, Typed, constant
from spectre.older import true_count

_EMPTY = constant("", VARCHAR)
_WHOLE_MATCH = constant(0, BIGINT)
# Quoted text, an escape or a class, in which ( is a character; or else the start of a group.
_GROUP = r"(?s)\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]?|(\((?!\?)|\(\?P?<\w+>)"


def _matches(texts: pa.Array, pattern: str) -> pa.Array:
    import pyarrow.compute as pc

    return pc.match_substring_regex(texts, pattern)


def _occurrences(texts: pa.Array, pattern: str) -> pa.Array:
    import pyarrow.compute as pc

    # Arrow's own count lets ^ match again after each match; its replacement does not.
    marked, removed = (pc.replace_substring_regex(texts, pattern, mark) for mark in ("x", ""))
    return pc.subtract(pc.binary_length(marked), pc.binary_length(removed))


def _replaced(texts: pa.Array, pattern: str, replacement: str) -> pa.Array:
    import pyarrow.compute as pc

    def for_re2(found: re.Match[str]) -> str:
        group, escaped = found[1] or found[2], found[3]
        return f"\\{group}" if group else escaped.replace("\\", "\\\\")

    rewrite = re.sub(r"(?s)[$\\]([0-9])|\$\{([0-9])\}|\\(.)", for_re2, replacement)
    return pc.replace_substring_regex(texts, pattern, rewrite)


def _extracted(texts: pa.Array, pattern: str, group: int) -> pa.Array:
    import pyarrow.compute as pc

    _matches(texts[:1], pattern)  # Complains of the pattern as it was written.
    # Arrow extracts only from patterns whose groups all have names.
    numbers = count(1)
    named = re.sub(
        _GROUP, lambda found: f"(?P<g{next(numbers)}>" if found[1] else found[0], pattern
    )
    if not 0 <= group < next(numbers):
        raise ValueError(f"the regular expression has no group {group}")
    named = f"(?P<g0>{named})"
    values = pc.struct_field(pc.extract_regex(texts, named), group)
    if hasattr(pc, "extract_regex_span"):
        took_part = pc.struct_field(pc.extract_regex_span(texts, named), group).is_valid()
    else:
        took_part = _took_part(texts, named, group, values)
    return pc.if_else(took_part, values, None)


def _took_part(texts: pa.Array, named: str, group: int, values: pa.Array) -> pa.Array:
    """Before pyarrow 20, a group that took no part is extracted as an empty text."""
    import pyarrow.compute as pc

    opening, depth = f"(?P<g{group}>", 0
    for found in re.finditer(f"{_GROUP}|[()]", named):
        if depth or found[0] == opening:
            if not depth:
                start = found.end()
            depth += found[0].startswith("(") - (found[0] == ")")
            if not depth:
                break
    body, is_empty = named[start : found.start()], pc.equal(values, "")
    if "\\b" not in body and not true_count(_matches(pa.array([""]), body)):
        return pc.invert(is_empty)
    # It took part wherever nothing matches without it.
    without = f"{named[:start]}\\b\\B{named[found.start() :]}"
    if true_count(_matches(texts.filter(is_empty), without)):
        raise pa.ArrowInvalid(
            f"only pyarrow 20 or later can tell whether the empty group {group} matched"
        )
    return values.is_valid()


@function("regexp_like", "rlike", "regexp", "<rlike>")
def _regexp_like(site: Site, value: Typed, pattern: Typed, flags: Typed = _EMPTY) -> Typed:
    letters = site.constant_text(flags, "flags")
    if not set(letters) <= set("cims"):
        raise site.error("the flags are i (ignore case), c (match case), m and s")
    pattern = site.string(pattern)
    if letters:
        prefix = "".join("(?-i)" if letter == "c" else f"(?{letter})" for letter in letters)
        pattern = constant(prefix + site.constant_text(pattern, "pattern"), VARCHAR)
    return apply_kernel(site, Kernel(_matches, BOOLEAN), [site.string(value)], [pattern])


@function("regexp_count")
def _regexp_count(site: Site, value: Typed, pattern: Typed) -> Typed:
    kernel = Kernel(_occurrences, BIGINT)
    return apply_kernel(site, kernel, [site.string(value)], [site.string(pattern)])


@function("regexp_replace")
def _regexp_replace(site: Site, value: Typed, pattern: Typed, new: Typed = _EMPTY) -> Typed:
    options = [site.string(pattern), site.string(new)]
    return apply_kernel(site, Kernel(_replaced, VARCHAR), [site.string(value)], options)


@function("regexp_extract")
def _regexp_extract(site: Site, value: Typed, pattern: Typed, group: Typed = _WHOLE_MATCH) -> Typed:
    options = [site.string(pattern), site.integer(group)]
    return apply_kernel(site, Kernel(_extracted, VARCHAR), [site.string(value)], options)


@function("regexp_substr")
def _regexp_substr(site: Site, value: Typed, pattern: Typed) -> Typed:
    return _regexp_extract(site, value, pattern)
