"""`spectre run`"""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Any

import click

from spectre.cli.options import FILE_FORMATS, query_and_inputs, reading_options
from spectre.cli.terminal import progress, reporting, tell

if TYPE_CHECKING:
    import pyarrow as pa

    from spectre import Stats
    from spectre.cli.job import Job
    from spectre.engine.execution import Strategy

_EPILOG = """\b
Examples:
  spectre run queries/v_shape.sql datasets/prices.csv
  spectre run queries/q1.sql quotes.parquet -p q=40 -p leaders=AAPL,MSFT --stats
  spectre run funnel.sql 'logs/2025-*.jsonl.gz' -o matches.parquet --master 'local[*]'
  cat export.csv | spectre run alerts.sql - --date-order dmy --format jsonl
"""


@click.command(epilog=_EPILOG, short_help="Find the matches of a query in files.")
@click.option(
    "-o",
    "--output",
    "path",
    metavar="FILE",
    help="The file to write. Without it, a terminal gets a table and a pipe gets CSV.",
)
@click.option(
    "--format",
    "format_",
    type=click.Choice([*FILE_FORMATS, "table"]),
    help="By default, the output's extension decides. A table shows the first rows.",
)
@click.option(
    "--spreadsheet-safe",
    is_flag=True,
    help="In CSV and TSV, put ' before text that a spreadsheet would run as a formula.",
)
@query_and_inputs
@click.option(
    "--as-of",
    metavar="TIME",
    help="Ignore rows from TIME on, and give only the matches that no later row could change.",
)
@click.option("--stats", "show_stats", is_flag=True, help="Print statistics to standard error.")
@click.option(
    "--strategy",
    type=click.Choice(["auto", "sequential", "speculative"]),
    default="auto",
    show_default=True,
    help="All give the same result.",
)
@click.option(
    "--workers",
    metavar="N",
    type=click.IntRange(min=1),
    help="The number of threads (on Spark, of each task).  [default: the usable cores]",
)
@click.option("--master", metavar="URL", help="Run on Spark, such as 'local[*]' or spark://HOST.")
@click.option(
    "--ranges",
    metavar="N",
    type=click.IntRange(min=1),
    help="With --master, the number of ranges that a stream is cut into.",
)
@reading_options
def run(
    query_file: str,
    inputs: tuple[str, ...],
    path: str | None,
    format_: str | None,
    spreadsheet_safe: bool,
    params: dict[str, str],
    limits: dict[str, int],
    as_of: str | None,
    show_stats: bool,
    strategy: Strategy,
    workers: int | None,
    master: str | None,
    ranges: int | None,
    **reading: Any,
) -> None:
    """Find the matches of the query in the file QUERY.

    Each INPUT is a file, a folder, a glob, or - for standard input, and holds CSV, TSV, Parquet,
    Arrow or JSON Lines, compressed or not. Together they are one table.
    """
    started = time.perf_counter()
    if ranges is not None and master is None:
        raise click.UsageError("--ranges needs --master")
    if as_of is not None and master is not None:
        raise click.UsageError("--as-of does not work with --master")

    from spectre.cli.display import format_stats
    from spectre.cli.job import open_job
    from spectre.cli.parameters import list_files, read_value
    from spectre.cli.results import choose_output, deliver

    output = choose_output(path, format_, spreadsheet_safe)
    moment = None if as_of is None else read_value(as_of)
    with open_job(query_file, inputs, params, limits, reading) as job:
        output.protect(
            [query_file, *job.source.paths, *list_files(params), *reading["function_files"]]
        )
        if master is None:
            matches, stats = _run_in_process(job, workers, strategy, moment)
        else:
            from spectre.cli.on_spark import run_on_spark

            with progress("Matching on Spark", counts_rows=False):
                matches, stats = run_on_spark(
                    job.query,
                    job.source,
                    master=master,
                    ranges=ranges,
                    workers=workers,
                    strategy=strategy,
                )
        deliver(matches, output)
    if show_stats:
        tell(format_stats(stats, time.perf_counter() - started))
    if not stats.matches:
        tell(f"note: no matches in {stats.events:,} events")


def _run_in_process(
    job: Job, workers: int | None, strategy: Strategy, as_of: object
) -> tuple[pa.RecordBatchReader, Stats]:
    with progress("Reading", job.source.num_rows) as on_rows:
        events = reporting(job.source.batches(job.columns), on_rows).read_all()
    with progress("Matching", counts_rows=False):
        matches, stats = job.query.profile(events, workers=workers, strategy=strategy, as_of=as_of)
    return matches.to_reader(), stats
