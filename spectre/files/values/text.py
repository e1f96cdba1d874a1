"""Cells as text: trimming them, and telling which are missing."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable
from enum import Enum, auto

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spectre.engine.spelling import map_distinct
from spectre.older import false_count, true_count

BLANKS = " \t\r\n\0\x1a\xa0\u3000\ufeff"
_ASCII_BLANKS = " \t\r\n\0\x1a"
MISSING = ["", "-", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaT", "NULL", "null", "None", "\\N"]


class Origin(Enum):
    """How much a file says about the type of a column."""

    TYPED = auto()
    """All of it, as Parquet does."""
    QUOTED = auto()
    """That it is a string, as JSON does. JSON has numbers, but no other way to write a time."""
    MIXED = auto()
    """Nothing: JSON values of several types, as text."""
    BARE = auto()
    """Nothing, and not whether spaces are part of a value, as in CSV."""


def raw_bytes(cells: pa.Array) -> bytes:
    """The bytes of all cells, end to end: a search of these is much quicker than one a cell."""
    _, offsets, data = cells.buffers()
    if not len(cells) or data is None:
        return b""
    bounds = np.frombuffer(offsets, np.int32, len(cells) + 1, 4 * cells.offset)
    return bytes(memoryview(data)[bounds[0] : bounds[-1]])


def trim(cells: pa.Array) -> pa.Array:
    raw = raw_bytes(cells)
    if not raw.isascii():
        return pc.utf8_trim(cells, BLANKS)
    if any(blank in raw for blank in _ASCII_BLANKS.encode()):
        return pc.ascii_trim(cells, _ASCII_BLANKS)
    return cells


def as_values(cells: pa.Array) -> pa.Array:
    """Prepares cells for parsing: trimmed, and NULL where they say that there is no value."""
    cells = trim(cells.cast(pa.string()))
    return _null_where(pc.is_in(cells, pa.array(MISSING)), cells)


def as_text(cells: pa.Array, origin: Origin) -> pa.Array:
    """Here `NA` and `null` stay: they are a country and a name."""
    if origin is Origin.BARE:
        cells = trim(cells)
        cells = _null_where(pc.equal(cells, ""), cells)
    # macOS writes é as two characters, which would never equal the é of a query.
    if not raw_bytes(cells).isascii() and true_count(matches(cells, r"[\pM\x{1160}-\x{11ff}]")):
        return map_distinct(cells, lambda text: unicodedata.normalize("NFC", text))
    return cells


def matches(cells: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(cells, pattern)


def require(cells: pa.Array, pattern: str) -> None:
    if false_count(matches(cells, f"^(?:{pattern})$")):
        raise ValueError("a value has another form")


def first_failure(convert: Callable[[pa.Array], object], cells: pa.Array) -> int:
    """The index at which `convert`, which fails on all of `cells`, begins to fail."""
    good, bad = 0, len(cells)
    while bad - good > 1:
        middle = min((good + bad) // 2, 2 * good + 1)  # Most failures come early.
        try:
            convert(cells[:middle])
            good = middle
        except ValueError:
            bad = middle
    return good


def _null_where(mask: pa.Array, cells: pa.Array) -> pa.Array:
    return pc.if_else(mask, None, cells) if true_count(mask) else cells
