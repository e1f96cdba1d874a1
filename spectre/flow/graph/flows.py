"""The classes that users hold. Each leads to the others, so they share a module and do no work.

Only `Ordered` has the steps whose result depends on order.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as sf
from pyspark.sql.streaming.readwriter import DataStreamWriter
from pyspark.sql.types import StructType

from spectre.errors import QueryError
from spectre.flow.aggregate.aggregates import Aggregate
from spectre.flow.aggregate.modules import UserAggregate, UserOperator
from spectre.flow.aggregate.monoids import Monoid
from spectre.flow.aggregate.windows import Window, grid_of, tumbling
from spectre.flow.archive.partials import Partials
from spectre.flow.graph import joins, matching, ordered, stateless, windowed
from spectre.flow.graph.sources import begin
from spectre.flow.runtime.axis import Length
from spectre.flow.runtime.checks import (
    building,
    check_callable,
    check_distinct,
    check_known,
    check_streamable,
    refuse_collations,
    row_type,
)
from spectre.flow.runtime.columns import CHANGE, TIE, Values, columns
from spectre.flow.runtime.node import Node
from spectre.query import Query

if TYPE_CHECKING:
    from typing_extensions import Self


@building()
def source(
    df: DataFrame,
    *,
    time: str,
    lateness: Length = 0,
    end: str | None = None,
    change: str | None = None,
) -> Unordered:
    """The rows of a DataFrame, batch or streaming, as events at `time`.

    In a stream, a row may come up to `lateness` behind the latest. `end` names the column that ends
    each event's lifetime, and `change` one that is 1 for an insertion and -1 for a retraction.
    """
    return Unordered(begin(df, time, lateness, end, change))


class Flow:
    """What `Unordered` and `Ordered` share. Keys and time columns pass through every step."""

    def __init__(self, node: Node) -> None:
        self._node = node

    def to_df(self) -> DataFrame:
        """The rows, in no order. A stream is written in append mode."""
        node = self._node
        check_streamable(node.frame)
        check_distinct(node.names + ["change"] * node.has_changes)
        change = [sf.col(CHANGE).alias("change")] if node.has_changes else []
        return node.frame.select(*columns(node.names), *change)

    @building()
    def filter(self, condition: Column | str) -> Self:
        """The rows for which a Column, or a text of Spark SQL, is true."""
        return type(self)(replace(self._node, frame=self._node.frame.where(condition)))

    @building()
    def select(self, /, *names: str, **computed: Column | str) -> Self:
        """Columns by name, and new ones from Columns or texts of Spark SQL."""
        return type(self)(stateless.select(self._node, names, computed))

    @building()
    def map(self, function: Callable[[Values], Values], schema: StructType | str) -> Self:
        """`function` takes each row as a dict, and gives a dict of `schema`."""
        return type(self)(stateless.map_rows(self._node, function, row_type(schema)))

    @building()
    def lookup(self, table: DataFrame, *on: str) -> Self:
        """An inner join with a table that does not stream, on columns that both have."""
        return type(self)(stateless.lookup(self._node, table, on))

    def key_by(self, *keys: str) -> Unordered:
        """Later steps take each value of these columns apart. Without any, all rows are one."""
        check_known(keys, self._node.names)
        check_distinct(keys)
        refuse_collations(self._node.frame.schema[key] for key in keys)
        return Unordered(replace(self._node, frame=self._node.frame.drop(TIE), keys=keys))

    @building()
    def union(self, *others: Flow) -> Unordered:
        """The rows of all, which have the same columns and keys."""
        return Unordered(stateless.union([self._node, *map(_node_of, others)]))

    @building()
    def join(
        self, other: Flow, within: Window | joins.Band, *, suffix: str = "_right"
    ) -> Unordered:
        """The pairs with equal keys in one tumbling window or band, each at `joined_at`."""
        return Unordered(joins.join(self._node, _node_of(other), within, suffix))

    @building()
    def sort(self) -> Ordered:
        """Each key by time, and then by the remaining columns from the left."""
        return Ordered(ordered.sort(self._node))

    def window(self, window: Window) -> Windowed:
        """Each key's events in windows, to aggregate, apply an operator to, or archive."""
        return Windowed(self._node, window)

    def fold(
        self,
        aggregate: Aggregate | Monoid,
        step: ordered.Step,
        *,
        every: Length,
        initial: Any,
        schema: StructType | str,
    ) -> Ordered:
        """As `scan`, but `step` gets a key's aggregate over each period of `every`."""
        check_callable(step, "fold")
        totals = self.key_by(*self._node.keys).window(tumbling(every)).aggregate(_total=aggregate)
        return totals.sort().scan(
            lambda state, row: step(state, row["_total"]), initial=initial, schema=schema
        )


