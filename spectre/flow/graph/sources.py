"""Gives a DataFrame its time, its lifetimes and signs, and on a stream its watermark."""

from __future__ import annotations

from dataclasses import replace

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sf

from spectre.errors import QueryError
from spectre.flow.runtime.axis import Axis
from spectre.flow.runtime.checks import (
    check_distinct,
    check_known,
    check_streamable,
    refuse_watermark,
)
from spectre.flow.runtime.columns import CHANGE, CLOCK, END, TIME, column, columns
from spectre.flow.runtime.node import Node
from spectre.spark.versions import is_dataframe

# Spark hands the clock to Python, whose calendar ends in the year 9999.
_LATEST_INTEGER = 2 * 10**14


def checked(value: Column, is_good: Column, fault: str) -> Column:
    return sf.when(is_good, value).otherwise(sf.raise_error(sf.lit(fault)))


def with_time(frame: DataFrame, time: str) -> tuple[DataFrame, Axis]:
    check_known([time], frame.columns)
    axis = Axis.of(frame.schema[time].dataType, time)
    value = column(time).cast(axis.type)
    return frame.withColumn(TIME, checked(value, value.isNotNull(), f"{time!r} is NULL")), axis


def begin(df: DataFrame, time: str, lateness: object, end: str | None, change: str | None) -> Node:
    if not is_dataframe(df):
        raise QueryError(f"a source is a Spark DataFrame, not a {type(df).__name__}")
    check_distinct(df.columns)
    check_known([name for name in (end, change) if name is not None], df.columns)
    frame, axis = with_time(df, time)
    slack = axis.length(lateness, "lateness", may_be_zero=True)
    if end is not None:
        if Axis.of(df.schema[end].dataType, end) != axis:
            raise QueryError(f"{end!r} must have the type of {time!r}")
        fault = f"an event's {end!r} must lie after its {time!r}"
        frame = frame.withColumn(
            END, checked(column(end).cast(axis.type), column(end) > column(time), fault)
        )
    if change is not None:
        is_sign, fault = column(change).isin(1, -1), f"{change!r} must be 1 or -1"
        frame = frame.withColumn(CHANGE, checked(column(change).cast("long"), is_sign, fault))
        frame = frame.select(columns(name for name in frame.columns if name != change))
    node = Node(frame, axis, {time: 0})
    return _with_watermark(node, time, slack) if df.isStreaming else node


def _with_watermark(node: Node, time: str, slack: int) -> Node:
    frame, axis = node.frame, node.timed("a source")
    refuse_watermark(frame)
    check_streamable(frame)
    ticks = axis.ticks(sf.col(TIME))
    if axis.type == "bigint":
        fault = f"{time!r} is too large for a stream's integer time; make it a timestamp"
        ticks = checked(ticks, ticks <= _LATEST_INTEGER, fault)
    # To Spark a row exactly on the watermark is late, and to us it is not.
    delay = -(-slack * axis.micros // 1000) + 1
    frame = frame.withColumn(CLOCK, sf.timestamp_micros(ticks * axis.micros))
    frame = frame.withWatermark(CLOCK, f"{delay} milliseconds")
    # Always true, but not deterministic: no later filter is moved before the watermark, where the
    # rows that it drops would no longer bring progress.
    frame = frame.where(sf.spark_partition_id() >= 0)
    return replace(node, frame=frame.drop(CLOCK), mark=frame.schema[CLOCK].metadata)
