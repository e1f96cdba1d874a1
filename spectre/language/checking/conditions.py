"""What an expression may contain, by the clause and the function that it stands in."""

from __future__ import annotations

from collections.abc import Container, Mapping
from functools import cache
from typing import Literal

from spectre.language.diagnostics import Mistake, either, suggestion, too_deep
from spectre.language.dialects import Dialect
from spectre.language.lowering import AGGREGATES, named_type
from spectre.language.navigation import LOGICAL, MATCH_FUNCTIONS, PERIOD_NUMBER, PHYSICAL, label_of
from spectre.language.syntax import Apply, Cast, Interval, Node, Parameter, Reference, Value
from spectre.language.user.declaration import Function, mismatch
from spectre.language.values import Values

Clause = Literal[
    "PARTITION BY", "ORDER BY", "MEASURES", "DEFINE", "HAVING", "WHEN", "BEFORE", "UNTIL"
]

_NAVIGATION_ARITIES = {
    **dict.fromkeys((*PHYSICAL, *LOGICAL), (1, 2)),
    **MATCH_FUNCTIONS,
    PERIOD_NUMBER: (0, 0),
    "lag": (1, 3),
    "lead": (1, 3),
}
_CONVERSIONS = {
    f"{mode}to_{name}"
    for mode in ("", "try_")
    for name in ("number", "numeric", "decimal", "double", "boolean", "time")
}
_VOLATILE = {"now", "current_timestamp", "current_date", "sysdate", "rand", "random", "uuid"}


@cache
def _arities(dialect: Dialect) -> dict[str, tuple[int, int | None]]:
    entries = {**dialect.functions, **dialect.aggregates}
    return {**{name: (e.least, e.most) for name, e in entries.items()}, **_NAVIGATION_ARITIES}


def check_depth(root: Node, nesting: int) -> None:
    if any(depth > nesting for _, depth in root.walk()):
        raise too_deep(nesting)


def find_call(root: Node, functions: Container[str]) -> Node | None:
    calls = (node for node, _ in root.walk() if isinstance(node, Apply))
    return next((call for call in calls if call.function in functions), None)


