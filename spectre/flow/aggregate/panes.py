"""Hopping windows on Spark's hash aggregation, without a sort.

Rows are aggregated once, into panes of gcd(size, hop). A partial covers the panes from FIRST to
LAST, which differ only for events with lifetimes, so no window counts an event twice. A window of
many panes is built in levels: 60 panes are 6 runs of 10, so a pane costs 16 updates and not 60.
`pane_blocks` does the first two levels at once, where Spark's own functions reduce all parts.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sf

from spectre.flow.aggregate import pane_blocks
from spectre.flow.aggregate.folding import folded, merged
from spectre.flow.aggregate.layout import ROWS, Layout
from spectre.flow.aggregate.windows import Hopping
from spectre.flow.runtime.axis import Axis, floor
from spectre.flow.runtime.columns import CLOCK, END, FIRST, LAST, TIME, columns
from spectre.flow.runtime.node import Node

WINDOW_START, WINDOW_END = "window_start", "window_end"
_BEST_LEVEL, _WIDEST_LEVEL = 10, 12


def into_panes(node: Node, layout: Layout, pane: int) -> DataFrame:
    """The keys, FIRST, LAST in ticks, and the reduced parts."""
    axis = node.timed("a window")
    edges = [axis.floor(sf.col(TIME), pane).alias(FIRST)]
    if node.has_lifetimes:
        edges.append(floor(axis.ticks(sf.col(END)) - 1, pane).alias(LAST))
    group = [*node.keys, FIRST] + [LAST] * node.has_lifetimes
    rows = folded(node.frame.select(*columns(node.keys), *edges, *layout.lifted()), layout, group)
    panes = _reduce(node, rows, layout, group, axis.ticks(sf.col(FIRST)) + (pane - 1))
    panes = panes.withColumn(FIRST, axis.ticks(sf.col(FIRST)))
    return panes if node.has_lifetimes else panes.withColumn(LAST, sf.col(FIRST))


def into_windows(
    node: Node, panes: DataFrame, layout: Layout, grid: Hopping, are_points: bool
) -> DataFrame:
    """The keys, FIRST for the window's start, and the reduced parts. `panes` are merged."""
    factors, in_blocks = _plan(panes, node.keys, layout, grid) if are_points else ([], False)
    if not factors:
        low = floor(sf.col(FIRST) - grid.size, grid.hop) + grid.hop
        starts = sf.sequence(low, floor(sf.col(LAST), grid.hop), sf.lit(grid.hop).cast("long"))
        copies = panes.withColumn(FIRST, sf.explode(sf.when(low <= sf.col(LAST), starts)))
        return _reduce(node, copies, layout, [*node.keys, FIRST], sf.col(FIRST) + (grid.size - 1))
    done = 0
    if in_blocks:
        panes, done = pane_blocks.into_runs(panes, layout, node.keys, grid.hop, *factors[:2]), 2
    for level in range(done, len(factors)):
        run = grid.hop * math.prod(factors[:level])
        offsets = sf.array(*(sf.lit(run * back).cast("long") for back in range(factors[level])))
        panes = merged(panes, layout) if level else panes
        copies = panes.select("*", sf.explode(offsets).alias(TIME))
        copies = copies.withColumn(FIRST, sf.col(FIRST) - sf.col(TIME))
        panes = copies.groupBy(*columns([*node.keys, FIRST])).agg(*layout.reduced())
    return panes


def _plan(
    rows: DataFrame, keys: Sequence[str], layout: Layout, grid: Hopping
) -> tuple[list[int], bool]:
    """Two or more levels, or none; and whether the first two are done in blocks."""
    if rows.isStreaming or grid.pane != grid.hop:  # Each level would be another state store.
        return [], False
    count, widest = grid.size // grid.hop, pane_blocks.widest(layout, keys)
    narrow = levels(count, min(widest, _BEST_LEVEL))
    if len(narrow) > 1:
        return [narrow[0], *levels(count // narrow[0])], True
    factors = levels(count)
    return factors if len(factors) > 1 else [], False


def levels(panes: int, widest: int = _BEST_LEVEL) -> list[int]:
    """Factors of `panes`: few, and small where it can be done."""
    if panes > _WIDEST_LEVEL:
        for factor in range(widest, 1, -1):
            if panes % factor == 0:
                return [factor, *levels(panes // factor, widest)]
    return [panes]


def aggregate(node: Node, layout: Layout, grid: Hopping) -> Node:
    if not node.has_lifetimes and _plan(node.frame, node.keys, layout, grid)[1]:
        # A block gathers its own panes.
        ticks = node.timed("a window").ticks(sf.col(TIME)).alias(FIRST)
        panes = node.frame.select(*columns(node.keys), ticks, *layout.lifted())
    else:
        panes = into_panes(node, layout, grid.pane)
    if node.has_lifetimes or grid.size != grid.hop:
        panes = merged(panes, layout)
        panes = into_windows(node, panes, layout, grid, are_points=not node.has_lifetimes)
    return finished(node, panes, layout, grid.size)


def finished(node: Node, windows: DataFrame, layout: Layout, size: int) -> Node:
    if layout.has_changes:
        windows = windows.where(sf.col(ROWS) > 0)
    frame = merged(windows, layout, finish=True).select(
        *columns(node.keys),
        *bounds(node.timed("a window"), sf.col(FIRST), sf.col(FIRST) + size),
        *map(layout.final, layout.aggregates),
    )
    return replace(node, frame=frame, times={WINDOW_START: 1 - size, WINDOW_END: 1})


def bounds(axis: Axis, start: Column, end: Column) -> list[Column]:
    """A window's result is a point at its last tick."""
    named = {WINDOW_START: start, WINDOW_END: end, TIME: end - 1}
    return [axis.time(ticks).alias(name) for name, ticks in named.items()]


def _reduce(
    node: Node, rows: DataFrame, layout: Layout, group: Sequence[str], last_tick: Column
) -> DataFrame:
    """In a stream, a group comes out when progress has reached its last tick."""
    if rows.isStreaming:
        rows, group = rows.select("*", node.clock(last_tick, "a window")), [*group, CLOCK]
    return rows.groupBy(*columns(group)).agg(*layout.reduced()).drop(CLOCK)
