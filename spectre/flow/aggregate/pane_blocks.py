"""Combines consecutive panes in blocks, so that Spark hashes one wide row for several of them.

A window of `count` blocks' length that starts at pane j of a block is that block's panes from j on,
the blocks in between, and the panes before j of the next. So a block is reduced once into all of
its prefixes and suffixes, and then handed to the count + 1 blocks whose windows reach it.
"""

from __future__ import annotations

from collections.abc import Sequence

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sf

from spectre.flow.aggregate.layout import Layout
from spectre.flow.runtime.axis import floor
from spectre.flow.runtime.columns import FIRST, HIDDEN, columns

_PLACE, _BACK, _LOW, _HIGH = (HIDDEN + name for name in ("place", "back", "low", "high"))
# Beyond 100 columns, Spark no longer compiles a stage.
_MOST_COLUMNS = 90


def widest(layout: Layout, keys: Sequence[str]) -> int:
    """The most panes in a block, or 0. Without keys, panes are too few to repay so wide a plan."""
    if layout.algebras or not keys:
        return 0
    return (_MOST_COLUMNS - len(keys)) // (2 * len(layout.parts))


def into_runs(
    rows: DataFrame, layout: Layout, keys: Sequence[str], pane: int, width: int, count: int
) -> DataFrame:
    """The keys, FIRST, and the parts of the `width * count` panes from there, unless all are empty.

    `rows` have the keys, parts, and in FIRST any tick of their pane.
    """
    length, group = pane * width, columns([*keys, FIRST])
    place, back, low, high = map(sf.col, (_PLACE, _BACK, _LOW, _HIGH))
    parts, places = list(layout.parts), range(width)

    def reduced(part: str, value: Column, name: str) -> Column:
        return layout.reducer(part)(value).alias(name)

    within = sf.call_function("div", sf.pmod(FIRST, sf.lit(length)), sf.lit(pane))
    placed = rows.withColumns({_PLACE: within, FIRST: floor(sf.col(FIRST), length)})
    blocks = placed.groupBy(*group).agg(
        sf.min(place).alias(_LOW),
        sf.max(place).alias(_HIGH),
        *(
            reduced(x, sf.when(place >= j, sf.col(x)), f"{x}_from_{j}")
            for x in parts
            for j in places
        ),
        *(
            reduced(x, sf.when(place < j, sf.col(x)), f"{x}_to_{j}")
            for x in parts
            for j in places[1:]
        ),
    )

    def share(part: str, j: int) -> Column:
        own = sf.when(back == 0, sf.col(f"{part}_from_{j}"))
        inner = own.when(back < count, sf.col(f"{part}_from_0"))
        return inner.otherwise(sf.col(f"{part}_to_{j}")) if j else inner

    copies = blocks.withColumn(_BACK, sf.explode(sf.lit(list(range(count + 1)))))
    copies = copies.withColumn(FIRST, sf.col(FIRST) - back.cast("long") * length)
    runs = copies.groupBy(*group).agg(
        # The windows up to _HIGH, and those after _LOW, hold a row.
        sf.max(sf.when(back == 0, high).when(back < count, width)).alias(_HIGH),
        sf.min(sf.when(back == count, low)).alias(_LOW),
        *(reduced(x, share(x, j), f"{x}_{j}") for x in parts for j in places),
    )

    def pick(part: str) -> Column:
        cases = sf.when(place == 0, sf.col(f"{part}_0"))
        for j in places[1:]:
            cases = cases.when(place == j, sf.col(f"{part}_{j}"))
        return cases.alias(part)

    starts = runs.withColumn(_PLACE, sf.explode(sf.lit(list(places))))
    first = (sf.col(FIRST) + place.cast("long") * pane).alias(FIRST)
    return starts.where((place <= high) | (place > low)).select(
        *columns(keys), first, *map(pick, parts)
    )
