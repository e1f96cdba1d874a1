"""The rows that satisfy each variable, and for one that none does, what its columns do hold."""

from __future__ import annotations

from dataclasses import replace

import pyarrow as pa

from spectre.engine.arrow import readable
from spectre.engine.execution import Prepared
from spectre.engine.graph import NO_NODE
from spectre.insight.subject import MOST_LINES, SAMPLE_ROWS, Subject, aligned, rows_passing
from spectre.language import types
from spectre.language.inputs import decoded_column

_MOST_COLUMNS = 2
_MOST_VALUES = 4


def describe_variables(subject: Subject) -> list[str]:
    prepared = replace(subject, is_open=False, watermark=None).prepare()
    plan, conditions = subject.plan, prepared.engine.core_plan.conditions
    counts = []
    for index, condition in enumerate(conditions):
        rows, has_doubt = rows_passing(prepared, index)
        remark = f"{rows:,}"
        if index < len(plan.variables) and plan.variables[index].condition is None:
            remark += " (it has no condition)"
        elif rows and condition.residual != NO_NODE:
            remark = f"at most {remark} (it also depends on the match)"
        elif has_doubt:
            remark = f"at most {remark} (on some of them it fails)"
        counts.append((rows, index, remark))
    shown = counts if len(counts) <= MOST_LINES else sorted(counts)[:MOST_LINES]
    which = "each variable" if shown is counts else f"the rarest of {len(counts):,} variables"
    lines = [
        (conditions[index].name, remark if rows else f"0{_what_is_there(prepared, index)}")
        for rows, index, remark in shown
    ]
    return [f"Rows that satisfy {which}:", *aligned(lines)]


def _what_is_there(prepared: Prepared, condition: int) -> str:
    core, events = prepared.engine.core_plan, prepared.events
    read: set[str] = set()
    seen, pending = set(), [core.conditions[condition].filter]
    while pending:
        if (index := pending.pop()) not in seen:
            seen.add(index)
            node = core.nodes[index]
            pending += node.args
            read |= core.inputs[node.column].columns if node.op == "column" else set()
    columns = [name for name in events.column_names if name in read and len(events)]
    summaries = [
        f"{name} {it}" for name in columns[:_MOST_COLUMNS] if (it := _summary(events[name]))
    ]
    return f" ({'; '.join(summaries)})" if summaries else ""


def _summary(column: pa.ChunkedArray) -> str | None:
    import pyarrow.compute as pc

    family = types.type_of(column.type).family
    if column.null_count == len(column):
        return "is always NULL"
    if family in (*types.NUMERIC, *types.MOMENTS):
        ends = pc.min_max(readable(decoded_column(column)))
        return f"runs from {ends['min']} to {ends['max']}"
    if family != "string":
        return None
    texts = decoded_column(column[:SAMPLE_ROWS]).cast(pa.large_binary()).drop_null()
    counted = texts.value_counts()
    commonest = counted.take(pc.array_sort_indices(counted.field("counts"), "descending"))
    shown = [
        text.decode(errors="replace")
        for text in commonest.field("values")[:_MOST_VALUES].to_pylist()
    ]
    more = ["..."] if len(counted) > _MOST_VALUES or len(column) > SAMPLE_ROWS else []
    return f"holds {', '.join([*(repr(text[:30]) for text in shown), *more])}"
