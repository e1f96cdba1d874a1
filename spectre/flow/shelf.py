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
from spectre.flow.columns import FIRST, LAST, columns, data_type
from spectre.flow.folding import merged
from spectre.flow.layout import ROWS, Layout
from spectre.flow.monoids import Monoid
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

    def sources_for(self, new: Shelf) -> dict[str, str]:
        """For each part of `new`, the part of this that holds its history."""
        for fault, holds in {
            "times of another type": new.axis == self.axis,
            f"no other keys than {self.keys}": set(new.keys) <= set(self.keys),
            "panes that do not divide the new ones": new.grid.pane % self.grid.pane == 0,
            "lifetimes": new.has_lifetimes or not self.has_lifetimes,
            "another setting of change=": new.layout.has_changes == self.layout.has_changes,
        }.items():
            if not holds:
                raise QueryError(f"the history has {fault}")
        ours, theirs = self.definition(), new.definition()
        if any(field not in ours["types"]["fields"] for field in theirs["types"]["fields"]):
            raise QueryError("the history lacks a column that is needed, or has another type in it")
        found = {ROWS: ROWS} if new.layout.has_changes else {}
        for name, *what in theirs["aggregates"]:
            alike = [x for x, *y in ours["aggregates"] if y == what]
            if not (alike := [x for x in alike if what[0] != "monoid" or x == name]):
                raise QueryError(f"the history has no aggregate like {name}")
            found |= zip(new.layout.names_of(name), self.layout.names_of(alike[0]), strict=True)
        return found

    def reusable(self, grid: object, outer: Mapping[str, object]) -> dict[str, Aggregate] | None:
        """Aggregates of the rows that equal `outer` of the view, if there are such for all."""
        if self.has_lifetimes or self.layout.has_changes or self.grid.size != self.grid.hop:
            return None
        if type(grid) is not Hopping or grid.pane % self.grid.size:
            return None
        found = {}
        for name, each in outer.items():
            if not isinstance(each, Aggregate):
                return None
            inner = self.layout.aggregates.get(each._column or "")
            if not isinstance(inner, Aggregate) or (each._function, inner._function) not in _LEGAL:
                return None
            found[name] = inner
        return found


_LEGAL = {("sum", "count"), ("sum", "sum"), ("min", "min"), ("max", "max")}
