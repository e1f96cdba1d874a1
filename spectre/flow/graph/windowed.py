"""The steps on windows. Hopping windows go by panes, and all else takes the sweep."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from pyspark.sql import functions as sf
from pyspark.sql.types import StructField, StructType

from spectre.errors import QueryError
from spectre.flow.aggregate import panes
from spectre.flow.aggregate.aggregates import Aggregate
from spectre.flow.aggregate.evaluators import Calling, Evaluator, Native, Reducing
from spectre.flow.aggregate.folding import merged
from spectre.flow.aggregate.layout import Layout
from spectre.flow.aggregate.modules import UserAggregate, UserOperator
from spectre.flow.aggregate.monoids import Monoid
from spectre.flow.aggregate.panes import WINDOW_END, WINDOW_START
from spectre.flow.aggregate.sweep import Stamping, Sweep, evicts
from spectre.flow.aggregate.windows import Counted, Grid, Hopping, Landmark, Snapshot
from spectre.flow.archive.definition import Definition
from spectre.flow.runtime.checks import check_distinct, data_type, row_type
from spectre.flow.runtime.columns import END, FIRST, HIDDEN, TIME, column, columns
from spectre.flow.runtime.node import Node
from spectre.flow.runtime.running import run_keyed, ticks

_LOW, _HIGH = HIDDEN + "low", HIDDEN + "high"
_EVENT_START, _EVENT_END = "event_start", "event_end"


def aggregate(
    node: Node, grid: Grid, aggregates: Mapping[str, Aggregate | Monoid | UserAggregate]
) -> Node:
    _check_names(node, list(aggregates))
    modules = {name: x for name, x in aggregates.items() if isinstance(x, UserAggregate)}
    others = {name: x for name, x in aggregates.items() if not isinstance(x, UserAggregate)}
    if type(grid) is Hopping and not modules:
        return panes.aggregate(node, _layout(node, others), grid)
    return _swept(node, grid, _layout(node, others), modules, list(aggregates))


def apply(node: Node, grid: Grid, operator: UserOperator) -> Node:
    if not isinstance(operator, UserOperator):
        raise QueryError(f"apply takes a flow.UserOperator, not {operator!r}")
    axis, schema = node.timed("a window"), row_type(operator.schema)
    _check_names(node, [_EVENT_START, _EVENT_END, *schema.names])
    leaves = evicts(grid, node.has_lifetimes)
    calling = Calling(operator, axis, node.has_lifetimes, leaves)
    sweep = Stamping(grid, [calling], leaves, axis, schema.names, operator.timed, operator.output)
    frame = run_keyed(node, "apply", sweep, [*ticks(_LOW, _HIGH, TIME, END), *schema])
    shown = {WINDOW_START: _LOW, WINDOW_END: _HIGH, _EVENT_START: TIME, _EVENT_END: END}
    times = [axis.time(sf.col(x)).alias(name) for name, x in shown.items()]
    times += [axis.time(sf.col(name)).alias(name) for name in (TIME, END)]
    frame = frame.select(*columns(node.keys), *times, *columns(schema.names))
    lag: int | str = "the rows of a stamped operator may start any time before they are known"
    if operator.output != "stamped":
        lag = "an operator's rows wait for the end of a window that may be of any length"
        if grid.longest is not None:
            lag = node.bounded_lag("apply") + grid.longest
    return replace(node, frame=frame, times={_EVENT_START: 0}, lag=lag)


def archived(node: Node, grid: Grid, aggregates: Mapping[str, Aggregate | Monoid]) -> Definition:
    if type(grid) is not Hopping:
        raise QueryError("an archive has tumbling or hopping windows, which no row can move")
    _check_names(node, list(aggregates))
    layout = _layout(node, aggregates)
    return Definition(node.timed("an archive"), node.keys, grid, layout, node.has_lifetimes)


def _check_names(node: Node, names: list[str]) -> None:
    if not names:
        raise QueryError("name at least one aggregate, as in n=flow.count()")
    check_distinct([*node.keys, WINDOW_START, WINDOW_END, *names])


def _layout(node: Node, aggregates: Mapping[str, Aggregate | Monoid]) -> Layout:
    source = StructType([node.frame.schema[name] for name in node.names])
    return Layout.of(aggregates, source, node.has_changes)


def _swept(
    node: Node, grid: Grid, layout: Layout, modules: dict[str, UserAggregate], names: list[str]
) -> Node:
    step, leaves = "this window or module", evicts(grid, node.has_lifetimes)
    axis = node.timed(step)
    node.refuse_changes(step)
    parts, has_panes = layout.lifted(), False
    if isinstance(grid, Landmark) and not modules and not node.has_lifetimes:
        frame = merged(panes.into_panes(node, layout, grid.every), layout)
        last = axis.time(sf.col(FIRST) + (grid.every - 1))
        node = replace(node, frame=frame.withColumn(TIME, last))
        parts, has_panes = columns(layout.parts), True
    evaluators: list[Evaluator] = [
        Reducing(name, Native(x) if isinstance(x, str) else x, has_panes, leaves)
        for name, x in ((name, part.reduce) for name, part in layout.parts.items())
    ]
    evaluators += [Calling(x, axis, node.has_lifetimes, leaves) for x in modules.values()]
    output = ticks(_LOW, _HIGH) + [StructField(x, p.type) for x, p in layout.parts.items()]
    output += [StructField(name, data_type(x.type)) for name, x in modules.items()]
    sweep, has_rows = Sweep(grid, evaluators, leaves), bool(modules) or isinstance(grid, Counted)
    frame = run_keyed(node, step, sweep, output, has_rows=has_rows, parts=parts).select(
        *columns(node.keys),
        *panes.bounds(axis, sf.col(_LOW), sf.col(_HIGH)),
        *(column(name) if name in modules else layout.final(name) for name in names),
    )
    is_fixed = grid.longest is not None and not isinstance(grid, Landmark)
    times = {WINDOW_START: 1 - (grid.longest or 0) if is_fixed else None, WINDOW_END: 1}
    # A snapshot may be ended by the next tick's event.
    lag = node.bounded_lag(step) + isinstance(grid, Snapshot)
    return replace(node, frame=frame, times=times, lag=lag)
