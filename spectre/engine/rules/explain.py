"""Describes, in words, how a rule set will run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

from spectre.engine.explain import laid_out, wrapped
from spectre.engine.rules.compiled import BoundRules
from spectre.engine.rules.indexed import Group
from spectre.language.diagnostics import listed
from spectre.language.plan import Plan

_FORMS = {"texts": "value", "numbers": "value or range", "substrings": "substring"}


def explain_rules(bound: BoundRules, warnings: Mapping[str, list[str]]) -> str:
    """`warnings` has those of each rule."""
    rules = bound.indexed
    conditions = [each for n in rules.numbers.values() for each in rules.native.filters(n)]
    filters = dict(conditions)
    indexes = Counter(filter(None, filters.values()))
    by_text: dict[str, list[str]] = {}
    for name, texts in warnings.items():
        for text in texts:
            by_text.setdefault(text, []).append(name)
    shared = [group for group in bound.groups if len(group) > 1]
    return laid_out(
        {
            "Rules": [f"{len(bound.engines)}, in one pass over the events"],
            "Sorted by": [
                f"{_keys(bound.engines[groups[0][0]].plan)}: once for {sum(map(len, groups))}"
                for groups in rules.arrangements.values()
            ],
            "Conditions": [f"{len(conditions)}, with {len(filters)} distinct tests of the row"],
            "Index": [
                f"{rules.inputs[column][0].name}, by {_FORMS[form]}: for {count} of those tests"
                for (column, form), count in indexes.items()
            ],
            "Shared": [
                f"{', '.join(group)}: consume from one pool, in this order" for group in shared
            ],
            "Each rule": [line for group in bound.groups for line in _costs(bound, group)],
            "Warnings": [
                line
                for text, names in by_text.items()
                for line in wrapped(f"{listed(names)}: {text}")
            ],
        }
    )


def _keys(plan: Plan) -> str:
    order = [key.input.name + (" DESC" if key.descending else "") for key in plan.order_by]
    clauses = {"PARTITION BY": [key.name for key in plan.partition_by], "ORDER BY": order}
    written = [f"{clause} {', '.join(keys)}" for clause, keys in clauses.items() if keys]
    return " ".join(written) or "nothing"


def _costs(bound: BoundRules, group: Group) -> list[str]:
    causes = {name: _needs_every_row(bound, name, len(group) > 1) for name in group}
    for_all = "its share group does" if any(causes.values()) else None
    return [
        f"{name}: runs on all rows, since {cause or for_all}"
        if for_all
        else f"{name}: runs on the rows that the index gives it, if they are few"
        for name, cause in causes.items()
    ]


def _needs_every_row(bound: BoundRules, name: str, in_group: bool) -> str | None:
    engine, rules = bound.engines[name], bound.indexed
    pairs = zip(engine.core_plan.conditions, rules.native.filters(rules.numbers[name]), strict=True)
    if unindexed := [condition.name for condition, (_, index) in pairs if index is None]:
        return f"no value, range or substring is required of {listed(unindexed)}"
    if engine.ignores_other_rows(in_group=in_group):
        return None
    if engine.plan.contiguous:
        return "it is CONTIGUOUS"
    return "its windows depend on them" if engine.shifts == (0, 0) else "it has PREV or NEXT"
