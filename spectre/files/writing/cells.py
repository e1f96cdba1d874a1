"""Spells values as the fields of a delimited file."""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc

from spectre.engine.spelling import decoded, is_number, join, to_text
from spectre.files.values.text import matches, raw_bytes
from spectre.older import true_count

_FORMULA_START = "^(\\s*[-=+@\uff0d\uff1d\uff0b\uff20]|[\t\r])"


def to_delimited(values: pa.Array, delimiter: str, spreadsheet_safe: bool) -> pa.Array:
    """Fields as in RFC 4180, quoted only where they must be. NULL is an empty field."""
    text = to_text(values)
    type_ = decoded(values[:0]).type
    if not (is_number(type_) or pa.types.is_temporal(type_)):
        if spreadsheet_safe:
            text = pc.if_else(matches(text, _FORMULA_START), join("'", text), text)
        # A spreadsheet may split at any of these, whatever the file's own delimiter is.
        special = '"\r\n' + (",;\t" if spreadsheet_safe else delimiter)
        raw = raw_bytes(text)
        needs_quotes = pc.equal(text, "")
        if any(character in raw for character in special.encode()):
            needs_quotes = matches(text, f"^$|[{special}]")
        if true_count(needs_quotes):
            text = pc.if_else(
                needs_quotes, join('"', pc.replace_substring(text, '"', '""'), '"'), text
            )
    return text.fill_null("")
