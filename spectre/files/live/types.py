"""Turns the records of a live input into events, and widens types as far as the query allows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spectre.errors import DataError, QueryError
from spectre.files.fitting import ordered_columns
from spectre.files.live.column import EMPTY, TEXT, AmbiguousError, LiveColumn
from spectre.files.live.rows import Rows
from spectre.files.live.sample import SAMPLE_RECORDS, find_columns
from spectre.files.live.specimens import Specimens
from spectre.files.needs import name_key, parts_of
from spectre.files.places import excerpt
from spectre.files.queries import Queries, plans_of
from spectre.files.readings import AMBIGUOUS, narrowed, style_options
from spectre.files.text.reader import Setup
from spectre.files.values.type_names import family_named
from spectre.language import Plan
from spectre.language.expressions import Input
from spectre.stream.clock import has_clock


class Typed(NamedTuple):
    events: pa.Table
    """One for each record before the first that waits."""
    misfits: dict[int, str]
    """The rows that are no events after all, with the reasons."""


class LiveTypes:
    def __init__(self, query: Queries, setup: Setup, columns: list[LiveColumn]) -> None:
        self._query, self._setup = query, setup
        self.columns = columns
        self._refused: set[LiveColumn] = set()

    @classmethod
    def of(cls, query: Queries, setup: Setup, first: Rows) -> LiveTypes:
        return cls(query, setup, _find_columns(query, setup, first, []))

    def for_rules(self, rules: Queries, specimens: Specimens) -> LiveTypes:
        """The same columns, and after them those that only these rules read. Raises if none fit."""
        items, known = specimens.items(), self.columns
        found = find_columns(
            rules, self._setup, items, specimens.delimiter, lambda row: ("a sample", row + 1), known
        )
        keys = {name_key(column.name) for column in known}
        added = [column for column in found if name_key(column.name) not in keys]
        types = LiveTypes(rules, self._setup, known + added)
        plans_of(rules, types.schema)
        return types

    @property
    def schema(self) -> pa.Schema:
        return pa.schema((column.name, column.type) for column in self.columns)

    def read(self, rows: Rows, is_last: bool) -> Typed:
        """An ambiguous value waits, with all after it, for one that tells how it is meant."""
        arrays, misfits = {}, dict[int, str]()
        # A record that fails where the query is strict must not turn another column into text.
        order = sorted(enumerate(self.columns), key=lambda x: x[1].name not in self._ordered)
        for at, column in order:
            while (read := self._read_column(at, rows, misfits)) is None:
                pass
            arrays[column.name], own = read
            misfits |= own
        doubts = (row for row, reason in misfits.items() if AMBIGUOUS in reason and not is_last)
        end = min((row for row in doubts if len(rows) - row < SAMPLE_RECORDS), default=len(rows))
        events = pa.table(arrays, schema=self.schema)[:end]
        return Typed(events, {row: reason for row, reason in misfits.items() if row < end})

    def save(self) -> dict[str, Any]:
        columns = [{k: v for k, v in vars(one).items() if k != "type"} for one in self.columns]
        return {"schema": self.schema.serialize().to_pybytes().hex(), "columns": columns}

    @classmethod
    def load(cls, query: Queries, setup: Setup, saved: dict[str, Any]) -> LiveTypes:
        """Nothing is inferred. An option can settle a style that is open, but change no type."""
        schema = pa.ipc.read_schema(pa.py_buffer(bytes.fromhex(saved["schema"])))
        declared = {name_key(name): type_ for name, type_ in setup.options.types.items()}
        columns = []
        for type_, fields in zip(schema.types, saved["columns"], strict=True):
            column = LiveColumn(type=type_, **fields)
            asked = declared.get(name_key(column.name))
            if column.family != EMPTY and asked not in (None, column.asked, column.family):
                message = f"it was taken with this as {type_}, and --type cannot change that"
                raise DataError(message, column=column.name)
            given = [style_options(setup.options)]
            styles = column.styles and narrowed(family_named(column.family), column.styles, given)
            columns.append(replace(column, styles=tuple(styles), asked=asked or column.asked))
        known = {name_key(column.name) for column in columns}
        columns += [LiveColumn(x, pa.null(), EMPTY) for x in setup.kept if name_key(x) not in known]
        return cls(query, setup, columns)

    @cached_property
    def _ordered(self) -> set[str]:
        return ordered_columns(plans_of(self._query, self.schema))

    def _read_column(
        self, at: int, rows: Rows, lost: dict[int, str]
    ) -> tuple[pa.ChunkedArray, dict[int, str]] | None:
        """`None` if the column has changed, and must be read again."""
        column = self.columns[at]
        ready = list(takewhile(lambda x: x is not None, map(column.values_of, rows.parts)))
        if len(ready) == len(rows.parts):
            chunks = [chunk for each in ready for chunk in each.chunks]  # type: ignore[union-attr]
            return pa.chunked_array(chunks, column.type).combine_chunks(), {}
        cells = pa.concat_arrays(self._cells(column, rows))
        if lost:
            cells = pc.if_else(np.isin(np.arange(len(cells)), list(lost)), None, cells)
        runs, misfits = [], {}
        for row, values in column.read(cells):
            if values is None:
                try:
                    for other in self._alternatives(column, cells[row : row + 1], rows, row):
                        if other != column and self._allows(at, other):
                            self.columns[at] = other
                            return None
                    shown = excerpt(cells[row].as_py())
                    wanted = f"codes of {column.width} digits" if column.width else column.type
                    reason = f"{shown} does not fit {wanted} (see --type)"
                except AmbiguousError as doubt:
                    reason = str(doubt)
                misfits[row] = f"column {column.name!r}: {reason}"
            runs.append(pa.nulls(1, column.type) if values is None else values)
        return pa.chunked_array(runs, column.type).combine_chunks(), misfits

    def _cells(self, column: LiveColumn, rows: Rows) -> Iterator[pa.Array]:
        for part in rows.parts:
            cells = column.cells_of(part)
            if cells is None and part.delimiter:
                absence = f"there is no column {column.name!r}, so it is NULL in these rows"
                self._setup.note(f"{part.source}: {absence}")
            yield pa.nulls(len(part), pa.string()) if cells is None else cells

    def _alternatives(
        self, column: LiveColumn, cell: pa.Array, rows: Rows, row: int
    ) -> Iterator[LiveColumn]:
        if column.family != EMPTY:
            settled = (one for one in self.columns if len(one.styles) == 1)
            proven = {family_named(one.family).styles[one.styles[0]] for one in settled}
            yield from column.alternatives(cell, rows.find(row)[0].delimiter, proven)
            return
        known = [one for one in self.columns if one is not column]
        try:
            found = _find_columns(self._query, self._setup, rows[row:], known)
        except (DataError, QueryError) as error:
            if AMBIGUOUS in error.message:
                raise AmbiguousError(error.message) from None
            return
        for one in found:
            if name_key(one.name) == name_key(column.name) and one.family != EMPTY:
                yield replace(one, name=column.name)

    def _allows(self, at: int, other: LiveColumn) -> bool:
        """The query must still bind, and its clock keep the type in which it counts time."""
        column = self.columns[at]
        if other.type == column.type or other in self._refused:
            return other not in self._refused
        self._refused.add(other)
        try:
            plans = plans_of(self._query, self.schema.set(at, pa.field(other.name, other.type)))
        except QueryError:
            return False
        if other.family == TEXT and column.family != EMPTY and not _may_become_text(column, plans):
            return False
        plans += plans_of(self._query, self.schema)
        if any(has_clock(x) and other.name in x.order_by[0].input.columns for x in plans):
            return False
        self._refused.clear()
        return True


def _may_become_text(column: LiveColumn, plans: list[Plan]) -> bool:
    """Text has another order. Of the values that are held, only integers keep their spelling."""
    if column.name in ordered_columns(plans):
        return False
    matching = tuple(replace(plan, outputs=()) for plan in plans)
    inputs = (part for part in parts_of(matching) if isinstance(part, Input))
    return column.type == pa.int64() or not any(column.name in one.columns for one in inputs)


def _find_columns(
    query: Queries, setup: Setup, rows: Rows, known: list[LiveColumn]
) -> list[LiveColumn]:
    """From the first records, as far as they are of one format."""
    delimiter = rows.parts[0].delimiter
    sample = Rows(x for x in rows[:SAMPLE_RECORDS].parts if bool(x.delimiter) == bool(delimiter))
    items = sample.items()
    return find_columns(query, setup, items, delimiter, sample.place, known)
