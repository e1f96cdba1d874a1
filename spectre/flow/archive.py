"""`Archive`: partial aggregates on disk, for which no row is too late.

Each batch is aggregated by itself, without state or watermark. Only a view brings the partials of
one window together.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sf
from pyspark.sql.streaming.readwriter import DataStreamWriter

from spectre.errors import QueryError
from spectre.flow import panes
from spectre.flow.aggregates import Aggregate
from spectre.flow.axis import Axis, Length, floor
from spectre.flow.columns import FIRST, LAST, building, columns
from spectre.flow.flows import Unordered
from spectre.flow.layout import Layout
from spectre.flow.modules import UserAggregate
from spectre.flow.monoids import Monoid
from spectre.flow.shelf import Shelf
from spectre.flow.store import Store, writer_of
from spectre.flow.trace import Trace
from spectre.flow.windows import Hopping, Window
from spectre.spark.cluster.failures import explaining_failures


class Archive:
    """Made by `Windowed.archive`, or without a flow to write by `open_archive`."""

    def __init__(self, spark: SparkSession, store: Store, shelf: Shelf, rows: Trace | None) -> None:
        self._spark, self._store, self._shelf, self._rows = spark, store, shelf, rows

    def write(self, name: str) -> bool:
        """Adds the rows of a batch flow. False if a batch of that name is there already."""
        frame = self._input(is_streaming=False)
        return _append(self._store, self._shelf, f"batch {name}", frame, 0)

    def write_stream(self, checkpoint: str | os.PathLike[str]) -> DataStreamWriter:
        """Spark's writer, ready for `trigger` and `start`. Each micro-batch is added once."""
        frame, folder = self._input(is_streaming=True), _local(checkpoint)
        store, shelf, writer = self._store, self._shelf, writer_of(folder)

        def add(batch: DataFrame, number: int) -> None:
            if not _append(store, shelf, writer, batch, number):
                # The steps before this one commit their state only if the batch is read.
                batch.write.format("noop").mode("overwrite").save()

        return frame.writeStream.foreachBatch(add).option("checkpointLocation", f"file:{folder}")

    def start_from(self, history: Archive) -> bool:
        """Takes over what another archive holds now, once. False if that was done before."""
        if not isinstance(history, Archive) or history._store == self._store:
            raise QueryError("start_from takes another archive")
        groups = self._shelf.reduced(history._partials_for(self._shelf))
        with explaining_failures():
            writer = f"history {history._store.read()['name']}"
            return self._store.append(writer, 0, partial(self._shelf.write, groups))

    @building()
    def view(self) -> Unordered:
        """What `aggregate` would give on all rows that have been written by now."""
        return self._consolidated(self._shelf, self._partials(self._store.read()["parts"]))

    @building()
    def roll_up(
        self,
        window: Window,
        keys: Sequence[str] | None = None,
        /,
        **aggregates: Aggregate | Monoid | UserAggregate,
    ) -> Unordered:
        """Aggregates of the view's columns, from the partials where that gives the same."""
        shelf = self._shelf
        keys = shelf.keys if keys is None else (keys,) if isinstance(keys, str) else tuple(keys)
        slow = self.view().key_by(*keys).window(window).aggregate(**aggregates)
        grid = window._grid(shelf.axis)
        inner = shelf.reusable(grid, aggregates) if set(keys) <= set(shelf.keys) else None
        if inner is None or not isinstance(grid, Hopping):
            return slow
        layout = Layout.of(inner, shelf.layout.source, has_changes=False)
        coarse = replace(shelf, keys=tuple(keys), grid=grid, layout=layout)
        return self._consolidated(coarse, self._partials_for(coarse))

    def compact(self, *, keep: Length = "1 hour") -> None:
        """Reduces all partials to one for each key and pane. Writers and readers may go on.

        Files are removed by the first compaction after they have been out of use for `keep`, so
        that a view which was made before can still be read.
        """
        seconds = Axis("timestamp").length(keep, "keep", may_be_zero=True) / 1e6
        if len(parts := self._store.read()["parts"]) > 1:
            with explaining_failures():
                groups = self._shelf.reduced(self._partials(parts))
                self._store.replace(parts, partial(self._shelf.write, groups))
        self._store.sweep(seconds)

    def _input(self, *, is_streaming: bool) -> DataFrame:
        if self._rows is None:
            raise QueryError("this archive has no flow to write; get it from window(...).archive")
        if self._rows.frame.isStreaming != is_streaming:
            raise QueryError("write is for a batch flow, and write_stream for a streaming one")
        return self._rows.frame

    def _partials(self, parts: Sequence[str]) -> DataFrame:
        return self._shelf.read(self._spark, [self._store.rows_of(part) for part in parts])

    def _partials_for(self, new: Shelf) -> DataFrame:
        sources = self._shelf.sources_for(new)
        return self._partials(self._store.read()["parts"]).select(
            *columns(new.keys),
            *(floor(sf.col(edge), new.grid.pane).alias(edge) for edge in (FIRST, LAST)),
            *(sf.col(old).alias(name) for name, old in sources.items()),
        )

    @staticmethod
    def _consolidated(shelf: Shelf, partials: DataFrame) -> Unordered:
        trace, layout, grid = Trace(partials, shelf.axis, {}, shelf.keys), shelf.layout, shelf.grid
        windows = panes.into_windows(trace, partials, layout, grid, not shelf.has_lifetimes)
        return Unordered(panes.finished(trace, windows, layout, grid.size))


def open_archive(
    spark: SparkSession, path: str | os.PathLike[str], /, **monoids: Monoid
) -> Archive:
    """An archive to read or compact. It stores no code, so it needs its monoids again."""
    store = Store(_local(path))
    return Archive(spark, store, Shelf.defined(store.read()["definition"], monoids), None)


def create_archive(
    path: str | os.PathLike[str], rows: Trace, grid: Hopping, layout: Layout
) -> Archive:
    shelf = Shelf(rows.timed("an archive"), rows.keys, grid, layout, rows.has_lifetimes)
    store = Store(_local(path))
    store.create(shelf.definition())
    return Archive(rows.frame.sparkSession, store, shelf, rows)


def _append(store: Store, shelf: Shelf, writer: str, frame: DataFrame, batch: int) -> bool:
    groups = panes.into_panes(
        Trace(frame, shelf.axis, {}, shelf.keys), shelf.layout, shelf.grid.pane
    )
    with explaining_failures():
        return store.append(writer, batch, partial(shelf.write, groups))


def _local(path: str | os.PathLike[str]) -> Path:
    if not isinstance(path, str | os.PathLike) or re.match(r"\w+://", os.fspath(path)):
        raise QueryError(f"an archive needs a mounted folder, with renames and locks, not {path!r}")
    return Path(path).resolve()
