"""What is allowed in a query, but is seldom meant."""

from __future__ import annotations

from collections.abc import Hashable

import pyarrow as pa

from spectre.engine.execution import Engine
from spectre.engine.reach import reach_of
from spectre.engine.rules.compiled import BoundRules, CompiledRules
from spectre.insight.fragility import count_ties
from spectre.insight.subject import SAMPLE_ROWS, Subject, counted
from spectre.insight.traps import traps
from spectre.language import CheckedQuery, Plan
from spectre.language.diagnostics import listed, suggestion


def unused_variables(query: CheckedQuery) -> list[str]:
    defined = {name.key for name, _ in query.syntax.definitions}
    undefined = [name for name in query.variables if name not in defined]
    return [
        f"{name} is defined, but the pattern does not use it{suggestion(name, undefined)}"
        for name in query.unused_variables
    ]


def likely_mistakes_of_rules(
    rules: CompiledRules, bound: BoundRules, events: pa.Table | None
) -> dict[str, list[str]]:
    ties: dict[Hashable, int | None] = {}
    warnings = {
        name: likely_mistakes(rules.rules[name].checked, engine, events, ties)
        for name, engine in bound.engines.items()
    }
    for group in rules.shared:
        if not any(bound.engines[name].plan.consume for name in group):
            advice = "add CONSUME to those that are to take their events from the others"
            for name in group:
                warnings[name].append(f"no rule of the share group consumes; {advice}")
    return warnings


def likely_mistakes(
    query: CheckedQuery,
    engine: Engine,
    events: pa.Table | None,
    known_ties: dict[Hashable, int | None] | None = None,
) -> list[str]:
    """`known_ties` keeps what was counted in the events, by PARTITION BY and ORDER BY."""
    known_ties = {} if known_ties is None else known_ties
    plan, warnings = engine.plan, unused_variables(query)
    if not plan.order_by:
        warnings.append("there is no ORDER BY, so the result depends on the order of the input")
    if not reach_of(engine).is_bounded:
        warnings.append(
            "the window is unbounded: a match can run to the end of its partition, so a stream "
            "may hold rows for ever and Spark cannot cut it into ranges; add WITHIN"
        )
    return warnings + _arbitrary_window(plan, events, known_ties) + traps(query, plan)


def _arbitrary_window(
    plan: Plan, events: pa.Table | None, known_ties: dict[Hashable, int | None]
) -> list[str]:
    window, keys = plan.window, listed([key.input.name for key in plan.order_by])
    is_counted = window.measure == "events"
    # A window of time takes or leaves tied rows together, except at a row that opens it.
    if not is_counted and (window.measure == "none" or window.opens == "every"):
        return []
    if events is None:
        cause = f"rows may tie on {keys}" if is_counted and len(plan.order_by) == 1 else None
    else:
        if plan.arrangement not in known_ties:
            known_ties[plan.arrangement] = count_ties(
                Subject(plan, events.slice(0, SAMPLE_ROWS), 1)
            )
        ties = known_ties[plan.arrangement]
        bound = "at least " if events.num_rows >= SAMPLE_ROWS else ""
        cause = f"{bound}{counted(ties, 'row ties', 'rows tie')} on {keys}" if ties else None
    effect = "so the input's order decides which of them a WITHIN window holds"
    return [f"{cause}, {effect}; add a column to ORDER BY that breaks ties"] if cause else []
