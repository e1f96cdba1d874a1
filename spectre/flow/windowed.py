"""`Windowed`: a flow and a kind of window. It chooses between panes and the sweep."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import TYPE_CHECKING

from pyspark.sql import functions as sf
from pyspark.sql.types import StructField, StructType

from spectre.errors import QueryError
from spectre.flow import panes
from spectre.flow.aggregates import Aggregate
from spectre.flow.columns import (
    END,
    FIRST,
    HIDDEN,
    TIME,
    WINDOW_END,
    WINDOW_START,
    building,
    check_distinct,
    columns,
    data_type,
    row_type,
)
from spectre.flow.evaluators import Calling, Evaluator, Native, Reducing
from spectre.flow.folding import merged
from spectre.flow.keyed_spark import run_keyed
from spectre.flow.layout import Layout
from spectre.flow.modules import UserAggregate, UserOperator
from spectre.flow.monoids import Monoid
from spectre.flow.ordered import ticks
from spectre.flow.sweep import Stamping, Sweep, evicts
from spectre.flow.trace import Trace
from spectre.flow.windows import Counted, Hopping, Landmark, Snapshot, Window

if TYPE_CHECKING:
    from spectre.flow.archive import Archive
    from spectre.flow.flows import Unordered

_LOW, _HIGH = HIDDEN + "low", HIDDEN + "high"
_EVENT_START, _EVENT_END = "event_start", "event_end"


class Windowed:
    """Made by `Flow.window`. A window without events gives nothing."""

    def __init__(self, trace: Trace, window: Window) -> None:
        if not isinstance(window, Window):
            raise QueryError(f"{window!r} is no window, such as flow.tumbling('1 minute')")
        self._trace, self._axis = trace, trace.timed("a window")
        self._grid = window._grid(self._axis)
        self._evicts = evicts(self._grid, trace.has_lifetimes)

    @building()
    def aggregate(self, /, **aggregates: Aggregate | Monoid | UserAggregate) -> Unordered:
        """A row for each key and window: the keys, window_start, window_end, and these."""
        from spectre.flow.flows import Unordered

        modules = {name: x for name, x in aggregates.items() if isinstance(x, UserAggregate)}
        self._check_names(list(aggregates))
        layout = self._layout(
            {name: x for name, x in aggregates.items() if not isinstance(x, UserAggregate)}
        )
        if type(self._grid) is Hopping and not modules:
            return Unordered(panes.aggregate(self._trace, layout, self._grid))
        return Unordered(self._swept(layout, modules, list(aggregates)))

    @building()
    def apply(self, operator: UserOperator) -> Unordered:
        """The keys, window_start, window_end, event_start, event_end, and the operator's rows."""
        from spectre.flow.flows import Unordered

        if not isinstance(operator, UserOperator):
            raise QueryError(f"apply takes a flow.UserOperator, not {operator!r}")
        trace, axis, schema = self._trace, self._axis, row_type(operator.schema)
        self._check_names([_EVENT_START, _EVENT_END, *schema.names])
        calling = Calling(operator, axis, trace.has_lifetimes, self._evicts)
        stamps = axis, schema.names, operator.timed, operator.output
        sweep = Stamping(self._grid, [calling], self._evicts, *stamps)
        frame = run_keyed(trace, "apply", sweep, [*ticks(_LOW, _HIGH, TIME, END), *schema])
        shown = {WINDOW_START: _LOW, WINDOW_END: _HIGH, _EVENT_START: TIME, _EVENT_END: END}
        times = [axis.time(sf.col(x)).alias(name) for name, x in shown.items()]
        times += [axis.time(sf.col(name)).alias(name) for name in (TIME, END)]
        frame = frame.select(*columns(trace.keys), *times, *columns(schema.names))
        lag: int | str = "the rows of a stamped operator may start any time before they are known"
        if operator.output != "stamped":
            lag = "an operator's rows wait for the end of a window that may be of any length"
            if self._grid.longest is not None:
                lag = trace.bounded_lag("apply") + self._grid.longest
        return Unordered(replace(trace, frame=frame, times={_EVENT_START: 0}, lag=lag))

    @building()
    def archive(self, path: str | os.PathLike[str], /, **aggregates: Aggregate | Monoid) -> Archive:
        """Creates the archive of these aggregates in a folder, or opens the one that is there."""
        from spectre.flow.archive import create_archive

        if type(self._grid) is not Hopping:
            raise QueryError("an archive has tumbling or hopping windows, which no row can move")
        self._check_names(list(aggregates))
        return create_archive(path, self._trace, self._grid, self._layout(aggregates))

    def _check_names(self, names: list[str]) -> None:
        if not names:
            raise QueryError("name at least one aggregate, as in n=flow.count()")
        check_distinct([*self._trace.keys, WINDOW_START, WINDOW_END, *names])

    def _layout(self, aggregates: dict[str, Aggregate | Monoid]) -> Layout:
        trace = self._trace
        source = StructType([trace.frame.schema[name] for name in trace.names])
        return Layout.of(aggregates, source, trace.has_changes)

    def _swept(self, layout: Layout, modules: dict[str, UserAggregate], names: list[str]) -> Trace:
        trace, axis, grid, step = self._trace, self._axis, self._grid, "this window or module"
        trace.refuse_changes(step)
        parts, has_panes = layout.lifted(), False
        if isinstance(grid, Landmark) and not modules and not trace.has_lifetimes:
            frame = merged(panes.into_panes(trace, layout, grid.every), layout)
            last = axis.time(sf.col(FIRST) + (grid.every - 1))
            trace = replace(trace, frame=frame.withColumn(TIME, last))
            parts, has_panes = columns(layout.parts), True
        evaluators: list[Evaluator] = [
            Reducing(name, Native(x) if isinstance(x, str) else x, has_panes, self._evicts)
            for name, x in ((name, part.reduce) for name, part in layout.parts.items())
        ]
        evaluators += [
            Calling(x, axis, trace.has_lifetimes, self._evicts) for x in modules.values()
        ]
        output = ticks(_LOW, _HIGH) + [StructField(x, p.type) for x, p in layout.parts.items()]
        output += [StructField(name, data_type(x.type)) for name, x in modules.items()]
        sweep, has_rows = Sweep(grid, evaluators, self._evicts), bool(modules)
        has_rows |= isinstance(grid, Counted)
        frame = run_keyed(trace, step, sweep, output, has_rows=has_rows, parts=parts).select(
            *columns(trace.keys),
            *panes.bounds(axis, sf.col(_LOW), sf.col(_HIGH)),
            *(columns([name])[0] if name in modules else layout.final(name) for name in names),
        )
        is_fixed = grid.longest is not None and not isinstance(grid, Landmark)
        times = {WINDOW_START: 1 - (grid.longest or 0) if is_fixed else None, WINDOW_END: 1}
        # A snapshot may be ended by the next tick's event.
        lag = trace.bounded_lag(step) + isinstance(grid, Snapshot)
        return replace(trace, frame=frame, times=times, lag=lag)
