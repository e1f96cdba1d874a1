"""What an archive holds, as its stored definition says, and what else its partials can serve."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from pyspark.sql.types import BinaryType, DataType, LongType, StructField, StructType

from spectre.errors import QueryError
from spectre.flow.aggregate.aggregates import Aggregate, spelled
from spectre.flow.aggregate.layout import ROWS, Layout
from spectre.flow.aggregate.monoids import Monoid
from spectre.flow.aggregate.windows import Grid, Hopping
from spectre.flow.runtime.axis import Axis
from spectre.flow.runtime.checks import data_type
from spectre.flow.runtime.columns import FIRST, LAST
from spectre.spark.versions import nullable

_REUSABLE = {("sum", "count"), ("sum", "sum"), ("min", "min"), ("max", "max")}
"""A function over the view, and that of the column it reads."""


@dataclass(frozen=True)
class Definition:
    axis: Axis
    keys: tuple[str, ...]
    grid: Hopping
    layout: Layout
    has_lifetimes: bool

    def as_json(self) -> dict[str, Any]:
        aggregates: list[list[str | None]] = []
        read = list(self.keys)
        for name, each in self.layout.aggregates.items():
            if isinstance(each, Monoid):
                aggregates.append([name, "monoid", data_type(each.type).simpleString()])
            else:
                function, column = spelled(each)
                aggregates.append([name, function, column])
                read += [column] if column else []
        fields = [StructField(x, self.layout.source[x].dataType) for x in dict.fromkeys(read)]
        return {
            "times": self.axis.type,
            "keys": list(self.keys),
            "windows": [self.grid.size, self.grid.hop],
            "aggregates": aggregates,
            "types": nullable(StructType(fields)).jsonValue(),
            "lifetimes": self.has_lifetimes,
            "retractions": self.layout.has_changes,
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any], monoids: Mapping[str, Monoid]) -> Definition:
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

    @property
    def stored_types(self) -> dict[str, DataType]:
        types = {name: self.layout.source[name].dataType for name in self.keys}
        types |= {FIRST: LongType(), LAST: LongType()}
        for name, part in self.layout.parts.items():
            types[name] = part.type if isinstance(part.reduce, str) else BinaryType()
        return types

    def sources_for(self, new: Definition) -> dict[str, str]:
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
        ours, theirs = self.as_json(), new.as_json()
        if any(field not in ours["types"]["fields"] for field in theirs["types"]["fields"]):
            raise QueryError("the history lacks a column that is needed, or has another type in it")
        found = {ROWS: ROWS} if new.layout.has_changes else {}
        for name, *what in theirs["aggregates"]:
            alike = [x for x, *y in ours["aggregates"] if y == what]
            if not (alike := [x for x in alike if what[0] != "monoid" or x == name]):
                raise QueryError(f"the history has no aggregate like {name}")
            found |= zip(new.layout.names_of(name), self.layout.names_of(alike[0]), strict=True)
        return found

    def rolled_up(
        self, grid: Grid, keys: tuple[str, ...], outer: Mapping[str, object]
    ) -> Definition | None:
        """Aggregates of the rows that equal `outer` of the view, if there are such for all."""
        if self.has_lifetimes or self.layout.has_changes or self.grid.size != self.grid.hop:
            return None
        if type(grid) is not Hopping or grid.pane % self.grid.size or set(keys) - set(self.keys):
            return None
        found = {}
        for name, each in outer.items():
            function, column = spelled(each) if isinstance(each, Aggregate) else ("", None)
            inner = self.layout.aggregates.get(column or "")
            if not isinstance(inner, Aggregate) or (function, spelled(inner)[0]) not in _REUSABLE:
                return None
            found[name] = inner
        layout = Layout.of(found, self.layout.source, has_changes=False)
        return replace(self, keys=keys, grid=grid, layout=layout)
