"""`spectre stream`"""

from __future__ import annotations

from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Any, cast

import click

from spectre.cli.options import query_options, reading_options

if TYPE_CHECKING:
    from spectre.stream.progress import LatePolicy

_EPILOG = """\b
Examples:
  tail -f logins.jsonl | spectre stream queries/failed_logins.sql --lateness '5 seconds'
  spectre stream alerts.sql --watch incoming -o alerts.csv --checkpoint state
  spectre stream queries/q1.sql --listen 9999 -p q=40 -p leaders=@queries/leaders.txt
"""


@click.command(epilog=_EPILOG, short_help="Find the matches of a query in events as they arrive.")
@click.argument("query_file", metavar="QUERY")
@click.option(
    "--watch", metavar="DIR", help="Read the files in DIR by name, as they come and grow."
)
@click.option(
    "--listen",
    metavar="[HOST:]PORT",
    help="Read from TCP connections. HOST is 127.0.0.1 unless given, and port 0 is any free one.",
)
@click.option(
    "-o", "--output", "path", metavar="FILE", help="The file to write, instead of stdout."
)
@click.option(
    "--format",
    "format_",
    type=click.Choice(["csv", "tsv", "jsonl"]),
    help="Of the output. By default, its extension decides, or else it is CSV.",
)
@click.option(
    "--lateness",
    metavar="LENGTH",
    default="0",
    show_default=True,
    help="How far an event may lie behind the latest: '5 seconds', or a number on a number.",
)
@click.option(
    "--late",
    type=click.Choice(["set_aside", "error", "repair"]),
    default="set_aside",
    show_default=True,
    help="What happens to an event that is later still. repair adds the column change.",
)
@click.option("--retention", metavar="LENGTH", help="How far back to repair.  [default: for ever]")
@click.option("--checkpoint", metavar="DIR", help="Keep the state here, and go on from it.")
@click.option(
    "--rejects",
    metavar="FILE",
    help="Keep bad lines and late events here, as JSON Lines.  [default: in the checkpoint]",
)
@click.option(
    "--until-idle",
    metavar="SECONDS",
    type=click.FloatRange(min=0),
    help="With --watch or --listen, the input ends when nothing has come for so long.",
)
@click.option(
    "--keep-open",
    is_flag=True,
    help="At the end of the input, leave the windows open in the checkpoint, for the next run.",
)
@click.option(
    "--longest-line",
    metavar="BYTES",
    type=click.IntRange(min=1),
    default=1 << 20,
    show_default=True,
    help="A longer line is refused.",
)
@click.option(
    "--workers",
    metavar="N",
    type=click.IntRange(min=1),
    help="The number of threads.  [default: the usable cores]",
)
@query_options
@reading_options
def stream(
    query_file: str,
    watch: str | None,
    listen: str | None,
    path: str | None,
    format_: str | None,
    lateness: str,
    late: str,
    retention: str | None,
    checkpoint: str | None,
    rejects: str | None,
    until_idle: float | None,
    keep_open: bool,
    longest_line: int,
    workers: int | None,
    params: dict[str, str],
    limits: dict[str, int],
    function_files: tuple[str, ...],
    **reading: Any,
) -> None:
    """Find the matches of the query in the file QUERY, in events as they arrive.

    Events are JSON Lines, or CSV with a header, one to a line. They come from standard input,
    unless --watch or --listen is given. Each match is written as soon as it is certain.
    """
    if watch is not None and listen is not None:
        raise click.UsageError("choose one of --watch and --listen")
    if keep_open and checkpoint is None:
        raise click.UsageError("--keep-open needs --checkpoint")
    if until_idle is not None and watch is None and listen is None:
        raise click.UsageError("--until-idle needs --watch or --listen")
    if retention is not None and late != "repair":
        raise click.UsageError("--retention needs --late repair")

    from spectre.cli.job import compile_query
    from spectre.cli.parameters import list_files
    from spectre.cli.stream_folder import Folder
    from spectre.cli.stream_inputs import StandardInput
    from spectre.cli.stream_listener import Listener
    from spectre.cli.stream_loop import Loop
    from spectre.cli.stream_matcher import Matcher, Options
    from spectre.cli.stream_outputs import Checkpoint, Outputs
    from spectre.files.options import ReadOptions
    from spectre.stream.clock import read_length

    inputs = ["-"] if watch is None and listen is None else []
    query, words = compile_query(query_file, inputs, params, limits, function_files)
    read_length(lateness, "--lateness")
    read_length(retention or 0, "--retention")
    with ExitStack() as stack:
        store = stack.enter_context(closing(Checkpoint(checkpoint))) if checkpoint else None
        outputs = Outputs(path, format_, rejects or (store.rejects if store else None))
        outputs.protect([query_file, *inputs, *list_files(params), *function_files], watch)
        source = (
            Folder(watch, longest_line)
            if watch is not None
            else Listener(listen, longest_line)
            if listen is not None
            else StandardInput(longest_line)
        )
        stack.callback(source.close)
        stack.callback(outputs.close)
        options = Options(lateness, cast("LatePolicy", late), retention, workers)
        matcher = Matcher(query, words, ReadOptions(**reading), options)
        Loop(source, matcher, outputs, store).run(until_idle, keep_open)
