"""Builds the output tables of many rules, with one fetch for each column of the events.

A fetch may have to join or decode its whole column, however few rows it wants.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa

from spectre.engine.arrow import fetch, row_numbers
from spectre.engine.results import (
    ROWS_WORTH_THREADS,
    built_array,
    measure_column,
    parts_of_outputs,
    schema_of,
)
from spectre.language.expressions import Input, Kind
from spectre.language.plan import Plan

if TYPE_CHECKING:
    from spectre._core import Batches

# A fetch gives one array, and one of texts holds at most 2 GiB.
_ROWS_A_FETCH = 1 << 22


@dataclass(eq=False)
class _Fetch:
    source: Input
    rows: list[pa.Array]
    count: int = 0


class _Place(NamedTuple):
    fetch: _Fetch
    first: int
    length: int


class Tables:
    def __init__(self, events: pa.Table, workers: int) -> None:
        self._events, self._workers = events, workers
        self._fetches: dict[Hashable, list[_Fetch]] = {}
        self._columns: dict[str, tuple[Plan, list[pa.ChunkedArray | _Place]]] = {}

    def add(self, name: str, plan: Plan, batches: Batches) -> None:
        own_rows = [row_numbers(rows) for rows, _ in batches]
        columns: list[pa.ChunkedArray | _Place] = []
        for output, parts in zip(plan.outputs, parts_of_outputs(plan, batches), strict=True):
            if output.source is None or (output.value and output.value.kind is Kind.LIST):
                columns.append(measure_column(output, self._events, parts))
            else:
                rows = [built_array(part, pa.int64()) for part in parts] or own_rows
                columns.append(self._order(output.source, rows))
        self._columns[name] = plan, columns

    def _order(self, source: Input, rows: list[pa.Array]) -> _Place:
        length = sum(map(len, rows))
        fetches = self._fetches.setdefault(source.identity, [])
        if not fetches or fetches[-1].count + length > _ROWS_A_FETCH:
            fetches.append(_Fetch(source, []))
        last = fetches[-1]
        last.rows += rows
        last.count += length
        return _Place(last, last.count - length, length)

    def build(self) -> dict[str, pa.Table]:
        from concurrent.futures import ThreadPoolExecutor

        def carry_out(each: _Fetch) -> pa.ChunkedArray:
            return fetch(each.source.read(self._events), pa.concat_arrays(each.rows))

        fetches = [each for alike in self._fetches.values() for each in alike]
        if self._workers == 1 or sum(each.count for each in fetches) < ROWS_WORTH_THREADS:
            fetched = {each: carry_out(each) for each in fetches}
        else:
            with ThreadPoolExecutor(self._workers) as threads:
                fetched = dict(zip(fetches, threads.map(carry_out, fetches), strict=True))

        def filled(column: pa.ChunkedArray | _Place) -> pa.ChunkedArray:
            if not isinstance(column, _Place):
                return column
            return fetched[column.fetch].slice(column.first, column.length)

        return {
            name: pa.Table.from_arrays(list(map(filled, columns)), schema=schema_of(plan.outputs))
            for name, (plan, columns) in self._columns.items()
        }
