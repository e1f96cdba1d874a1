"""Parses a path, in each of the three spellings that functions have."""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

Spelling = Literal["trino", "spark", "standard"]
MOST_STEPS = 64
_QUOTED = r'"(?P<double>(?:[^"\\]|\\["\\])*)"'
_DOUBLED = r'"(?P<doubled>(?:[^"]|"")*)"'
_STEPS: dict[Spelling, re.Pattern[str]] = {
    "trino": re.compile(rf"\.(?P<key>[\w:]+)|\[(?:(?P<bare>\w+)|{_QUOTED})\]"),
    "spark": re.compile(
        r"""\[(?P<items>\*)\]|\[(?P<index>[0-9]+)\]|\['(?P<single>[^']+)'\]"""
        rf"|\[{_QUOTED}\]|\.(?P<key>[^.\[*][^.\[]*)"
    ),
    "standard": re.compile(
        r"\s*(?:\[\s*(?:(?P<items>\*)|(?P<index>[0-9]+)|(?P<last>(?i:last)))\s*\]"
        rf"|\.\s*(?:(?P<members>\*)|(?P<key>[^\W\d]\w*)|{_DOUBLED}))"
    ),
}
_EXAMPLES = {
    "trino": '.key, [0] or ["a key"]',
    "spark": ".key, [0], ['a key'] or [*]",
    "standard": '.key, ."a key", .*, [0], [last] or [*]',
}
_START = re.compile(r"\s*(?P<mode>(?i:lax|strict))?\s*\$")
_LARGEST_INDEX = 2**31


class PathError(ValueError):
    pass


class Step(NamedTuple):
    """With both, it takes an object's member or an array's item. With neither, all of them."""

    key: str | None = None
    position: int | None = None
    """-1 is the last."""
    of_object: bool = False


class Path(NamedTuple):
    steps: tuple[Step, ...]
    is_strict: bool


def parse_path(text: str, spelling: Spelling) -> Path:
    start = _START.match(text)
    if not start or (spelling != "standard" and start[0] != "$"):
        raise PathError("a path begins with $")
    steps: list[Step] = []
    at, end = start.end(), len(text.rstrip() if spelling == "standard" else text)
    while at < end:
        if not (found := _STEPS[spelling].match(text, at)):
            raise PathError(f"at character {at + 1}, a step is written {_EXAMPLES[spelling]}")
        if len(steps) == MOST_STEPS:
            raise PathError(f"a path has at most {MOST_STEPS} steps")
        steps.append(_step(found.lastgroup or "", found[found.lastgroup or 0], spelling))
        at = found.end()
    return Path(tuple(steps), (start["mode"] or "").lower() == "strict")


def _step(form: str, text: str, spelling: Spelling) -> Step:
    if form in ("items", "members"):
        return Step(of_object=form == "members")
    if form in ("index", "last"):
        return Step(position=_index(text) if form == "index" else -1)
    if form in ("double", "doubled"):
        text = re.sub(r"\\(.)", r"\1", text) if form == "double" else text.replace('""', '"')
    is_both = spelling == "trino" and text.isascii() and text.isdigit()
    return Step(text, _index(text) if is_both else None, of_object=True)


def _index(digits: str) -> int:
    return min(int(digits.lstrip("0")[:11] or 0), _LARGEST_INDEX)
