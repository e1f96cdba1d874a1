"""`spectre forecast`"""

from __future__ import annotations

from typing import Any

import click

from spectre.cli.arguments.options import file_options, query_and_inputs, reading_options
from spectre.cli.printing.terminal import printable, progress
from spectre.language.dialects import DialectName

_EPILOG = """\b
Examples:
  spectre forecast approval.sql loans.parquet --every '1 day'
  spectre forecast approval.sql loans.parquet --learn activity --plot reliability.png
"""


@click.command(epilog=_EPILOG, short_help="Replay a history, and score a query's forecasts.")
@query_and_inputs()
@click.option(
    "--learn", metavar="COLUMN", multiple=True, help="Learn from this column's latest value too."
)
@click.option(
    "--every",
    metavar="LENGTH",
    help="The time between two forecasts, such as '1 day'.  [default: a 200th of the history]",
)
@click.option(
    "--warm-up",
    metavar="SHARE",
    type=click.FloatRange(0, 1, max_open=True),
    default=0.5,
    show_default=True,
    help="The share of the history that is only learned from.",
)
@click.option(
    "--plot",
    "plot_path",
    metavar="FILE.png",
    help="Draw a reliability diagram. Also .svg and .pdf.",
)
@file_options
@reading_options
def forecast(
    query_file: str,
    inputs: tuple[str, ...],
    params: dict[str, str],
    limits: dict[str, int],
    function_files: tuple[str, ...],
    dialect: DialectName,
    learn: tuple[str, ...],
    every: str | None,
    warm_up: float,
    plot_path: str | None,
    **reading: Any,
) -> None:
    """Replay INPUT as a live stream of the query in the file QUERY, and score its forecasts.

    Each forecast uses only what came before it.
    """
    from spectre.cli.arguments.job import compile_query, open_job
    from spectre.cli.arguments.outputs import choose_output, choose_picture
    from spectre.cli.arguments.parameters import list_files
    from spectre.cli.printing.forecasts import draw_reliability, format_trial
    from spectre.cli.printing.insight import read_events
    from spectre.files.needs import name_key
    from spectre.query import compiled_of
    from spectre.stream.forecast.replay import Replay

    output = choose_output(None, "table")
    picture = choose_picture(plot_path, output) if plot_path else None
    query = compile_query(query_file, inputs, params, limits, function_files, dialect)
    with open_job(query, inputs, reading, learn) as job:
        if picture:
            picture.protect([query_file, *job.source.paths, *list_files(params), *function_files])
        spelled = {name_key(name): name for name in job.source.columns}
        learned = [spelled.get(name_key(name), name) for name in learn]
        columns = [name for name in job.source.columns if name in (*job.columns, *learned)]
        events = read_events(
            job, None, columns if set(learned) <= set(columns) else list(spelled.values())
        )
        replay = Replay(compiled_of(query), events, learned)
        with progress("Replaying", len(events)) as on_rows:
            trial = replay.run(every, warm_up, on_rows)
    with output.open() as stream:
        stream.write(printable(format_trial(trial, replay.clock)).encode())
    if picture:
        drawn = draw_reliability(trial, picture.format)
        with picture.open() as stream:
            stream.write(drawn)
