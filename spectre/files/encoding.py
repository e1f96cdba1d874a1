"""Finds the encoding of a text file, and provides the file in UTF-8."""

from __future__ import annotations

import codecs
import re
from collections.abc import Callable, Iterator
from contextlib import closing

from spectre.errors import DataError
from spectre.files.places import LineError
from spectre.files.storage import Scratch, Stored, blaming, fetch

# UTF-32 comes first, since its mark begins with that of UTF-16.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
# Western text has accents here and there. Whole words of high bytes are another script, and a
# UTF-8 sequence means that the file is UTF-8 with a flaw.
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{4}|[\xc2-\xd4][\x80-\xbf]|[\xe2-\xe9][\x80-\xbf]{2}")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19]")


def as_utf8(
    stored: Stored, encoding: str | None, scratch: Scratch, note: Callable[[str], None]
) -> Stored:
    encoding = encoding or _detect(stored, note)
    if encoding is None:
        return stored
    return scratch.store(stored.name, (text.encode() for text in _decode(stored, encoding)))


def read_text(path: str) -> str:
    """All of a small file, such as a query."""
    with blaming(path), closing(Scratch()) as scratch:
        stored = as_utf8(fetch(path, scratch), None, scratch, lambda _: None)
        return b"".join(stored.chunks()).decode("utf-8-sig")


def _detect(stored: Stored, note: Callable[[str], None]) -> str | None:
    """`None` for a file that is valid UTF-8 to its end."""
    head = stored.head(4096)
    marked = next((name for mark, name in _MARKS.items() if head.startswith(mark)), None)
    if marked not in (None, "utf-8"):
        return marked
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 4 > 8 * min(even, odd):
        return "utf-16-le" if odd > even else "utf-16-be"
    if len(_CONTROL.findall(head)) > 2 + len(head) / 20 and head.count(b"\n") < len(head) / 100:
        raise DataError("this is neither text, Parquet nor Arrow", stored.name)
    try:
        for _ in _decode(stored, "utf-8"):
            pass
    except LineError:
        if marked or any(map(_NOT_WESTERN.search, stored.chunks())):
            raise
        note(f"{stored.name}: not UTF-8, so read as Windows-1252; --encoding names another")
        return "cp1252"
    return None


def _decode(stored: Stored, encoding: str) -> Iterator[str]:
    try:
        b"x".decode(encoding, "ignore")
    except LookupError:
        raise DataError(f"there is no text encoding {encoding!r}") from None
    decoder = codecs.getincrementaldecoder(encoding)()
    line = 1
    try:
        for chunk in stored.chunks():
            text = decoder.decode(chunk)
            line += text.count("\n")
            yield text
        yield decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        line += error.object[: error.start].decode(error.encoding, "replace").count("\n")
        raise LineError(
            f"the byte 0x{error.object[error.start]:02x} is not valid {encoding}; "
            "name the file's encoding with --encoding, such as --encoding cp1251",
            stored.name,
            line,
        ) from None
