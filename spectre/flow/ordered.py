"""The steps that need order, other than `match`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

from pyspark.sql import Window as Frame
from pyspark.sql import functions as sf
from pyspark.sql.types import LongType, StructField, StructType

from spectre.errors import DataError, QueryError
from spectre.flow.checks import refuse_collations
from spectre.flow.columns import END, TIE, TIME, Values, check_callable, check_distinct, columns
from spectre.flow.keyed import Item
from spectre.flow.keyed_spark import run_keyed
from spectre.flow.trace import Trace
from spectre.flow.values import in_order

Step = Callable[[Any, Any], tuple[Any, Iterable[Values]]]


def sort(trace: Trace) -> Trace:
    """It only fixes the order. The step that needs it does the work."""
    trace.timed("sort")
    trace.refuse_changes("sort")
    refuse_collations(trace.frame.schema[name] for name in trace.names)
    frame = trace.frame.withColumn(TIE, sf.struct(*columns(trace.names)))
    frame.sortWithinPartitions(TIE)  # Refuses a column that has no order.
    return replace(trace, frame=frame)


@dataclass(frozen=True)
class Scan:
    step: Step
    initial: Any
    carried: Sequence[str]
    names: Sequence[str]
    classes = ()

    def begin(self) -> list[Any]:
        return [deepcopy(self.initial), 0]

    def advance(self, state: Any, items: Sequence[Item], progress: int) -> Iterator[Sequence[Any]]:
        for item in items:
            carried = [item.row[name] for name in self.carried]
            result = self.step(state[0], item.row)
            if not isinstance(result, tuple) or len(result) != 2:
                raise DataError(f"a step gives the new state and a list of rows, not {result!r}")
            state[0] = result[0]
            for row in result[1]:
                state[1] += 1
                yield (item.start, state[1], *carried, *in_order(row, self.names))

    def is_spent(self, state: Any, progress: int) -> bool:
        return False


def scan(trace: Trace, step: Step, initial: Any, schema: StructType) -> Trace:
    check_callable(step, "scan")
    check_distinct([*trace.kept, *schema.names])
    carried = trace.kept[len(trace.keys) :]
    output = [*ticks(TIME, TIE), *(trace.frame.schema[name] for name in carried), *schema]
    frame = run_keyed(trace, "scan", Scan(step, initial, carried, schema.names), output)
    return replace(trace, frame=frame.withColumn(TIME, trace.timed("scan").time(sf.col(TIME))))


@dataclass(frozen=True)
class UntilNext:
    at_most: int
    names: Sequence[str]
    classes = ()

    def begin(self) -> list[Item]:
        return []

    def advance(self, state: Any, items: Sequence[Item], progress: int) -> Iterator[Sequence[Any]]:
        for item in items:
            if state and item.start > state[0].start:
                yield self._ended(state[0], item.start)
            state[:] = [item]
        if state and state[0].start + self.at_most <= progress + 1:
            yield self._ended(state.pop(), progress + 1)

    def is_spent(self, state: Any, progress: int) -> bool:
        return not state

    def _ended(self, item: Item, time: int) -> Sequence[Any]:
        end = min(time, item.start + self.at_most)
        return (item.start, end, *(item.row[name] for name in self.names))


def until_next(trace: Trace, at_most: object) -> Trace:
    axis = trace.timed("until_next")
    longest = axis.length(at_most, "at_most")
    if trace.has_lifetimes:
        raise QueryError("these events have lifetimes already")
    if trace.frame.isStreaming:
        names = [name for name in trace.names if name not in trace.keys]
        output = [*ticks(TIME, END), *(trace.frame.schema[name] for name in names)]
        frame = run_keyed(trace, "until_next", UntilNext(longest, names), output)
    else:
        order = Frame.partitionBy(*columns(trace.keys)).orderBy(TIME, TIE, *columns(trace.names))
        frame = trace.frame.withColumn(TIME, axis.ticks(sf.col(TIME)))
        frame = frame.withColumn(END, sf.least(sf.lead(TIME).over(order), sf.col(TIME) + longest))
        frame = frame.where(sf.col(END) > sf.col(TIME))
    times = [axis.time(sf.col(name)).alias(name) for name in (TIME, END)]
    # No two of a key's times are equal any more.
    frame = frame.select(*columns(trace.names), *times, sf.lit(0).alias(TIE))
    return replace(trace, frame=frame, lag=trace.bounded_lag("until_next") + longest)


def ticks(*names: str) -> list[StructField]:
    return [StructField(name, LongType()) for name in names]
