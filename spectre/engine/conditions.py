"""Splits each condition into a filter, which sees only the row, and a residual.

The filter is evaluated once for every row, into a bitmap. The residual is evaluated during the
search, on the rows that pass. The split keeps the rule that a test protects what follows it: a
test moves ahead of the residual only past tests that cannot fail.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from spectre.engine.graph import NO_NODE, Graph
from spectre.engine.guards import guarded
from spectre.engine.patterns import leading_variable
from spectre.language import expressions as ex
from spectre.language.expressions import Expr, Kind, Place
from spectre.language.plan import Plan

# A shorter window is scanned faster than an index is built.
_LEAST_INDEXED_WINDOW = 2048


@dataclass(frozen=True)
class Condition:
    """See native/match/plan.hpp."""

    name: str
    whole: int
    filter: int
    residual: int = NO_NODE
    residual_can_fail: bool = False
    row_key: int = NO_NODE
    match_key: int = NO_NODE
    tie_of_row: int = NO_NODE
    tie_of_first_row: int = NO_NODE
    consumed: bool = False


def row_condition(graph: Graph, name: str, condition: Expr) -> Condition:
    """For WHEN and UNTIL."""
    node = guarded(graph, graph.add(condition))
    return Condition(name, node, node)


def having_node(graph: Graph, plan: Plan) -> int:
    """It reads the whole match so far, which may be empty and so have no current row."""
    leader = leading_variable(plan.pattern)

    def final(leaf: Expr) -> Expr:
        if isinstance(leaf, ex.ColumnValue | ex.RowNumber | ex.Classifier):
            return replace(leaf, at=_as_first_row(replace(leaf.at, running=False), *leader))
        return replace(leaf, running=False) if isinstance(leaf, ex.Aggregate) else leaf

    return NO_NODE if plan.having is None else guarded(graph, graph.add(plan.having, final))


def variable_conditions(graph: Graph, plan: Plan) -> list[Condition]:
    leader = leading_variable(plan.pattern)
    is_short = plan.window.measure == "events" and plan.window.size < _LEAST_INDEXED_WINDOW
    conditions = []
    for index, variable in enumerate(plan.variables):
        written = variable.condition or ex.Constant(Kind.BOOL, True)
        whole = graph.add(written, _Viewpoint(index, variable.name, *leader).rewrite)
        condition = _split(graph, variable.name, whole, indexes=not (plan.contiguous or is_short))
        conditions.append(replace(condition, consumed=index in plan.consume))
    return conditions


@dataclass(frozen=True)
class _Viewpoint:
    """Gives the current row and the first row one spelling each, as a variable sees them."""

    variable: int
    name: str
    leader: int | None
    leader_is_single: bool

    def rewrite(self, leaf: Expr) -> Expr:
        if not isinstance(leaf, ex.ColumnValue | ex.RowNumber | ex.Classifier):
            return leaf
        at = self._place(leaf.at)
        if isinstance(leaf, ex.Classifier) and at == Place():
            return ex.Constant(Kind.TEXT, self.name.encode())
        return replace(leaf, at=at)

    def _place(self, at: Place) -> Place:
        is_first_test = self.leader_is_single and self.variable == self.leader
        if at.index == 0 and _covers(at, self.variable) and (at.from_last or is_first_test):
            return Place(shift=at.shift)
        return _as_first_row(at, self.leader, self.leader_is_single)


def _as_first_row(at: Place, leader: int | None, leader_is_single: bool) -> Place:
    is_leader_alone = leader_is_single and at.variables == frozenset([leader])
    if at.index == 0 and (is_leader_alone or (_covers(at, leader) and not at.from_last)):
        return Place(from_last=False, shift=at.shift)
    return at


def _covers(at: Place, variable: int | None) -> bool:
    return at.variables is None or variable in at.variables


def conjuncts(graph: Graph, root: int) -> list[int]:
    terms, pending = [], [root]
    while pending:
        index = pending.pop()
        if graph.nodes[index].op == "and":
            pending += reversed(graph.nodes[index].args)
        else:
            terms.append(index)
    return terms


def _split(graph: Graph, name: str, whole: int, *, indexes: bool) -> Condition:
    if not graph.nodes[whole].sees_match:
        whole = guarded(graph, whole)
        return Condition(name, whole, whole)
    by_row: list[int] = []
    rest: list[int] = []
    can_fail = False
    for term in conjuncts(graph, whole):
        node = graph.nodes[term]
        if node.sees_match or can_fail:
            rest.append(term)
            can_fail |= node.can_fail
        else:
            by_row.append(term)
    keys = next(equalities(graph, rest if indexes else []), (NO_NODE, NO_NODE))
    parts = whole, graph.conjunction(by_row), graph.conjunction(rest)
    whole, filter_, residual = (guarded(graph, part) for part in parts)
    return Condition(name, whole, filter_, residual, can_fail, *keys)


def equalities(graph: Graph, terms: list[int]) -> Iterator[tuple[int, int]]:
    """Between the row and the match, before any term that can fail: (row key, match key)."""
    for term in terms:
        node = graph.nodes[term]
        if node.can_fail:
            return
        if node.op != "eq" or graph.nodes[node.args[0]].kind is Kind.BOOL:
            continue
        for row_key, match_key in (node.args, node.args[::-1]):
            left, right = graph.nodes[row_key], graph.nodes[match_key]
            if left.sees_row and not left.sees_match and not right.sees_row:
                yield row_key, match_key
