"""`spectre explain`"""

from __future__ import annotations

from typing import Any

import click

from spectre.cli.arguments.options import file_options, query_and_inputs, reading_options
from spectre.cli.printing.terminal import printable
from spectre.language.dialects import DialectName

_MOST_UNREAD_TYPES = 200
_EPILOG = """\b
Examples:
  spectre explain queries/v_shape.sql datasets/prices.csv
  spectre explain queries/q1.sql quotes.parquet --param q=40 --param leaders=AAPL,MSFT
"""


@click.command(epilog=_EPILOG, short_help="Show how a query would run.")
@query_and_inputs()
@file_options
@reading_options
def explain(
    query_file: str,
    inputs: tuple[str, ...],
    params: dict[str, str],
    limits: dict[str, int],
    function_files: tuple[str, ...],
    dialect: DialectName,
    **reading: Any,
) -> None:
    """Show how the query or the folder of rules QUERY would run on INPUT, and how that is read."""
    from spectre.cli.arguments.job import compile_query, open_input
    from spectre.cli.arguments.outputs import choose_output
    from spectre.cli.arguments.rules import RuleFolder, is_rule_folder
    from spectre.cli.printing.insight import read_events
    from spectre.files.queries import Queries
    from spectre.insight.subject import SAMPLE_ROWS
    from spectre.query import Query, compiled_of
    from spectre.rules.rule_set import RuleSet, compiled_rules_of

    query: Query | RuleSet
    queries: Queries
    if is_rule_folder(query_file):
        query = RuleFolder(query_file, params, limits, function_files, dialect).compile()
        queries = compiled_rules_of(query)
    else:
        query = compile_query(query_file, inputs, params, limits, function_files, dialect)
        queries = compiled_of(query)
    with open_input(queries, inputs, reading) as job:
        unread = [name for name, column in job.source.columns.items() if not column.is_read]
        source = job.source.with_types(dict.fromkeys(unread[:_MOST_UNREAD_TYPES]))
        lines = [query.explain(read_events(job, SAMPLE_ROWS)), ""]
        lines.append(f"Input: {source.num_rows:,} rows in {len(source.files):,} file(s)")
        width = max(map(len, source.columns))
        for field in source.schema:
            type_ = "" if field.type == "null" else f"{field.type}  "
            shown = field.type if field.name in job.columns else f"{type_}(not read)"
            lines.append(f"  {field.name:{width}}  {shown}")
    with choose_output(None, "table").open() as stream:
        stream.write(printable("\n".join([*lines, ""])).encode())
