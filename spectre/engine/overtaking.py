"""Under CONSUME, which windows of a live stream may finish while an earlier one is still open.

A *tie* says that a variable's row has a value of the match's first row: `id = A.id`, or `id = B.id`
where B is tied in turn. Windows whose first rows differ in it cannot want the same row for that
variable. native/stream/waiting/claims.hpp does the rest.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Literal, NamedTuple

from spectre.engine.conditions import Condition, conjuncts, equalities
from spectre.engine.graph import NO_NODE, CorePlace, Graph, reached_from, read_of_match
from spectre.engine.patterns import leading_variable
from spectre.language.plan import Plan

Overtaking = Literal["never", "by_tie", "by_rows"]


class _Tie(NamedTuple):
    """Two nodes that see only a row."""

    of_row: int
    of_first_row: int


def overtaking_of(
    plan: Plan, graph: Graph, conditions: list[Condition], boldest: Overtaking
) -> Overtaking:
    """For a plan that does not number its matches. Writes the ties into `conditions`."""
    skips_nothing = plan.window.opens in ("row", "variable") and plan.skip.to == "next_row"
    if boldest == "never" or not plan.consume or plan.contiguous or not skips_nothing:
        return "never"
    leader, is_single = leading_variable(plan.pattern)
    later = [v for v in range(len(plan.variables)) if not (is_single and v == leader)]
    ties = _ties_of(graph, {variable: conditions[variable] for variable in later})
    shared = [
        tie
        for tie in next(iter(ties.values()), [])
        if tie.of_row == tie.of_first_row and all(tie in each for each in ties.values())
    ]
    for variable in later:
        for tie in (shared or ties[variable])[:1]:
            conditions[variable] = replace(
                conditions[variable], tie_of_row=tie.of_row, tie_of_first_row=tie.of_first_row
            )

    # Windows that differ in nothing but where they open want the same rows, and the earlier one
    # gets each first. No finer rule could then let a match out sooner.
    most_terms = max((len(_residual_terms(graph, conditions[v])) for v in later), default=0)
    are_alike = plan.window.closes_in_order and not plan.having and most_terms == bool(shared)
    can_fail = any(graph.nodes[conditions[variable].whole].can_fail for variable in later)
    if shared and not can_fail and (are_alike or boldest == "by_tie"):
        return "by_tie"
    return "never" if boldest == "by_tie" or (are_alike and not shared) else "by_rows"


def _residual_terms(graph: Graph, condition: Condition) -> list[int]:
    return [] if condition.residual == NO_NODE else conjuncts(graph, condition.residual)


def _ties_of(graph: Graph, conditions: dict[int, Condition]) -> dict[int, list[_Tie]]:
    """A variable that is not among the conditions binds the first row and no other."""
    members_of = {number: members for members, number in graph.sets.items()}
    ties: dict[int, list[_Tie]] = {variable: [] for variable in conditions}
    pending = [
        (variable, row_key, *reading)
        for variable, condition in conditions.items()
        for row_key, match_key in equalities(graph, _residual_terms(graph, condition))
        if (reading := _read_from_one_row(graph, match_key))
    ]

    def sources(place: CorePlace, key: int) -> set[int]:
        """What the first row must have, for the row at that place to have `key`."""
        if place.is_first_row:
            return {key}
        return set.intersection(
            *(
                {t.of_first_row for t in ties[member] if t.of_row == key}
                if member in ties
                else {key}
                for member in members_of[place.set]
            )
        )

    while ready := [each for each in pending if sources(*each[2:])]:
        for variable, row_key, place, key in ready:
            ties[variable] += [_Tie(row_key, source) for source in sorted(sources(place, key))]
        pending = [each for each in pending if each not in ready]
    return ties


def _read_from_one_row(graph: Graph, root: int) -> tuple[CorePlace, int] | None:
    """If it reads just one bound row: that one's place, and the same reading of the current row."""
    leaves = read_of_match(graph.nodes, [root])
    places = {leaf.place._replace(shift=0) for leaf in leaves}
    if len(places) != 1 or any(leaf.op != "column" for leaf in leaves):
        return None
    moved: dict[int, int] = {}
    for index in reached_from(graph.nodes, [root]):
        node = replace(graph.nodes[index], sees_match=False)
        if node.op == "column":
            node.place, node.sees_row = CorePlace(shift=node.place.shift), True
        node.args = tuple(moved[arg] for arg in node.args)
        moved[index] = graph.intern(node) if graph.nodes[index].sees_match else index
    return places.pop(), moved[root]
