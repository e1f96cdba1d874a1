"""Builds patterns. Each method is named for a rule of the grammar and takes its children."""

from __future__ import annotations

from typing import Any

from spectre.language.diagnostics import Mistake
from spectre.language.parsing.literals import literal_of
from spectre.language.syntax import Element, Node, Repeat

Parts = list[Any]

_SYMBOLS = {"*": (0, None), "+": (1, None), "?": (0, 1)}


def _element(op: Any, parts: Parts) -> Element:
    children = tuple(part for part in parts if isinstance(part, Node))
    return Element(parts[0].start, parts[-1].end, children, op)


class PatternBuilder:
    def count(self, parts: Parts) -> Node:
        return literal_of(parts[0])

    def pattern(self, parts: Parts) -> Node:
        return _element("alternation", parts)

    def sequence(self, parts: Parts) -> Node:
        return _element("sequence", parts)

    def group(self, parts: Parts) -> Node:
        inner: Node | None = parts[1]
        return inner or _element("sequence", parts)

    def exclude(self, parts: Parts) -> Node:
        return _element("exclude", parts)

    def permute(self, parts: Parts) -> Node:
        return _element("permute", parts)

    def anchor(self, parts: Parts) -> Node:
        return _element("start" if parts[0] == "^" else "end", parts)

    def variable(self, parts: Parts) -> Node:
        return Element(parts[0].start, parts[0].end, (), "variable", (parts[0],))

    def set_of(self, parts: Parts) -> Node:
        return Element(parts[0].start, parts[-1].end, (), "set", parts[2])

    def marked(self, parts: Parts) -> Node:
        mark, operand = parts
        if isinstance(operand, Element) and operand.op == "variable":
            return Element(mark.start, operand.end, (), mark.lower(), operand.names)
        advice = (
            "to forbid several, write NOT B NOT C, or join their conditions with OR in DEFINE"
            if mark.upper() == "NOT"
            else "write EACH B, followed by the rest, as in EACH B B*"
        )
        message = f"{mark.upper()} takes one variable, without a quantifier; {advice}"
        raise Mistake(message, mark.start)

    def quantifier(self, parts: Parts) -> tuple[Node | int, Node | int | None, int]:
        end = parts[-1].end
        if len(parts) == 1:
            return (*_SYMBOLS[parts[0]], end)
        low, high = (part if isinstance(part, Node) else None for part in (parts[1], parts[-2]))
        return low or 0, high, end

    def quantified(self, parts: Parts) -> Node:
        operand, (minimum, maximum, end), reluctant = parts
        return Repeat(operand.start, end, (operand,), minimum, maximum, reluctant is None)
