"""Finds what a column of text holds, by reading all of it.

The first values choose a family. Every value then narrows the styles in which the column can be
written, and widens its type.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import partial
from itertools import combinations
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from spectre.files.values.family import Family
from spectre.files.values.numbers import (
    NUMBERS,
    TRUTH_VALUES,
    has_long_integers,
    has_signs_or_zeros,
)
from spectre.files.values.text import as_values, first_failure, raw_bytes, trim
from spectre.files.values.times import TIMES, TIMES_OF_DAY
from spectre.files.values.widening import common_type
from spectre.older import false_count, true_count

GUESSED = (TIMES, NUMBERS, TRUTH_VALUES, TIMES_OF_DAY)
_SAMPLE_SIZE = 200
_LONGEST_VALUE = 80


class Cell(NamedTuple):
    row: int
    text: str


class Survey:
    def __init__(self, families: Sequence[Family], options: Collection[str], forced: bool) -> None:
        """`options` are those that the user gave, spelled as in `Family.styles`."""
        self.family: Family | None = None
        """`None` for text."""
        self.types: dict[str, pa.DataType] = {}
        """The styles that fit every value so far, with the type that each gives."""
        self.misfit: Cell | None = None
        """The value that left no style."""
        self.has_values = False
        self.has_markers = False
        """Whether there is an `NA` or the like, in a column without values."""
        self._has_signs_or_zeros = False
        self._has_long_integers = False
        self._has_pointless = self._has_needless_zero = False
        self._families = families
        self._options = options
        self._forced = forced
        self._disagreements: dict[tuple[str, str], Cell] = {}
        self._widths: set[int] = set()
        self._rows = 0

    @property
    def loses_text(self) -> bool:
        """Whether numbers would drop something: zeros, signs, or the digits of an identifier."""
        is_rounded = self._has_long_integers and pa.float64() in self.types.values()
        return self._has_signs_or_zeros or is_rounded

    @property
    def is_padded(self) -> bool:
        """Whether the values are digits of one width, which sort as their numbers do."""
        return len(self._widths) == 1 and self.types.get(".") != pa.float64()

    @property
    def may_group_by_points(self) -> bool:
        """Whether it has `12` and `1.250`. No way of writing fractions gives both."""
        return self._has_pointless and self._has_needless_zero

    def add(self, cells: pa.Array) -> None:
        if not self.has_values or (self.family and not self.misfit):
            values = as_values(cells)
            if values.null_count < len(values):
                self._add_values(values)
            elif not self.has_values:
                self.has_markers |= bool(raw_bytes(trim(cells.cast(pa.string()))))
        self._rows += len(cells)

    def disagreement(self, styles: Collection[str]) -> Cell | None:
        """The first value that two of these styles read differently."""
        cells = (cell for pair, cell in self._disagreements.items() if set(pair) <= set(styles))
        return min(cells, default=None)

    def _add_values(self, values: pa.Array) -> None:
        if not self.has_values:
            self.has_values = True
            self._choose_family(values.drop_null())
        if self.family is None:
            return
        parsed = {}
        for style in self.types:
            try:
                parsed[style] = self._parse(values, style)
            except ValueError:
                continue
        if not parsed:
            parsers = (partial(self._parse, style=style) for style in self.types)
            self.misfit = self._cell(values, max(first_failure(one, values) for one in parsers))
            return
        self.types = {
            style: common_type([self.types[style], result.type]) for style, result in parsed.items()
        }
        for pair in combinations(parsed, 2):
            if pair not in self._disagreements:
                at = first_difference(parsed[pair[0]], parsed[pair[1]])
                if at >= 0:
                    self._disagreements[pair] = self._cell(values, at)
        if self.family is NUMBERS:
            self._has_signs_or_zeros = self._has_signs_or_zeros or has_signs_or_zeros(values)
            if len(self.types) > 1:
                has_point = pc.match_substring(values, ".")
                self._has_pointless |= bool(false_count(has_point))
                self._has_needless_zero |= bool(
                    true_count(pc.ends_with(values.filter(has_point), "0"))
                )
            self._widths.update(pc.min_max(pc.binary_length(values)).as_py().values())
            if max(self._widths) > 15 and not self._has_long_integers:
                self._has_long_integers = has_long_integers(values)

    def _choose_family(self, values: pa.Array) -> None:
        step = max(1, len(values) // _SAMPLE_SIZE)
        sample = [text[:_LONGEST_VALUE] for text in values[::step].to_pylist()]
        self.family = self._families[0] if self._forced and self._families else None
        for family in self._families:
            looks = family.looks
            if looks and 2 * sum(bool(looks.fullmatch(text)) for text in sample) >= len(sample):
                self.family = family
                break
        if self.family:
            styles = self.family.styles
            chosen = [style for style, option in styles.items() if option in self._options]
            unconditional = [style for style, option in styles.items() if not option]
            self.types = dict.fromkeys(chosen + unconditional if chosen else styles, pa.null())

    def _parse(self, values: pa.Array, style: str) -> pa.Array:
        assert self.family is not None
        if len(values) > _SAMPLE_SIZE:  # A wrong style mostly shows at once.
            self.family.parse(values[:_SAMPLE_SIZE], style)
        parsed = self.family.parse(values, style)
        if (
            parsed.null_count < len(parsed)
            and common_type([self.types[style], parsed.type]) is None
        ):
            raise ValueError("times with and without a zone")
        return parsed

    def _cell(self, values: pa.Array, index: int) -> Cell:
        return Cell(self._rows + index + 1, values[index].as_py())


def first_difference(left: pa.Array, right: pa.Array) -> int:
    if left == right:
        return -1
    if left.type != right.type:
        left, right = left.cast(pa.string()), right.cast(pa.string())
    is_not_nan = pc.equal(left, left)
    return int(pc.index(pc.and_(pc.not_equal(left, right), is_not_nan), True).as_py())
