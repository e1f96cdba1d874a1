"""Steps that hold no state."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sf
from pyspark.sql.types import StructType

from spectre.errors import QueryError
from spectre.flow.runtime.checks import (
    check_alike,
    check_callable,
    check_distinct,
    check_known,
    refuse_window_functions,
)
from spectre.flow.runtime.columns import CHANGE, END, TIE, TIME, Values, columns
from spectre.flow.runtime.node import Node
from spectre.flow.runtime.values import as_batch, as_values, in_order
from spectre.spark.cluster.workers import map_in_arrow
from spectre.spark.versions import is_column, is_dataframe, nullable

_POLICY = "spark.sql.streaming.multipleWatermarkPolicy"


def select(node: Node, names: Sequence[str], computed: Mapping[str, Column | str]) -> Node:
    check_known(names, node.names)
    listed = [*(name for name in node.kept if name not in names), *names]
    check_distinct([*listed, *computed])
    for name, value in computed.items():
        if not (is_column(value) or isinstance(value, str)):
            raise QueryError(f"{name} must be a Column or a text of Spark SQL, not {value!r}")
    new = [(sf.expr(x) if isinstance(x, str) else x).alias(name) for name, x in computed.items()]
    refuse_window_functions(node.frame, new)
    return replace(node, frame=node.frame.select(*columns(listed), *new, *node.hidden))


def map_rows(node: Node, function: Callable[[Values], Values], schema: StructType) -> Node:
    check_callable(function, "map")
    check_distinct([*node.kept, *schema.names])
    carried, known = [*node.kept, *node.hidden], node.frame.schema
    output = nullable(StructType([*(known[name] for name in carried), *schema]))
    serve = partial(_map, function, node.names, carried, schema)
    return replace(node, frame=map_in_arrow(node.frame, serve, output, known.names))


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


def lookup(node: Node, table: DataFrame, on: Sequence[str]) -> Node:
    if not is_dataframe(table) or table.isStreaming or not on:
        raise QueryError("lookup takes a DataFrame that does not stream, and the columns to match")
    check_known(on, node.names)
    check_known(on, table.columns)
    for name in on:
        check_alike("lookup", name, *(each.schema[name].dataType for each in (node.frame, table)))
    added = [name for name in table.columns if name not in on]
    check_distinct([*node.names, *added])
    joined = node.frame.join(table, list(on))
    return replace(node, frame=joined.select(columns([*node.frame.columns, *added])))


def check_combinable(step: str, nodes: Sequence[Node]) -> None:
    if len({node.axis for node in nodes}) > 1:
        raise QueryError(f"the inputs of a {step} must have times of one type")
    if len({node.frame.isStreaming for node in nodes}) > 1:
        raise QueryError(
            f"Spark cannot stream a {step} with a batch flow, which has no progress; "
            "read both as streams, or use lookup"
        )
    frame = nodes[0].frame
    if frame.isStreaming and str(frame.sparkSession.conf.get(_POLICY)).lower() != "min":
        raise QueryError(f"a {step} progresses with its slowest input; set {_POLICY} to min")


def union(nodes: Sequence[Node]) -> Node:
    check_combinable("union", nodes)
    first, frames = nodes[0], []
    for node in nodes:
        if sorted(node.names) != sorted(first.names):
            raise QueryError(f"a union needs the same columns, not {first.names} and {node.names}")
        if set(node.keys) != set(first.keys):
            raise QueryError(f"a union needs the same keys, not {first.keys} and {node.keys}")
        for name in first.names:
            check_alike("union", name, *(x.frame.schema[name].dataType for x in (first, node)))
        frame = node.frame.drop(TIE)
        if not node.has_lifetimes and any(each.has_lifetimes for each in nodes):
            axis = node.timed("union")
            frame = frame.withColumn(END, axis.time(axis.ticks(sf.col(TIME)) + 1))
        if not node.has_changes and any(each.has_changes for each in nodes):
            frame = frame.withColumn(CHANGE, sf.lit(1).cast("long"))
        frames.append(frame)
    whole = reduce(lambda a, b: a.unionByName(b), frames)
    times = {
        name: distance if all(each.times[name] == distance for each in nodes) else None
        for name, distance in first.times.items()
        if all(name in each.times for each in nodes)
    }
    unbounded = [each.lag for each in nodes if isinstance(each.lag, str)]
    lag: int | str = unbounded[0] if unbounded else max(int(each.lag) for each in nodes)
    return replace(first, frame=whole, times=times, lag=lag)
