"""Describes, in words, how a plan will run."""

from __future__ import annotations

from fractions import Fraction
from textwrap import wrap

import pyarrow as pa

import spectre._core as _core
from spectre.engine.as_of import has_clock
from spectre.engine.conditions import Condition
from spectre.engine.execution import Engine
from spectre.engine.graph import NO_NODE
from spectre.engine.patterns import walk
from spectre.engine.reach import reach_of
from spectre.engine.timeliness import waiting_of
from spectre.language import types
from spectre.language.dialects import TRINO, Dialect
from spectre.language.plan import Pattern, Plan


def explain(engine: Engine, dialect: Dialect, warnings: list[str]) -> str:
    plan = engine.plan
    order = [key.input.name + (" DESC" if key.descending else "") for key in plan.order_by]
    consumed = [plan.variables[index].name for index in sorted(plan.consume)]
    sections = {
        "Dialect": [] if dialect is TRINO else [dialect.name],
        "Partitions": [", ".join(key.name for key in plan.partition_by) or "one"],
        "Order": [", ".join(order) or "that of the input"],
        "Windows": _windows(plan),
        "Pattern": [spelled(plan, engine.core_plan.pattern), *_selection(plan)],
        "Consumes": [", ".join(consumed) or "nothing"],
        "Conditions": [_condition(engine, each) for each in engine.core_plan.conditions]
        + (["HAVING: evaluated wherever the pattern may end"] if plan.having else []),
        "Strategy": _strategy(engine),
        "On Spark": _on_spark(engine),
        "As a stream": _as_a_stream(engine),
        "Output": [f"{output.name}: {output.type}" for output in (plan.result or plan).outputs],
        "Warnings": [line for each in warnings for line in wrapped(each)],
    }
    return laid_out(sections)


def laid_out(sections: dict[str, list[str]]) -> str:
    return "\n".join(
        f"{title if number == 0 else '':<12}{line}"
        for title, lines in sections.items()
        for number, line in enumerate(lines)
    )


def wrapped(text: str) -> list[str]:
    """What follows a line break is a part of a query, and stays as it is."""
    prose, _, clause = text.partition("\n")
    return [*wrap(prose, 88, subsequent_indent="  "), *([f"    {clause}"] if clause else [])]


def _size(plan: Plan, size: int | float) -> str:
    return f"{size} events" if plan.window.measure == "events" else _length(plan, size)


def _length(plan: Plan, size: int | float) -> str:
    key = plan.order_by[0].input
    column = types.type_of(key.type)
    step = Fraction(1, 1000) if pa.types.is_date64(key.type) else None
    if not isinstance(size, float):
        size = float(size * (step or column.step) / plan.window.scale)
    return f"{size:.15g} {'seconds ' if column.family in types.TEMPORAL else ''}of {key.name}"


def _windows(plan: Plan) -> list[str]:
    window = plan.window
    openings = {
        "row": "at every row",
        "variable": "at every row that satisfies the first variable",
        "when": "at every row that satisfies WHEN",
    }
    opening = openings.get(window.opens) or f"every {_size(plan, window.hop)}"
    length = "the rest of the partition" if window.measure == "none" else _size(plan, window.size)
    lines = [f"open {opening}, and hold {length}"]
    if window.periods > 1:
        period = _length(plan, window.hop)
        lines.append(f"give a match for each period of {period}, and end at the first without one")
    if window.before is not None:
        lines.append("end early at the time that BEFORE gives for their first row")
    if window.until is not None:
        lines.append("end early at the first row that satisfies UNTIL")
    if window.limit is not None:
        lines.append(f"end at their match number {window.limit}")
    return lines


def spelled(plan: Plan, node: Pattern, *, nested: bool = False) -> str:
    names = " ".join(plan.variables[index].name for index in node.variables)
    parts = [spelled(plan, child, nested=node.op != "exclude") for child in node.children]
    if node.op in ("sequence", "alternation"):
        text = (" " if node.op == "sequence" else " | ").join(parts)
        return f"({text})" if nested or not parts else text
    if node.op == "repeat":
        body = f"({parts[0]})" if node.children[0].op == "repeat" else parts[0]
        return body + _quantifier(node)
    return {
        "variable": names,
        "not": f"NOT {names}",
        "each": f"EACH {names}",
        "set": f"SET({names})",
        "permute": f"PERMUTE({', '.join(parts)})",
        "exclude": f"{{- {''.join(parts)} -}}",
        "start": "^",
        "end": "$",
    }[node.op]


def _quantifier(node: Pattern) -> str:
    least, most = node.minimum, node.maximum
    spelled = f"{{{least}}}" if least == most else f"{{{least},{'' if most is None else most}}}"
    short = {(0, None): "*", (1, None): "+", (0, 1): "?"}
    return short.get((least, most), spelled) + ("" if node.greedy else "?")


