"""Numbers a pattern's variables, and works out what the rules of the language ask about it."""

from __future__ import annotations

from dataclasses import dataclass

from spectre.errors import LimitError
from spectre.language.diagnostics import Mistake
from spectre.language.limits import Limits
from spectre.language.plan import Pattern
from spectre.language.syntax import Element, Node, Repeat
from spectre.language.values import Values


@dataclass(frozen=True, eq=False)
class Shape:
    pattern: Pattern
    can_be_empty: bool
    first: frozenset[int] = frozenset()
    """The variables that can bind its first row."""
    last_guard: Node | None = None
    """A NOT that can be followed by its end, with no row bound in between."""


class PatternReader:
    def __init__(self, values: Values, limits: Limits) -> None:
        self._values = values
        self._limits = limits
        self.indices: dict[str, int] = {}
        self.binding: set[int] = set()
        """The variables that something other than NOT uses."""
        self.first_use: dict[str, Node] = {}
        """By `Element.op`."""

    def read(self, node: Node, after_row: bool = False, top_level: bool = True) -> Shape:
        """`after_row` says that a row is bound on every path to this node."""
        if isinstance(node, Repeat):
            return self._repeat(node, after_row)
        assert isinstance(node, Element)
        self.first_use.setdefault(node.op, node)
        if node.names:
            return self._leaf(node, after_row, top_level)
        if node.op == "sequence":
            return self._sequence(node, after_row, top_level)
        shapes = [self.read(child, after_row, False) for child in node.children]
        empties = [shape.can_be_empty for shape in shapes]
        return Shape(
            Pattern(node.op, children=tuple(shape.pattern for shape in shapes)),
            any(empties) if node.op == "alternation" else all(empties),
            frozenset().union(*(shape.first for shape in shapes)),
            next((shape.last_guard for shape in shapes if shape.last_guard), None),
        )

    def _leaf(self, node: Element, after_row: bool, top_level: bool) -> Shape:
        variables: dict[int, None] = {}
        for name in node.names:
            index = self.indices.setdefault(name.key, len(self.indices))
            if index in variables:
                advice = "to match it twice, define a second variable with the same condition"
                raise Mistake(f"SET lists {name.text} twice; {advice}", name.start)
            variables[index] = None
        written = f"{node.op.upper()} {node.names[0].text}"
        if node.op in ("not", "each") and not after_row:
            advice = f"put a variable that always binds first, as in (A {written})"
            raise Mistake(f"{written} needs a bound row before it; {advice}", node.start)
        if node.op == "each" and not top_level:
            advice = "move it out of the quantifier, alternation, PERMUTE or exclusion"
            raise Mistake(f"{written} must be at the top level; {advice}", node.start)
        pattern = Pattern(node.op, tuple(variables))
        if node.op == "not":
            return Shape(pattern, True, last_guard=node)
        self.binding.update(variables)
        return Shape(pattern, False, frozenset(variables))

    def _sequence(self, node: Node, after_row: bool, top_level: bool) -> Shape:
        children: list[Pattern] = []
        first: set[int] = set()
        empty, guard = True, None
        for child in node.children:
            shape = self.read(child, after_row or not empty, top_level)
            part = shape.pattern
            children.extend(part.children if part.op == "sequence" else [part])
            if empty:
                first |= shape.first
            empty = empty and shape.can_be_empty
            guard = shape.last_guard or (guard if shape.can_be_empty else None)
        return Shape(Pattern("sequence", children=tuple(children)), empty, frozenset(first), guard)

    def _repeat(self, node: Repeat, after_row: bool) -> Shape:
        maximum = None if node.maximum is None else self._bound(node.maximum, "upper", 1)
        minimum = self._bound(node.minimum, "lower", 0)
        if maximum is not None and minimum > maximum:
            message = f"the quantifier's lower bound {minimum} exceeds its upper bound {maximum}"
            raise Mistake(message, node.children[0].end)
        inner = self.read(node.children[0], after_row, False)
        pattern = Pattern("repeat", (), (inner.pattern,), minimum, maximum, node.greedy)
        return Shape(pattern, minimum == 0 or inner.can_be_empty, inner.first, inner.last_guard)

    def _bound(self, bound: Node | int, side: str, least: int) -> int:
        if isinstance(bound, int):
            return bound
        number = self._values.count(bound, f"a quantifier's {side} bound", least)
        if number > self._limits.quantifier:
            message = f"the quantifier's bound {number} is more than {self._limits.quantifier}"
            raise LimitError(message, "quantifier")
        return number