class Ordered(Flow):
    """Each key's events have one order, whatever their arrival."""

    @building()
    def scan(self, step: ordered.Step, *, initial: Any, schema: StructType | str) -> Ordered:
        """`step(state, row)` gives a key's new state, and a list of dicts of `schema`."""
        return Ordered(ordered.scan(self._node, step, initial, row_type(schema)))

    @building()
    def match(
        self, query: Query | str, *, time: str | None = None, lateness: Length | None = None
    ) -> Unordered:
        """The matches of a query that partitions by the keys and orders by the time.

        `time` names the measure that is a match's time. On a stream, `lateness` bounds how long
        after that time a match is settled; a later one fails the query. A batch is matched at once.
        """
        return Unordered(matching.match(self._node, query, time, lateness))

    @building()
    def until_next(self, *, at_most: Length) -> Ordered:
        """Each event lives until its key's next one. Of those at one time, the last remains."""
        return Ordered(ordered.until_next(self._node, at_most))


class Unordered(Flow):
    """Its events come in any order, within their lateness."""

    if not TYPE_CHECKING:  # To a type checker, the steps are simply not there.

        def __getattr__(self, name: str) -> Any:
            if name in ("match", "scan", "until_next"):
                message = f"{name} depends on order, and this flow is unordered; call sort() first"
                raise QueryError(message)
            return object.__getattribute__(self, name)


class Windowed:
    """Made by `Flow.window`. A window without events gives nothing."""

    def __init__(self, node: Node, window: Window) -> None:
        self._node, self._grid = node, grid_of(window, node.timed("a window"))

    @building()
    def aggregate(self, /, **aggregates: Aggregate | Monoid | UserAggregate) -> Unordered:
        """A row for each key and window: the keys, window_start, window_end, and these."""
        return Unordered(windowed.aggregate(self._node, self._grid, aggregates))

    @building()
    def apply(self, operator: UserOperator) -> Unordered:
        """The keys, window_start, window_end, event_start, event_end, and the operator's rows."""
        return Unordered(windowed.apply(self._node, self._grid, operator))

    @building()
    def archive(self, path: str | os.PathLike[str], /, **aggregates: Aggregate | Monoid) -> Archive:
        """Creates the archive of these aggregates in a folder, or opens the one that is there."""
        definition, rows = windowed.archived(self._node, self._grid, aggregates), self._node.frame
        return Archive(Partials.created(rows.sparkSession, path, definition), rows)


class Archive:
    """Made by `Windowed.archive`, or without a flow to write by `open_archive`."""

    def __init__(self, partials: Partials, rows: DataFrame | None) -> None:
        self._partials, self._rows = partials, rows

    def write(self, name: str) -> bool:
        """Adds the rows of a batch flow. False if a batch of that name is there already."""
        return self._partials.append(self._input(is_streaming=False), f"batch {name}", 0)

    def write_stream(self, checkpoint: str | os.PathLike[str]) -> DataStreamWriter:
        """Spark's writer, ready for `trigger` and `start`. Each micro-batch is added once."""
        return self._partials.stream_writer(self._input(is_streaming=True), checkpoint)

    def start_from(self, history: Archive) -> bool:
        """Takes over what another archive holds now, once. False if that was done before."""
        own = self._partials.store.folder.name
        if not isinstance(history, Archive) or history._partials.store.folder.name == own:
            raise QueryError("start_from takes another archive")
        return self._partials.take_over(history._partials)

    @building()
    def view(self) -> Unordered:
        """What `aggregate` would give on all rows that have been written by now."""
        return Unordered(self._partials.view())

    @building()
    def roll_up(
        self,
        window: Window,
        keys: Sequence[str] | None = None,
        /,
        **aggregates: Aggregate | Monoid | UserAggregate,
    ) -> Unordered:
        """Aggregates of the view's columns, from the partials where that gives the same."""
        own = self._partials.definition
        keys = own.keys if keys is None else (keys,) if isinstance(keys, str) else tuple(keys)
        slow = self.view().key_by(*keys).window(window).aggregate(**aggregates)
        coarse = own.rolled_up(grid_of(window, own.axis), keys, aggregates)
        return Unordered(self._partials.view(coarse)) if coarse else slow

    def compact(self, *, keep: Length = "1 hour") -> None:
        """Reduces all partials to one for each key and pane. Writers and readers may go on.

        Files are removed by the first compaction after they have been out of use for `keep`, so
        that a view which was made before can still be read.
        """
        self._partials.compact(keep)

    def _input(self, *, is_streaming: bool) -> DataFrame:
        if self._rows is None:
            raise QueryError("this archive has no flow to write; get it from window(...).archive")
        if self._rows.isStreaming != is_streaming:
            raise QueryError("write is for a batch flow, and write_stream for a streaming one")
        return self._rows


def open_archive(
    spark: SparkSession, path: str | os.PathLike[str], /, **monoids: Monoid
) -> Archive:
    """An archive to read or compact. It stores no code, so it needs its monoids again."""
    return Archive(Partials.opened(spark, path, monoids), None)


def _node_of(flow: Flow) -> Node:
    if not isinstance(flow, Flow):
        raise QueryError(f"a {type(flow).__name__} is no flow; flow.source makes one")
    return flow._node
