"""`spectre stream`"""

from __future__ import annotations

import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

import click

from spectre.cli.arguments.options import query_options, reading_options
from spectre.cli.printing.terminal import tell, tell_note
from spectre.language.dialects import DialectName

if TYPE_CHECKING:
    from spectre.files.text.records import BadRecord
    from spectre.stream.progress import LatePolicy
    from spectre.stream.rules.core import ErrorPolicy

_REMEMBERED_NOTES = 1000
_EPILOG = """\b
Examples:
  tail -f logins.jsonl | spectre stream queries/failed_logins.sql --lateness '5 seconds'
  spectre stream alerts.sql --watch incoming -o alerts.csv --checkpoint state
  spectre stream queries/rules --watch incoming --reload --checkpoint state -o alerts.jsonl
  spectre stream queries/q1.sql --listen 9999 -p q=40 -p leaders=@queries/leaders.txt
"""


def _address(_: click.Context, __: click.Parameter, given: str | None) -> tuple[str, int] | None:
    if given is None:
        return None
    host, _colon, port = given.rpartition(":")
    if not (port.isascii() and port.isdigit() and int(port) < 1 << 16):
        raise click.UsageError(f"--listen takes a port, or HOST:PORT, not {given!r}")
    return host.strip("[]") or "127.0.0.1", int(port)


