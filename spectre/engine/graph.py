"""Flattens a plan's expressions into the one graph that the core evaluates.

Equal subexpressions become one node, and texts that are compared with literals are looked up once
and then compared as integers.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import pyarrow as pa

from spectre.language import expressions as ex
from spectre.language.expressions import Expr, Input, Kind

NO_NODE = -1
CURRENT_ROW = -1
_MIRRORED = {"gt": "lt", "ge": "le"}
_CHAINED = {"and", "or", "coalesce"}
_OPERATORS = {
    *_CHAINED, "not", "is_null", "if", "try", "eq", "ne", "lt", "le",
    "add", "sub", "mul", "div", "neg", "abs", "sqrt", "to_float",
}  # fmt: skip


class CorePlace(NamedTuple):
    set: int = CURRENT_ROW
    from_last: bool = True
    position: int = 0
    running: bool = True
    shift: int = 0

    @property
    def is_first_row(self) -> bool:
        """Of the match, before any shift."""
        return self[:3] == (0, False, 0)


@dataclass
class Node:
    """See native/expr/graph.hpp. `value` holds whatever else the `op` needs."""

    op: str
    kind: Kind
    args: tuple[int, ...] = ()
    value: Any = None
    column: int = 0
    place: CorePlace = CorePlace()  # noqa: RUF009  (immutable)
    distinct: bool = False
    source: str = ""

    sees_row: bool = False
    sees_match: bool = False
    can_fail: bool = False
    fails_itself: bool = False
    calls_host: bool = False
    calls_python: bool = False
    awaits_row: bool = False
    """It fails for want of a row that has yet to come, which TRY does not catch."""

    @property
    def loops(self) -> bool:
        return isinstance(self.value, CoreLoop)


@dataclass(frozen=True, eq=False)
class CoreLoop:
    form: str
    nodes: list[Node]
    root: int


def reached_from(nodes: Sequence[Node], roots: Sequence[int]) -> list[int]:
    """In the graph's order, without the arguments of aggregates."""
    seen: set[int] = set()
    pending = [root for root in roots if root != NO_NODE]
    while pending:
        if (index := pending.pop()) not in seen:
            seen.add(index)
            pending += () if nodes[index].op == "aggregate" else nodes[index].args
    return sorted(seen)


def read_of_match(nodes: Sequence[Node], roots: Sequence[int]) -> list[Node]:
    """The leaves whose values come from the match."""
    reached = (nodes[index] for index in reached_from(nodes, roots))
    return [n for n in reached if n.sees_match and (n.op == "aggregate" or not n.args)]


def sees_first_row_only(nodes: Sequence[Node], roots: Sequence[int]) -> bool:
    return all(n.op == "column" and n.place.is_first_row for n in read_of_match(nodes, roots))


Rewrite = Callable[[Expr], Expr]
Guard = Callable[["Graph", int], int]


