"""What is allowed in a query, but is seldom meant."""

from __future__ import annotations

from collections.abc import Hashable, Iterator

import pyarrow as pa

from spectre.engine.execution import Engine
from spectre.engine.patterns import leading_variable
from spectre.engine.reach import reach_of
from spectre.engine.rules.compiled import BoundRules, CompiledRules
from spectre.insight.fragility import count_ties
from spectre.insight.subject import SAMPLE_ROWS, Subject, counted
from spectre.insight.traps import traps
from spectre.language import CheckedQuery, Plan
from spectre.language.binding.whole_days import window_within_a_day
from spectre.language.diagnostics import listed, suggestion
from spectre.language.navigation import LOGICAL, label_of
from spectre.language.syntax import Apply


def unused_variables(query: CheckedQuery) -> list[str]:
    defined = {name.key for name, _ in query.syntax.definitions}
    undefined = [name for name in query.variables if name not in defined]
    return [
        f"{name} is defined, but the pattern does not use it{suggestion(name, undefined)}"
        for name in query.unused_variables
    ]


def certain_mistakes(query: CheckedQuery, plan: Plan) -> list[str]:
    """Those that are worth a word at every run."""
    return [*unused_variables(query), *window_within_a_day(plan)]


def _reads_ahead(query: CheckedQuery) -> Iterator[str]:
    if query.syntax.rows == "one":
        return
    for node in (x for _, measure in query.syntax.measures for x, _ in measure.walk()):
        if not isinstance(node, Apply) or LOGICAL.get(node.function) is not False:
            continue
        labels = {label_of(part, query.labels) for part, _ in node.children[0].walk()} - {None}
        leader = leading_variable(query.pattern)[0]
        is_first_row = len(node.children) == 1 and all(
            leader in query.labels[x or ""] for x in labels
        )
        if node.semantics != "FINAL" and not is_first_row:
            text = query.text[node.start : node.end]
            counted = f"COUNT({next(iter(labels))}.*)" if labels else "COUNT(*)"
            offset = (
                query.text[node.children[1].start : node.children[1].end]
                if node.children[1:]
                else 0
            )
            yield (
                f"{text} reads its row even before the match has reached it, as in Trino but not "
                "in DuckDB or Oracle; for NULL until then, write\n"
                f"CASE WHEN {counted} > {offset} THEN {text} END"
            )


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
    plan = engine.plan
    warnings = [*certain_mistakes(query, plan), *_reads_ahead(query)]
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
