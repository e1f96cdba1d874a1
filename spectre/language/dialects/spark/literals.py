"""How Spark reads the text of an expression: its strings, its other literals, and ||."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from spectre.language import types
from spectre.language.diagnostics import Mistake, shortened
from spectre.language.dialects.spark.registry import Difference
from spectre.language.parsing.clause_builder import ClauseBuilder
from spectre.language.parsing.expression_builder import Parts
from spectre.language.syntax import Apply, Chain, Interval, Node, Reference, Value
from spectre.language.types import Typed
from spectre.language.units import find_unit

# A quote that opens no whole string matches outside the group, and so is no lexeme.
STRINGS = re.compile(
    r"""(?s)(?P<STRING>[rR]'[^']*'|[rR]"[^"]*"|'(?:[^'\\]|\\.|'')*'|"(?:[^"\\]|\\.|"")*")|['"]"""
)
_ESCAPE = r"(?s)\\(?:u(?P<short>[0-9a-fA-F]{4})|U(?P<long>[0-9a-fA-F]{8})|([01][0-7]{2})|(.))"
# LIKE needs the backslash before % and _.
_ESCAPED = {
    "0": "\0",
    "b": "\b",
    "n": "\n",
    "r": "\r",
    "t": "\t",
    "Z": "\x1a",
    "%": r"\%",
    "_": r"\_",
}


class Literal(Typed):
    """An integer as it is written. Next to a decimal, it counts only the digits that it has."""


class Builder(ClauseBuilder):
    def literal(self, parts: Parts) -> Node:
        (token,) = parts
        if token.type != "STRING":
            return super().literal(parts)
        try:
            return Value(token.start, token.end, (), _unquoted(token))
        except (ValueError, OverflowError):
            raise Mistake("an escape in this string is no Unicode character", token.start) from None

    def text(self, parts: Parts) -> Node:
        if bare := _bare_sum(parts[1:]):
            message = "in Spark, || binds as tightly as + and -; put this sum in parentheses"
            raise Mistake(message, bare.start)
        return super().text(parts)


def _unquoted(spelling: str) -> str:
    if spelling[0] in "rR":
        return spelling[2:-1]

    def character(found: re.Match[str]) -> str:
        if digits := found["short"] or found["long"]:
            return chr(int(digits, 16))
        if found[3]:
            return chr(int(found[3], 8))
        return _ESCAPED.get(found[4], found[4]) if found[4] else spelling[0]

    text = re.sub(f"{_ESCAPE}|{spelling[0] * 2}", character, spelling[1:-1])
    # Two escapes may be the halves of one character.
    return text.encode("utf-16", "surrogatepass").decode("utf-16")


def _bare_sum(operands: Sequence[Node]) -> Node | None:
    sums = (each for each in operands if isinstance(each, Chain) and each.operators[0] in "+-")
    return next((each for each in sums if each.start == each.children[0].start), None)


def retyped_literal(node: Node, value: Typed) -> Typed:
    if value.type == types.HUGEINT:
        return Typed(value.expr, types.decimal(len(str(abs(value.integer or 0))), 0))
    if value.family == "integer":
        return Literal(value.expr, value.type)
    # A date stays a date only with an interval that is written in days or weeks.
    if isinstance(node, Interval) and value.type == types.interval("s"):
        unit, amount = node.last_unit or node.unit, getattr(node.children[0], "value", "")
        words = [unit.text] if unit else re.findall("[A-Za-z]+", str(amount))
        in_days = {find_unit(word) for word in words} <= {"day", "week"}
        if words and in_days and (value.integer or 0) % 86400 == 0:
            return Typed(value.expr, types.DAYS)
    return value


def read_otherwise(node: Node, text: str) -> Iterator[Difference]:
    """For a node that the default dialect has parsed."""
    spelling = text[node.start : node.end]
    at = (node.start, shortened(" ".join(spelling.split())))
    if isinstance(node, Value) and isinstance(node.value, str) and "\\" in node.value:
        try:
            is_same = _unquoted("'" + node.value.replace("'", "''") + "'") == node.value
        except (ValueError, OverflowError):
            is_same = False
        if not is_same:
            yield Difference(*at, "keeps every backslash", "takes a backslash as an escape")
    elif isinstance(node, Reference) and node.name and not node.qualifier:
        if text[node.name.start] == '"':
            yield Difference(*at, "names a column", "is a string")
    elif isinstance(node, Apply) and node.function == "concat" and _bare_sum(node.children[1:]):
        first, second = node.children[:2]
        if "||" in text[first.end : second.start]:
            yield Difference(*at, "adds before it joins", "goes from left to right")
