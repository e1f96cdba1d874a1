"""One reader a format. A file's content decides its format, with its name as a hint."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from spectre.errors import DataError
from spectre.files.finding.discovery import Found
from spectre.files.formats.avro import avro_as_arrow
from spectre.files.formats.base import InputFile
from spectre.files.formats.columnar import ArrowFile, OrcFile, ParquetFile
from spectre.files.formats.partitioned import PartitionedFile
from spectre.files.formats.projected import EmptyTable, ProjectedFile
from spectre.files.formats.text import open_text
from spectre.files.formats.workbook import sheet_as_csv
from spectre.files.storage import Scratch, Stored, blaming, fetch
from spectre.files.suffixes import COLUMNAR_STARTS, split_suffixes, stem_of
from spectre.files.text.reader import Setup


def open_file(found: Found, setup: Setup, scratch: Scratch) -> InputFile | None:
    """`None` for a file with nothing in it."""
    location, projection = found.location, found.projection
    file: InputFile | None
    with blaming(location.name):
        if projection is None:
            file = _open_stored(fetch(location, scratch), setup, scratch)
        elif projection.has_file:
            file = ProjectedFile(ParquetFile(Stored(location.name, location)), projection)
        else:
            file = EmptyTable(location.name, projection)
    if file and found.partitions:
        file = PartitionedFile(file, found.partitions)
    if file and (column := setup.options.file_column):
        setup.options.check_file_column(file.schema.names, file.name)
        file = PartitionedFile(file, {column: stem_of(location.name)}, is_text=True)
    return file


def _open_stored(stored: Stored, setup: Setup, scratch: Scratch) -> InputFile | None:
    if not stored.is_workbook:
        return _open_columnar(stored, scratch) or open_text(stored, setup, scratch)
    text = scratch.store(
        stored.name, partial(sheet_as_csv, stored, setup.options.sheet, setup.needs)
    )
    options = replace(setup.options, delimiter=",", encoding="utf-8")
    return open_text(text, replace(setup, options=options), scratch)


def _open_columnar(stored: Stored, scratch: Scratch) -> InputFile | None:
    head = stored.head(6)
    if head.startswith(b"Obj\x01"):
        return ArrowFile(scratch.store(stored.name, partial(avro_as_arrow, stored)))
    if head.startswith(b"ORC") and not stored.compression and OrcFile.ends(stored):
        return OrcFile(stored)
    if head.startswith((*COLUMNAR_STARTS, b"\xff\xff\xff\xff")):
        if stored.compression:
            stored = scratch.store(stored.name, stored.chunks)
        return ParquetFile(stored) if head.startswith(b"PAR1") else ArrowFile(stored)
    named_format, _ = split_suffixes(stored.name)
    if head and named_format in ("parquet", "arrow", "arrows"):
        raise DataError("this is neither Parquet nor Arrow, despite its name", stored.name)
    return None
