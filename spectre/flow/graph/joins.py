"""Joins on Spark's symmetric hash join, whose state the clocks let it purge."""

from __future__ import annotations

import datetime as dt
from dataclasses import dataclass, replace

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sf

from spectre.errors import QueryError
from spectre.flow.aggregate.windows import Hopping, Window, grid_of
from spectre.flow.graph.stateless import check_combinable
from spectre.flow.runtime.axis import Length, floor
from spectre.flow.runtime.checks import check_alike, check_distinct
from spectre.flow.runtime.columns import CLOCK, HIDDEN, TIME, column, columns
from spectre.flow.runtime.node import Node

JOINED_AT = "joined_at"
_TICKS = HIDDEN + "ticks"


@dataclass(frozen=True)
class Band:
    """Made by `band`."""

    _before: Length
    _after: Length


def band(*, before: Length = 0, after: Length = 0) -> Band:
    """Pairs a left row with the right ones from `before` it to `after` it, both included."""
    return Band(before, after)


def join(left: Node, right: Node, within: Window | Band, suffix: str) -> Node:
    check_combinable("join", [left, right])
    axis, is_streaming = left.timed("a join"), left.frame.isStreaming
    left.refuse_changes("a join")
    right.refuse_changes("a join")
    if len(left.keys) != len(right.keys):
        raise QueryError(f"a join pairs keys by position, and has {left.keys} and {right.keys}")
    for one, other in zip(left.keys, right.keys, strict=True):
        check_alike(
            "join", one, left.frame.schema[one].dataType, right.frame.schema[other].dataType
        )
    lag = max(left.bounded_lag("a join"), right.bounded_lag("a join"))
    grid = grid_of(within, axis) if isinstance(within, Window) else None
    size = grid.size if isinstance(grid, Hopping) and grid.size == grid.hop else None
    if size is None and not isinstance(within, Band):
        raise QueryError("a join is within flow.tumbling(...) or flow.band(...)")

    def side(node: Node, name: str) -> DataFrame:
        ticks = axis.ticks(sf.col(TIME))
        ticks = ticks if size is None else floor(ticks, size) + (size - 1)
        clock = [replace(node, lag=lag).clock(ticks, "a join")] if is_streaming else []
        rows = node.frame.select(*columns(node.names), TIME, ticks.alias(_TICKS), *clock)
        return rows.alias(name)

    keys = zip(left.keys, right.keys, strict=True)
    conditions = [column(a, "l") == column(b, "r") for a, b in keys]
    if isinstance(within, Band):
        before = axis.length(within._before, "before", may_be_zero=True)
        after = axis.length(within._after, "after", may_be_zero=True)
        conditions.append((column(_TICKS, "r") - column(_TICKS, "l")).between(-before, after))
        if is_streaming:
            if not left.keys:
                raise QueryError("Spark cannot stream a band join without keys; use key_by first")
            conditions += [
                column(CLOCK, "r") >= column(CLOCK, "l") - _interval(before * axis.micros),
                column(CLOCK, "r") <= column(CLOCK, "l") + _interval(after * axis.micros),
            ]
    else:
        conditions += [column(x, "l") == column(x, "r") for x in [_TICKS] + [CLOCK] * is_streaming]

    kept = [name for name in left.names if name != JOINED_AT or name not in left.times]
    taken = {name.casefold() for name in [*kept, JOINED_AT]}
    added = {
        name: name + suffix if name.casefold() in taken else name
        for name in right.names
        if name not in right.keys
    }
    check_distinct([*kept, *added.values(), JOINED_AT])
    pairs = side(left, "l").join(side(right, "r"), conditions)
    pairs = pairs.select(
        *(column(name, "l") for name in kept),
        *(column(name, "r").alias(new) for name, new in added.items()),
        sf.greatest(column(TIME, "l"), column(TIME, "r")).alias(TIME),
    )
    frame = pairs.withColumn(JOINED_AT, column(TIME))
    return replace(left, frame=frame, times={JOINED_AT: 0}, lag=lag)


def _interval(micros: int) -> Column:
    """Spark adds whole days by the session's calendar, on which some are short."""
    length = dt.timedelta(microseconds=micros)
    return sf.lit(length + dt.timedelta(hours=2 if length.days else 0))
