"""Runs a keyed operator on Spark. A batch is sorted; a stream goes by the watermark."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sf
from pyspark.sql.types import LongType, StructField, StructType

from spectre.flow.runtime import checkpoints
from spectre.flow.runtime.checks import refuse_collations
from spectre.flow.runtime.columns import END, HIDDEN, TIE, TIME, columns
from spectre.flow.runtime.events import Item
from spectre.flow.runtime.keyed import Bucket, Operator, run_sorted
from spectre.flow.runtime.node import Node
from spectre.flow.runtime.values import as_batches, as_values, in_utc
from spectre.spark.cluster.workers import map_in_arrow
from spectre.spark.streaming.operator import BUCKET, BUCKETS, Saved, on_watermark
from spectre.spark.versions import nullable

_KEY = HIDDEN + "key"
_SAVED = "version int, timer long, bucket binary"


def run_keyed(
    node: Node,
    step: str,
    operator: Operator,
    output: Sequence[StructField],
    *,
    has_rows: bool = True,
    parts: Sequence[Column] = (),
    splits_keys: bool = False,
) -> DataFrame:
    """The keys and `output`. An operator that `splits_keys` itself gets a whole bucket as one."""
    axis, nothing = node.timed(step), sf.lit(False)
    node.refuse_changes(step)
    refuse_collations(node.frame.schema[name] for name in node.names if has_rows)
    keys = () if splits_keys else node.keys
    start = axis.ticks(sf.col(TIME))
    fields = Item(
        key=sf.struct(*columns(keys)) if keys else nothing,
        start=start,  # type: ignore[arg-type]
        tie=sf.col(TIE) if TIE in node.hidden else nothing,
        row=sf.struct(*columns(node.names)) if has_rows else nothing,
        end=axis.ticks(sf.col(END)) if node.has_lifetimes else start + 1,  # type: ignore[arg-type]
        parts=sf.struct(*parts) if parts else nothing,
    )
    named = [value.alias(name) for name, value in fields._asdict().items()]
    items = node.frame.select(*named)
    # On a stream too, this refuses a column that has no order, such as a map.
    ordered = items.repartition(*(["key"] if keys else [1])).sortWithinPartitions(*Item._fields)
    schema = nullable(StructType([StructField(_KEY, items.schema["key"].dataType), *output]))
    if items.isStreaming:
        bucket = sf.pmod(sf.xxhash64(*columns(node.keys), sf.lit(0)), sf.lit(BUCKETS))
        rows = node.frame.select(*named, node.clock(start, step), bucket.alias(BUCKET))
        load = partial(_FlowState, operator, schema, axis.micros, node.bounded_lag(step))
        results = on_watermark(rows, load, _SAVED, schema, step=step)
    else:
        results = map_in_arrow(ordered, partial(_serve, operator, schema), schema)
    return results.select(*[f"{_KEY}.*"] * bool(keys), *columns(field.name for field in output))


def ticks(*names: str) -> list[StructField]:
    return [StructField(name, LongType()) for name in names]


def _serve(
    operator: Operator, schema: StructType, batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    items = (x for batch in batches for x in map(Item, *map(as_values, batch.columns)))
    return as_batches(run_sorted(operator, items), schema)


class _FlowState:
    def __init__(
        self, operator: Operator, schema: StructType, micros: int, lag: int, saved: Saved | None
    ) -> None:
        self._operator, self._schema, self._micros, self._lag = operator, schema, micros, lag
        self.alarm: int | None = saved[1] if saved else None
        self._bucket = checkpoints.load(saved[0], saved[2], operator) if saved else Bucket()

    def advance(self, rows: Iterable[Any], now: int) -> Iterator[Sequence[Any]]:
        bucket = self._bucket
        items = (Item(*map(in_utc, row[: len(Item._fields)])) for row in rows)
        # A watermark of 0 is none yet.
        progress = now * 1000 // self._micros - self._lag if now else bucket.progress
        results = list(bucket.advance(self._operator, items, progress))
        self.alarm = now + 1 if bucket.waiting or bucket.states else None
        batches = as_batches(iter(results), self._schema)  # That checks the types.
        return (row for each in batches for row in zip(*map(as_values, each.columns), strict=True))

    def save(self) -> Saved | None:
        if self.alarm is None:
            return None
        return checkpoints.VERSION, self.alarm, checkpoints.save(self._bucket, self._operator)
