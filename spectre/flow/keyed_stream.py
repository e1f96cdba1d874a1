"""Runs a keyed operator on a stream, in `transformWithState`.

That is the only stateful Python step that may follow or precede another. Keys share a few buckets,
since each read of the state store from Python is a round trip.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from pyspark.sql import Column, DataFrame, Row
from pyspark.sql import functions as sf
from pyspark.sql.streaming.stateful_processor import StatefulProcessor
from pyspark.sql.types import StructType

from spectre.errors import DataError
from spectre.flow.columns import TIME, columns
from spectre.flow.keyed import Bucket, Item, Operator
from spectre.flow.settings import prepare_for_python_state
from spectre.flow.trace import Trace
from spectre.flow.values import as_batches, as_values, in_utc
from spectre.spark.bootstrap import declaring_functions

# Checkpoints depend on these two.
_BUCKETS, _VERSION = 8, 1


def run_on_stream(
    trace: Trace, step: str, operator: Operator, fields: list[Column], schema: StructType
) -> DataFrame:
    """`fields` are those of an `Item`."""
    axis, spark = trace.timed(step), trace.frame.sparkSession
    prepare_for_python_state(spark, step)
    bucket = sf.pmod(sf.xxhash64(*columns(trace.keys), sf.lit(0)), sf.lit(_BUCKETS))
    clock = trace.clock(axis.ticks(sf.col(TIME)), step)
    buckets = trace.frame.select(*fields, clock, bucket.alias("bucket")).groupBy("bucket")
    processor = _Processor(operator, schema, axis.micros, trace.bounded_lag(step))
    with declaring_functions(spark):
        return buckets.transformWithState(processor, schema, "Append", "EventTime")


class _Processor(StatefulProcessor):
    def __init__(self, operator: Operator, schema: StructType, micros: int, lag: int) -> None:
        self._operator, self._schema, self._micros, self._lag = operator, schema, micros, lag

    def init(self, handle: Any) -> None:
        self._handle = handle
        self._state = handle.getValueState("bucket", "version int, timer long, bucket binary")

    def handleInputRows(self, key: Any, rows: Any, timerValues: Any) -> Iterator[Row]:
        items = (Item(*map(in_utc, row[: len(Item._fields)])) for row in rows)
        return self._advance(items, timerValues.getCurrentWatermarkInMs())

    def handleExpiredTimer(
        self, key: Any, timerValues: Any, expiredTimerInfo: Any
    ) -> Iterator[Row]:
        return self._advance((), timerValues.getCurrentWatermarkInMs())

    def close(self) -> None:
        pass

    def _advance(self, items: Iterable[Item], watermark: int) -> Iterator[Row]:
        version, timer, saved = self._state.get() or (_VERSION, None, None)
        if version != _VERSION:
            raise DataError(f"the checkpoint has version {version}; this release reads {_VERSION}")
        bucket = Bucket.load(saved, self._operator) if saved else Bucket()
        # A watermark of 0 is none yet.
        progress = watermark * 1000 // self._micros - self._lag if watermark else bucket.progress
        results = list(bucket.advance(self._operator, items, progress))
        if bucket.waiting or bucket.states:
            self._state.update((_VERSION, watermark + 1, bucket.save(self._operator)))
            if timer != watermark + 1:
                self._handle.registerTimer(watermark + 1)
        else:
            self._state.clear()
        for batch in as_batches(iter(results), self._schema):
            yield from map(Row(*self._schema.names), *map(as_values, batch.columns))
