"""The steps that need order, other than `match`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

from pyspark.sql import Window as Frame
from pyspark.sql import functions as sf
from pyspark.sql.types import StructType

from spectre.errors import DataError, QueryError
from spectre.flow.runtime.checks import check_callable, check_distinct, refuse_collations
from spectre.flow.runtime.columns import END, TIE, TIME, Values, columns
from spectre.flow.runtime.events import Item
from spectre.flow.runtime.keyed import Operator
from spectre.flow.runtime.node import Node
from spectre.flow.runtime.running import run_keyed, ticks
from spectre.flow.runtime.values import in_order

Step = Callable[[Any, Any], tuple[Any, Iterable[Values]]]


def sort(node: Node) -> Node:
    """It only fixes the order. The step that needs it does the work."""
    node.timed("sort")
    node.refuse_changes("sort")
    refuse_collations(node.frame.schema[name] for name in node.names)
    frame = node.frame.withColumn(TIE, sf.struct(*columns(node.names)))
    frame.sortWithinPartitions(TIE)  # Refuses a column that has no order.
    return replace(node, frame=frame)


@dataclass(frozen=True)
class Scan(Operator):
    step: Step
    initial: Any
    carried: Sequence[str]
    names: Sequence[str]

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


def scan(node: Node, step: Step, initial: Any, schema: StructType) -> Node:
    check_callable(step, "scan")
    check_distinct([*node.kept, *schema.names])
    carried = node.kept[len(node.keys) :]
    output = [*ticks(TIME, TIE), *(node.frame.schema[name] for name in carried), *schema]
    frame = run_keyed(node, "scan", Scan(step, initial, carried, schema.names), output)
    return replace(node, frame=frame.withColumn(TIME, node.timed("scan").time(sf.col(TIME))))


@dataclass(frozen=True)
class UntilNext(Operator):
    at_most: int
    names: Sequence[str]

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

    def stored(self, state: Any) -> Any:
        return [*map(tuple, state)]

    def restored(self, stored: Any) -> Any:
        return [*map(Item._make, stored)]

    def _ended(self, item: Item, time: int) -> Sequence[Any]:
        end = min(time, item.start + self.at_most)
        return (item.start, end, *(item.row[name] for name in self.names))


def until_next(node: Node, at_most: object) -> Node:
    axis = node.timed("until_next")
    longest = axis.length(at_most, "at_most")
    if node.has_lifetimes:
        raise QueryError("these events have lifetimes already")
    if node.frame.isStreaming:
        names = [name for name in node.names if name not in node.keys]
        output = [*ticks(TIME, END), *(node.frame.schema[name] for name in names)]
        frame = run_keyed(node, "until_next", UntilNext(longest, names), output)
    else:
        order = Frame.partitionBy(*columns(node.keys)).orderBy(TIME, TIE, *columns(node.names))
        frame = node.frame.withColumn(TIME, axis.ticks(sf.col(TIME)))
        frame = frame.withColumn(END, sf.least(sf.lead(TIME).over(order), sf.col(TIME) + longest))
        frame = frame.where(sf.col(END) > sf.col(TIME))
    times = [axis.time(sf.col(name)).alias(name) for name in (TIME, END)]
    # No two of a key's times are equal any more.
    frame = frame.select(*columns(node.names), *times, sf.lit(0).alias(TIE))
    return replace(node, frame=frame, lag=node.bounded_lag("until_next") + longest)