@click.command(epilog=_EPILOG, short_help="Find the matches of a query in events as they arrive.")
@click.argument("query_file", metavar="QUERY")
@click.option(
    "--watch", metavar="DIR", help="Read the files in DIR by name, as they come and grow."
)
@click.option(
    "--listen",
    metavar="[HOST:]PORT",
    callback=_address,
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
@click.option(
    "--retune",
    is_flag=True,
    help="Go on from the checkpoint although values in DEFINE, HAVING or MEASURES have changed.",
)
@click.option("--reload", is_flag=True, help="With rules, read them again whenever they change.")
@click.option(
    "--on-error",
    type=click.Choice(["suspend", "raise"]),
    help="With rules, what happens if one fails.  [default: suspend]",
)
@click.option(
    "--stats",
    "show_stats",
    is_flag=True,
    help="With rules, print each one's time and memory at the end, as SIGUSR1 does at any time.",
)
@query_options
@reading_options
def stream(
    query_file: str,
    watch: str | None,
    listen: tuple[str, int] | None,
    path: str | None,
    format_: str | None,
    lateness: str,
    late: LatePolicy,
    retention: str | None,
    checkpoint: str | None,
    rejects: str | None,
    until_idle: float | None,
    keep_open: bool,
    longest_line: int,
    workers: int | None,
    retune: bool,
    reload: bool,
    on_error: ErrorPolicy | None,
    show_stats: bool,
    params: dict[str, str],
    limits: dict[str, int],
    function_files: tuple[str, ...],
    dialect: DialectName,
    **reading: Any,
) -> None:
    """Find the matches of the query in the file QUERY, in events as they arrive.

    Events are JSON Lines, or CSV with a header. They come from standard input,
    unless --watch or --listen is given. Each match is written as soon as it is certain.

    QUERY may be a folder of rules, which SIGHUP then reloads.
    """
    if watch is not None and listen is not None:
        raise click.UsageError("choose one of --watch and --listen")
    if keep_open and checkpoint is None:
        raise click.UsageError("--keep-open needs --checkpoint")
    if until_idle is not None and watch is None and listen is None:
        raise click.UsageError("--until-idle needs --watch or --listen")
    if retention is not None and late != "repair":
        raise click.UsageError("--retention needs --late repair")

    from spectre.cli.arguments.job import compile_query
    from spectre.cli.arguments.parameters import list_files
    from spectre.cli.arguments.rules import RuleFolder, is_rule_folder
    from spectre.cli.commands.stream_rules import LiveFolder
    from spectre.files.needs import Needs
    from spectre.files.options import ReadOptions
    from spectre.files.text.reader import Setup
    from spectre.query import compiled_of
    from spectre.service.checkpoints import CheckpointFolder
    from spectre.service.matcher import Matcher
    from spectre.service.migration import from_version_1
    from spectre.service.parts import Sink, Source
    from spectre.service.runtime import Runtime
    from spectre.service.sinks.files import FileSink, TextSink, protect
    from spectre.service.sources.folder import Folder
    from spectre.service.sources.listener import Listener
    from spectre.service.sources.pipe import Pipe
    from spectre.stream.clock import read_length
    from spectre.stream.hosted import Lateness

    inputs = ["-"] if watch is None and listen is None else []
    has_rules = is_rule_folder(query_file)
    if not has_rules and (reload or on_error or show_stats):
        raise click.UsageError("--reload, --on-error and --stats need a folder of rules")
    if retune and checkpoint is None:
        raise click.UsageError("--retune needs --checkpoint")
    read_length(lateness, "--lateness")
    read_length(retention or 0, "--retention")
    note = lru_cache(_REMEMBERED_NOTES)(tell_note)
    setup_for = partial(Setup, ReadOptions(**reading), note=note, longest_line=longest_line)
    timing = Lateness(lateness, late, retention)
    path = None if path == "-" else path
    with ExitStack() as stack:
        matcher: Matcher
        store = live = migrate = None
        read = [query_file, *inputs, *list_files(params), *function_files]
        if has_rules:
            folder = RuleFolder(query_file, params, limits, function_files, dialect)
            live = stack.enter_context(closing(LiveFolder(folder, watches=reload)))
            matcher, setup = live.start(setup_for, timing, workers, on_error or "suspend")
            read += folder.files()
        else:
            query = compiled_of(
                compile_query(query_file, inputs, params, limits, function_files, dialect)
            )
            setup = setup_for(Needs.of(query.checked))
            matcher = Matcher(query, setup, timing, workers, retune=retune)
            migrate = partial(from_version_1, query, setup)
        if checkpoint:
            store = CheckpointFolder(checkpoint, migrate)
            stack.callback(store.close)
            rejects = rejects or store.rejects
        protect([each for each in (path, rejects) if each], read, watch)
        matches: Sink = TextSink(sys.stdout.buffer, format_ or "csv")
        if path:
            matches = stack.enter_context(closing(FileSink(path, format_)))
        rejected = stack.enter_context(closing(FileSink(rejects, "jsonl"))) if rejects else None
        source: Source
        if listen is not None:
            source = stack.enter_context(closing(Listener(*listen, setup, _warn)))
        else:
            source = Pipe("standard input", 0, setup) if watch is None else Folder(watch, setup)
        runtime = Runtime(
            source, matcher, matches, rejects=rejected, store=store, on_reject=_tell_of
        )
        signals = stack.enter_context(_deferring_signals())
        runtime.run(
            until_idle=until_idle,
            keep_open=keep_open,
            should_stop=lambda: bool(signals),
            attend=live.attend if live else None,
        )
        if live:
            live.tell_of_end(show_stats)
    if count := runtime.rejected:
        tell(f"note: {count:,} {'line was' if count == 1 else 'lines were'} set aside")
    if signals:
        sys.exit(128 + signals[0])


def _warn(message: str) -> None:
    tell(f"warning: {message}")


def _tell_of(bad: BadRecord) -> None:
    from spectre.files.places import excerpt

    _warn(f"{bad.error()}; set aside: {excerpt(bad.text.decode(errors='backslashreplace'))}")


@contextmanager
def _deferring_signals() -> Iterator[list[int]]:
    """The first waits for the batch in hand, and a last checkpoint. A second does not."""
    received: list[int] = []

    def note(number: int, _: object) -> None:
        if received:
            sys.exit(128 + number)
        received.append(number)

    usual = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield received
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
