"""Runs a keyed operator on Spark, after a sort."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sf
from pyspark.sql.types import StructField, StructType

from spectre.flow.columns import END, HIDDEN, TIE, TIME, as_batch, columns
from spectre.flow.keyed import Item, Operator, run_sorted
from spectre.flow.trace import Trace
from spectre.spark.bootstrap import map_in_arrow

_KEY = HIDDEN + "key"
_ROWS_A_BATCH = 8192


def run_keyed(
    trace: Trace,
    step: str,
    operator: Operator,
    output: Sequence[StructField],
    *,
    has_rows: bool = True,
    parts: Sequence[Column] = (),
) -> DataFrame:
    """The keys and `output`."""
    axis, nothing = trace.timed(step), sf.lit(False)
    trace.refuse_changes(step)
    trace.refuse_stream(step)
    keys = trace.keys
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
    ordered = items.repartition(*(["key"] if keys else [1])).sortWithinPartitions(*Item._fields)
    schema = StructType([StructField(_KEY, items.schema["key"].dataType), *output]).toNullable()
    results = map_in_arrow(ordered, partial(_serve, operator, schema), schema)
    return results.select(*[f"{_KEY}.*"] * bool(keys), *columns(field.name for field in output))


def _batches(rows: Iterator[tuple[Any, ...]], schema: StructType) -> Iterator[pa.RecordBatch]:
    while some := list(islice(rows, _ROWS_A_BATCH)):
        yield as_batch(some, schema)


def _serve(
    operator: Operator, schema: StructType, batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    items = (x for batch in batches for x in map(Item, *(c.to_pylist() for c in batch.columns)))
    return _batches(run_sorted(operator, items), schema)
