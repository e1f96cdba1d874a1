"""The stateful operator: in each micro-batch, every bucket of keys is loaded, advanced and saved.

Keys share a few buckets, since each read of the state store from Python is a round trip.

Spark has two ways to run it, and neither can stand in for the other. Only `transformWithState`
may be chained with other stateful steps, as a flow's are. It needs RocksDB, and
`applyInPandasWithState` takes any state store. A checkpoint also names its way, and Spark refuses
to resume it with the other.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Protocol

import pandas as pd
from pyspark.sql import DataFrame, Row
from pyspark.sql.streaming.state import GroupState
from pyspark.sql.types import StructType

from spectre.errors import QueryError
from spectre.spark.cluster.workers import declaring_functions, freeze_imports
from spectre.spark.versions import StatefulProcessor, check_transform_with_state

BUCKET = "bucket"
"""The column of the input that says to which bucket a row goes."""
BUCKETS = 8
"""A checkpoint depends on it, so it does not follow the cluster."""
Saved = tuple[Any, ...]
"""A bucket's row in the state store."""
_PROVIDER = "spark.sql.streaming.stateStore.providerClass"
_ROCKS = "org.apache.spark.sql.execution.streaming.state.RocksDBStateStoreProvider"


class BucketState(Protocol):
    """Times are in milliseconds, on the clock that the operator runs on."""

    alarm: int | None
    """When it is to be advanced again, even without rows."""

    def advance(self, rows: Iterable[Any], now: int) -> Iterable[Sequence[Any]]:
        """Takes its rows of a micro-batch, or none at an alarm. It may make the output lazily."""

    def save(self) -> Saved | None:
        """`None` if a new state would do as well."""


Load = Callable[[Saved | None], BucketState]


def on_wall_clock(
    rows: DataFrame, load: Load, saved: str, output: StructType, *, has_alarms: bool
) -> DataFrame:
    """`saved` is the schema of a state. Spark never ends an `availableNow` run with alarms."""

    def update(_: Any, frames: Iterable[pd.DataFrame], store: GroupState) -> Iterator[pd.DataFrame]:
        freeze_imports()
        state, now = load(store.getOption), store.getCurrentProcessingTimeMs()
        results = state.advance((row for frame in frames for row in frame.itertuples()), now)
        store.remove() if (row := state.save()) is None else store.update(row)
        if state.alarm is not None:
            store.setTimeoutDuration(state.alarm - now)
        return (pd.DataFrame([result], columns=output.names) for result in results)

    timeout = "ProcessingTimeTimeout" if has_alarms else "NoTimeout"
    with declaring_functions(rows.sparkSession):
        return rows.groupBy(BUCKET).applyInPandasWithState(update, output, saved, "append", timeout)


def on_watermark(
    rows: DataFrame, load: Load, saved: str, output: StructType, *, step: str
) -> DataFrame:
    """Spark drops the rows that lie behind its watermark. `step` is for messages."""
    spark = rows.sparkSession
    check_transform_with_state(spark, step)
    if (provider := spark.conf.get(_PROVIDER, None)) is None:
        spark.conf.set(_PROVIDER, _ROCKS)
    elif "HDFSBacked" in provider:
        raise QueryError(f"Spark cannot stream {step} on this state store; unset {_PROVIDER}")
    processor = _Processor(load, saved, output.names)
    with declaring_functions(spark):
        return rows.groupBy(BUCKET).transformWithState(processor, output, "Append", "EventTime")


class _Processor(StatefulProcessor):
    def __init__(self, load: Load, saved: str, names: Sequence[str]) -> None:
        self._load, self._saved, self._names = load, saved, names

    def init(self, handle: Any) -> None:
        self._handle, self._store = handle, handle.getValueState(BUCKET, self._saved)

    def handleInputRows(self, key: Any, rows: Any, timerValues: Any) -> Iterator[Row]:
        state = self._load(self._store.get())
        registered = state.alarm
        results = state.advance(rows, timerValues.getCurrentWatermarkInMs())
        self._store.clear() if (row := state.save()) is None else self._store.update(row)
        if state.alarm not in (None, registered):
            self._handle.registerTimer(state.alarm)
        named = Row(*self._names)
        yield from (named(*result) for result in results)

    def handleExpiredTimer(
        self, key: Any, timerValues: Any, expiredTimerInfo: Any
    ) -> Iterator[Row]:
        return self.handleInputRows(key, (), timerValues)
