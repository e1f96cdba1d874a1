"""Finds the delimiter and the header of a delimited file, from its first lines."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from spectre.errors import DataError
from spectre.files.options import ReadOptions
from spectre.files.places import excerpt
from spectre.files.storage import CHUNK_SIZE, Stored
from spectre.files.suffixes import split_suffixes
from spectre.files.values.text import BLANKS, MISSING

_DELIMITERS = ",;\t|"
_SAMPLE_RECORDS = 200
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_VALUE = re.compile(r"[-+(]?[\d.,]*\d[\d.,)]*(e[-+]?\d+)?|\d+[-/.: ]\w+[-/.: ]\d.*", re.IGNORECASE)
_BRACKETED = re.compile(r"\[.*\]|\(.*\)|-")
_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt)\s*:?", re.IGNORECASE)


class Record(NamedTuple):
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
        return max((at for at, cell in enumerate(self.cells, 1) if cell.strip(BLANKS)), default=0)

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
    bytes_before_data: int


def records(lines: Iterable[str], delimiter: str, first_line: int = 0) -> Iterator[Record]:
    """The records that are not blank."""
    csv.field_size_limit(2**31 - 1)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    start = first_line
    for cells in reader:
        end = first_line + reader.line_num
        if "".join(cells).strip(BLANKS):
            yield Record(start, end, cells)
        start = end


def find_layout(stored: Stored, options: ReadOptions, note: Callable[[str], None]) -> Layout:
    lines = _first_lines(stored, options.skip_lines or 0)
    text = [lines[0].removeprefix("\ufeff"), *lines[1:]]
    declared = _SEPARATOR_LINE.fullmatch(text[0])
    first_line = max(options.skip_lines or 0, bool(declared))
    delimiters = options.delimiter or (declared[1] if declared else _DELIMITERS)
    samples = {
        delimiter: list(islice(records(text[first_line:], delimiter, first_line), _SAMPLE_RECORDS))
        for delimiter in delimiters
    }
    preferred = "\t" if split_suffixes(stored.name)[0] == "tsv" else None
    delimiter = max(samples, key=lambda one: (*_regularity(samples[one]), one == preferred))
    sample = samples[delimiter]
    if not sample:
        raise DataError("there is no header, and there are no rows", stored.name)

    if options.columns is not None:
        header, body, data_line = list(options.columns), sample, first_line
    else:
        at = 0 if options.skip_lines is not None else _find_header(sample)
        if at:
            note(
                f"{stored.name}: took line {sample[at].start + 1} as the header, and skipped what "
                f"is above it ({excerpt(sample[0].filled[0])}); --skip-lines overrides that"
            )
        header, body, data_line = sample[at].cells, sample[at + 1 :], sample[at].end
        header = header[: max(record.reach for record in sample[at:])]
        if len(body) > 1 and _holds_units(body[0], body[1]):
            note(f"{stored.name}: skipped the row of units on line {body[0].start + 1}")
            data_line = body.pop(0).end
        if sample[at].has_values and body and _is_like(sample[at], body[0]):
            note(f"{stored.name}: the header looks like data; if so, name the --columns")
    header = [cell.strip(BLANKS) for cell in header]
    return Layout(
        delimiter=delimiter,
        header=header,
        names=_unique_names(header, lambda message: note(f"{stored.name}: {message}")),
        width=max(len(header), _usual_width(body)),
        lines_before_data=data_line,
        bytes_before_data=len("".join(lines[:data_line]).encode()),
    )


def _first_lines(stored: Stored, skipped: int) -> list[str]:
    lines: list[str] = []
    size = 0
    with io.TextIOWrapper(stored.open(), "utf-8", newline="") as text:
        for line in text:
            lines.append(line)
            size += len(line)
            if len(lines) > skipped + (10 * _SAMPLE_RECORDS if size < CHUNK_SIZE else 20):
                break
    return lines


def _usual_width(sample: list[Record]) -> int:
    widths = Counter(len(record.cells) for record in sample)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _regularity(sample: list[Record]) -> tuple[float, int]:
    """Under the right delimiter, the header and the rows have the same number of cells."""
    width = _usual_width([record for record in sample if len(record.cells) > 1])
    regular = [record for record in sample if len(record.cells) == width]
    # A delimiter that splits only a few rows, and not the first, is part of their text.
    if width < 2 or (len(sample[0].cells) == 1 and not _has_header(regular, len(sample))):
        return 0, -width
    return len(regular) / len(sample), width


def _has_header(regular: list[Record], sample_size: int) -> bool:
    if any(record.has_values for record in regular):
        return not all(map(_VALUE.fullmatch, regular[0].filled))
    return 2 * len(regular) > sample_size


def _find_header(sample: list[Record]) -> int:
    width = _usual_width(sample)
    rows = [record for record in sample if len(record.cells) == width]
    reach = max(record.reach for record in rows)
    if 2 * sum(record.has_values for record in rows) >= len(rows):
        # Above rows of numbers or dates, the header is the row with the most different words.
        words = [0 if record.has_values else len(set(record.filled)) for record in sample]
        best = words.index(max(words))
        is_below_data = any(row.has_values and row.reach == reach > 2 for row in sample[:best])
        if 2 * words[best] > reach and not is_below_data:
            return best
    return next(at for at, record in enumerate(sample) if 2 * record.reach > reach)


def _holds_units(record: Record, below: Record) -> bool:
    """It has nothing but words above numbers and times, and words in brackets."""
    cells = [cell.strip(BLANKS) for cell in record.cells]
    if len(cells) < 2 or record.has_values or not below.has_values:
        return False
    return all(
        _BRACKETED.fullmatch(cell) or (cell not in MISSING and _VALUE.fullmatch(value))
        for cell, value in zip(cells, below.cells, strict=False)
        if cell
    )


def _is_like(first: Record, second: Record) -> bool:
    pairs = zip(first.cells, second.cells, strict=False)
    return all(bool(_VALUE.fullmatch(a)) == bool(_VALUE.fullmatch(b)) for a, b in pairs)


def _unique_names(header: list[str], note: Callable[[str], None]) -> list[str]:
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        name = unicodedata.normalize("NFC", cell) or f"column_{position}"
        while name in names:
            name += f"_{position}"
            note(f"two columns are named {cell!r}; column {position} is read as {name!r}")
        names[name] = None
    return list(names)
