"""Tumbling and band joins, on Spark's own."""

from __future__ import annotations

from dataclasses import dataclass, replace

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sf

from spectre.errors import QueryError
from spectre.flow.axis import Length, floor
from spectre.flow.columns import HIDDEN, TIME, check_distinct, column, columns
from spectre.flow.stateless import check_combinable
from spectre.flow.trace import Trace
from spectre.flow.windows import Hopping, Window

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


def join(left: Trace, right: Trace, within: Window | Band, suffix: str) -> Trace:
    check_combinable("join", [left, right])
    axis = left.timed("a join")
    left.refuse_changes("a join")
    right.refuse_changes("a join")
    if len(left.keys) != len(right.keys):
        raise QueryError(f"a join pairs keys by position, and has {left.keys} and {right.keys}")
    left.refuse_stream("a join")
    grid = within._grid(axis) if isinstance(within, Window) else None
    size = grid.size if isinstance(grid, Hopping) and grid.size == grid.hop else None
    if size is None and not isinstance(within, Band):
        raise QueryError("a join is within flow.tumbling(...) or flow.band(...)")

    def side(trace: Trace, name: str) -> DataFrame:
        ticks = axis.ticks(sf.col(TIME))
        ticks = ticks if size is None else floor(ticks, size) + (size - 1)
        return trace.frame.select(*columns(trace.names), TIME, ticks.alias(_TICKS)).alias(name)

    def of(name: str, field: str) -> Column:
        return sf.col(name + ".`" + field.replace("`", "``") + "`")

    conditions = [of("l", a) == of("r", b) for a, b in zip(left.keys, right.keys, strict=True)]
    if isinstance(within, Band):
        before = axis.length(within._before, "before", may_be_zero=True)
        after = axis.length(within._after, "after", may_be_zero=True)
        conditions.append((of("r", _TICKS) - of("l", _TICKS)).between(-before, after))
    else:
        conditions.append(of("l", _TICKS) == of("r", _TICKS))

    taken = {name.casefold() for name in left.names}
    added = {
        name: name + suffix if name.casefold() in taken else name
        for name in right.names
        if name not in right.keys
    }
    check_distinct([*left.names, *added.values(), JOINED_AT])
    pairs = side(left, "l").join(side(right, "r"), conditions)
    pairs = pairs.select(
        *(of("l", name) for name in left.names),
        *(of("r", name).alias(new) for name, new in added.items()),
        sf.greatest(of("l", TIME), of("r", TIME)).alias(TIME),
    )
    frame = pairs.withColumn(JOINED_AT, column(TIME))
    return replace(left, frame=frame, times={JOINED_AT: 0})
