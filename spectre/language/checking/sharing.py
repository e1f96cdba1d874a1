"""What is asked of the rules of a share group."""

from __future__ import annotations

from spectre.language.checking.checker import CheckedQuery
from spectre.language.checking.patterns import PatternReader
from spectre.language.checking.refusals import refuse_with
from spectre.language.diagnostics import Mistake, reported_in
from spectre.language.plan import Plan
from spectre.language.syntax import Field, Named, Node, Query, Reference


def check_member(query: CheckedQuery, first: CheckedQuery, first_name: str) -> None:
    """`first` is the group's first rule. Names are compared here, and columns once it is bound."""
    with reported_in(query.text):
        reader = PatternReader(query.values, query.limits)
        refuse_with("a share group", query.syntax, reader, reader.read(query.syntax.pattern))
        _compare(query, _spelled_keys(query.syntax), _spelled_keys(first.syntax), first_name)


def check_bound_member(query: CheckedQuery, plan: Plan, first: Plan, first_name: str) -> None:
    with reported_in(query.text):
        filters = [
            x.partition_by[-1].identity if x.sets_rows_apart else None for x in (plan, first)
        ]
        if filters[0] != filters[1]:
            advice = f"write that of {first_name!r}, or move the test into DEFINE"
            raise Mistake(f"rules that share consumption need the same WHERE; {advice}", 0)
        _compare(query, plan.arrangement, first.arrangement, first_name)


def _compare(
    query: CheckedQuery, own: tuple[object, object], wanted: tuple[object, object], name: str
) -> None:
    for clause, keys, wanted_keys in zip(("partition_by", "order_by"), own, wanted, strict=True):
        if keys != wanted_keys:
            raise Mistake(
                f"rules that share consumption need the same {clause.replace('_', ' ').upper()}; "
                f"write that of {name!r} here, or take this rule out of the group",
                query.syntax.offsets.get(clause, query.syntax.offsets["pattern"]),
            )


def _spelled_keys(query: Query) -> tuple[object, object]:
    order = [(_last_name(key.value), key.descending, key.nulls_first) for key in query.order_by]
    return set(map(_last_name, query.partition_by)), order


def _last_name(node: Node) -> str | None:
    node = node.children[0] if isinstance(node, Named) else node
    return node.name.text.casefold() if isinstance(node, Reference | Field) and node.name else None
