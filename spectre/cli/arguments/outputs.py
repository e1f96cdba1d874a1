"""Chooses where a result goes, and sends it there."""

from __future__ import annotations

import os
import sys

import click
import pyarrow as pa

from spectre.cli.arguments.job import Job
from spectre.cli.printing.display import format_table
from spectre.files.finding.stores import shown
from spectre.files.needs import name_key
from spectre.files.writing.output import Output


def choose_output(path: str | None, format_: str | None, spreadsheet_safe: bool = False) -> Output:
    if path in (None, "-") and sys.stdout.isatty():
        if format_ in ("parquet", "arrow"):
            raise click.UsageError(f"{format_} is not for a terminal; pass -o FILE, or use a pipe")
        format_ = format_ or ("csv" if spreadsheet_safe else "table")
    return Output.to(path, format_, spreadsheet_safe)


def choose_picture(path: str, output: Output) -> Output:
    from spectre.insight.plot import format_of

    if output.path and os.path.realpath(shown(path)) == os.path.realpath(output.path):
        raise click.UsageError("--plot and --output name the same file")
    return Output.to(path, format_of(shown(path)))


def choose_plotted(job: Job, name: str | None) -> str | None:
    """The input's own spelling of the column. A wrong one is refused before the work is done."""
    if name is None:
        return None
    from spectre.insight.scenes import named_column

    schema = job.source.schema
    alike = [each for each in schema.names if name_key(each) == name_key(name)]
    name = named_column(schema, alike[0] if len(alike) == 1 else name).name
    job.source.check([name])
    return name


def deliver(reader: pa.RecordBatchReader, output: Output) -> None:
    if output.format != "table":
        output.write(reader)
        return
    table = format_table(reader)
    with output.open() as stream:
        stream.write(table.encode())
