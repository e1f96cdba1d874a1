"""What an archive holds, as its stored definition says, and the Parquet of its partials."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import BinaryType, LongType, StructField, StructType

from spectre.errors import QueryError
from spectre.flow.aggregates import Aggregate
from spectre.flow.axis import Axis
from spectre.flow.columns import columns, data_type
from spectre.flow.folding import merged
from spectre.flow.layout import Layout
from spectre.flow.monoids import Monoid
from spectre.flow.panes import FIRST, LAST
from spectre.flow.windows import Hopping


@dataclass(frozen=True)
class Shelf:
    axis: Axis
    keys: tuple[str, ...]
    grid: Hopping
    layout: Layout
    has_lifetimes: bool

    def definition(self) -> dict[str, Any]:
        aggregates: list[list[str | None]] = []
        read = list(self.keys)
        for name, each in self.layout.aggregates.items():
            if isinstance(each, Monoid):
                aggregates.append([name, "monoid", data_type(each.type).simpleString()])
            else:
                aggregates.append([name, each._function, each._column])
                read += [each._column] if each._column else []
        fields = [StructField(x, self.layout.source[x].dataType) for x in dict.fromkeys(read)]
        return {
            "times": self.axis.type,
            "keys": list(self.keys),
            "windows": [self.grid.size, self.grid.hop],
            "aggregates": aggregates,
            "types": StructType(fields).toNullable().jsonValue(),
            "lifetimes": self.has_lifetimes,
            "retractions": self.layout.has_changes,
        }

    @classmethod
    def defined(cls, stored: Mapping[str, Any], monoids: Mapping[str, Monoid]) -> Shelf:
        needed = [name for name, function, _ in stored["aggregates"] if function == "monoid"]
        if set(needed) != set(monoids):
            raise QueryError(f"pass the archive's monoids by name: {', '.join(needed) or 'none'}")
        aggregates: dict[str, Aggregate | Monoid] = {
            name: replace(monoids[name], columns=None)
            if name in needed
            else Aggregate(function, column)
            for name, function, column in stored["aggregates"]
        }
        layout = Layout.of(aggregates, StructType.fromJson(stored["types"]), stored["retractions"])
        axis, grid = Axis(stored["times"]), Hopping(*stored["windows"])
        return cls(axis, tuple(stored["keys"]), grid, layout, stored["lifetimes"])

    def read(self, spark: SparkSession, folders: Sequence[Path]) -> DataFrame:
        """The keys, FIRST, LAST and the parts. On disk, the columns are only numbered."""
        types = {name: self.layout.source[name].dataType for name in self.keys}
        types |= {FIRST: LongType(), LAST: LongType()}
        for name, part in self.layout.parts.items():
            types[name] = part.type if isinstance(part.reduce, str) else BinaryType()
        schema = StructType([StructField(f"c{i}", x) for i, x in enumerate(types.values())])
        if not folders:
            return spark.createDataFrame([], schema).toDF(*types)
        patterns = [re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", f"file:{each}") for each in folders]
        return spark.read.schema(schema).parquet(*patterns).toDF(*types)

    def write(self, groups: DataFrame, folder: Path) -> None:
        stored = columns([*self.keys, FIRST, LAST, *self.layout.parts])
        rows = merged(groups, self.layout).select(stored)
        rows.toDF(*(f"c{i}" for i in range(len(stored)))).write.parquet(f"file:{folder}")

    def reduced(self, partials: DataFrame) -> DataFrame:
        return partials.groupBy(*columns([*self.keys, FIRST, LAST])).agg(*self.layout.reduced())
