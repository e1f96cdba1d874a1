"""Runs a keyed operator on Spark. A batch is sorted, and passed through it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sf
from pyspark.sql.types import StructField, StructType

from spectre.flow.checks import refuse_collations
from spectre.flow.columns import END, HIDDEN, TIE, TIME, columns
from spectre.flow.keyed import Item, Operator, run_sorted
from spectre.flow.keyed_stream import run_on_stream
from spectre.flow.trace import Trace
from spectre.flow.values import as_batches, as_values
from spectre.spark.cluster.workers import map_in_arrow

_KEY = HIDDEN + "key"


def run_keyed(
    trace: Trace,
    step: str,
    operator: Operator,
    output: Sequence[StructField],
    *,
    has_rows: bool = True,
    parts: Sequence[Column] = (),
    splits_keys: bool = False,
) -> DataFrame:
    """The keys and `output`. An operator that `splits_keys` itself gets a whole bucket as one."""
    axis, nothing = trace.timed(step), sf.lit(False)
    trace.refuse_changes(step)
    refuse_collations(trace.frame.schema[name] for name in trace.names if has_rows)
    keys = () if splits_keys else trace.keys
    start = axis.ticks(sf.col(TIME))
    fields = Item(
        key=sf.struct(*columns(keys)) if keys else nothing,
        start=start,  # type: ignore[arg-type]
        tie=sf.col(TIE) if TIE in trace.hidden else nothing,
        row=sf.struct(*columns(trace.names)) if has_rows else nothing,
        end=axis.ticks(sf.col(END)) if trace.has_lifetimes else start + 1,  # type: ignore[arg-type]
        parts=sf.struct(*parts) if parts else nothing,
    )
    named = [value.alias(name) for name, value in fields._asdict().items()]
    items = trace.frame.select(*named)
    # On a stream too, this refuses a column that has no order, such as a map.
    ordered = items.repartition(*(["key"] if keys else [1])).sortWithinPartitions(*Item._fields)
    schema = StructType([StructField(_KEY, items.schema["key"].dataType), *output]).toNullable()
    if items.isStreaming:
        results = run_on_stream(trace, step, operator, named, schema)
    else:
        results = map_in_arrow(ordered, partial(_serve, operator, schema), schema)
    return results.select(*[f"{_KEY}.*"] * bool(keys), *columns(field.name for field in output))


def _serve(
    operator: Operator, schema: StructType, batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    items = (x for batch in batches for x in map(Item, *map(as_values, batch.columns)))
    return as_batches(run_sorted(operator, items), schema)
