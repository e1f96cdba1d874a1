"""Exact aggregates that have no small partial. Each keeps the smaller of two forms.

An archive stores these forms, so they change only with its version.
"""

from __future__ import annotations

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from itertools import accumulate
from typing import Any

from spectre.flow.runtime.events import NAN, comparable


@dataclass(frozen=True)
class Bag:
    """A list of the raw values, or a dict of their counts, which retractions can make negative."""

    function: str

    def fold(self, values: Sequence[Any], signs: Sequence[int]) -> Any:
        counts: Counter[Any] = Counter()
        for value, sign in zip(values, signs, strict=True):
            if value is not None:
                counts[comparable(value)] += sign
        return self._smaller(counts)

    def merge(self, partials: Sequence[Any]) -> Any:
        counts: Counter[Any] = Counter()
        for partial in partials:
            counts.update(partial)
        return self._smaller(counts)

    def finish(self, partial: Any) -> Any:
        counts = +Counter(partial)
        if self.function == "distinct_count":
            return len(counts)
        if not counts:
            return None
        order = sorted(counts.keys() - {NAN}) + [NAN] * (NAN in counts)
        ends = list(accumulate(counts[value] for value in order))

        def at(place: int) -> Any:
            value = order[bisect_right(ends, place)]
            return math.nan if value == NAN else value

        if self.function == "median":
            return float(at((ends[-1] - 1) // 2)) / 2 + float(at(ends[-1] // 2)) / 2
        return at(0 if self.function == "min" else ends[-1] - 1)

    @staticmethod
    def _smaller(counts: Counter[Any]) -> Any:
        """A count takes about as much room as a value."""
        if min(counts.values(), default=0) >= 0 and counts.total() <= 2 * len(counts):
            return list(counts.elements())
        return {value: number for value, number in counts.items() if number}


class Distinct:
    """A set of the raw values, or for dense integers the lowest and a bitmap."""

    def fold(self, values: Sequence[Any], signs: Sequence[int]) -> Any:
        return self.merge([{comparable(value) for value in values if value is not None}])

    def merge(self, partials: Sequence[Any]) -> Any:
        raw: set[Any] = set().union(*(each for each in partials if isinstance(each, set)))
        maps = [each for each in partials if isinstance(each, tuple)]
        if not maps and type(next(iter(raw), None)) is not int:
            return raw
        edges = [*raw, *(edge for low, bits in maps for edge in (low, low + bits.bit_length() - 1))]
        lowest, span = min(edges), max(edges) - min(edges) + 1
        most = len(raw) + sum(bits.bit_count() for _, bits in maps)
        if 64 + span >= 64 * most:
            return raw.union(*map(_members, maps))
        marks = bytearray(span // 8 + 1)
        for value in raw:
            marks[(value - lowest) >> 3] |= 1 << ((value - lowest) & 7)
        whole = int.from_bytes(marks, "little")
        for low, bits in maps:
            whole |= bits << (low - lowest)
        return (lowest, whole) if 64 + span < 64 * whole.bit_count() else _members((lowest, whole))

    def finish(self, partial: Any) -> Any:
        return len(partial) if isinstance(partial, set) else partial[1].bit_count()


def _members(bitmap: tuple[int, int]) -> set[int]:
    low, bits = bitmap
    return {low + place for place, bit in enumerate(reversed(bin(bits))) if bit == "1"}


@dataclass(frozen=True)
class ExactSum:
    """Of floats that may be retracted: how many, their exact sum, and the NaNs and infinities."""

    function: str
    scale: int | None = None
    """If they are decimals instead."""

    def fold(self, values: Sequence[Any], signs: Sequence[int]) -> Any:
        parts = [
            (1, Fraction(x) if math.isfinite(x) else 0, x != x, x == math.inf, x == -math.inf, sign)
            for x, sign in zip(values, signs, strict=True)
            if x is not None
        ]
        return self.merge([[each * part[-1] for each in part[:-1]] for part in parts])

    def merge(self, partials: Sequence[Any]) -> Any:
        return tuple(map(sum, zip((0, 0, 0, 0, 0), *partials, strict=True)))

    def finish(self, partial: Any) -> Any:
        number, total, nans, highs, lows = partial
        if number <= 0:
            return None
        if nans or highs or lows:
            return math.nan if nans or (highs and lows) else math.inf if highs else -math.inf
        if self.scale is not None and self.function == "sum":
            return Decimal(f"{total * 10**self.scale}e{-self.scale}")
        try:
            return float(total / number if self.function == "mean" else total)
        except OverflowError:
            return math.inf if total > 0 else -math.inf
