"""`spectre explain`"""

from __future__ import annotations

from typing import Any

import click

from spectre.cli.options import query_and_inputs, reading_options
from spectre.cli.terminal import printable

_EPILOG = """\b
Examples:
  spectre explain queries/v_shape.sql datasets/prices.csv
  spectre explain queries/q1.sql quotes.parquet --param q=40 --param leaders=AAPL,MSFT
"""


@click.command(epilog=_EPILOG, short_help="Show how a query would run.")
@query_and_inputs
@reading_options
def explain(
    query_file: str,
    inputs: tuple[str, ...],
    params: dict[str, str],
    limits: dict[str, int],
    **reading: Any,
) -> None:
    """Show how the query in the file QUERY would run on INPUT, and how INPUT is read."""
    from spectre.cli.insight import read_events
    from spectre.cli.job import open_job
    from spectre.cli.results import choose_output
    from spectre.insight.subject import SAMPLE_ROWS

    with open_job(query_file, inputs, params, limits, reading) as job:
        query, source, columns = job
        lines = [query.explain(read_events(job, SAMPLE_ROWS)), ""]
        lines.append(f"Input: {source.num_rows:,} rows in {len(source.files):,} file(s)")
        width = max(map(len, source.columns))
        for field in source.schema:
            use = "" if field.name in columns else "  (not read)"
            lines.append(f"  {field.name:{width}}  {field.type}{use}")
    with choose_output(None, "table").open() as stream:
        stream.write(printable("\n".join([*lines, ""])).encode())
