"""Steps that hold no state."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sf
from pyspark.sql.types import StructType

from spectre.errors import QueryError
from spectre.flow.checks import check_alike, refuse_window_functions
from spectre.flow.columns import (
    CHANGE,
    END,
    TIE,
    TIME,
    Values,
    check_callable,
    check_distinct,
    check_known,
    columns,
)
from spectre.flow.settings import check_slowest_leads
from spectre.flow.trace import Trace
from spectre.flow.values import as_batch, as_values, in_order
from spectre.spark.cluster.workers import map_in_arrow


def select(trace: Trace, names: Sequence[str], computed: Mapping[str, Column | str]) -> Trace:
    check_known(names, trace.names)
    listed = [*(name for name in trace.kept if name not in names), *names]
    check_distinct([*listed, *computed])
    for name, value in computed.items():
        if not isinstance(value, Column | str):
            raise QueryError(f"{name} must be a Column or a text of Spark SQL, not {value!r}")
    new = [(sf.expr(x) if isinstance(x, str) else x).alias(name) for name, x in computed.items()]
    refuse_window_functions(trace.frame, new)
    return replace(trace, frame=trace.frame.select(*columns(listed), *new, *trace.hidden))


def map_rows(trace: Trace, function: Callable[[Values], Values], schema: StructType) -> Trace:
    check_callable(function, "map")
    check_distinct([*trace.kept, *schema.names])
    carried, known = [*trace.kept, *trace.hidden], trace.frame.schema
    output = StructType([*(known[name] for name in carried), *schema]).toNullable()
    serve = partial(_map, function, trace.names, carried, schema)
    return replace(trace, frame=map_in_arrow(trace.frame, serve, output, known.names))


def _map(
    function: Callable[[Values], Values],
    names: list[str],
    carried: list[str],
    schema: StructType,
    batches: Iterator[pa.RecordBatch],
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        given = as_values(batch.select(names).to_struct_array())
        rows = [in_order(function(row), schema.names) for row in given]
        arrays = [*batch.select(carried).columns, *as_batch(rows, schema).columns]
        yield pa.record_batch(arrays, names=[*carried, *schema.names])


def lookup(trace: Trace, table: DataFrame, on: Sequence[str]) -> Trace:
    if not isinstance(table, DataFrame) or table.isStreaming or not on:
        raise QueryError("lookup takes a DataFrame that does not stream, and the columns to match")
    check_known(on, trace.names)
    check_known(on, table.columns)
    for name in on:
        check_alike("lookup", name, *(each.schema[name].dataType for each in (trace.frame, table)))
    added = [name for name in table.columns if name not in on]
    check_distinct([*trace.names, *added])
    joined = trace.frame.join(table, list(on))
    return replace(trace, frame=joined.select(columns([*trace.frame.columns, *added])))


def check_combinable(step: str, traces: Sequence[Trace]) -> None:
    if len({trace.axis for trace in traces}) > 1:
        raise QueryError(f"the inputs of a {step} must have times of one type")
    if len({trace.frame.isStreaming for trace in traces}) > 1:
        raise QueryError(
            f"Spark cannot stream a {step} with a batch flow, which has no progress; "
            "read both as streams, or use lookup"
        )
    if traces[0].frame.isStreaming:
        check_slowest_leads(traces[0].frame.sparkSession, step)


def union(traces: Sequence[Trace]) -> Trace:
    check_combinable("union", traces)
    first, frames = traces[0], []
    for trace in traces:
        if sorted(trace.names) != sorted(first.names):
            raise QueryError(f"a union needs the same columns, not {first.names} and {trace.names}")
        if set(trace.keys) != set(first.keys):
            raise QueryError(f"a union needs the same keys, not {first.keys} and {trace.keys}")
        for name in first.names:
            check_alike("union", name, *(x.frame.schema[name].dataType for x in (first, trace)))
        frame = trace.frame.drop(TIE)
        if not trace.has_lifetimes and any(each.has_lifetimes for each in traces):
            axis = trace.timed("union")
            frame = frame.withColumn(END, axis.time(axis.ticks(sf.col(TIME)) + 1))
        if not trace.has_changes and any(each.has_changes for each in traces):
            frame = frame.withColumn(CHANGE, sf.lit(1).cast("long"))
        frames.append(frame)
    whole = frames[0]
    for frame in frames[1:]:
        whole = whole.unionByName(frame)
    times = {
        name: distance if all(each.times[name] == distance for each in traces) else None
        for name, distance in first.times.items()
        if all(name in each.times for each in traces)
    }
    unbounded = [each.lag for each in traces if isinstance(each.lag, str)]
    lag: int | str = unbounded[0] if unbounded else max(int(each.lag) for each in traces)
    return replace(first, frame=whole, times=times, lag=lag)
