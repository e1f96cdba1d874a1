"""Numbers, with a decimal point or a decimal comma, and truth values."""

from __future__ import annotations

import re

import pyarrow as pa
import pyarrow.compute as pc

from spectre.files.values.family import Family
from spectre.files.values.text import matches, raw_bytes, require
from spectre.older import true_count

_GAPS = " '\u2019"
_SIGNS = "$€£¥%"
_WHOLE = pa.decimal128(38, 0)
_TRUTHS = ["false", "true", "no", "yes", "f", "t", "n", "y", "0", "1"]


def plain_spelling(cells: pa.Array, decimal_mark: str) -> pa.Array:
    """Rewrites `(1.234,5)` and the like as `-1234.5`."""
    rest = raw_bytes(cells).translate(None, b"0123456789-")
    is_plain = not rest or (decimal_mark == "." and not rest.translate(None, b".eE"))
    if is_plain and not true_count(pc.ends_with(cells, "-")):
        return cells
    if not rest.isascii():
        # NFKD turns full-width digits and no-break spaces into plain ones.
        cells = pc.replace_substring_regex(pc.utf8_normalize(cells, "NFKD"), "[\u2212\u2013]", "-")
    cells = pc.replace_substring_regex(cells, f" ?[{_SIGNS}] ?", "", max_replacements=1)
    cells = pc.replace_substring_regex(cells, r"^\((.+)\)$|^(.+)-$", r"-\1\2")
    gap = f"[{_GAPS}{',' if decimal_mark == '.' else '.'}]"
    # India groups by two, after the first three.
    whole = rf"\d+|[1-9]\d{{0,2}}({gap}\d{{3}})+|[1-9]\d?({gap}\d\d)+{gap}\d{{3}}"
    mark = re.escape(decimal_mark)
    require(cells, rf"(?i)[-+]?((({whole})({mark}\d*)?|{mark}\d+)(e[-+]?\d+)?|nan|inf|infinity)")
    cells = pc.replace_substring_regex(cells, rf"^\+|{gap}", "")
    return pc.replace_substring(cells, ",", ".")


def parse_number(cells: pa.Array, decimal_mark: str) -> pa.Array:
    cells = plain_spelling(cells, decimal_mark)
    if raw_bytes(cells).translate(None, b"0123456789-"):
        return cells.cast(pa.float64())
    try:
        return cells.cast(pa.int64())
    except pa.ArrowInvalid:
        require(cells, r"-?\d{1,38}")
        return cells.cast(_WHOLE)


def has_signs_or_zeros(cells: pa.Array) -> bool:
    """Whether a number would drop what these cells say: 007, +4930123456, $5."""
    raw = raw_bytes(cells)
    if not raw.translate(None, b"0123456789-.,eE"):
        cells = cells.filter(pc.starts_with(cells, "0"))
    return bool(len(cells) and true_count(matches(cells, rf"^0\d+$|^\+\d{{8,}}$|[{_SIGNS}]")))


def has_long_integers(cells: pa.Array) -> bool:
    """Whether a double would round one."""
    is_long = (pc.max(pc.binary_length(cells)).as_py() or 0) > 15
    return is_long and bool(true_count(matches(cells, r"^-?\d{16,}$")))


def _parse_truth(cells: pa.Array, style: str) -> pa.Array:
    index = pc.index_in(pc.ascii_lower(cells), pa.array(_TRUTHS))
    if index.null_count > cells.null_count:
        raise ValueError("not a truth value")
    return pc.bit_wise_and(index, 1).cast(pa.bool_())


NUMBERS = Family(
    "number",
    "a number",
    parse_number,
    {".": "--decimal point", ",": "--decimal comma"},
    re.compile(
        rf"[-+\u2212\u2013({_SIGNS}\s]*(\d{{1,3}}([\s{_GAPS}.,]\d{{2,3}})*[\s{_GAPS}.,]\d{{3}}|\d*)"
        rf"([.,]?\d+|(?<=\d)[.,]?)(e[-+]?\d+)?[-){_SIGNS}\s]*|[-+]?(nan|inf|infinity)",
        re.IGNORECASE,
    ),
)
TRUTH_VALUES = Family(
    "boolean", "true or false", _parse_truth, looks=re.compile("true|false", re.IGNORECASE)
)
