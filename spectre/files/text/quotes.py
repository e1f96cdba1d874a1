"""Quotes in CSV: whether they pair up, and whether a backslash escapes them, as Spark has it."""

from __future__ import annotations

import csv
import re


def is_well_quoted(lines: list[bytes], delimiter: str) -> bool:
    text = (line.decode(errors="replace") for line in lines)
    try:
        list(csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return False
    return True


def needs_escapes(data: bytes, delimiter: str) -> bool:
    """Whether a record can be read in no other way. `"C:\\dir\\"` has no escape."""
    for field in _quoted_fields(delimiter).finditer(data) if b'\\"' in data else ():
        if b'\\"' in field[1]:
            start, end = data.rfind(b"\n", 0, field.start()), data.find(b"\n", field.end())
            lines = data[start + 1 : end if end >= 0 else None].splitlines(keepends=True)
            if not is_well_quoted(lines, delimiter):
                return True
    return False


def without_escapes(data: bytes, delimiter: str) -> bytes:
    """As RFC 4180 writes it, in the same lines. Outside quotes, a backslash is text."""

    def rewrite(field: re.Match[bytes]) -> bytes:
        parts = field[1].split(b"\\\\")
        return b'"' + b"\\".join(part.replace(b'\\"', b'""') for part in parts) + field[2]

    return _quoted_fields(delimiter).sub(rewrite, data)


def _quoted_fields(delimiter: str) -> re.Pattern[bytes]:
    """The end of a block may cut one short."""
    edge = re.escape(delimiter.encode()) + rb"\r\n"
    return re.compile(
        rb'"(?<![^%b]")([^"\\]*(?:\\.[^"\\]*)*)("(?![^%b])|\Z)' % (edge, edge), re.DOTALL
    )
