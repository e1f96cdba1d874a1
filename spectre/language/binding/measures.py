"""The names of measures, by which later measures and HAVING can use their values."""

from __future__ import annotations

from dataclasses import dataclass, field

from spectre.language.binding.columns import Names
from spectre.language.diagnostics import Mistake
from spectre.language.expressions import MatchNumber, PeriodNumber, parts_of
from spectre.language.syntax import Name, Named, Query
from spectre.language.types import Typed


@dataclass(frozen=True, eq=False)
class Measures:
    values: dict[str, Typed] = field(default_factory=dict)
    """Those that are in sight."""
    in_having: bool = False

    def find(self, name: Name, query: Query, *, is_moved: bool) -> Typed | None:
        """For a name that is no column. `is_moved`: it stands inside navigation or an aggregate."""
        names = Names(list(self.values), "measure")
        if name in names and not is_moved:
            value = self.values[names.names[names.index(name)]]
            numbers = (isinstance(x, MatchNumber | PeriodNumber) for x in parts_of(value.expr))
            if self.in_having and any(numbers):
                message = f"HAVING cannot use {name.text}, which numbers the match"
                raise Mistake(f"{message}; filter the result by it instead", name.start)
            return value
        keys = [key.name for key in query.partition_by if isinstance(key, Named)]
        for given in (*keys, *(given for given, _ in query.measures)):
            # In `MEASURES x AS x`, it is the column that is missing.
            if given.text.casefold() == name.text.casefold() and not _defines(query, given, name):
                where = "later measures and HAVING, outside navigation and aggregates"
                message = f"{name.text} is a column of the result, known only to {where}"
                raise Mistake(f"{message}; write its expression here", name.start)
        return None


def _defines(query: Query, given: Name, use: Name) -> bool:
    keys = [(key.name, key) for key in query.partition_by if isinstance(key, Named)]
    return any(
        x is given and node.start <= use.start < node.end for x, node in (*keys, *query.measures)
    )
