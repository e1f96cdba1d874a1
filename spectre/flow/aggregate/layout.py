"""The aggregates of one step, as columns of partials that only Spark's own functions touch."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from pyspark.sql import Column
from pyspark.sql import functions as sf
from pyspark.sql.types import DataType, LongType, StructType

from spectre.errors import QueryError
from spectre.flow.aggregate.aggregates import COUNT, Aggregate, Part, Recipe, recipe
from spectre.flow.aggregate.monoids import Algebra, Monoid
from spectre.flow.runtime.checks import check_known
from spectre.flow.runtime.columns import CHANGE, HIDDEN, column, columns

ROWS = HIDDEN + "rows"
"""With retractions, the rows that are left."""
_REDUCERS = {"sum": sf.sum, "min": sf.min, "max": sf.max}


@dataclass(frozen=True)
class Layout:
    aggregates: Mapping[str, Aggregate | Monoid]
    source: StructType
    has_changes: bool
    recipes: Mapping[str, Recipe]

    @classmethod
    def of(
        cls, aggregates: Mapping[str, Aggregate | Monoid], source: StructType, has_changes: bool
    ) -> Layout:
        recipes = {}
        for name, aggregate in aggregates.items():
            read: DataType = LongType()
            if isinstance(aggregate, Monoid):
                check_known(aggregate.columns or (), source.names)
            elif not isinstance(aggregate, Aggregate):
                raise QueryError(f"{name} must be an aggregate or a Monoid, not {aggregate!r}")
            elif aggregate._column is not None or aggregate._function != "count":
                check_known([aggregate._column], source.names)
                read = source[str(aggregate._column)].dataType
            recipes[name] = recipe(aggregate, read, has_changes)
        return cls(aggregates, source, has_changes, recipes)

    def names_of(self, aggregate: str) -> list[str]:
        number = list(self.recipes).index(aggregate)
        return [f"{HIDDEN}{number}_{i}" for i in range(len(self.recipes[aggregate].parts))]

    @property
    def parts(self) -> dict[str, Part]:
        found = {ROWS: COUNT} if self.has_changes else {}
        for name, each in self.recipes.items():
            found |= dict(zip(self.names_of(name), each.parts, strict=True))
        return found

    @property
    def algebras(self) -> dict[str, tuple[Algebra, DataType]]:
        return {
            name: (part.reduce, part.type)
            for name, part in self.parts.items()
            if not isinstance(part.reduce, str)
        }

    def lifted(self) -> list[Column]:
        """Of each row: its own partial, or what an algebra folds."""
        sign = sf.col(CHANGE) if self.has_changes else sf.lit(1).cast("long")
        found = [sign.alias(ROWS)] if self.has_changes else []
        for name, aggregate in self.aggregates.items():
            if isinstance(aggregate, Monoid):
                value = sf.struct(*columns(aggregate.columns or self.source.names))
            else:
                value = sf.lit(1) if aggregate._column is None else column(aggregate._column)
            parts = zip(self.names_of(name), self.recipes[name].parts, strict=True)
            found += [part.lift(value, sign).alias(alias) for alias, part in parts]
        return found

    def reducer(self, part: str) -> Callable[[Column], Column]:
        """An algebra's partials are only gathered."""
        reduce = self.parts[part].reduce
        return _REDUCERS[reduce] if isinstance(reduce, str) else sf.collect_list

    def reduced(self) -> list[Column]:
        return [self.reducer(part)(sf.col(part)).alias(part) for part in self.parts]

    def final(self, aggregate: str) -> Column:
        return self.recipes[aggregate].final(*columns(self.names_of(aggregate))).alias(aggregate)
