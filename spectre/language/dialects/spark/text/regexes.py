"""Functions of regular expressions. As in Spark, a pattern can take exponential time."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import pyarrow as pa

from spectre.language import types
from spectre.language.dialects.spark.registry import differs, function
from spectre.language.dialects.spark.text.java_patterns import compiled, expansion, matches
from spectre.language.dialects.spark.text.readers import by_row
from spectre.language.lowering.kernels import Kernel, apply_kernel
from spectre.language.lowering.site import Site
from spectre.language.types import BOOLEAN, INTEGER, VARBINARY, VARCHAR, Type, Typed, constant

_EMPTY = constant("", VARCHAR)
# Lists do not pass from Python to the core, so the parts come joined by a byte that UTF-8 lacks.
_JOINT = b"\xff"


def _apply(
    site: Site, reader: Callable[..., Any], result: Type, value: Typed, *options: Typed
) -> Typed:
    return apply_kernel(site, by_row(reader, result, can_fail=False), [site.string(value)], options)


def _pattern(site: Site, pattern: Typed) -> Typed:
    if re.search(r"\[\[:|&&|\\v|\(\?U", pattern.text or ""):
        differs(site, "reads the pattern as RE2 does", "reads it as Java does")
    return site.string(pattern)


def _can_match_nothing(pattern: Typed) -> bool:
    """For warnings, so a sample of texts will do."""
    with suppress(ValueError):
        if pattern.text is not None:
            found = (m for text in ("", "a 1") for m in matches(compiled(pattern.text), text))
            return any(not each[0] for each in found)
    return not pattern.is_constant


def _is_found(texts: pa.Array, pattern: str) -> pa.Array:
    import pyarrow.compute as pc

    regex = compiled(pattern)
    # RE2 is much faster. It reads the rest of these alike, or refuses them.
    if not re.search(r"\(\?i|\\[SB]|\{,", regex.pattern):
        with suppress(pa.ArrowInvalid):
            return pc.match_substring_regex(texts, regex.pattern)
    return pa.array(
        [None if t is None else bool(regex.search(t)) for t in texts.to_pylist()], pa.bool_()
    )


@function("regexp_like", "rlike", "regexp", "<rlike>")
def _regexp_like(site: Site, value: Typed, pattern: Typed, flags: Typed | None = None) -> Typed:
    if flags:
        raise site.error(f"in Spark, {site.name} takes no flags; begin the pattern with (?i)")
    kernel = Kernel(_is_found, BOOLEAN)
    return apply_kernel(site, kernel, [site.string(value)], [_pattern(site, pattern)])


def _counter(pattern: str) -> Callable[[str], int]:
    regex = compiled(pattern)
    return lambda text: sum(1 for _ in matches(regex, text))


@function("regexp_count")
def _regexp_count(site: Site, value: Typed, pattern: Typed) -> Typed:
    if _can_match_nothing(pattern):
        differs(site, "skips an empty match right after another match", "counts it")
    return _apply(site, _counter, INTEGER, value, _pattern(site, pattern))


def _between(regex: re.Pattern[str], text: str) -> tuple[list[re.Match[str]], list[str]]:
    """The matches, and the texts around them."""
    found = list(matches(regex, text))
    starts, ends = [0, *(m.end() for m in found)], [*(m.start() for m in found), len(text)]
    return found, [text[start:end] for start, end in zip(starts, ends, strict=True)]


def _replacer(pattern: str, replacement: str) -> Callable[[str], str]:
    regex = compiled(pattern)
    expand = expansion(regex, replacement)

    def replace(text: str) -> str:
        found, (first, *rest) = _between(regex, text)
        return first + "".join(expand(m) + after for m, after in zip(found, rest, strict=True))

    return replace


@function("regexp_replace")
def _regexp_replace(site: Site, value: Typed, pattern: Typed, new: Typed = _EMPTY) -> Typed:
    if _can_match_nothing(pattern) and new.text != "":
        differs(site, "skips an empty match right after another match", "replaces it")
    if re.search(r"\\[0-9]", new.text or ""):
        differs(site, r"takes \1 as a group", "takes only $1 as one")
    return _apply(site, _replacer, VARCHAR, value, _pattern(site, pattern), site.string(new))


def _extractor(pattern: str, group: int) -> Callable[[str], str]:
    regex = compiled(pattern)
    if not 0 <= group <= regex.groups:
        raise ValueError(f"the regular expression has no group {group}; 0 is the whole match")
    return lambda text: (found[group] or "") if (found := regex.search(text)) else ""


@function("regexp_extract")
def _regexp_extract(site: Site, value: Typed, pattern: Typed, group: Typed | None = None) -> Typed:
    if group is None:
        differs(site, "gives the whole match, or NULL", "gives the first group, or ''")
    else:
        differs(site, "is NULL without a match", "is empty then")
    number = site.integer(group or constant(1, INTEGER))
    return _apply(site, _extractor, VARCHAR, value, _pattern(site, pattern), number)


@function("regexp_substr")
def _regexp_substr(site: Site, value: Typed, pattern: Typed) -> Typed:
    if _can_match_nothing(pattern):
        differs(site, "gives an empty match as ''", "gives it as NULL")
    found = _apply(site, _extractor, VARCHAR, value, _pattern(site, pattern), constant(0, INTEGER))
    return site.call("if", VARCHAR, site.test("eq", found, ""), None, found)


def _splitter(pattern: str) -> Callable[[str], bytes]:
    regex = compiled(pattern)

    def split(text: str) -> bytes:
        found, parts = _between(regex, text)
        if not pattern:
            parts = list(text)
        elif found and found[0].end() == 0:  # Java makes no empty part of an empty first match.
            del parts[0]
        return _JOINT.join(map(str.encode, parts))

    return split


@function("split")
def _split(site: Site, value: Typed, pattern: Typed) -> Typed:
    parts, plain = types.array(VARCHAR), pattern.text and re.sub(r"\\([^\w])", r"\1", pattern.text)
    if pattern.text is None or re.search(r"[\\^$.|?*+()\[{]", pattern.text):
        differs(site, "splits at this very text", "splits at a regular expression")
    if plain and re.fullmatch(r"(?s)(?:[^\\^$.|?*+()\[{]|\\\W)+", pattern.text or ""):
        return site.call("split", parts, site.string(value), plain)
    joined = _apply(site, _splitter, VARBINARY, value, site.string(pattern))
    return site.call("split", parts, joined, constant(_JOINT, VARBINARY))
