"""Finds the columns of a live input: those that `spectre run` would find in a file of a sample."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import replace
from itertools import chain, takewhile

import pyarrow as pa

from spectre.engine.rules.compiled import CompiledRules
from spectre.errors import DataError, QueryError
from spectre.files.columns import Column
from spectre.files.fitting import fit, ordered_columns
from spectre.files.formats.base import InputFile
from spectre.files.formats.text import json_origin
from spectre.files.live.column import EMPTY, NESTED, RAW, TEXT, LiveColumn
from spectre.files.needs import name_key
from spectre.files.places import LineError
from spectre.files.queries import Queries, plans_of
from spectre.files.readings import AMBIGUOUS
from spectre.files.source import Source
from spectre.files.text.json_lines import Item, to_cells
from spectre.files.text.reader import Setup
from spectre.files.values.numbers import NUMBERS, TRUTH_VALUES
from spectre.files.values.text import Origin, as_values, matches
from spectre.language.diagnostics import listed, suggestion
from spectre.older import add_note, true_count

SAMPLE_RECORDS = 1000
_MOST_TRIALS = 20

Place = Callable[[int], tuple[str, int]]
"""The input and the line of a record of the sample."""


def find_columns(
    query: Queries,
    setup: Setup,
    items: list[Item],
    delimiter: str | None,
    place: Place,
    known: Sequence[LiveColumn] = (),
) -> list[LiveColumn]:
    """The `known` columns keep their types. A bad value must not decide one, so it is left out."""
    rows = dict(enumerate(_spelled_alike(items, known)))
    keys = {name_key(column.name) for column in known}
    types = {name: one for name, one in setup.options.types.items() if name_key(name) not in keys}
    setup = replace(setup, options=replace(setup.options, types=types))
    failures: list[Exception] = []
    while rows:
        sample, notes = _Sample(rows, delimiter, place, setup, known), list[str]()
        try:
            source, names = fit(Source.of([], [sample], setup), query, notes.append)
        except (DataError, QueryError) as error:
            if isinstance(error, QueryError) and not delimiter:
                add_note(error, "--type NAME=TYPE declares a field that the first lines lack.")
            cause = error if isinstance(error, DataError) else error.__cause__
            if not isinstance(cause, DataError) or not cause.row or AMBIGUOUS in cause.message:
                raise (failures[0] if failures and not cause else error) from None
            failures.append(error)
            kept = list(rows.items())
            after = kept[cause.row :] if len(failures) <= _MOST_TRIALS else []
            rows = dict(kept[: cause.row - 1] + after)
            continue
        # Digits of one width sort as numbers do, but only zeros in front promise to keep it.
        ordered = ordered_columns(plans_of(query, source.schema))
        widths = {
            x: sample.code_width(source.columns[x])
            for x in ordered
            if source.columns[x].sorts_alike
        }
        source = source.with_types({x: NUMBERS.name for x, width in widths.items() if not width})
        if isinstance(query, CompiledRules):  # These are kept for rules that are yet to come.
            declared = set(map(name_key, types))
            names = [x for x in source.columns if x in names or name_key(x) in declared]
        names = _with_kept(names, source, setup.kept, keys)
        for note in notes:
            setup.note(note)
        counter = LiveColumn(source.schema.names[0], pa.string(), RAW)  # Events need some column.
        return [sample.live(x, source.columns[x], widths.get(x)) for x in names] or [counter]
    raise failures[0]


def _with_kept(
    names: list[str], source: Source, kept: Sequence[str], known: Container[str]
) -> list[str]:
    spelled = {name_key(name): name for name in source.columns}
    for name in (each for each in kept if name_key(each) not in known):
        if name_key(name) not in spelled:
            have = f"the columns are {listed(list(source.columns))}"
            raise DataError(
                f"there is no column {name!r}; {have}{suggestion(name, source.columns)}"
            )
        source.check([spelled[name_key(name)]])
    wanted = set(map(name_key, kept))
    return [*names, *(x for key, x in spelled.items() if key in wanted and x not in names)]


class _Sample(InputFile):
    def __init__(
        self,
        rows: dict[int, Item],
        delimiter: str | None,
        place: Place,
        setup: Setup,
        known: Sequence[LiveColumn],
    ) -> None:
        self.name, self.delimiter = place(0)[0], delimiter
        self._rows, self._place = rows, place
        names = dict.fromkeys(chain.from_iterable(rows.values()))
        self._keys = [*map(name_key, names)]
        if not delimiter:  # A field may first come later.
            names |= {x: None for x in setup.options.types if name_key(x) not in self._keys}
        wanted = [name for name in names if delimiter or setup.needs.wants(name)]
        cells, self._mixed = to_cells(list(rows.values()), wanted)
        self._known = {column.name: pa.nulls(len(rows), column.type) for column in known}
        arrays = dict.fromkeys(names, pa.nulls(len(rows)))
        arrays |= dict(zip(wanted, cells.columns, strict=True)) | self._known
        self._cells = pa.table(arrays)
        self.schema = self._cells.schema
        if not arrays:
            raise self.error("this object has no field", 1, None)

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        yield from self._cells.select(columns).to_batches()

    def origin(self, column: str) -> Origin:
        if column in self._known:
            return Origin.TYPED
        type_ = None if column in self._mixed else self.schema.field(column).type
        return Origin.BARE if self.delimiter and type_ == pa.string() else json_origin(type_)

    def error(self, message: str, row: int, column: str | None) -> DataError:
        return LineError(message, *self._place(list(self._rows)[row - 1]), column, row)

    def code_width(self, column: Column) -> int | None:
        values = as_values(self._cells[column.stored_names[self]].combine_chunks()).drop_null()
        return len(values[0].as_py()) if true_count(matches(values, r"^0\d")) else None

    def live(self, name: str, column: Column, width: int | None) -> LiveColumn:
        reading, stored, type_ = column.readings[self], column.stored_names[self], column.type
        is_exact = self._keys.count(name_key(name)) > 1
        found = LiveColumn(name, type_, EMPTY, (), reading.asked, is_exact, width)
        if reading.family:
            return replace(found, family=reading.family.name, styles=tuple(reading.styles))
        if type_ == pa.string() and not reading.asked and self._begins_with_fractions(stored):
            return replace(found, type=pa.float64(), family=NUMBERS.name, styles=(".",))
        if type_ == pa.string():
            return replace(found, family=RAW if reading.asked == RAW else TEXT)
        if reading.parse or type_ == pa.null():
            return found
        if type_ == pa.bool_():
            return replace(found, family=TRUTH_VALUES.name, styles=("",))
        if pa.types.is_nested(type_):
            return replace(found, family=NESTED)
        return replace(found, family=NUMBERS.name, styles=(".",))

    def _begins_with_fractions(self, name: str) -> bool:
        """Read one at a time, these would have made it a double, and the rest would not fit."""
        values = (item.get(name) for item in self._rows.values())
        first = takewhile(lambda value: type(value) in (int, float, type(None)), values)
        return any(isinstance(value, float) for value in first)


def _spelled_alike(items: list[Item], known: Sequence[LiveColumn]) -> Iterator[Item]:
    """A column keeps the name that its first record gave it, as it does among files."""
    names = {name_key(column.name): column.name for column in known}
    spellings: dict[tuple[str, ...], list[str]] = {}
    for item in items:
        if (own := tuple(item)) not in spellings:
            usual = [names.setdefault(name_key(name), name) for name in own]
            spellings[own] = usual if len(set(usual)) == len(own) else list(own)
        yield dict(zip(spellings[own], item.values(), strict=True))
