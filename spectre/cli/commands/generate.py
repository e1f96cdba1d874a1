"""`spectre generate`"""

from __future__ import annotations

import click

from spectre.cli.arguments.options import FILE_FORMATS
from spectre.cli.printing.terminal import progress, reporting, tell

_EPILOG = """\b
Examples:
  spectre generate nyse -o quotes.parquet
  spectre generate rand -o rand.csv.gz --events 100000 --seed 7
"""


@click.command(epilog=_EPILOG, short_help="Write synthetic quotes.")
@click.argument("data_set", type=click.Choice(["nyse", "rand"]))
@click.option(
    "-o",
    "--output",
    "path",
    metavar="FILE",
    required=True,
    help="The file to write, or - for standard output.",
)
@click.option(
    "--format",
    "format_",
    type=click.Choice(FILE_FORMATS),
    help="By default, the output's extension decides.",
)
@click.option(
    "--events",
    metavar="N",
    type=click.IntRange(min=0),
    help="The number of rows.  [default: 24000000 for nyse, 3000000 for rand]",
)
@click.option(
    "--seed",
    metavar="N",
    type=click.IntRange(min=0),
    default=0,
    show_default=True,
    help="The same seed gives the same rows.",
)
def generate(data_set: str, path: str, format_: str | None, events: int | None, seed: int) -> None:
    """Write synthetic quotes (ts, symbol, open, close, volume). None of it is market data.

    \b
    nyse  one-minute quotes of 3,000 symbols, with uneven activity and a shared market move
    rand  one quote a millisecond, of 300 equally likely symbols
    """
    import spectre.synthetic as synthetic
    from spectre.cli.arguments.outputs import choose_output, deliver

    output = choose_output(path, format_)
    if events is None:
        events = synthetic.NYSE_EVENTS if data_set == "nyse" else synthetic.RAND_EVENTS
    quotes = (synthetic.nyse if data_set == "nyse" else synthetic.rand)(events, seed)
    with progress("Generating synthetic quotes", events) as on_rows:
        deliver(reporting(quotes, on_rows), output)
    place = output.path or "standard output"
    tell(f"Wrote {events:,} synthetic quotes ({data_set}, seed {seed}) to {place}")
