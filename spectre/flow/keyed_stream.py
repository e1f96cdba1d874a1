"""Runs a keyed operator on a stream, where progress is Spark's watermark."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sf
from pyspark.sql.types import StructType

from spectre.errors import DataError
from spectre.flow.columns import TIME, columns
from spectre.flow.keyed import Bucket, Item, Operator
from spectre.flow.trace import Trace
from spectre.flow.values import as_batches, as_values, in_utc
from spectre.spark.streaming.operator import BUCKET, BUCKETS, Saved, on_watermark

_VERSION = 1
_SAVED = "version int, timer long, bucket binary"


def run_on_stream(
    trace: Trace, step: str, operator: Operator, fields: list[Column], schema: StructType
) -> DataFrame:
    """`fields` are those of an `Item`."""
    axis = trace.timed(step)
    bucket = sf.pmod(sf.xxhash64(*columns(trace.keys), sf.lit(0)), sf.lit(BUCKETS)).alias(BUCKET)
    rows = trace.frame.select(*fields, trace.clock(axis.ticks(sf.col(TIME)), step), bucket)
    load = partial(_FlowState, operator, schema, axis.micros, trace.bounded_lag(step))
    return on_watermark(rows, load, _SAVED, schema, step=step)


class _FlowState:
    def __init__(
        self, operator: Operator, schema: StructType, micros: int, lag: int, saved: Saved | None
    ) -> None:
        self._operator, self._schema, self._micros, self._lag = operator, schema, micros, lag
        version, self.alarm, stored = saved or (_VERSION, None, None)
        if version != _VERSION:
            raise DataError(f"the checkpoint has version {version}; this release reads {_VERSION}")
        self._bucket = Bucket.load(stored, operator) if stored else Bucket()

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
        return (_VERSION, self.alarm, self._bucket.save(self._operator)) if self.alarm else None
