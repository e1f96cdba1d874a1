"""What an expression may contain, by the clause and the function that it stands in."""

from __future__ import annotations

from collections.abc import Container, Mapping
from functools import cache
from typing import Literal

from spectre.language.checking.volatile import refuse_volatile
from spectre.language.diagnostics import WHOLE_STATEMENTS, Mistake, either, suggestion, too_deep
from spectre.language.dialects import Dialect
from spectre.language.lowering import AGGREGATES, LAMBDAS, TAKE_LISTS, named_type
from spectre.language.navigation import LOGICAL, MATCH_FUNCTIONS, PERIOD_NUMBER, PHYSICAL, label_of
from spectre.language.syntax import Apply, Cast, Interval, Lambda, Node, Parameter, Reference, Value
from spectre.language.user.declaration import Function, mismatch
from spectre.language.values import Values

Clause = Literal[
    "PARTITION BY", "ORDER BY", "MEASURES", "DEFINE", "HAVING", "WHEN", "BEFORE", "UNTIL",
    "SELECT", "WHERE",
]  # fmt: skip
AROUND = ("SELECT", "WHERE")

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


def _without_lambdas(call: Apply) -> tuple[Node, ...]:
    """Its arguments, with the body of each lambda in its place."""
    arguments = list(call.children)
    for at, count in LAMBDAS[call.function].items():
        for given in arguments[at : at + 1]:
            if not isinstance(given, Lambda) or len(given.parameters) != count:
                form = "x -> ..." if count == 1 else "(x, y) -> ..."
                raise Mistake(f"{call.title} takes a lambda here, as in {form}", given.start)
            arguments[at] = given.children[0]
    return tuple(arguments)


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
        elif isinstance(node, Lambda):
            message = "a lambda is an argument of a function such as ANY_MATCH, FILTER or TRANSFORM"
            raise Mistake(f"{message}; JSON is read by JSON_EXTRACT_SCALAR", node.start)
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
        is_built_in = function not in self._functions
        if is_built_in and function in LAMBDAS:
            children = _without_lambdas(node)
        if is_built_in and function in TAKE_LISTS:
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
        is_aggregate = function in AGGREGATES and function not in self._functions
        if (node.distinct or node.order or node.only) and not is_aggregate:
            message = f"DISTINCT, ORDER BY and FILTER go with aggregates, not {name}"
            if node.only and function in LOGICAL:
                message += "; define a variable for those rows, or write MIN_BY or MAX_BY"
            raise Mistake(message, node.start)
        if node.semantics and not is_aggregate and function not in LOGICAL:
            message = f"{node.semantics} goes before FIRST, LAST or an aggregate, not {name}"
            raise Mistake(f"{message}; write, say, PREV({node.semantics} LAST(x))", node.start)
        if node.semantics == "FINAL" and self._clause == "DEFINE":
            message = "DEFINE sees only the match so far; leave FINAL out, or use it in MEASURES"
            raise Mistake(message, node.start)

    def _built_in(self, node: Apply) -> None:
        function, name, arities = node.function, node.title, _arities(self._dialect)
        refuse_volatile(function, node.start, is_call=True)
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
        if self._clause in AROUND:
            advice = f"compute it under MEASURES; {WHOLE_STATEMENTS}"
            raise Mistake(
                f"{self._clause} sees one row, so it cannot use {name}; {advice}", node.start
            )
        if self._clause in ("PARTITION BY", "ORDER BY"):
            raise Mistake(f"{self._clause} sees one row, so it cannot use {name}", node.start)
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
        for part in node.parts[len(node.children) :]:
            self.check(part, node)
        # In FILTER and ORDER BY, a column needs no prefix to be of the row that is folded.
        self._labels_in(node, node.parts, only_written=True)

    def _navigation(self, node: Apply, inside: Apply | None) -> None:
        name = node.function.upper()
        self.check(node.children[0], node)
        if not self._labels_in(node, node.children[:1]):
            raise Mistake(f"{name} needs a column or CLASSIFIER() to read", node.start)
        if len(node.children) > 1:
            self._values.count(node.children[1], f"the offset of {name}", 0)
        if len(node.children) > 2:
            self.check(node.children[2], inside)

    def _labels_in(
        self, call: Apply, arguments: tuple[Node, ...], *, only_written: bool = False
    ) -> set[str | None]:
        labels: set[str | None] = set()
        pending = list(reversed(arguments))
        while pending:
            node = pending.pop()
            if isinstance(node, Reference) or getattr(node, "function", "") == "classifier":
                labels.add(label_of(node, self._labels))
            else:
                pending.extend(reversed(node.children))
            if len(labels - {None} if only_written else labels) > 1:
                name = call.function.upper()
                advice = f"give each column the same prefix, or its own {name}"
                message = f"{name} reads the rows of one pattern variable; {advice}"
                raise Mistake(message, node.start)
        return labels
