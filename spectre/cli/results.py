"""Chooses where a result goes, and sends it there."""

from __future__ import annotations

import sys

import click
import pyarrow as pa

from spectre.cli.display import format_table
from spectre.files.output import Output


def choose_output(path: str | None, format_: str | None, spreadsheet_safe: bool = False) -> Output:
    if path in (None, "-") and sys.stdout.isatty():
        if format_ in ("parquet", "arrow"):
            raise click.UsageError(f"{format_} is not for a terminal; pass -o FILE, or use a pipe")
        format_ = format_ or ("csv" if spreadsheet_safe else "table")
    return Output.to(path, format_, spreadsheet_safe)


def deliver(reader: pa.RecordBatchReader, output: Output) -> None:
    if output.format != "table":
        output.write(reader)
        return
    table = format_table(reader)
    with output.open() as stream:
        stream.write(table.encode())
