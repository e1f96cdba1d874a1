"""A DataFrame, and what is known of it when the graph is built."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sf

from spectre.errors import QueryError
from spectre.flow.axis import Axis
from spectre.flow.columns import (
    CHANGE,
    END,
    HIDDEN,
    TIME,
    check_distinct,
    check_known,
    column,
    columns,
)


@dataclass(frozen=True)
class Trace:
    frame: DataFrame
    """The user's columns, TIME unless there is no axis, and END, TIE and CHANGE where needed."""
    axis: Axis | None
    times: Mapping[str, int | None]
    """The columns that show the time, with their fixed distance from TIME if there is one."""
    keys: tuple[str, ...] = ()

    @property
    def names(self) -> list[str]:
        return [name for name in self.frame.columns if not name.startswith(HIDDEN)]

    @property
    def hidden(self) -> list[str]:
        return [name for name in self.frame.columns if name.startswith(HIDDEN)]

    @property
    def kept(self) -> list[str]:
        """The columns that a step hands on by itself."""
        return list(dict.fromkeys([*self.keys, *self.times]))

    @property
    def has_lifetimes(self) -> bool:
        return END in self.frame.columns

    @property
    def has_changes(self) -> bool:
        return CHANGE in self.frame.columns

    def timed(self, step: str) -> Axis:
        if self.axis is None:
            raise QueryError(f"{step} needs a time; name the matches' own with match(time=...)")
        return self.axis

    def refuse_stream(self, step: str) -> None:
        if self.frame.isStreaming:
            raise QueryError(f"{step} holds state, and takes no stream; write one to an archive")

    def refuse_changes(self, step: str) -> None:
        if self.has_changes:
            raise QueryError(f"{step} cannot take retractions; aggregate them in windows first")


def checked(value: Column, is_good: Column, fault: str) -> Column:
    return sf.when(is_good, value).otherwise(sf.raise_error(sf.lit(fault)))


def with_time(frame: DataFrame, time: str) -> tuple[DataFrame, Axis]:
    check_known([time], frame.columns)
    axis = Axis.of(frame.schema[time].dataType, time)
    value = column(time).cast(axis.type)
    return frame.withColumn(TIME, checked(value, value.isNotNull(), f"{time!r} is NULL")), axis


def begin(df: DataFrame, time: str, lateness: object, end: str | None, change: str | None) -> Trace:
    if not isinstance(df, DataFrame):
        raise QueryError(f"a source is a Spark DataFrame, not a {type(df).__name__}")
    check_distinct(df.columns)
    check_known([name for name in (end, change) if name is not None], df.columns)
    frame, axis = with_time(df, time)
    axis.length(lateness, "lateness", may_be_zero=True)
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
    return Trace(frame, axis, {time: 0})