class Graph:
    def __init__(self, variables: int, guarded: Guard, *, is_open: bool) -> None:
        """`guarded` is for lambdas' bodies. In an open input, NEXT can fail for want of a row."""
        self._guarded = guarded
        self.nodes: list[Node] = []
        self.inputs: dict[Input, int] = {}
        self.sets: dict[frozenset[int], int] = {frozenset(range(variables)): 0}
        self._is_open = is_open
        self._known: dict[Hashable, int] = {}
        self._codes: dict[int, dict[bytes, int]] = {}
        self.arguments: Sequence[Expr] = ()
        """If it is the body of a lambda."""

    def column_of(self, source: Input) -> int:
        return self.inputs.setdefault(source, len(self.inputs))

    def set_of(self, variables: frozenset[int] | None) -> int:
        return 0 if variables is None else self.sets.setdefault(variables, len(self.sets))

    def add(self, root: Expr, rewrite: Rewrite = lambda leaf: leaf) -> int:
        """`rewrite` is applied to the leaves outside aggregates."""
        done: dict[Expr, int] = {}
        for expr in ex.from_leaves(root):
            if isinstance(expr, ex.Call | ex.HostCall):
                done[expr] = self._call(expr, [done[arg] for arg in expr.args])
            else:
                done[expr] = self._leaf(rewrite(expr))
        return done[root]

    def constant(self, kind: Kind, value: object) -> int:
        return self.intern(Node("constant", kind, value=value))

    def conjunction(self, terms: Sequence[int]) -> int:
        return self._chain("and", Kind.BOOL, terms) if terms else self.constant(Kind.BOOL, True)

    def reachable(self, roots: Sequence[int]) -> list[Node]:
        return [self.nodes[index] for index in reached_from(self.nodes, roots)]

    def intern(self, node: Node) -> int:
        # By repr, since 0.0 == -0.0 and NaN != NaN.
        is_plain = node.op == "host" or isinstance(node.value, bytes)
        value = node.value if is_plain else repr(node.value)
        key = (node.op, node.kind, node.args, value, node.column, node.place, node.distinct)
        if key not in self._known:
            args = [self.nodes[arg] for arg in node.args]
            node.awaits_row |= any(arg.awaits_row for arg in args)
            is_caught = node.op == "try" and not node.awaits_row and not args[0].calls_python
            node.fails_itself = node.can_fail
            node.can_fail |= not is_caught and any(arg.can_fail for arg in args)
            is_python = node.op == "host" and (
                not node.loops or node.value.nodes[node.value.root].calls_python
            )
            node.calls_python = is_python or any(arg.calls_python for arg in args)
            if node.op != "aggregate":
                node.sees_row |= any(arg.sees_row for arg in args)
                node.sees_match |= any(arg.sees_match for arg in args)
                node.calls_host = node.op == "host" or any(arg.calls_host for arg in args)
            self._known[key] = len(self.nodes)
            self.nodes.append(node)
        return self._known[key]

    def _leaf(self, expr: Expr) -> int:
        if isinstance(expr, ex.Constant):
            return self.constant(expr.kind, expr.value)
        if isinstance(expr, ex.Argument):
            return self.intern(
                Node("column", expr.kind, column=self.arguments.index(expr), sees_row=True)
            )
        if isinstance(expr, ex.MatchNumber):
            return self.intern(Node("match_number", expr.kind, sees_match=True))
        if isinstance(expr, ex.PeriodNumber):
            return self.intern(Node("period_number", expr.kind, sees_match=True))
        if isinstance(expr, ex.Aggregate):
            return self._aggregate(expr)
        assert isinstance(expr, ex.ColumnValue | ex.RowNumber | ex.Classifier)
        place = self._place(expr.at)
        if isinstance(expr, ex.Classifier):
            return self.intern(Node("classifier", expr.kind, place=place, sees_match=True))
        node = Node("row_number", expr.kind, place=place)
        if isinstance(expr, ex.ColumnValue):
            if pa.types.is_null(expr.input.type):
                return self.constant(expr.kind, None)
            node.op, node.column = "column", self.column_of(expr.input)
        node.sees_row = place.set == CURRENT_ROW
        node.sees_match = not node.sees_row
        node.can_fail = node.awaits_row = self._is_open and place.shift > 0
        return self.intern(node)

    def _place(self, at: ex.Place) -> CorePlace:
        shift = max(-(2**60), min(at.shift, 2**60))
        if at == ex.Place(shift=at.shift):
            return CorePlace(shift=shift)
        # As in Trino, FIRST looks at the whole match even where it is RUNNING.
        running = at.running and at.from_last
        return CorePlace(
            self.set_of(at.variables), at.from_last, min(at.index, 2**60), running, shift
        )

    def _aggregate(self, expr: ex.Aggregate) -> int:
        node = Node(
            "aggregate",
            expr.kind,
            tuple(self.add(arg) for arg in expr.args),
            expr.function,
            place=CorePlace(self.set_of(expr.variables), running=expr.running),
            distinct=expr.distinct,
            source=expr.source,
            sees_match=True,
            # 128 bits hold any sum of 64-bit integers.
            can_fail=expr.function == "sum"
            and (expr.kind is Kind.INT or expr.args[0].kind is Kind.WIDE),
        )
        return self.intern(node)

    def _call(self, call: ex.Call | ex.HostCall, args: list[int]) -> int:
        node = Node("function", call.kind, tuple(args), source=call.source, can_fail=call.can_fail)
        if isinstance(call, ex.HostCall):
            function = call.function
            node.op, node.value = (
                "host",
                _core_loop(function, self._guarded) if isinstance(function, ex.Loop) else function,
            )
            return self.intern(node)
        if call.name in _CHAINED:
            return self._chain(call.name, call.kind, args)
        if call.name == "in":
            return self._membership(args[0], [self.nodes[arg].value for arg in args[1:]])
        if call.name in ("eq", "ne") and (coded := self._compare_with_text(call.name, args)):
            return self.intern(coded)
        if call.name in _MIRRORED:
            node.op, node.args = _MIRRORED[call.name], node.args[::-1]
        elif call.name in _OPERATORS:
            node.op = call.name
        else:
            node.value = call.name
        return self.intern(node)

    def _chain(self, op: str, kind: Kind, args: Sequence[int]) -> int:
        return reduce(lambda left, right: self.intern(Node(op, kind, (left, right))), args)

    def _encode(self, text: int, literals: Sequence[bytes]) -> tuple[int, list[int]]:
        """The node that looks `text` up, and the codes that it gives for these literals."""
        lookup = self.intern(Node("lookup", Kind.INT, (text,)))
        codes = self._codes.setdefault(lookup, {})
        found = [codes.setdefault(literal, len(codes)) for literal in literals]
        self.nodes[lookup].value = self.nodes[lookup].value or []
        self.nodes[lookup].value += list(codes)[len(self.nodes[lookup].value) :]
        return lookup, found

    def _compare_with_text(self, op: str, args: list[int]) -> Node | None:
        for text, literal in (args, args[::-1]):
            if self.nodes[literal].op == "constant" and isinstance(
                self.nodes[literal].value, bytes
            ):
                lookup, (code,) = self._encode(text, [self.nodes[literal].value])
                return Node(op, Kind.BOOL, (lookup, self.constant(Kind.INT, code)))
        return None

    def _membership(self, tested: int, members: list[Any]) -> int:
        if self.nodes[tested].kind is Kind.TEXT:
            tested, members = self._encode(tested, members)
        members = sorted(set(members))

        def compare(op: str, left: int, right: int) -> int:
            return self.intern(Node(op, Kind.BOOL, (left, right)))

        if len(members) > 2 and members[-1] - members[0] == len(members) - 1:
            least, greatest = (self.constant(Kind.INT, members[end]) for end in (0, -1))
            return self.conjunction([compare("le", least, tested), compare("le", tested, greatest)])
        if 0 < len(members) <= 6:
            tests = [compare("eq", tested, self.constant(Kind.INT, each)) for each in members]
            return self._chain("or", Kind.BOOL, tests)
        return self.intern(Node("in", Kind.BOOL, (tested,), members))


def _core_loop(loop: ex.Loop, guarded: Guard) -> CoreLoop:
    body = Graph(0, guarded, is_open=False)
    body.arguments = loop.arguments
    return CoreLoop(loop.form, body.nodes, guarded(body, body.add(loop.body)))
