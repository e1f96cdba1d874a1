"""`spectre run`"""

from __future__ import annotations

import time
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import click

from spectre.cli.arguments.options import (
    FILE_FORMATS,
    file_options,
    query_and_inputs,
    reading_options,
)
from spectre.cli.printing.terminal import progress, tell, tell_note
from spectre.language.dialects import DialectName

if TYPE_CHECKING:
    import pyarrow as pa

    from spectre.cli.arguments.job import Job
    from spectre.engine.execution import Strategy
    from spectre.engine.stats import Stats

_LEAST_ROWS_IN_BATCHES = 1 << 22
_NOT_FOR_STATEMENTS = (
    "--master and --plot take one clause, with at most a select list and WHERE around it; on "
    "Spark, spectre.spark.sql runs whole statements"
)
_EPILOG = """\b
Examples:
  spectre run queries/v_shape.sql datasets/prices.csv
  spectre run queries/q1.sql quotes.parquet -p q=40 -p leaders=AAPL,MSFT --stats
  spectre run funnel.sql 'logs/2025-*.jsonl.gz' -o matches.parquet --master 'local[*]'
  spectre run queries/failed_logins.sql datasets/logins.csv --plot alerts.png
  spectre run queries/rules datasets/bank.csv -o alerts/
  cat export.csv | spectre run alerts.sql - --date-order dmy --format jsonl
"""


