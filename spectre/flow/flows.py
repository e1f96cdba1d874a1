"""`Unordered` and `Ordered`. Only the second has the steps whose result depends on order."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sf
from pyspark.sql.types import StructType

from spectre.errors import QueryError
from spectre.flow import joins, matching, ordered, stateless
from spectre.flow.aggregates import Aggregate
from spectre.flow.axis import Length
from spectre.flow.checks import check_streamable, refuse_collations
from spectre.flow.columns import (
    CHANGE,
    TIE,
    Values,
    building,
    check_callable,
    check_distinct,
    check_known,
    columns,
    row_type,
)
from spectre.flow.monoids import Monoid
from spectre.flow.sources import begin
from spectre.flow.trace import Trace
from spectre.flow.windowed import Windowed
from spectre.flow.windows import Window, tumbling
from spectre.query import Query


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

    def __init__(self, trace: Trace) -> None:
        self._trace = trace

    def to_df(self) -> DataFrame:
        """The rows, in no order. A stream is written in append mode."""
        trace = self._trace
        check_streamable(trace.frame)
        check_distinct(trace.names + ["change"] * trace.has_changes)
        change = [sf.col(CHANGE).alias("change")] if trace.has_changes else []
        return trace.frame.select(*columns(trace.names), *change)

    @building()
    def filter(self, condition: Column | str) -> Self:
        """The rows for which a Column, or a text of Spark SQL, is true."""
        return type(self)(replace(self._trace, frame=self._trace.frame.where(condition)))

    @building()
    def select(self, /, *names: str, **computed: Column | str) -> Self:
        """Columns by name, and new ones from Columns or texts of Spark SQL."""
        return type(self)(stateless.select(self._trace, names, computed))

    @building()
    def map(self, function: Callable[[Values], Values], schema: StructType | str) -> Self:
        """`function` takes each row as a dict, and gives a dict of `schema`."""
        return type(self)(stateless.map_rows(self._trace, function, row_type(schema)))

    @building()
    def lookup(self, table: DataFrame, *on: str) -> Self:
        """An inner join with a table that does not stream, on columns that both have."""
        return type(self)(stateless.lookup(self._trace, table, on))

    def key_by(self, *keys: str) -> Unordered:
        """Later steps take each value of these columns apart. Without any, all rows are one."""
        check_known(keys, self._trace.names)
        check_distinct(keys)
        refuse_collations(self._trace.frame.schema[key] for key in keys)
        return Unordered(replace(self._trace, frame=self._trace.frame.drop(TIE), keys=keys))

    @building()
    def union(self, *others: Flow) -> Unordered:
        """The rows of all, which have the same columns and keys."""
        return Unordered(stateless.union([self._trace, *map(_trace_of, others)]))

    @building()
    def join(
        self, other: Flow, within: Window | joins.Band, *, suffix: str = "_right"
    ) -> Unordered:
        """The pairs with equal keys in one tumbling window or band, each at `joined_at`."""
        return Unordered(joins.join(self._trace, _trace_of(other), within, suffix))

    @building()
    def sort(self) -> Ordered:
        """Each key by time, and then by the remaining columns from the left."""
        return Ordered(ordered.sort(self._trace))

    def window(self, window: Window) -> Windowed:
        """Each key's events in windows, to aggregate, apply an operator to, or archive."""
        return Windowed(self._trace, window)

    def fold(
        self,
        aggregate: Aggregate | Monoid,
        step: ordered.Step,
        *,
        every: Length,
        initial: Any,
        schema: StructType | str,
    ) -> Ordered:
        """As `scan`, but `step` gets a key's aggregate between two markers, `every` apart."""
        check_callable(step, "fold")
        totals = self.key_by(*self._trace.keys).window(tumbling(every)).aggregate(_total=aggregate)
        return totals.sort().scan(
            lambda state, row: step(state, row["_total"]), initial=initial, schema=schema
        )


class Ordered(Flow):
    """Each key's events have one order, whatever their arrival."""

    @building()
    def scan(self, step: ordered.Step, *, initial: Any, schema: StructType | str) -> Ordered:
        """`step(state, row)` gives a key's new state, and a list of dicts of `schema`."""
        return Ordered(ordered.scan(self._trace, step, initial, row_type(schema)))

    @building()
    def match(
        self, query: Query | str, *, time: str | None = None, lateness: Length | None = None
    ) -> Unordered:
        """The matches of a query that partitions by the keys and orders by the time.

        `time` names the measure that is a match's time. On a stream, `lateness` bounds how long
        after that time a match is settled; a later one fails the query. A batch is matched at once.
        """
        return Unordered(matching.match(self._trace, query, time, lateness))

    @building()
    def until_next(self, *, at_most: Length) -> Ordered:
        """Each event lives until its key's next one. Of those at one time, the last remains."""
        return Ordered(ordered.until_next(self._trace, at_most))


class Unordered(Flow):
    """Between two progress markers, events have no order."""

    if not TYPE_CHECKING:  # To a type checker, the steps are simply not there.

        def __getattr__(self, name: str) -> Any:
            if name in ("match", "scan", "until_next"):
                message = f"{name} depends on order, and this flow is unordered; call sort() first"
                raise QueryError(message)
            return object.__getattribute__(self, name)


def _trace_of(flow: Flow) -> Trace:
    if not isinstance(flow, Flow):
        raise QueryError(f"a {type(flow).__name__} is no flow; flow.source makes one")
    return flow._trace
