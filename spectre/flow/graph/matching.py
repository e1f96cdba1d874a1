"""`match`: `match_recognize` in batch, and on a stream one live stream for each bucket of keys."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame

from spectre.errors import DataError, QueryError
from spectre.flow.graph.sources import with_time
from spectre.flow.runtime.axis import Axis
from spectre.flow.runtime.checks import check_distinct, check_known
from spectre.flow.runtime.columns import TIE, TIME, columns
from spectre.flow.runtime.events import Item
from spectre.flow.runtime.keyed import END_OF_TIME, Operator
from spectre.flow.runtime.node import Node
from spectre.flow.runtime.running import run_keyed
from spectre.language.plan import Plan
from spectre.query import Query
from spectre.spark.api import match_recognize
from spectre.spark.job import make_job
from spectre.spark.streaming.key_pages import KeyPages
from spectre.spark.streaming.matcher import Matcher
from spectre.spark.types import arrow_schema, check_carried, on_session, spark_schema
from spectre.stream.progress import Lateness


@dataclass(frozen=True)
class Match(Operator):
    matcher: Matcher
    distance: int
    """From the flow's time to the query's."""
    axis: Axis
    time: str | None
    lag: int

    def begin(self) -> list[Any]:
        return [None, -END_OF_TIME]

    def advance(self, state: Any, items: Sequence[Item], progress: int) -> Iterator[Sequence[Any]]:
        pages, before = KeyPages.load(state[0]), state[1]
        events = pa.Table.from_pylist([item.row for item in items], self.matcher.schema)
        step = self.matcher.advance(pages, [events], progress + 1 + self.distance)
        state[:] = pages.save(), progress
        for row in (row for table in step.output for row in table.to_pylist()):
            time = row[self.time] if self.time else None
            if time is not None and self.axis.ticks_of(time) + self.lag <= before:
                message = f"the match at {time} was settled too late; raise the lateness of match"
                raise DataError(message, column=self.time)
            yield list(row.values())


def match(node: Node, query: Query | str, time: str | None, lateness: object) -> Node:
    axis, events = node.timed("match"), node.frame.select(columns(node.names))
    job = make_job(on_session(events.sparkSession, query), arrow_schema(events), None, 1)
    distance = _check_fits(job.engine.plan, node)
    output = spark_schema(job.engine.plan, events.schema)
    check_distinct(output.names)
    if time is not None:
        check_known([time], output.names)
        if Axis.of(output[time].dataType, time) != axis:
            raise QueryError(f"{time!r} must have the type of the flow's time, {axis.type}")
    elif lateness is not None:
        raise QueryError("lateness is measured on the matches' time; name it with time=")
    # A measure may be taken from any of the time columns.
    lag = -min(0, *(each or 0 for each in node.times.values()))
    lag += 0 if lateness is None else axis.length(lateness, "lateness", may_be_zero=True)
    if events.isStreaming:
        check_carried(events.schema, node.names)
        promised = None if lateness is None else time
        operator = Match(Matcher(job, job.schema, Lateness()), distance, axis, promised, lag)
        frame = run_keyed(node, "match", operator, output.fields, splits_keys=True)
    else:
        frame = match_recognize(_sorted(node), job.query)
    keys = node.keys if set(node.keys) <= set(output.names) else ()
    if time is None:
        return replace(node, frame=frame, keys=keys, axis=None, times={})
    unbounded = "a match may be settled any time after its own; bound that with match(lateness=...)"
    total = unbounded if lateness is None else node.bounded_lag("match") + lag
    return replace(node, frame=with_time(frame, time)[0], keys=keys, times={time: 0}, lag=total)


def _check_fits(plan: Plan, node: Node) -> int:
    """The query must see the order that the flow has."""
    if {each.name for each in plan.partition_by} != set(node.keys):
        keys = ", ".join(node.keys) or "none"
        raise QueryError(f"the query's PARTITION BY must name the flow's keys: {keys}")
    times = {name: each for name, each in node.times.items() if each is not None}
    first = plan.order_by[0] if plan.order_by else None
    if first is None or first.descending or first.input.name not in times:
        names = " or ".join(times) or "which no column shows here"
        raise QueryError(f"the query's ORDER BY must begin with the flow's time, {names}")
    return times[first.input.name]


def _sorted(node: Node) -> DataFrame:
    """Rows that tie on ORDER BY keep the order of the DataFrame."""
    keys, order = columns(node.keys), columns([*node.keys, TIME, TIE, *node.names])
    frame = node.frame
    frame = frame.repartition(*keys).sortWithinPartitions(*order) if keys else frame.orderBy(*order)
    return frame.select(columns(node.names))