@click.command(epilog=_EPILOG, short_help="Find the matches of a query in files.")
@click.option(
    "-o",
    "--output",
    "path",
    metavar="FILE",
    help="The file to write. Without it, a terminal gets a table and a pipe gets CSV. "
    "With rules, FOLDER/ gets a file for each.",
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
@query_and_inputs(has_tables=True)
@click.option(
    "--as-of",
    metavar="TIME",
    help="Ignore rows from TIME on, and give only the matches that no later row could change.",
)
@click.option("--stats", "show_stats", is_flag=True, help="Print statistics to standard error.")
@click.option(
    "--plot",
    "plot_path",
    metavar="FILE.png",
    help="Draw a column over time, with the matches in it. Also .svg and .pdf.",
)
@click.option(
    "--plot-column",
    metavar="NAME",
    help="The column to draw.  [default: the first number that DEFINE reads]",
)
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
    help="With --master, the number of ranges that a partition is cut into.",
)
@file_options
@reading_options
def run(
    query_file: str,
    inputs: tuple[str, ...],
    tables: dict[str, str],
    path: str | None,
    format_: str | None,
    spreadsheet_safe: bool,
    params: dict[str, str],
    limits: dict[str, int],
    function_files: tuple[str, ...],
    dialect: DialectName,
    as_of: str | None,
    show_stats: bool,
    plot_path: str | None,
    plot_column: str | None,
    strategy: Strategy,
    workers: int | None,
    master: str | None,
    ranges: int | None,
    **reading: Any,
) -> None:
    """Find the matches of the query in the file QUERY, or of all rules in that folder.

    Each INPUT is a file, a folder, a glob, or - for standard input, and holds CSV, TSV, JSON Lines,
    Parquet, Arrow, ORC, Avro or a workbook; or it is a Delta or Iceberg table. Together they are
    one table. Inputs and the output may be in an object store: s3://BUCKET/PATH. QUERY may be a
    whole statement, with joins, GROUP BY and the like around its clause.
    """
    started = time.perf_counter()
    if not inputs and not tables:
        raise click.UsageError("Missing argument 'INPUT...'.")
    if ranges is not None and master is None:
        raise click.UsageError("--ranges needs --master")
    if plot_column is not None and plot_path is None:
        raise click.UsageError("--plot-column needs --plot")

    from spectre.cli.arguments.job import compile_text, master_for, open_job, read_query
    from spectre.cli.arguments.outputs import choose_output, choose_picture, choose_plotted, deliver
    from spectre.cli.arguments.parameters import list_files, read_value
    from spectre.cli.arguments.rules import RuleFolder, is_rule_folder
    from spectre.cli.commands.run_statement import Tables, needs_duckdb, run_statement, statement_of
    from spectre.cli.printing.display import format_stats
    from spectre.cli.printing.insight import Insight, read_events
    from spectre.errors import QueryError
    from spectre.insight.warnings import certain_mistakes
    from spectre.query import compiled_of

    moment = None if as_of is None else read_value(as_of)
    if is_rule_folder(query_file):
        if tables:
            raise click.UsageError("--table is for one statement, and rules read the INPUT")
        if plot_path:
            raise click.UsageError("--plot draws one query; name the file of a rule")
        from spectre.cli.commands.run_rules import run_rules

        folder = RuleFolder(query_file, params, limits, function_files, dialect)
        target = path, format_, spreadsheet_safe
        options = {"workers": workers, "strategy": strategy, "as_of": moment}
        run_rules(folder, inputs, reading, target, show_stats, master, ranges, options)
        return
    output = choose_output(path, format_, spreadsheet_safe)
    picture = choose_picture(plot_path, output) if plot_path else None
    text, query = read_query(query_file, inputs), None
    try:
        query = None if tables else compile_text(text, params, limits, function_files, dialect)
    except QueryError as error:
        if not needs_duckdb(text, dialect, error):
            raise
    if query is None or (len(compiled_of(query).checked.syntax.sources) > 1):
        if master or picture:
            raise click.UsageError(_NOT_FOR_STATEMENTS)
        statement, named = (
            statement_of(text, params, limits, function_files, dialect),
            Tables(tables, inputs, reading),
        )
        rows = run_statement(
            statement, named, show_stats, workers=workers, strategy=strategy, as_of=moment
        )
        output.protect([query_file, *named.paths, *list_files(params), *function_files])
        deliver(rows.to_reader(), output)
        return
    plotted = [plot_column] if plot_column else []
    with open_job(query, inputs, reading, plotted) as job, ExitStack() as cleanup:
        read = [query_file, *job.source.paths, *list_files(params), *function_files]
        for each in filter(None, (output, picture)):
            each.protect(read)
        plot_column = choose_plotted(job, plot_column)
        for warning in certain_mistakes(compiled_of(query).checked, job.plan):
            tell(f"warning: {warning}")
        events = result = None
        if master is None and as_of is not None:
            master = master_for(job)
        elif master is None and job.source.num_rows >= _LEAST_ROWS_IN_BATCHES:
            from spectre.files.in_batches import InBatches

            with progress("Matching", job.source.num_rows) as on_rows:
                batches = InBatches(compiled_of(query), job.source, job.columns, on_rows)
                result = batches.run(workers, strategy, cleanup, tell_note)
        if result is None:
            events = read_events(job) if master is None else None
            with progress("Matching on Spark" if master else "Matching", counts_rows=False):
                result = _match(job, events, master, ranges, workers, strategy, moment)
        matches, stats = result
        deliver(matches, output)
        seconds, insight = time.perf_counter() - started, Insight(job, events, workers, moment)
        if show_stats:
            tell(format_stats(stats, seconds, insight.figures(stats)))
        if not stats.matches:
            tell(insight.diagnosis(stats.events))
        if picture:
            insight.plot(picture, plot_column)


def _match(
    job: Job,
    events: pa.Table | None,
    master: str | None,
    ranges: int | None,
    workers: int | None,
    strategy: Strategy,
    as_of: object,
) -> tuple[pa.RecordBatchReader, Stats]:
    if master is None:
        matches, stats = job.query.profile(events, workers=workers, strategy=strategy, as_of=as_of)
        return matches.to_reader(), stats
    from spectre.cli.commands.on_spark import run_on_spark
    from spectre.query import compiled_of

    return run_on_spark(
        compiled_of(job.query),
        job.source,
        master=master,
        ranges=ranges,
        workers=workers,
        strategy=strategy,
        as_of=as_of,
    )
