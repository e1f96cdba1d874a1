"""An archive's partial aggregates, as Spark writes and reads them.

Each batch is aggregated by itself, without state or watermark. Only a view brings the partials of
one window together. A row has the keys, FIRST, LAST and the parts.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sf
from pyspark.sql.streaming.readwriter import DataStreamWriter
from pyspark.sql.types import StructField, StructType

from spectre.files.finding.locations import Location
from spectre.flow.aggregate import panes
from spectre.flow.aggregate.folding import merged
from spectre.flow.aggregate.monoids import Monoid
from spectre.flow.archive.definition import Definition
from spectre.flow.archive.places import Folder, checkpoint_at, read_rows, store_at, write_rows
from spectre.flow.archive.store import Store
from spectre.flow.runtime.axis import Axis, Length, floor
from spectre.flow.runtime.columns import FIRST, LAST, columns
from spectre.flow.runtime.node import Node
from spectre.spark.cluster.failures import explaining_failures


@dataclass(frozen=True)
class Partials:
    spark: SparkSession
    store: Store[Location]
    definition: Definition

    @classmethod
    def created(cls, spark: SparkSession, path: Folder, definition: Definition) -> Partials:
        (store := store_at(path)).create(definition.as_json())
        return cls(spark, store, definition)

    @classmethod
    def opened(cls, spark: SparkSession, path: Folder, monoids: Mapping[str, Monoid]) -> Partials:
        store = store_at(path)
        return cls(spark, store, Definition.from_json(store.read()["definition"], monoids))

    def append(self, rows: DataFrame, writer: str, batch: int) -> bool:
        own = self.definition
        groups = panes.into_panes(Node(rows, own.axis, {}, own.keys), own.layout, own.grid.pane)
        return self.store.append(writer, batch, partial(self._write, groups))

    def stream_writer(self, rows: DataFrame, checkpoint: Folder) -> DataStreamWriter:
        folder, writer = checkpoint_at(checkpoint)
        # Spark Connect pickles the function, and a session cannot go with it.
        store, definition = self.store, self.definition

        def add(batch: DataFrame, number: int) -> None:
            if not Partials(batch.sparkSession, store, definition).append(batch, writer, number):
                # The steps before this one commit their state only if the batch is read.
                batch.write.format("noop").mode("overwrite").save()

        return rows.writeStream.foreachBatch(add).option("checkpointLocation", folder)

    def take_over(self, history: Partials) -> bool:
        groups = self._reduced(history._read_as(self.definition))
        writer = f"history {history.store.read()['name']}"
        return self.store.append(writer, 0, partial(self._write, groups))

    def compact(self, keep: Length) -> None:
        seconds = Axis("timestamp").length(keep, "keep", may_be_zero=True) / 1e6
        if len(parts := self.store.read()["parts"]) > 1:
            with explaining_failures():
                groups = self._reduced(self._read(parts))
            self.store.replace(parts, partial(self._write, groups))
        self.store.sweep(seconds)

    def view(self, coarse: Definition | None = None) -> Node:
        """The windows of this archive, or of a definition that its partials can serve."""
        shown = coarse or self.definition
        rows = self._read_as(coarse) if coarse else self._read(self.store.read()["parts"])
        node, layout, grid = Node(rows, shown.axis, {}, shown.keys), shown.layout, shown.grid
        windows = panes.into_windows(node, rows, layout, grid, not shown.has_lifetimes)
        return panes.finished(node, windows, layout, grid.size)

    def _read(self, parts: Sequence[str]) -> DataFrame:
        fields = [StructField(*each) for each in self.definition.stored_types.items()]
        return read_rows(self.spark, self.store, parts, StructType(fields))

    def _read_as(self, new: Definition) -> DataFrame:
        sources = self.definition.sources_for(new)
        return self._read(self.store.read()["parts"]).select(
            *columns(new.keys),
            *(floor(sf.col(edge), new.grid.pane).alias(edge) for edge in (FIRST, LAST)),
            *(sf.col(old).alias(name) for name, old in sources.items()),
        )

    def _reduced(self, rows: DataFrame) -> DataFrame:
        own = self.definition
        return rows.groupBy(*columns([*own.keys, FIRST, LAST])).agg(*own.layout.reduced())

    @explaining_failures()
    def _write(self, groups: DataFrame, folder: Location) -> None:
        stored = columns(self.definition.stored_types)
        write_rows(merged(groups, self.definition.layout).select(stored), folder)
