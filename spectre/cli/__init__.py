"""The `spectre` command. Each subcommand imports what it needs when it runs, to start quickly."""

from __future__ import annotations

import signal
import sys
from typing import Any

import click

from spectre.cli.commands.bench import bench
from spectre.cli.commands.explain import explain
from spectre.cli.commands.forecast import forecast
from spectre.cli.commands.generate import generate
from spectre.cli.commands.run import run
from spectre.cli.commands.stream import stream
from spectre.cli.commands.test import test
from spectre.cli.printing.failures import reporting_failures
from spectre.cli.printing.terminal import log_as_json
from spectre.version import VERSION

_EPILOG = """\b
Examples:
  spectre run queries/v_shape.sql datasets/prices.csv
  spectre generate rand -o quotes.parquet --events 100000
  spectre explain queries/q3.sql quotes.parquet
  spectre run queries/q3.sql quotes.parquet -o matches.csv

\b
Exit codes:
    0  success, with or without matches
    1  any other failure, such as that of a test
    2  wrong use of the command
    3  wrong query
    4  an input or the output is at fault
    5  a limit was exceeded
  130  interrupted
  141  the reader of the output went away
"""


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        log_as_json(False)
        with reporting_failures():
            return super().invoke(ctx)


@click.group(
    cls=_Commands,
    commands=[run, stream, forecast, explain, test, generate, bench],
    epilog=_EPILOG,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(VERSION, message="spectre %(version)s")
def spectre() -> None:
    """Find patterns in event streams, with SQL's MATCH_RECOGNIZE."""


def main() -> None:
    # Unwinding, unlike the default of SIGTERM, removes temporary files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    spectre(prog_name="spectre")
