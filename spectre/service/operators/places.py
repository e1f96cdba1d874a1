"""An event's input and line, as one number that goes with it for as long as it is held."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from spectre.files.live.rows import Rows
from spectre.files.text.records import Numbers

_LINE_BITS = 40
_MOST_NUMBERS = 1 << (63 - _LINE_BITS)
_MOST_NAMES = 20_000


class Places:
    def __init__(self, names: Sequence[Any] = ()) -> None:
        """The inputs that gave events last, each with its number, which is never 0."""
        self._numbers: dict[str, int] = dict(names)
        self._names = {number: name for name, number in self._numbers.items()}
        self._last = max(self._names, default=0)

    def save(self) -> list[tuple[str, int]]:
        return list(self._numbers.items())

    def of(self, rows: Rows) -> Numbers:
        places = [x.lines + (self._number_of(x.source) << _LINE_BITS) for x in rows.parts]
        return np.concatenate(places) if places else np.zeros(0, np.int64)

    def find(self, place: int | None) -> tuple[str, int]:
        """An event from a checkpoint of version 1 has none."""
        number, line = divmod(place or 0, 1 << _LINE_BITS)
        return self._names.get(number, "an earlier input"), line

    def name_of(self, number: int) -> str:
        return self.find(number << _LINE_BITS)[0]

    def _number_of(self, name: str) -> int:
        number = self._numbers.pop(name, None)
        if number is None:
            number = self._last = self._last % (_MOST_NUMBERS - 1) + 1
        self._numbers[name], self._names[number] = number, name
        if len(self._numbers) > _MOST_NAMES:
            self._names.pop(self._numbers.pop(next(iter(self._numbers))), None)
        return number


def inputs_of(places: Numbers) -> Numbers:
    return places >> _LINE_BITS
