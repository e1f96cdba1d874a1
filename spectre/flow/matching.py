"""`match`: `match_recognize`, on rows in the order of the flow."""

from __future__ import annotations

from dataclasses import replace

from pyspark.sql import DataFrame

from spectre.errors import QueryError
from spectre.flow.axis import Axis
from spectre.flow.columns import TIE, TIME, check_distinct, check_known, columns
from spectre.flow.trace import Trace, with_time
from spectre.language.plan import Plan
from spectre.query import Query
from spectre.spark.api import make_job, match_recognize
from spectre.spark.types import arrow_schema, spark_schema


def match(trace: Trace, query: Query | str, time: str | None) -> Trace:
    trace.refuse_stream("match")
    axis, events = trace.timed("match"), trace.frame.select(columns(trace.names))
    job = make_job(query, arrow_schema(events), None, None)
    _check_fits(job.engine.plan, trace)
    output = spark_schema(job.engine.plan, events.schema)
    check_distinct(output.names)
    if time is not None:
        check_known([time], output.names)
        if Axis.of(output[time].dataType, time) != axis:
            raise QueryError(f"{time!r} must have the type of the flow's time, {axis.type}")
    frame = match_recognize(_sorted(trace), job.query)
    keys = trace.keys if set(trace.keys) <= set(output.names) else ()
    if time is None:
        return replace(trace, frame=frame, keys=keys, axis=None, times={})
    return replace(trace, frame=with_time(frame, time)[0], keys=keys, times={time: 0})


def _check_fits(plan: Plan, trace: Trace) -> None:
    """The query must see the order that the flow has."""
    if {each.name for each in plan.partition_by} != set(trace.keys):
        keys = ", ".join(trace.keys) or "none"
        raise QueryError(f"the query's PARTITION BY must name the flow's keys: {keys}")
    times = {name: each for name, each in trace.times.items() if each is not None}
    first = plan.order_by[0] if plan.order_by else None
    if first is None or first.descending or first.input.name not in times:
        names = " or ".join(times) or "which no column shows here"
        raise QueryError(f"the query's ORDER BY must begin with the flow's time, {names}")


def _sorted(trace: Trace) -> DataFrame:
    """Rows that tie on ORDER BY keep the order of the DataFrame."""
    keys, order = columns(trace.keys), columns([*trace.keys, TIME, TIE, *trace.names])
    frame = trace.frame
    frame = frame.repartition(*keys).sortWithinPartitions(*order) if keys else frame.orderBy(*order)
    return frame.select(columns(trace.names))
