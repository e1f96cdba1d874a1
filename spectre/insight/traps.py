"""Queries that run, but alert late, too often or not at all.

After a line break, each warning has the text to write instead.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from spectre.engine.explain import spelled
from spectre.engine.patterns import fewest_rows, walk
from spectre.insight.decoys import decoys
from spectre.language import CheckedQuery, Plan
from spectre.language.diagnostics import listed
from spectre.language.plan import Pattern
from spectre.language.syntax import Element


def traps(query: CheckedQuery, plan: Plan) -> list[str]:
    plan = _as_written(query, plan)
    with_gaps = () if plan.contiguous else (_greedy_tail, _blind_guards, _hidden_chains)
    return [*_idle_limit(query, plan), *(each for find in with_gaps for each in find(plan))]


def _as_written(query: CheckedQuery, plan: Plan) -> Plan:
    """With its variables' names as the query spells them, quotes and all."""
    texts = {lexeme.start: lexeme.text for lexeme in query.lexemes}
    elements = (node for node, _ in query.syntax.pattern.walk() if isinstance(node, Element))
    written = {name.key: texts[name.start] for node in elements for name in node.names}
    return replace(plan, variables=tuple(replace(v, name=written[v.name]) for v in plan.variables))


def _steps(plan: Plan) -> tuple[Pattern, ...]:
    return plan.pattern.children if plan.pattern.op == "sequence" else (plan.pattern,)


def _clause(plan: Plan, steps: tuple[Pattern, ...]) -> str:
    return f"PATTERN ({spelled(plan, Pattern('sequence', children=steps))})"


def _idle_limit(query: CheckedQuery, plan: Plan) -> Iterator[str]:
    window, within = plan.window, query.syntax.within
    has_several = window.periods > 1 or any(node.op == "each" for node in walk(plan.pattern))
    if not within or window.limit is None or window.opens in ("every", "when") or has_several:
        return
    cause = (
        f"LIMIT {window.limit} PER WINDOW suppresses nothing, since each window has one match at "
        "most, and the next row can open another"
    )
    if plan.skip.to == "for":
        yield f"{cause}; leave it out"
    elif window.measure == "events":
        advice = "for one alert an incident, write before PATTERN"
        yield f"{cause}; {advice}\nAFTER MATCH SKIP PAST LAST ROW"
    else:
        size = (x.text for x in query.lexemes if within.size.start <= x.start < within.size.end)
        advice = "to alert once and then stay quiet, write before PATTERN"
        yield f"{cause}; {advice}\nAFTER MATCH SKIP FOR {' '.join(size)}"


def _greedy_tail(plan: Plan) -> Iterator[str]:
    steps = _steps(plan)
    # An optional last step asks for an answer or its time-out, and so does a NOT.
    if steps[-1].op == "repeat" and (steps[-1].minimum, steps[-1].maximum) == (0, 1):
        return
    if (prompt := _with_reluctant_tail(steps)) != steps:
        end = "input" if plan.window.measure == "none" else "window"
        yield (
            f"a greedy quantifier ends the pattern, so a match collects rows until the {end} ends, "
            f"and comes only then; to alert at once, write\n{_clause(plan, prompt)}"
        )


def _with_reluctant_tail(steps: tuple[Pattern, ...]) -> tuple[Pattern, ...]:
    if not steps or steps[-1].op == "not":
        return steps
    *before, last = steps
    if last.op == "sequence":
        children = _with_reluctant_tail(last.children)
    else:
        children = tuple(_with_reluctant_tail((child,))[0] for child in last.children)
    has_choice = last.op == "repeat" and last.minimum != last.maximum
    last = replace(last, children=children, greedy=last.greedy and not has_choice)
    return (*(before if fewest_rows(last) else _with_reluctant_tail(tuple(before))), last)


def _blind_guards(plan: Plan) -> Iterator[str]:
    steps = _steps(plan)
    for at, run in enumerate(steps):
        guards = tuple(takewhile(lambda step: step.op == "not", steps[at + 1 :]))
        if run.op != "repeat" or run.minimum == run.maximum or not guards:
            continue
        bound = {variable for node in walk(run) for variable in node.variables}
        is_meant = any(node.op in ("not", "set") for node in walk(run)) or any(
            guard.variables[0] in bound for guard in guards
        )
        if is_meant or not any(map(fewest_rows, steps[:at])):
            continue
        names = listed([plan.variables[guard.variables[0]].name for guard in guards])
        guarded = (*steps[:at], _with_guards(run, guards), *steps[at + 1 :])
        yield (
            f"{spelled(plan, Pattern('sequence', children=guards))} sees only the rows after the "
            f"last one of {spelled(plan, run)}, so an earlier {names} goes unnoticed; to forbid it "
            f"there too, write\n{_clause(plan, guarded)}"
        )


def _with_guards(node: Pattern, guards: tuple[Pattern, ...]) -> Pattern:
    if node.op == "variable":
        return Pattern("sequence", children=(*guards, node))
    return replace(node, children=tuple(_with_guards(child, guards) for child in node.children))


def _hidden_chains(plan: Plan) -> Iterator[str]:
    steps = _steps(plan)
    if plan.window.periods > 1 or not (readers := decoys(plan, steps)):
        return
    each = tuple(replace(s, op="each") if at in readers else s for at, s in enumerate(steps))
    middle = listed([spelled(plan, steps[at]) for at in readers])
    window = plan.window
    can_limit = window.measure != "none" and window.opens in ("row", "variable")
    limit = (
        ", and LIMIT 1 PER WINDOW keeps only the first" if can_limit and not window.limit else ""
    )
    yield (
        f"only the first row that satisfies {middle} is tried, and "
        f"{listed(list(dict.fromkeys(readers.values())))} depends on which it is, so a decoy hides "
        f"the real chain; EACH tries them in turn, so a match comes once the decoys before it "
        f"have failed{limit}; write\n{_clause(plan, each)}"
    )