def _selection(plan: Plan) -> list[str]:
    target = "/".join(plan.variables[index].name for index in sorted(plan.skip.variables))
    skips = {"past_last_row": "PAST LAST ROW", "next_row": "TO NEXT ROW"}
    if plan.skip.to == "for":
        skips["for"] = f"FOR {_length(plan, plan.skip.duration * plan.window.scale)}"
    skip = skips.get(plan.skip.to) or f"TO {plan.skip.to.upper()} {target}"
    return [
        f"{'CONTIGUOUS' if plan.contiguous else 'SKIP TILL NEXT MATCH'}, AFTER MATCH SKIP {skip}"
    ]


def _condition(engine: Engine, condition: Condition) -> str:
    filter_node = engine.core_plan.nodes[condition.filter]
    steps = [] if filter_node.op == "constant" and filter_node.value else ["a bitmap"]
    if condition.row_key != NO_NODE:
        steps.append("a hash index on its equality")
    if condition.residual != NO_NODE:
        steps.append("evaluated against the match")
    calls = (
        "; it calls out to a function"
        if engine.core_plan.nodes[condition.whole].calls_python
        else ""
    )
    return f"{condition.name}: {', then '.join(steps) or 'holds on every row'}{calls}"


def _strategy(engine: Engine) -> list[str]:
    core = engine.core_plan
    causes = {
        "consumption": core.consumes,
        "AFTER MATCH SKIP": core.window.opens in ("row", "variable") and core.skip_to != "next_row",
        "MATCH_NUMBER in a condition": core.defines_read_match_number,
    }
    cause = " and ".join(name for name, applies in causes.items() if applies)
    if not core.windows_interact:
        lines = ["parallel over windows, which are independent"]
    else:
        lines = [
            f"windows depend on each other through {cause}",
            "auto times sequential and speculative runs as it goes, and keeps the faster",
        ]
        if cause == "AFTER MATCH SKIP":
            lines[1] = "auto cuts a partition among the workers, and checks where each cut begins"
        if core.partition_by:
            lines.insert(0, "parallel over partitions; one that holds most rows gets all workers:")
    return [*lines, f"usable cores: {_core.usable_cores()}; kernels: {_core.instruction_set(True)}"]


def _on_spark(engine: Engine) -> list[str]:
    core = engine.core_plan
    lines = ["keys go to hash buckets, one native call for each"] if core.partition_by else []
    whole = "a hot key" if core.partition_by else "the input"
    if not reach_of(engine).is_bounded:
        memory = "which holds only the rows of open attempts; with WITHIN it is cut into ranges"
        return [*lines, f"windows are unbounded, so {whole} passes through one task,", memory]
    lines.append(f"{whole} is cut into overlapping ranges")
    if core.windows_interact or core.rows == "all_with_unmatched":
        data = "the condition bitmaps" if core.chains_on_bitmaps else "the events"
        lines.append(f"each guesses the state at its seam; wrong guesses are repaired on {data}")
    return lines


def _as_a_stream(engine: Engine) -> list[str]:
    """native/stream/stream_plan.cpp decides the same."""
    plan, core = engine.plan, engine.core_plan
    closings = {
        "distance": "when the watermark passes its end, on a quiet key too",
        "events": "with its last event, so a quiet key's stays open",
        "none": "only with its match or its failure; WITHIN would bound its rows",
    }
    lines = [f"a window closes {closings[plan.window.measure]}", *waiting_of(plan)]
    if plan.window.before:
        lines.insert(1, "or when the watermark reaches the time of BEFORE, on a quiet key too")
    if not plan.partition_by:
        return lines
    needs = {
        "MATCH_NUMBER": any(node.op == "match_number" for node in core.nodes),
        "PREV": engine.shifts[0] > 0,
        "^": any(node.op == "start" for node in walk(plan.pattern)),
        "FROM EVERY n EVENTS": (plan.window.opens, plan.window.measure) == ("every", "events"),
        "an order without a watermark": bool(plan.order_by) and not has_clock(plan),
    }
    if not (cause := " and ".join(name for name, applies in needs.items() if applies)):
        is_quiet = plan.skip.to == "for" and plan.window.opens in ("row", "variable")
        quiet = ", and SKIP FOR's time is over" if is_quiet else ""
        return [*lines, f"a key is forgotten when it has no open window{quiet}"]
    rows = "row" if engine.shifts[0] <= 1 else f"{engine.shifts[0]} rows"
    values = f", with the values that are read of its last {rows}" if engine.shifts[0] else ""
    return [*lines, f"for {cause}, every key is kept for good, in about 25 bytes{values}"]
