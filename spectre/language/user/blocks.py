"""One call in a query, made for a block of rows. This is the `function` of a `HostCall`."""

from __future__ import annotations

import reprlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from spectre.errors import DataError
from spectre.language import types
from spectre.language.types import Type
from spectre.language.user.compiled import Compiled
from spectre.language.user.conversion import MISFITS, storer, to_python
from spectre.language.user.declaration import Function
from spectre.language.user.failures import Tickets


class RowCalls:
    """For a function that takes one row's values."""

    def __init__(self, name: str, function: Function, taken: Sequence[Type], result: Type) -> None:
        self.name = name
        self.compiled = function._call if isinstance(function._call, Compiled) else None
        """If set, the core calls this itself."""
        self.identity = ""
        """Calls in different queries give the same values if this is equal."""
        self._function = function
        self._taken = taken
        self._result = result
        self._store = storer(result)
        self._tickets = Tickets(self._replay)

    def __call__(self, *columns: list[Any]) -> list[object]:
        call, store = self._function._call, self._store
        as_it_is = {types.BOOLEAN: bool, types.DOUBLE: float}.get(self._result)
        results: list[object] = []
        for row, values in enumerate(self._rows(columns)):
            try:
                value = call(*(values if values is not None else self._row(columns, row)))
            except Exception:
                results.append(self._tickets.issue([column[row] for column in columns]))
                continue
            try:
                results.append(value if value is None or type(value) is as_it_is else store(value))
            except MISFITS:
                results.append(self._misfit(reprlib.repr(value)))
        return results

    def _rows(self, columns: Sequence[list[Any]]) -> list[Any]:
        """All `None` if some value has no counterpart in Python, as the year 10000 has not."""
        try:
            return list(zip(*map(to_python, columns, self._taken), strict=True)) or [()]
        except MISFITS:
            return [None] * len(columns[0])

    def _row(self, columns: Sequence[list[Any]], row: int) -> list[Any]:
        pairs = zip(columns, self._taken, strict=True)
        return [to_python([column[row]], type)[0] for column, type in pairs]

    def _apply(self, stored: Sequence[Any]) -> Any:
        return self._function._call(*self._row([[value] for value in stored], 0))

    def _replay(self, stored: Sequence[Any]) -> BaseException | None:
        try:
            self._apply(stored)
        except Exception as error:
            shown = ["..."]
            with suppress(*MISFITS):
                shown = [reprlib.repr(each) for each in self._row([[one] for one in stored], 0)]
            vars(error)["__spectre_function__"] = f"{self.name}({', '.join(shown)})"
            return error
        return None

    def _misfit(self, what: str) -> DataError:
        advice = "annotate its result, or wrap it in spectre.function(..., returns=TYPE)"
        if self._function._result:
            return DataError(f"{self.name} must return {self._result}, but returned {what}")
        message = f"{self.name} is taken to return {self._result}, but returned {what}"
        return DataError(f"{message} ({advice})")