class ExpressionChecker:
    def __init__(
        self,
        clause: Clause,
        labels: Container[str],
        values: Values,
        functions: Mapping[str, Function],
        dialect: Dialect,
    ) -> None:
        self._clause = clause
        self._labels = labels
        self._values = values
        self._functions = functions
        self._dialect = dialect
        self._sees_match = clause in ("MEASURES", "DEFINE", "HAVING")

    def check(self, node: Node, inside: Apply | None = None) -> None:
        """`inside` is the innermost navigation or aggregate around the node."""
        if isinstance(node, Value | Parameter | Interval):
            self._values.of(node)
        elif isinstance(node, Reference):
            self._reference(node)
        elif isinstance(node, Apply):
            self._apply(node, inside)
        else:
            if isinstance(node, Cast):
                named_type(node)
            for child in node.children:
                self.check(child, inside)

    def _reference(self, node: Reference) -> None:
        if node.name is None:
            raise Mistake("* stands only in COUNT(*) and COUNT(A.*); name a column", node.start)
        if self._clause in ("WHEN", "BEFORE", "UNTIL") and label_of(node, self._labels):
            message = f"{self._clause} sees one row, not the match; write {node.name.text} alone"
            raise Mistake(message, node.start)

    def _apply(self, node: Apply, inside: Apply | None) -> None:
        self._signature(node)
        function, children = node.function, node.children
        if function in ("<in>", "<in list>"):
            items = [item for item in children[1:] if self._values.list_of(item) is None]
            if function == "<in list>" and items:
                message = "the parameter after IN must be a list; for one value, write IN (:name)"
                raise Mistake(message, items[0].start)
            children = (children[0], *items)
        if function in self._dialect.functions or function in self._functions:
            for child in children:
                self.check(child, inside)
            return
        self._placement(node, inside)
        if function == "classifier":
            self._classifier(node)
        elif function in AGGREGATES:
            self._aggregate(node)
        elif children:
            self._navigation(node, inside)

    def _signature(self, node: Apply) -> None:
        function, name = node.function, node.title
        if function not in self._functions:
            self._built_in(node)
        elif cause := mismatch(self._functions[function], given := len(node.children)):
            count = f"{given} argument{'' if given == 1 else 's'}"
            raise Mistake(f"{name} cannot be called with {count}: {cause}", node.start)
        if (node.distinct or node.order) and function not in AGGREGATES:
            raise Mistake(f"DISTINCT and WITHIN GROUP go with aggregates, not {name}", node.start)
        if node.semantics and function not in AGGREGATES and function not in LOGICAL:
            message = f"{node.semantics} goes before FIRST, LAST or an aggregate, not {name}"
            raise Mistake(f"{message}; write, say, PREV({node.semantics} LAST(x))", node.start)
        if node.semantics == "FINAL" and self._clause == "DEFINE":
            message = "DEFINE sees only the match so far; leave FINAL out, or use it in MEASURES"
            raise Mistake(message, node.start)

    def _built_in(self, node: Apply) -> None:
        function, name, arities = node.function, node.title, _arities(self._dialect)
        if function in _VOLATILE:
            message = f"{name} would give each run another result; pass its value as a :parameter"
            raise Mistake(message, node.start)
        if function not in arities:
            names = [*self._functions, *arities]
            hint = suggestion(name, (known.upper() for known in names if known.isidentifier()))
            hint = f"; you can pass your own with functions= or --functions{hint}"
            if function in _CONVERSIONS:
                hint = "; write CAST or TRY_CAST"
            raise Mistake(f"there is no function {name}{hint}", node.start)
        least, most = arities[function]
        given = len(node.children)
        if given < least or (most is not None and given > most):
            counts = [least, "more"] if most is None else range(least, most + 1)
            takes = f"{either([str(n) for n in counts])} argument{'' if most == 1 else 's'}"
            raise Mistake(f"{name} takes {takes}, not {given}", node.start)

    def _placement(self, node: Apply, inside: Apply | None) -> None:
        name = node.function.upper()
        if self._clause in ("PARTITION BY", "ORDER BY"):
            raise Mistake(f"{self._clause} takes columns, not {name}", node.start)
        if not self._sees_match and PHYSICAL.get(node.function) != -1:
            message = f"{self._clause} sees one row and PREV, not {name}; test this in DEFINE"
            raise Mistake(message, node.start)
        if node.function == PERIOD_NUMBER and self._clause != "MEASURES":
            message = f"{self._clause} cannot read {name}; put it in MEASURES and filter the result"
            raise Mistake(message, node.start)
        if inside is None or node.function in ("classifier", "match_number"):
            return
        if inside.function not in PHYSICAL or node.function not in LOGICAL:
            advice = "only FIRST and LAST can be nested, in PREV or NEXT, as in PREV(LAST(A.x), 2)"
            message = f"{name} cannot stand inside {inside.function.upper()}; {advice}"
            raise Mistake(message, node.start)

    def _classifier(self, node: Apply) -> None:
        if node.children and not label_of(node, self._labels):
            message = "CLASSIFIER takes nothing, or the name of a pattern variable or a SUBSET"
            raise Mistake(message, node.children[0].start)

    def _aggregate(self, node: Apply) -> None:
        for child in node.children:
            if node.function == "count" and isinstance(child, Reference) and child.name is None:
                if child.qualifier and not label_of(child, self._labels):
                    raise Mistake(f"{child.qualifier.text} is no pattern variable", child.start)
                if node.distinct:
                    raise Mistake("COUNT(DISTINCT ...) takes a column, not *", child.start)
            else:
                self.check(child, node)
        self._labels_in(node, node.children)

    def _navigation(self, node: Apply, inside: Apply | None) -> None:
        name = node.function.upper()
        self.check(node.children[0], node)
        if not self._labels_in(node, node.children[:1]):
            raise Mistake(f"{name} needs a column or CLASSIFIER() to read", node.start)
        if len(node.children) > 1:
            self._values.count(node.children[1], f"the offset of {name}", 0)
        if len(node.children) > 2:
            self.check(node.children[2], inside)

    def _labels_in(self, call: Apply, arguments: tuple[Node, ...]) -> set[str | None]:
        labels: set[str | None] = set()
        pending = list(reversed(arguments))
        while pending:
            node = pending.pop()
            if isinstance(node, Reference) or getattr(node, "function", "") == "classifier":
                labels.add(label_of(node, self._labels))
            else:
                pending.extend(reversed(node.children))
            if len(labels) > 1:
                name = call.function.upper()
                advice = f"give each column the same prefix, or its own {name}"
                message = f"{name} reads the rows of one pattern variable; {advice}"
                raise Mistake(message, node.start)
        return labels
