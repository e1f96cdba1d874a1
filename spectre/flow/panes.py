"""Hopping windows on Spark's hash aggregation, without a sort.

Rows are aggregated once, into panes of gcd(size, hop). A partial covers the panes from FIRST to
LAST, which differ only for events with lifetimes, so no window counts an event twice. A window of
many panes is built in levels: 60 panes are 5 runs of 12, each 4 runs of 3, so a pane costs 12
updates and not 60.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sf

from spectre.flow.axis import Axis, floor
from spectre.flow.columns import END, HIDDEN, TIME, WINDOW_END, WINDOW_START, columns
from spectre.flow.folding import folded, merged
from spectre.flow.layout import ROWS, Layout
from spectre.flow.trace import Trace
from spectre.flow.windows import Hopping

FIRST, LAST = HIDDEN + "first", HIDDEN + "last"
_WIDEST_LEVEL = 12


def into_panes(trace: Trace, layout: Layout, pane: int) -> DataFrame:
    """The keys, FIRST, LAST in ticks, and the reduced parts."""
    axis = trace.timed("a window")
    edges = [axis.floor(sf.col(TIME), pane).alias(FIRST)]
    if trace.has_lifetimes:
        edges.append(floor(axis.ticks(sf.col(END)) - 1, pane).alias(LAST))
    group = [*trace.keys, FIRST] + [LAST] * trace.has_lifetimes
    rows = folded(trace.frame.select(*columns(trace.keys), *edges, *layout.lifted()), layout, group)
    panes = _reduce(rows, layout, group)
    panes = panes.withColumn(FIRST, axis.ticks(sf.col(FIRST)))
    return panes if trace.has_lifetimes else panes.withColumn(LAST, sf.col(FIRST))


def into_windows(
    trace: Trace, panes: DataFrame, layout: Layout, grid: Hopping, are_points: bool
) -> DataFrame:
    """The keys, FIRST for the window's start, and the reduced parts. `panes` are merged."""
    steps = [grid]
    if are_points and grid.pane == grid.hop:
        steps, run = [], grid.hop
        for factor in levels(grid.size // grid.hop):
            steps.append(Hopping(run * factor, run))
            run *= factor
    for number, step in enumerate(steps):
        if len(steps) > 1:
            offsets = sf.array(*(sf.lit(at).cast("long") for at in range(0, step.size, step.hop)))
            panes = merged(panes, layout) if number else panes
            copies = panes.select("*", sf.explode(offsets).alias(TIME))
            copies = copies.withColumn(FIRST, sf.col(FIRST) - sf.col(TIME))
        else:
            low = floor(sf.col(FIRST) - step.size, step.hop) + step.hop
            starts = sf.sequence(low, floor(sf.col(LAST), step.hop), sf.lit(step.hop).cast("long"))
            copies = panes.withColumn(FIRST, sf.explode(sf.when(low <= sf.col(LAST), starts)))
        panes = _reduce(copies, layout, [*trace.keys, FIRST])
    return panes


def levels(panes: int) -> list[int]:
    """Factors of `panes`: few, and small where it can be done."""
    if panes <= _WIDEST_LEVEL:
        return [panes]
    for factor in range(_WIDEST_LEVEL - 2, 1, -1):
        if panes % factor == 0:
            return [factor, *levels(panes // factor)]
    return [panes]


def aggregate(trace: Trace, layout: Layout, grid: Hopping) -> Trace:
    trace.refuse_stream("a window")
    panes = into_panes(trace, layout, grid.pane)
    if trace.has_lifetimes or grid.size != grid.hop:
        panes = merged(panes, layout)
        panes = into_windows(trace, panes, layout, grid, are_points=not trace.has_lifetimes)
    return finished(trace, panes, layout, grid.size)


def finished(trace: Trace, windows: DataFrame, layout: Layout, size: int) -> Trace:
    if layout.has_changes:
        windows = windows.where(sf.col(ROWS) > 0)
    frame = merged(windows, layout, finish=True).select(
        *columns(trace.keys),
        *bounds(trace.timed("a window"), sf.col(FIRST), sf.col(FIRST) + size),
        *map(layout.final, layout.aggregates),
    )
    return replace(trace, frame=frame, times={WINDOW_START: 1 - size, WINDOW_END: 1})


def bounds(axis: Axis, start: Column, end: Column) -> list[Column]:
    """A window's result is a point at its last tick."""
    named = {WINDOW_START: start, WINDOW_END: end, TIME: end - 1}
    return [axis.time(ticks).alias(name) for name, ticks in named.items()]


def _reduce(rows: DataFrame, layout: Layout, group: Sequence[str]) -> DataFrame:
    return rows.groupBy(*columns(group)).agg(*layout.reduced())
