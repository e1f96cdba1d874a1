"""Finds the delimiter and the header of a delimited file, from its first lines."""

from __future__ import annotations

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from spectre.files.needs import Needs
from spectre.files.options import ReadOptions
from spectre.files.places import excerpt
from spectre.files.suffixes import split_suffixes
from spectre.files.values.text import BLANKS, MISSING

SAMPLE_ROWS = 200
_DELIMITERS = ",;\t|"
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_VALUE = re.compile(r"[-+(]?[\d.,]*\d[\d.,)]*(e[-+]?\d+)?|\d+[-/.: ]\w+[-/.: ]\d.*", re.IGNORECASE)
_BRACKETED = re.compile(r"\[.*\]|\(.*\)|-")
_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt)\s*:?", re.IGNORECASE)


class Row(NamedTuple):
    start: int
    """The number of lines before it."""
    end: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [text for cell in self.cells if (text := cell.strip(BLANKS))]

    @property
    def reach(self) -> int:
        """The number of cells up to the last one that is filled."""
        backwards = range(len(self.cells), 0, -1)
        return next((at for at in backwards if self.cells[at - 1].strip(BLANKS)), 0)

    @property
    def has_values(self) -> bool:
        return any(map(_VALUE.fullmatch, self.filled))

    @property
    def is_total(self) -> bool:
        label, *sums = self.filled
        has_gaps = len(sums) + 1 < len(self.cells)
        return bool(has_gaps and sums and _TOTAL.fullmatch(label) and all(map(_VALUE.match, sums)))


@dataclass(frozen=True)
class Layout:
    delimiter: str
    header: list[str]
    """The cells of the header, trimmed."""
    names: list[str]
    """The same, made unique and never empty."""
    width: int
    """The cells of a typical row, with any empty ones at its end."""
    lines_before_data: int
    has_escapes: bool = False
    """Whether a backslash escapes a quote, as Spark writes it."""


def rows_of(lines: Iterable[str], delimiter: str, first_line: int = 0) -> Iterator[Row]:
    """Leaves out blank lines."""
    csv.field_size_limit(2**31 - 1)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    start = first_line
    for cells in reader:
        end = first_line + reader.line_num
        if end - start > 1 or "".join(cells).strip(BLANKS):
            yield Row(start, end, cells)
        start = end


def find_layout(
    name: str, lines: list[str], options: ReadOptions, needs: Needs, note: Callable[[str], None]
) -> tuple[Layout | None, bool]:
    """`None` if the lines are blank. Also tells whether a live input can go by it at once."""
    declared = _SEPARATOR_LINE.fullmatch(lines[0])
    first_line = max(options.skip_lines or 0, bool(declared))
    delimiters = options.delimiter or (declared[1] if declared else _DELIMITERS)
    samples = {delimiter: _sample(lines, delimiter, first_line) for delimiter in delimiters}
    headers = {one: _named_header(sample, needs) for one, sample in samples.items()}
    preferred = "\t" if split_suffixes(name)[0] == "tsv" else None
    delimiter = max(
        samples, key=lambda one: (bool(headers[one]), *_regularity(samples[one]), one == preferred)
    )
    sample = samples[delimiter]
    if not sample:
        return None, False

    if options.columns is not None:
        header, body, data_line, is_certain = list(options.columns), sample, first_line, True
    else:
        at = 0 if options.skip_lines is not None else _find_header(sample)
        named = headers[delimiter]
        if named and options.skip_lines is None and not needs.is_header(sample[at].cells):
            at = sample.index(named)
        if at:
            note(
                f"took line {sample[at].start + 1} as the header, and skipped what "
                f"is above it ({excerpt(sample[0].filled[0])}); --skip-lines overrides that"
            )
        header, body, data_line = sample[at].cells, sample[at + 1 :], sample[at].end
        header = header[: max(row.reach for row in sample[at:])]
        is_certain = bool(body) and (needs.is_header(header) or not needs.required)
        is_certain &= len(body) != 1 or body[0].has_values or not _may_hold_units(body[0])
        if len(body) > 1 and _holds_units(body[0], body[1]):
            note(f"skipped the row of units on line {body[0].start + 1}")
            data_line = body.pop(0).end
        if sample[at].has_values and body and _is_like(sample[at], body[0]):
            note("the header looks like data; if so, name the --columns")
    header = [cell.strip(BLANKS) for cell in header]
    width = max(len(header), _usual_width(body))
    return Layout(delimiter, header, unique_names(header, note), width, data_line), is_certain


def _sample(lines: list[str], delimiter: str, first_line: int) -> list[Row]:
    rows = rows_of(lines[first_line:], delimiter, first_line)
    return list(islice((row for row in rows if row.reach), SAMPLE_ROWS))


def _named_header(sample: list[Row], needs: Needs) -> Row | None:
    """Of the rows that name the query's columns, the one with the most different words."""
    named = (row for row in sample if needs.is_header(row.cells))
    return max(named, key=lambda row: len(set(row.filled)), default=None)


def _usual_width(sample: list[Row]) -> int:
    widths = Counter(len(row.cells) for row in sample)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _regularity(sample: list[Row]) -> tuple[float, int]:
    """Under the right delimiter, the header and the rows have the same number of cells."""
    width = _usual_width([row for row in sample if len(row.cells) > 1])
    regular = [row for row in sample if len(row.cells) == width]
    # A delimiter that splits only a few rows, and not the first, is part of their text.
    if width < 2 or (len(sample[0].cells) == 1 and not _has_header(regular, len(sample))):
        return 0, -width
    return len(regular) / len(sample), width


def _has_header(regular: list[Row], sample_size: int) -> bool:
    if any(row.has_values for row in regular):
        return not all(map(_VALUE.fullmatch, regular[0].filled))
    return 2 * len(regular) > sample_size


def _find_header(sample: list[Row]) -> int:
    width = _usual_width(sample)
    rows = [row for row in sample if len(row.cells) == width]
    reach = max(row.reach for row in rows)
    if 2 * sum(row.has_values for row in rows) >= len(rows):
        # Above rows of numbers or dates, the header is the row with the most different words.
        words = [0 if row.has_values else len(set(row.filled)) for row in sample]
        best = words.index(max(words))
        is_below_data = any(row.has_values and row.reach == reach > 2 for row in sample[:best])
        if 2 * words[best] > reach and not is_below_data:
            return best
    return next(at for at, row in enumerate(sample) if 2 * row.reach > reach)


def _holds_units(row: Row, below: Row) -> bool:
    """It has nothing but words above numbers and times, and words in brackets."""
    cells = [cell.strip(BLANKS) for cell in row.cells]
    if len(cells) < 2 or row.has_values or not below.has_values:
        return False
    return all(
        _BRACKETED.fullmatch(cell) or (cell not in MISSING and _VALUE.fullmatch(value))
        for cell, value in zip(cells, below.cells, strict=False)
        if cell
    )


def _may_hold_units(row: Row) -> bool:
    return any(cell != "-" and _BRACKETED.fullmatch(cell) for cell in row.filled)


def _is_like(first: Row, second: Row) -> bool:
    pairs = zip(first.cells, second.cells, strict=False)
    return all(bool(_VALUE.fullmatch(a)) == bool(_VALUE.fullmatch(b)) for a, b in pairs)


def unique_names(header: list[str], note: Callable[[str], None]) -> list[str]:
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        name = unicodedata.normalize("NFC", cell) or f"column_{position}"
        while name in names:
            name += f"_{position}"
            note(f"two columns are named {cell!r}; column {position} is read as {name!r}")
        names[name] = None
    return list(names)
