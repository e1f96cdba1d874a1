"""One reader a format. A file's content decides its format, with its name as a hint."""

from __future__ import annotations

from spectre.errors import DataError
from spectre.files.finding.discovery import Found
from spectre.files.formats.base import InputFile
from spectre.files.formats.columnar import ArrowFile, ParquetFile
from spectre.files.formats.partitioned import PartitionedFile
from spectre.files.formats.projected import EmptyTable, ProjectedFile
from spectre.files.formats.text import open_text
from spectre.files.storage import Scratch, Stored, blaming, fetch
from spectre.files.suffixes import COLUMNAR_STARTS, split_suffixes
from spectre.files.text.reader import Setup


def open_file(found: Found, setup: Setup, scratch: Scratch) -> InputFile | None:
    """`None` for a file with nothing in it."""
    location, projection = found.location, found.projection
    file: InputFile | None
    with blaming(location.name):
        if projection is None:
            stored = fetch(location, scratch)
            file = _open_columnar(stored, scratch) or open_text(stored, setup, scratch)
        elif projection.has_file:
            file = ProjectedFile(ParquetFile(Stored(location.name, location)), projection)
        else:
            file = EmptyTable(location.name, projection)
    return PartitionedFile(file, found.partitions) if file and found.partitions else file


def _open_columnar(stored: Stored, scratch: Scratch) -> InputFile | None:
    head = stored.head(6)
    if head.startswith((*COLUMNAR_STARTS, b"\xff\xff\xff\xff")):
        if stored.compression:
            stored = scratch.store(stored.name, stored.chunks)
        return ParquetFile(stored) if head.startswith(b"PAR1") else ArrowFile(stored)
    named_format, _ = split_suffixes(stored.name)
    if head and named_format in ("parquet", "arrow", "arrows"):
        raise DataError("this is neither Parquet nor Arrow, despite its name", stored.name)
    return None
