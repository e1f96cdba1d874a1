"""`spectre bench paper`"""

from __future__ import annotations

import json
import os
from contextlib import closing
from typing import TYPE_CHECKING, Any

import click

from spectre.cli.arguments.options import reading_options
from spectre.cli.printing.terminal import progress, tell, tell_note

if TYPE_CHECKING:
    import pyarrow as pa

    from spectre.paper.report import Report

_EPILOG = """\b
Examples:
  spectre bench paper --quick
  spectre bench paper my-quotes.parquet --leaders AAPL,MSFT,IBM -o results
"""


@click.group(short_help="Run experiments on this machine.")
def bench() -> None:
    """Run experiments on this machine."""


@bench.command(epilog=_EPILOG, short_help="Reproduce the SPECTRE paper's experiments.")
@click.argument("inputs", metavar="[QUOTES]...", nargs=-1)
@click.option(
    "-o",
    "--output",
    "folder",
    metavar="FOLDER",
    default="paper-results",
    show_default=True,
    help="Where results.json and the plots go.",
)
@click.option("--quick", is_flag=True, help="Three short repeats instead of ten long ones.")
@click.option("--repeats", metavar="N", type=click.IntRange(min=1), help="Another number of them.")
@click.option("--simulated", is_flag=True, help="Leave out the runs on real threads.")
@click.option(
    "--leaders", metavar="A,B,...", help="The leaders of Q1.  [default: 16 large technology stocks]"
)
@reading_options
def paper(
    inputs: tuple[str, ...],
    folder: str,
    quick: bool,
    repeats: int | None,
    simulated: bool,
    leaders: str | None,
    **reading: Any,
) -> None:
    """Reproduce the experiments of the SPECTRE paper (Mayer et al., Middleware 2017).

    QUOTES are files with the columns ts, symbol, open and close. Without them, synthetic quotes
    are generated. Real threads run up to the cores at hand, and a simulator for every k.
    """
    from dataclasses import replace

    import spectre.synthetic as synthetic
    from spectre.engine.execution import count_workers
    from spectre.errors import DataError
    from spectre.paper.experiments import FULL, QUICK, Experiments
    from spectre.paper.quotes import Quotes
    from spectre.paper.report import Report

    effort = QUICK if quick else FULL
    effort = replace(effort, repeats=repeats or effort.repeats)
    names = [name.strip() for name in leaders.split(",")] if leaders else synthetic.LEADERS
    try:
        os.makedirs(folder, exist_ok=True)
    except OSError as error:
        raise DataError(f"this folder cannot be made: {error.strerror}", folder) from error
    with progress("Choosing parameters and measuring costs", counts_rows=False):
        events = effort.repeats * effort.simulated_events
        table = _read(inputs, reading) if inputs else synthetic.nyse(events).read_all()
        experiments = Experiments(Quotes.of(table, names), effort, count_workers(None))
    points = list(experiments.points(measures=not simulated))
    with progress("Running", len(points) * effort.repeats, unit="runs") as on_runs:
        for point in points:
            experiments.run(point, lambda: on_runs(1))
    data = ", ".join(map(os.path.basename, inputs)) or "synthetic nyse"
    report = Report(data, experiments, points)
    _save(report, folder)
    click.echo("\n".join(report.summary()))
    tell(f"Wrote the results to {folder}")


def _read(inputs: tuple[str, ...], reading: dict[str, Any]) -> pa.Table:
    from spectre.errors import DataError
    from spectre.files.needs import name_key
    from spectre.files.options import ReadOptions
    from spectre.files.places import Notes
    from spectre.files.source import open_inputs
    from spectre.paper.quotes import COLUMNS

    with (
        closing(Notes(tell_note)) as note,
        open_inputs(inputs, ReadOptions(**reading), note=note) as source,
    ):
        names = {name_key(name): name for name in source.schema.names}
        if missing := [name for name in COLUMNS if name not in names]:
            known = ", ".join(source.schema.names)
            raise DataError(f"the quotes have no column {', '.join(missing)}; they have {known}")
        return source.batches([names[name] for name in COLUMNS]).read_all().rename_columns(COLUMNS)


def _save(report: Report, folder: str) -> None:
    from spectre.files.writing.output import Output
    from spectre.paper.plots import draw

    with Output(os.path.join(folder, "results.json"), "json").open() as file:
        file.write(json.dumps(report.as_json(), indent=1).encode())
    for name, figure in draw(report):
        with Output(os.path.join(folder, f"{name}.png"), "png").open() as file:
            figure.savefig(file, format="png", dpi=110)
