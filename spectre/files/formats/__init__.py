"""One reader a format. A file's content decides its format, with its name as a hint."""

from __future__ import annotations

import re
from collections.abc import Callable

from spectre.errors import DataError
from spectre.files.discovery import Found
from spectre.files.encoding import as_utf8
from spectre.files.formats.base import InputFile
from spectre.files.formats.columnar import ArrowFile, ParquetFile
from spectre.files.formats.delimited import DelimitedFile
from spectre.files.formats.json_lines import JsonFile
from spectre.files.formats.partitioned import PartitionedFile
from spectre.files.options import ReadOptions
from spectre.files.storage import CHUNK_SIZE, Scratch, Stored, blaming, fetch
from spectre.files.suffixes import split_suffixes

_JSON_START = re.compile(rb"(\xef\xbb\xbf)?\s*(\[\s*)?\{")
_BLANK = re.compile(rb"(\xef\xbb\xbf)?\s*")


def open_file(
    found: Found, options: ReadOptions, scratch: Scratch, note: Callable[[str], None]
) -> InputFile | None:
    """`None` for a file with nothing in it."""
    with blaming(found.path):
        stored = fetch(found.path, scratch)
        file = _open_columnar(stored, scratch) or _open_text(stored, options, scratch, note)
    return PartitionedFile(file, found.partitions) if file and found.partitions else file


def _open_columnar(stored: Stored, scratch: Scratch) -> InputFile | None:
    head = stored.head(6)
    if head.startswith((b"PAR1", b"ARROW1", b"\xff\xff\xff\xff")):
        if stored.compression:
            stored = scratch.store(stored.name, stored.chunks())
        return ParquetFile(stored) if head.startswith(b"PAR1") else ArrowFile(stored)
    named_format, _ = split_suffixes(stored.name)
    if head and named_format in ("parquet", "arrow", "arrows"):
        raise DataError("this is neither Parquet nor Arrow, despite its name", stored.name)
    return None


def _open_text(
    stored: Stored, options: ReadOptions, scratch: Scratch, note: Callable[[str], None]
) -> InputFile | None:
    stored = as_utf8(stored, options.encoding, scratch, note)
    head = stored.head(CHUNK_SIZE)
    if len(head) < CHUNK_SIZE and _BLANK.fullmatch(head):
        return None
    named_format, _ = split_suffixes(stored.name)
    if named_format == "jsonl" or (named_format is None and _JSON_START.match(head)):
        return JsonFile(stored, scratch)
    return DelimitedFile(stored, options, note)
