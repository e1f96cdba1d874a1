"""What one push found, by rule. A table is made only when it is asked for, if nothing can fail."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

import pyarrow as pa

from spectre.errors import DataError
from spectre.stream.changes import net_changes
from spectre.stream.rules.bound_rules import BoundRules

if TYPE_CHECKING:
    from spectre._core import Harvest


class Tables(Mapping[str, pa.Table]):
    """Of the rules that have rows, in the order of the set."""

    def __init__(self, harvest: Harvest, bound: BoundRules, *, repairs: bool) -> None:
        self._harvest, self._bound, self._repairs = harvest, bound, repairs
        self._made: dict[str, pa.Table] = {}
        self._lock = threading.Lock()

    def make_unsure(self) -> dict[str, Exception]:
        """Those that need what the stream holds now, or may turn out empty. Gives what failed."""
        faults: dict[str, Exception] = {}
        if not (self._repairs or self._bound.indirect):
            return faults
        found = self._harvest.editions()
        numbers = found if self._repairs else self._bound.indirect.intersection(found)
        for name in {self._bound.editions[number].rule for number in numbers}:
            try:
                self._made[name] = self._table(name)
            except DataError as error:
                faults[name] = error
        return faults

    def __getitem__(self, name: str) -> pa.Table:
        if name not in self._names:
            raise KeyError(name)
        with self._lock:
            if name not in self._made:
                self._made[name] = self._table(name)
            return self._made[name]

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    @cached_property
    def _names(self) -> dict[str, None]:
        names = {self._bound.editions[number].rule for number in self._harvest.editions()}
        names -= {name for name, table in self._made.items() if not table.num_rows}
        return dict.fromkeys(sorted(names, key=self._bound.places.__getitem__))

    def _table(self, name: str) -> pa.Table:
        numbers = [edition.number for edition in self._bound.rule_list.rules[name].editions]
        results = [self._bound.editions[number].results for number in numbers]
        parts = [
            (x, self._harvest.take(n, x.native)) for n, x in zip(numbers, results, strict=True)
        ]

        def rows(retracted: bool) -> pa.Table:
            tables = [x.table([each for each in own if each[2] == retracted]) for x, own in parts]
            return tables[0] if len(tables) == 1 else pa.concat_tables(tables)

        return net_changes(rows(True), rows(False)) if self._repairs else rows(False)
