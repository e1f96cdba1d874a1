"""`spectre stream`"""

from __future__ import annotations

import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import click

from spectre.cli.arguments.options import file_column_option, query_options, reading_options
from spectre.cli.arguments.stream import check_stream_options, stream_options
from spectre.cli.printing.terminal import log_as_json, printable, tell, tell_note
from spectre.language.dialects import DialectName

if TYPE_CHECKING:
    from spectre.service.options import Options, Port

_EPILOG = """\b
Examples:
  tail -f logins.jsonl | spectre stream queries/failed_logins.sql --lateness '5 seconds'
  spectre stream alerts.sql --watch incoming -o alerts.csv --checkpoint state
  spectre stream queries/rules --from kafka://broker:9092/events -o kafka://broker:9092/alerts \\
    --checkpoint state --reload --idle '1 minute' --metrics 9400
  spectre stream queries/q1.sql --listen 9999 -p q=40 -p leaders=@queries/leaders.txt
"""


@click.command(epilog=_EPILOG, short_help="Find the matches of a query in events as they arrive.")
@click.argument("query_file", metavar="QUERY")
@stream_options
@query_options
@file_column_option
@reading_options
def stream(
    query_file: str,
    params: dict[str, str],
    limits: dict[str, int],
    function_files: tuple[str, ...],
    dialect: DialectName,
    **given: Any,
) -> None:
    """Find the matches of the query in the file QUERY, in events as they arrive.

    Events are JSON Lines, or CSV with a header. They come from standard input,
    unless --from, --watch or --listen is given. Each match is written as soon as it is certain.

    QUERY may be a folder of rules, which SIGHUP then reloads.
    """
    from spectre.cli.arguments.job import compile_query
    from spectre.cli.arguments.parameters import list_files
    from spectre.cli.arguments.rules import RuleFolder, is_rule_folder
    from spectre.cli.commands.stream_rules import LiveFolder
    from spectre.query import compiled_of
    from spectre.rules.rule_set import compiled_rules_of
    from spectre.service.assembly import Service
    from spectre.service.operators.rule_matcher import RuleMatcher
    from spectre.service.options import Terminal
    from spectre.service.parts import Voice

    has_rules = is_rule_folder(query_file)
    check_stream_options(given, has_rules=has_rules)
    log_as_json(given["log_format"] == "json")
    options, voice = _options_of(given), Voice(tell_note, lambda text: tell(f"warning: {text}"))
    source = _port("--listen", given["listen"]) or given["topics"] or given["watch"]
    sink = Terminal(_print) if given["path"] in (None, "-") else given["path"]
    inputs, live = [query_file, *list_files(params), *function_files], None
    inputs += filter(None, [given["kafka_config"]])
    with ExitStack() as stack:
        if has_rules:
            folder = RuleFolder(query_file, params, limits, function_files, dialect)
            live = stack.enter_context(closing(LiveFolder(folder, watches=given["reload"])))
            service = Service(compiled_rules_of(folder.compile()), options, voice)
            assert isinstance(service.matcher, RuleMatcher)
            live.matcher = service.matcher
            inputs += folder.files()
        else:
            piped = ["-"] if source is None else []
            query = compile_query(query_file, piped, params, limits, function_files, dialect)
            service = Service(compiled_of(query), options, voice)
        signals = stack.enter_context(_deferring_signals())
        attend = live.attend if live else lambda: False
        count = service.run(
            source, sink, should_stop=lambda: bool(signals), attend=attend, inputs=inputs
        )
        if live:
            live.tell_of_end(given["show_stats"])
    if count:
        tell(f"note: {count:,} {'line was' if count == 1 else 'lines were'} set aside")
    if signals:
        sys.exit(128 + signals[0])


def _options_of(given: dict[str, Any]) -> Options:
    from spectre.files.options import ReadOptions
    from spectre.service.options import OFF, Options
    from spectre.stream.clock import read_length

    for name in ("lateness", "retention", "idle", "max_ahead"):
        if given[name] not in (None, "auto", OFF):
            read_length(given[name], f"--{name.replace('_', '-')}")
    reading = ReadOptions(**{x.name: given[x.name] for x in fields(ReadOptions) if x.name in given})
    own = {x.name: given[x.name] for x in fields(Options) if x.name in given}
    port = _port("--metrics", given["metrics"])
    own.update(reading=reading, format=given["format_"], metrics=port)
    return Options(**own)


def _port(flag: str, given: str | None) -> Port | None:
    from spectre.service.options import Port

    port = None if given is None else Port.parse(given)
    if given is not None and port is None:
        raise click.UsageError(f"{flag} takes a port, or HOST:PORT, not {given!r}")
    return port


def _print(text: bytes) -> None:
    if sys.stdout.isatty():
        text = "\t".join(map(printable, text.decode().split("\t"))).encode()
    sys.stdout.buffer.write(text)
    sys.stdout.buffer.flush()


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
