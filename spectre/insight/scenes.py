"""The rows that a plot shows: a few partitions, and of a long one a stretch with matches."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from spectre.engine.arrow import fetch, readable
from spectre.engine.conditions import variable_conditions
from spectre.engine.graph import Graph
from spectre.engine.guards import guarded
from spectre.engine.times import time_of
from spectre.errors import QueryError
from spectre.insight.subject import Subject, counted, number_output
from spectre.language import types
from spectre.language.binding.columns import Names
from spectre.language.diagnostics import Mistake
from spectre.language.expressions import Classifier, Input, MatchNumber, Place
from spectre.language.inputs import Inputs, decoded_column
from spectre.language.plan import Output, Pattern, Plan
from spectre.language.syntax import Name

Numbers = npt.NDArray[np.int64]
_MOST_SCENES = 4
_MOST_ROWS = 2000
_DOTS_ACROSS = 200
_DRAWN = (*types.NUMERIC, "boolean", "string", *types.MOMENTS)


@dataclass(frozen=True)
class Scene:
    title: str
    x_label: str
    x: pa.ChunkedArray
    y: pa.ChunkedArray
    is_series: bool
    """Where times tie, several series share the stream, and one line through them is noise."""
    bound: Numbers
    """The position in `x` of each row of each match."""
    matches: Numbers
    variables: npt.NDArray[np.object_]


def named_column(schema: pa.Schema, name: str) -> Input:
    try:
        field = schema.field(Names(schema.names, "column").index(Name(str(name), 0)))
    except Mistake as mistake:
        raise QueryError(f"the column to plot: {mistake.message}") from None
    if types.type_of(field.type).family not in _DRAWN:
        raise QueryError(f"the column {field.name!r} is {field.type}, which cannot be plotted")
    return Inputs().column(field)


def default_column(plan: Plan, schema: pa.Schema) -> Input | None:
    """The first number that DEFINE reads, or else its first other value."""
    graph = Graph(len(plan.variables), guarded, is_open=False)
    variable_conditions(graph, plan)
    read = [column for each in graph.inputs for column in sorted(each.columns)]
    keys = {key.input.name for key in plan.order_by[:1]} | {key.name for key in plan.partition_by}
    for families in (types.NUMERIC, _DRAWN):
        for column in read:
            if column not in keys and types.type_of(schema.field(column).type).family in families:
                return Inputs().column(schema.field(column))
    return None


def choose_scenes(subject: Subject, column: Input | None) -> tuple[list[Scene], str]:
    """With a heading. Without a column, the rows' positions stand in for one."""
    plan, events = subject.plan, subject.events
    shown = replace(plan, pattern=_included(plan.pattern), rows="all_omit_empty")
    outputs = number_output("row", Place()), number_output("match", MatchNumber())
    shown = replace(shown, outputs=(*outputs, Output("variable", pa.string(), Classifier())))
    prepared = subject.with_plan(shown).prepare()
    found = prepared.match("auto")
    table = found.table()
    order, bounds = (np.frombuffer(memoryview(b), np.int64) for b in prepared.native.arrangement())
    order = order if len(order) else np.arange(events.num_rows)
    place = np.empty(len(order), np.int64)
    place[order] = np.arange(len(order))
    bound, matches = place[table["row"].to_numpy()], table["match"].to_numpy()
    partition = np.searchsorted(bounds, bound, side="right") - 1
    counts = np.zeros(len(bounds) - 1, np.int64)
    np.maximum.at(counts, partition, matches)

    scenes = []
    ranked = np.argsort(-counts, kind="stable")[:_MOST_SCENES]
    for index in ranked[: np.count_nonzero(counts) or None] if events.num_rows else []:
        own = partition == index
        begin, end = _stretch(bounds[index], bounds[index + 1], bound[own & (matches == 1)])
        own &= (begin <= bound) & (bound < end)
        rows = pa.array(order[begin:end])
        keys = [f"{k.name} = {fetch(k.read(events), rows[:1])[0]}" for k in plan.partition_by]
        title = [*keys, counted(counts[index], "match", "matches")]
        if end - begin < (size := bounds[index + 1] - bounds[index]):
            title.append(f"showing {end - begin:,} of {size:,} rows")
        positions = pa.chunked_array([np.arange(begin, end) - bounds[index] + 1])
        y = _values(column, events, rows) if column else positions
        label, x, is_series = _x_axis(subject, rows, positions)
        matched = bound[own] - begin, matches[own], table["variable"].filter(own).to_numpy()
        scenes.append(Scene(", ".join(title), label, x, y, is_series, *matched))
    heading = f"{counted(found.counters['matches'], 'match', 'matches')} in "
    heading += counted(events.num_rows, "event")
    if 0 < len(scenes) < len(counts):
        heading += f"; {len(scenes)} of {len(counts):,} partitions, those with the most matches"
    return scenes, heading


def _values(column: Input, events: pa.Table, rows: pa.Array) -> pa.ChunkedArray:
    return readable(decoded_column(fetch(column.read(events), rows)))


def _x_axis(
    subject: Subject, rows: pa.Array, positions: pa.ChunkedArray
) -> tuple[str, pa.ChunkedArray, bool]:
    """Time, unless there is none, or ties and bursts would make most rows hide each other."""
    key = next((each.input for each in subject.plan.order_by), None)
    if not key or types.type_of(key.type).family not in (*types.NUMERIC, *types.MOMENTS):
        return "row", positions, True
    times = _values(key, subject.events, rows)
    is_series = len(times.unique()) == len(times)
    numbers = np.array([time_of(each) for each in times], float)
    finite = numbers[np.isfinite(numbers)]
    taken, _ = np.histogram(finite - finite[:1] if len(finite) else finite, _DOTS_ACROSS)
    if np.count_nonzero(taken) * 2 < min(len(times), _DOTS_ACROSS):
        return f"row ({key.name} from {times[0]} to {times[-1]})", positions, is_series
    return key.name, times, is_series


def _stretch(begin: int, end: int, first_match: Numbers) -> tuple[int, int]:
    """All of a short partition. Otherwise, room for some matches of the first one's length."""
    if end - begin <= _MOST_ROWS or not len(first_match):
        return begin, min(end, begin + _MOST_ROWS)
    length = int(first_match.max() - first_match.min()) + 1
    size = min(max(200, min(20 * length, _MOST_ROWS), 2 * length), 25 * _MOST_ROWS)
    start = max(begin, min(int(first_match.min()) - size // 10, end - size))
    return start, min(end, start + size)


def _included(pattern: Pattern) -> Pattern:
    children = tuple(map(_included, pattern.children))
    return children[0] if pattern.op == "exclude" else replace(pattern, children=children)
