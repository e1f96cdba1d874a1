"""One column of a live input: its type, and how its values are spelled.

Whether a value fits never depends on the values beside it, which are an accident of timing.
"""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from spectre.files.needs import name_key
from spectre.files.readings import customs, describe_doubt, narrowed
from spectre.files.text.json_lines import EXACT_FLOATS, narrowest, to_text
from spectre.files.text.records import Records
from spectre.files.values.numbers import NUMBERS, has_long_integers, has_signs_or_zeros
from spectre.files.values.survey import first_difference
from spectre.files.values.text import Origin, as_text, as_values
from spectre.files.values.type_names import family_named
from spectre.files.values.widening import common_type
from spectre.older import true_count

EMPTY, TEXT, RAW, NESTED = "empty", "text", "raw", "nested"
_MISFITS = (ValueError, TypeError, OverflowError, NotImplementedError)


class AmbiguousError(Exception):
    """A value can be read in two ways, and a later one may tell which is meant."""


@dataclass(frozen=True)
class LiveColumn:
    name: str
    type: pa.DataType
    family: str
    """One of the four above, or the name of a `Family`."""
    styles: tuple[str, ...] = ()
    """Those that fit every value so far."""
    asked: str | None = None
    """The name of the type, if the user or the query asked for one."""
    is_exact: bool = False
    """Another column has a name like this one, so no other spelling stands for it."""
    width: int | None = None
    """Of codes such as 007 that are ordered as text, which is right only at one width."""

    def values_of(self, records: Records) -> pa.ChunkedArray | None:
        """If the parser has already given them this column's type, they need no detour as text."""
        found = self._names_in(records)
        cells = records.cells[found[0]] if len(found) == 1 and not records.delimiter else None
        if cells is None or cells.type == pa.string():
            return None
        if self.family == NUMBERS.name and self.styles == (".",) and self.type == pa.float64():
            with suppress(*_MISFITS):  # Adding makes -0.0 the 0 that its text would be.
                is_number = cells.type in (pa.int64(), pa.float64())
                return pc.add(cells.cast(self.type), 0.0) if is_number else None
        is_plain = self.type in (pa.int64(), pa.bool_()) or found[0] in records.added
        return cells if is_plain and cells.type == self.type else None

    def _names_in(self, records: Records) -> list[str]:
        names = records.cells.column_names
        found = [self.name] if self.name in names else []
        if not (self.is_exact or (found and records.delimiter)):
            key = name_key(self.name)
            found += [name for name in names if name != self.name and name_key(name) == key]
        return found

    def cells_of(self, records: Records) -> pa.Array | None:
        """As text. `None` if there is no such column."""
        found = self._names_in(records)
        if not found:
            return None
        cells = reduce(pc.coalesce, (_as_text(records.cells[x].combine_chunks()) for x in found))
        if self.family == RAW:
            return cells
        if self.family == TEXT:
            return as_text(cells, Origin.BARE if records.delimiter else Origin.QUOTED)
        return cells if self.family == EMPTY and not records.delimiter else as_values(cells)

    def read(self, cells: pa.Array, start: int = 0) -> Iterator[tuple[int, pa.Array | None]]:
        """Runs of values, in order, each with its first row. `None` is one that does not fit."""
        try:
            values = self._convert(cells)
        except _MISFITS:
            values = None
        if values is not None or len(cells) == 1:
            yield start, values
        else:
            half = len(cells) // 2
            yield from self.read(cells[:half], start)
            yield from self.read(cells[half:], start + half)

    def alternatives(
        self, cell: pa.Array, delimiter: str | None, proven: set[str]
    ) -> Iterator[LiveColumn]:
        """What it could become to take this one value. Other columns have `proven` some options."""
        if self.family == TEXT:
            return
        if self.family == NESTED:
            with suppress(*_MISFITS):
                wider = common_type([self.type, pa.array([json.loads(cell[0].as_py())]).type])
                if wider:
                    pa.nulls(1, self.type).cast(wider)  # As the events that are held must be.
                    yield replace(self, type=wider)
            return
        parsed = self._parse(cell, self.styles)
        if not _agree(parsed.values()):
            text, family = cell[0].as_py(), family_named(self.family)
            # The values before it had no point, or the style would be known.
            custom = customs(text, delimiter, may_group_by_points=text.endswith("0"))
            parsed = self._parse(cell, narrowed(family, list(parsed), [proven, custom]))
            if not _agree(parsed.values()):
                raise AmbiguousError(describe_doubt(text, family, parsed))
        found = [values.type for values in parsed.values()]
        type_ = common_type([self.type, *found]) if found else None
        if type_ and not self._loses_text(cell):
            yield replace(self, type=type_, styles=tuple(parsed))
            if self.type == pa.int64():  # It may be 12.0.
                yield replace(self, family="integer", styles=tuple(parsed))
        # A JSON field of fractions holds measurements. Anything else may be a code.
        if self.asked is None and (delimiter or self.type != pa.float64()):
            yield replace(self, type=pa.string(), family=TEXT, styles=())
        if type_ and self._loses_text(cell):
            yield replace(self, asked=NUMBERS.name)

    def _convert(self, cells: pa.Array) -> pa.Array:
        if cells.null_count == len(cells):
            return pa.nulls(len(cells), self.type)
        if self.width and true_count(pc.not_equal(pc.utf8_length(cells), self.width)):
            raise ValueError("another width")
        if self.family in (TEXT, RAW):
            return cells
        if self.family == NESTED:
            texts = cells.to_pylist()
            return pa.array([x and json.loads(x, parse_float=narrowest) for x in texts], self.type)
        if self.family == EMPTY:
            raise ValueError("the first value")
        parsed = list(self._parse(cells, self.styles).values())
        if len(parsed) < len(self.styles) or not _agree(parsed) or self._loses_text(cells):
            raise ValueError("another spelling")
        if common_type([self.type, parsed[0].type]) != self.type:
            raise ValueError("a wider type")
        return parsed[0].cast(self.type, safe=self.type != pa.float64())

    def _parse(self, cells: pa.Array, styles: Collection[str]) -> dict[str, pa.Array]:
        parsed = {}
        for style in styles:
            with suppress(ValueError):
                parsed[style] = family_named(self.family).parse(cells, style)
        return parsed

    def _loses_text(self, cells: pa.Array) -> bool:
        if self.family != NUMBERS.name or self.asked:
            return False
        return has_signs_or_zeros(cells) or (self.type == pa.float64() and has_long_integers(cells))


def _agree(readings: Collection[pa.Array]) -> bool:
    first, *others = readings or [None]
    return all(first_difference(first, other) < 0 for other in others)


def _as_text(cells: pa.Array) -> pa.Array:
    """A JSON value has one spelling here, whatever type its block gave it."""
    if pa.types.is_nested(cells.type):
        return to_text(cells.to_pylist())
    if cells.type != pa.float64():
        return cells.cast(pa.string())
    is_whole = pc.and_(pc.equal(pc.floor(cells), cells), pc.less(pc.abs(cells), EXACT_FLOATS))
    whole = pc.if_else(is_whole, cells, None).cast(pa.int64()).cast(pa.string())
    return pc.coalesce(whole, pc.if_else(is_whole, None, cells).cast(pa.string()))
